"""Running a config."""

import os
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hepfit._version import __version__
from hepfit.config.loading import load_config
from hepfit.data.engine import Engine
from hepfit.pipeline.blocks import BLOCKS, Run
from hepfit.pipeline.provenance import Provenance
from hepfit.pipeline.schedule import Schedule
from hepfit.pipeline.steps import Context
from hepfit.pipeline.store import save


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    set: Sequence[str] = (),
    only: Sequence[str] = (),
    plots: bool = True,
    workers: int | None = None,
    max_entries: int | None = None,
) -> Run:
    """Run a config (a YAML file, or a dict with the same keys); write to ``out`` if it is given."""
    checked, document = load_config(config, set)
    wanted = [
        (block, name)
        for block in BLOCKS
        for name in getattr(checked, block)
        if not only or name in only
    ]
    context = Context(checked, document.folder, Engine(workers, max_entries))
    schedule = Schedule(context, document, wanted)
    schedule.complete()
    provenance = Provenance(
        versions={"hepfit": __version__} | {name: version(name) for name in ("numpy", "uproot")},
        config=checked.model_dump(mode="json", exclude_unset=True, fallback=repr),
        files=tuple(file for summary in schedule.summaries.values() for file in summary.files),
    )
    blocks: dict[str, Any] = {block: {} for block in BLOCKS}
    for (block, name), result in schedule.results.items():
        blocks[block][name] = result
    results = Run(provenance=provenance, style=checked.style, samples=schedule.summaries, **blocks)
    if out is not None:
        save(results, Path(out), plots)
    return results
