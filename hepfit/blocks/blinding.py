"""Keeping what a fit blinds out of everything else that a run writes.

A window belongs to the data, not to the fit that names it: it holds for every histogram and fit of
the same quantity with the same selection.
"""

import fnmatch
import glob
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from hepfit.blocks.shared_keys import SharedKeys
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram
from hepfit.data.summary import SampleSummary
from hepfit.expr.definitions import Resolver
from hepfit.expr.nodes import Node
from hepfit.fitting.fit_records import Window
from hepfit.fitting.observations.base import overlapping


class Origin(NamedTuple):
    """Where data come from: a quantity of a sample, or an object in a file."""

    sample: str | None = None
    quantity: tuple[Any, ...] = ()
    cut: str | None = None
    file: str | None = None
    object: str | None = None


class _Reading(NamedTuple):
    """What a source takes from its sample's files."""

    quantity: tuple[Node | str, ...]
    conditions: frozenset[Node | str]


def blind_windows(source: Origin, config: SharedKeys) -> tuple[Window, ...]:
    """The windows that any fit of the config blinds in this data."""
    found = {window for other, window in _declared(config) if _same_data(source, other, config)}
    return tuple(sorted(found))


def blinded(histogram: Histogram, entry: Origin, config: SharedKeys) -> Histogram:
    """With NaN in each bin that overlaps a window.

    The flow bins go too: with them, any total of the same events would give the hidden sum.
    """
    if not (windows := blind_windows(entry, config)):
        return histogram
    hidden = overlapping(histogram.edges, windows)
    flows = ("underflow", "overflow", "underflow_variance", "overflow_variance")
    fields: dict[str, Any] = dict(histogram) | dict.fromkeys(flows, math.nan) | {"blind": windows}
    for name in ("values", "variances"):
        fields[name] = np.where(hidden, np.nan, fields[name])
    shown = {name: one.origin for name, one in config.histograms.items()}
    shown |= {f"stacks.{name}": one.origin for name, one in config.stacks.items()}
    exposed = [
        name
        for name, other in shown.items()
        if _may_share_events(other, entry, config) and not blind_windows(other, config)
    ]
    if exposed:
        fields["warnings"] += (
            f"blinded, but {', '.join(exposed)} of the same sample may hold the hidden events",
        )
    return Histogram(**fields)


def _may_share_events(one: Origin, other: Origin, config: SharedKeys) -> bool:
    if not _share_files(one.sample, other.sample, config):
        return False
    mine, theirs = (_reading(entry, config, resolved=True) for entry in (one, other))
    return (
        one.quantity == other.quantity
        or mine.quantity == theirs.quantity
        or mine.conditions == theirs.conditions
        or config.samples[str(one.sample)].cut == config.samples[str(other.sample)].cut
    )


def withheld(
    summaries: Mapping[str, SampleSummary], config: SharedKeys
) -> dict[str, SampleSummary]:
    """The summaries without the totals from which a hidden count follows by subtraction."""
    kept = dict(summaries)
    for source, _ in _declared(config):
        if len(source.quantity) != 1 or source.sample not in config.samples:
            continue
        sample = config.samples[source.sample]
        for name, summary in kept.items():
            if _share_files(name, source.sample, config):
                kept[name] = _without_totals(summary, source.cut is None and sample.cut is None)
    return kept


def blinds_more(now: Mapping[str, Any], before: Mapping[str, Any]) -> bool:
    """Whether a config, as plain data, blinds anything that an earlier one did not."""

    def blinding(config: Mapping[str, Any]) -> list[Any]:
        fits = list((config.get("fits") or {}).values())
        parts = [*fits, *(part for fit in fits for part in (fit.get("channels") or {}).values())]
        keys = ("blind", "histogram", "points", "efficiency")
        return [[part.get(key) for key in keys] for part in parts if part.get("blind")]

    return any(blinded not in blinding(before) for blinded in blinding(now))


def _without_totals(summary: SampleSummary, entries_too: bool) -> SampleSummary:
    update: dict[str, Any] = {"cutflow": (), "sum_of_weights": None}
    if entries_too:
        update["files"] = tuple(file.model_copy(update={"entries": None}) for file in summary.files)
    return summary.model_copy(update=update)


def _declared(config: SharedKeys) -> Iterator[tuple[Origin, Window]]:
    for fit in config.fits.values():
        regions = [(channel.histogram, channel.blind) for channel in (fit.channels or {}).values()]
        names = (
            (fit.efficiency.passed, fit.efficiency.total) if fit.efficiency else (fit.histogram,)
        )
        regions += [(name, fit.blind) for name in names if name is not None]
        for name, windows in regions:
            if name in config.histograms:
                yield from ((config.histograms[name].origin, window) for window in windows)
        if (source := fit.points or fit.efficiency) and (fit.points or source.file):
            yield from ((source.origin, window) for window in fit.blind)


def _same_data(one: Origin, other: Origin, config: SharedKeys) -> bool:
    """Whether both hold the same quantity with the same selection, however that is written."""
    if one.file or other.file:
        return _stored(one) is not None and _stored(one) == _stored(other)
    # Samples that define a name differently, as for two calibrations, still show the same peak.
    return _share_files(one.sample, other.sample, config) and any(
        _reading(one, config, resolved) == _reading(other, config, resolved)
        for resolved in (False, True)
    )


def _stored(source: Origin) -> tuple[str, str] | None:
    return None if source.file is None else (os.path.normpath(source.file), _name(source.object))


def _name(in_file: str | None) -> str:
    return str(in_file).split(";")[0].strip("/")


def _reading(source: Origin, config: SharedKeys, resolved: bool) -> _Reading:
    sample = config.samples[str(source.sample)]
    resolve = Resolver(sample.define if resolved else {}, str.isidentifier)

    def meaning(text: Any) -> Node | str:
        try:
            return resolve(str(text))
        except HepfitError:  # a column's odd name, or a mistake that its own entry reports
            return "".join(str(text).split())

    conditions, pending = set(), [meaning(cut) for cut in (sample.cut, source.cut) if cut]
    while pending:
        if isinstance(cut := pending.pop(), Node) and cut.operation == "&&":
            pending += cut.arguments
        else:
            conditions.add(cut)
    return _Reading(tuple(map(meaning, source.quantity)), frozenset(conditions))


def _share_files(first: str | None, second: str | None, config: SharedKeys) -> bool:
    """And the tree, since data and simulation may share a file. One left out is the only one."""
    if first not in config.samples or second not in config.samples:
        return False
    if first == second:
        return True
    one, other = config.samples[first], config.samples[second]
    if one.tree is not None and other.tree is not None and _name(one.tree) != _name(other.tree):
        return False
    mine, theirs = _paths(one.files), _paths(other.files)
    return one.files is other.files or _any_match(mine, theirs) or _any_match(theirs, mine)


def _paths(files: Any) -> set[str]:
    files = files if isinstance(files, list | tuple) else [files]
    return {os.path.normpath(path) for path in files if isinstance(path, str | os.PathLike)}


def _any_match(paths: set[str], patterns: set[str]) -> bool:
    """As in a glob, only ``**`` reaches across folders."""
    return not paths.isdisjoint(patterns) or any(
        "**" in pattern or path.count(os.sep) == pattern.count(os.sep)
        for pattern in filter(glob.has_magic, patterns)
        for path in fnmatch.filter(paths, pattern.replace("**" + os.sep, "*"))
    )
