"""Changing how a stored run is presented, without reading events."""

from hepfit.analysis.registry import SCHEMA, Config
from hepfit.analysis.run_result import Run
from hepfit.config.document import refuse
from hepfit.config.loading import Overrides, load_document
from hepfit.config.sections import USUAL_FORMATS
from hepfit.config.validation import validate
from hepfit.core.errors import HepfitError


def restyled(run: Run, overrides: Overrides) -> Run:
    """The run with changes to the keys of its config that leave the numbers alone."""
    config = run.provenance.config
    looks = {
        "style": run.style.model_dump(mode="json", exclude_defaults=True),
        "exports": export_formats(run),
    }
    document = load_document(looks, SCHEMA, overrides)
    if others := [key for key in document.root.value if key not in looks]:
        raise HepfitError(f"only style and exports can change without a new run, not '{others[0]}'")
    checked = validate(document, Config, labels=True)
    refuse(checked.mistakes)
    now = checked.document.root.plain()
    changed = {key: now.get(key) for key in looks if now.get(key) != looks[key]}
    config = {key: value for key, value in (config | changed).items() if value is not None}
    provenance = run.provenance.model_copy(update={"config": config})
    return run.model_copy(update={"style": checked.config.style, "provenance": provenance})


def export_formats(run: Run) -> list[str]:
    formats = run.provenance.config.get("exports", USUAL_FORMATS)
    return [formats] if isinstance(formats, str) else formats
