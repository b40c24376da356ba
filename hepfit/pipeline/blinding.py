"""Keeping what a fit blinds out of everything else that a run writes.

A window belongs to the data, not to the fit that names it: it holds for every histogram and fit of
the same quantity with the same selection.
"""

import math
import os
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from hepfit.config.fits import Efficiency, Points
from hepfit.config.histograms import HistogramEntry
from hepfit.config.schema import Config
from hepfit.data.summary import SampleSummary
from hepfit.fitting.records import Window
from hepfit.histogram import Histogram

Source = HistogramEntry | Points | Efficiency


def blind_windows(source: Source, config: Config) -> tuple[Window, ...]:
    """The windows that any fit of the config blinds in this data."""
    identity = _identity(source, config)
    found = {w for other, w in _declared(config) if _identity(other, config) == identity}
    return tuple(sorted(found))


def blinded(histogram: Histogram, entry: HistogramEntry, config: Config) -> Histogram:
    """With NaN in each bin that overlaps a window.

    The flow bins go too: with them, any total of the same events would give the hidden sum.
    """
    if not (windows := blind_windows(entry, config)):
        return histogram
    low, high = histogram.edges[:-1], histogram.edges[1:]
    # An edge that misses a window's end by rounding alone does not overlap it.
    slack = 1e-9 * (high - low)
    hidden = np.any(
        [(low + slack < end) & (high - slack > start) for start, end in windows], axis=0
    )
    flows = ("underflow", "overflow", "underflow_variance", "overflow_variance")
    fields: dict[str, Any] = dict(histogram) | dict.fromkeys(flows, math.nan) | {"blind": windows}
    for name in ("values", "variances"):
        fields[name] = np.where(hidden, np.nan, fields[name])
    exposed = [
        name
        for name, other in config.histograms.items()
        if _may_share_events(other, entry, config) and not blind_windows(other, config)
    ]
    if exposed:
        fields["warnings"] += (
            f"blinded, but {', '.join(exposed)} of the same sample may hold the hidden events",
        )
    return Histogram(**fields)


def _may_share_events(one: HistogramEntry, other: HistogramEntry, config: Config) -> bool:
    if one.sample not in config.samples or other.sample not in config.samples:
        return False
    if one.value == other.value:
        return _files(one.sample, config) == _files(other.sample, config)
    return _origin(one, config) == _origin(other, config)


def withheld(summaries: Mapping[str, SampleSummary], config: Config) -> dict[str, SampleSummary]:
    """The summaries without the totals from which a hidden count follows by subtraction."""
    kept = dict(summaries)
    for source, _ in _declared(config):
        if not isinstance(source, HistogramEntry) or source.sample not in config.samples:
            continue
        sample = config.samples[source.sample]
        for name, summary in kept.items():
            if _files(name, config) == _files(source.sample, config):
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


def _declared(config: Config) -> Iterator[tuple[Source, Window]]:
    for fit in config.fits.values():
        regions = [(channel.histogram, channel.blind) for channel in (fit.channels or {}).values()]
        names = (
            (fit.efficiency.passed, fit.efficiency.total) if fit.efficiency else (fit.histogram,)
        )
        regions += [(name, fit.blind) for name in names if name is not None]
        for name, windows in regions:
            if name in config.histograms:
                yield from ((config.histograms[name], window) for window in windows)
        if (source := fit.points or fit.efficiency) and (fit.points or source.file):
            yield from ((source, window) for window in fit.blind)


def _identity(source: Source, config: Config) -> Hashable:
    if isinstance(source, Efficiency) or source.sample is None:
        return source.file, source.object
    quantity = (source.x, source.y) if isinstance(source, Points) else source.value
    return _origin(source, config), "".join(repr((quantity, source.cut)).split())


def _origin(source: HistogramEntry | Points, config: Config) -> Hashable:
    """Samples under two names are the same if they select the same events."""
    if source.sample not in config.samples:
        return None
    return _files(source.sample, config), "".join(str(config.samples[source.sample].cut).split())


def _files(sample: str, config: Config) -> Hashable:
    """With the tree, since data and simulation may share a file. One left out is the only one."""
    own = config.samples[sample]
    trees = [
        other.tree for other in config.samples.values() if _paths(other.files) == _paths(own.files)
    ]
    return _paths(own.files), None if None in trees else str(own.tree).split(";")[0].strip("/")


def _paths(files: Any) -> Hashable:
    files = [files] if isinstance(files, str) else files
    if isinstance(files, list | tuple):
        return frozenset(os.path.normpath(str(path)) for path in files)
    return id(files)
