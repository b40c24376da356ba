"""Changing how a stored run is presented, without reading events."""

from hepfit.analysis.registry import SCHEMA, Config
from hepfit.analysis.run_result import Run
from hepfit.config.document import refuse
from hepfit.config.loading import Overrides, load_document
from hepfit.config.sections import USUAL_FORMATS
from hepfit.config.validation import validate
from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.style import Style


def restyled(run: Run, overrides: Overrides) -> Run:
    """The run with changes to the keys of its config that leave the numbers alone."""
    config = run.provenance.config
    looks = {
        "style": run.style.model_dump(mode="json", exclude_defaults=True),
        "plots": config.get("plots", {}),
        "exports": export_formats(run),
    }
    document = load_document(looks, SCHEMA, overrides)
    if others := [key for key in document.root.value if key not in looks]:
        raise HepfitError(
            f"only style, plots and exports can change without a new run, not '{others[0]}'"
        )
    checked = validate(document, Config, labels=True)
    refuse(checked.mistakes)
    style = checked.config.style
    if style.sheet:
        # It is to replace the earlier sheet, whose settings have joined the stated ones.
        earlier = Style.model_validate(config.get("style", {}))
        rc = {key: value for key, value in style.rc.items() if run.style.rc.get(key) != value}
        style = style.model_copy(update={"rc": earlier.rc | rc}).resolved()
    now = checked.document.root.plain()
    changed = {key: now.get(key) for key in looks if now.get(key) != looks[key]}
    config = {key: value for key, value in (config | changed).items() if value is not None}
    provenance = run.provenance.model_copy(update={"config": config})
    return run.model_copy(update={"style": style, "provenance": provenance})


def export_formats(run: Run) -> list[str]:
    formats = run.provenance.config.get("exports", USUAL_FORMATS)
    return [formats] if isinstance(formats, str) else formats
