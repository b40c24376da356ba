"""The data of a ``fits`` entry, as the arguments of the function that fits them.

Each generator checks what it can before its one ``read``, so that a check finds the mistakes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context, Steps, read, result_of, stored_file
from hepfit.blocks.fits.entry import EfficiencyEntry, FitEntry, PointsEntry, StoredMatrix
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.core.errors import HepfitError, under
from hepfit.core.histogram import Histogram, bin_edges
from hepfit.core.results import Floats
from hepfit.data.request import KeptColumns, Request, given
from hepfit.data.stored_objects import (
    stored_efficiency,
    stored_histogram,
    stored_matrix,
    stored_points,
)
from hepfit.fitting.fit_records import Window


@dataclass(frozen=True)
class Input:
    arguments: dict[str, Any]
    warnings: tuple[str, ...] = ()


def edges_of(entry: HistogramEntry, context: Context) -> Floats | None:
    """A histogram's edges before it is filled; None if its own entry has a mistake to report."""
    try:
        if entry.file is not None and entry.object is not None:
            return stored_histogram(stored_file(entry.file, context), entry.object).edges
        return bin_edges(entry.bins or 0, entry.range)
    except HepfitError:
        return None


def histograms(names: Mapping[str, str]) -> Steps[dict[str, Histogram]]:
    """The results of these entries of the histograms block, each under its key."""
    yield from read({})
    found = {}
    for key, name in names.items():
        found[key] = yield from result_of("histograms", name)
    return found


class KeptValues(KeptColumns):
    """Keeps the values in [low, high) that no window blinds, and counts those that are NaN."""

    def __init__(self, span: Window, blind: tuple[Window, ...]) -> None:
        super().__init__()
        self._span, self._blind, self.nan = span, blind, 0

    def fill(self, columns: Mapping[str, NDArray[Any]], weight: Floats | None) -> None:
        values = np.asarray(columns["values"], dtype=np.float64)
        self.nan += int(np.count_nonzero(np.isnan(values)))
        keep = (values >= self._span[0]) & (values < self._span[1])
        for low, high in self._blind:
            keep &= (values < low) | (values >= high)
        super().fill({"values": values[keep]}, None if weight is None else weight[keep])

    def merge(self, other: Any) -> None:
        super().merge(other)
        self.nan += other.nan


def events(entry: FitEntry, context: Context) -> Steps[Input]:
    """What a histogram's entry selects, unbinned. Its bins serve the plot and the test."""
    source = context.config.histograms[str(entry.histogram)]
    if source.sample is None or source.value is None:
        message = f"'{entry.histogram}' is a stored histogram: it has no events to fit unbinned"
        raise HepfitError(message, key=("method",))
    if (edges := edges_of(source, context)) is None:
        yield from result_of("histograms", str(entry.histogram))
    assert edges is not None
    whole = float(edges[0]), float(edges[-1])
    low, high = entry.range or whole
    if low < whole[0] or high > whole[1]:
        message = f"the range must lie within that of the histogram, {whole[0]:g} to {whole[1]:g}"
        raise HepfitError(message, key=("range",))
    blind = blind_windows(source.origin, context.config)
    # The histogram's range, not the fit's: changing that then reads nothing again.
    start = partial(KeptValues, whole, blind)
    request = Request(start, {"values": source.value}, given(source.cut), given(source.weight))
    (filled,) = (yield from read({"events": (source.sample, request)})).values()

    arrays = filled.sums.arrays()
    inside = (arrays["values"] >= low) & (arrays["values"] < high)
    slack = 1e-6 * np.diff(edges).min()
    arguments = {name: array[inside] for name, array in arrays.items()} | {
        "range": (low, high),
        "bins": np.r_[low, edges[(edges > low + slack) & (edges < high - slack)], high],
        "blind": blind,
        "label": source.value if source.label is None else source.label,
        "unit": source.unit,
        "y_label": "Events" if filled.per_event else "Entries",
    }
    nan = (f"{filled.sums.nan} NaN values are left out",) if filled.sums.nan else ()
    return Input(arguments, filled.warnings + nan)


def points(entry: PointsEntry, context: Context) -> Steps[Input]:
    covariance: Any = entry.covariance
    if isinstance(covariance, StoredMatrix):
        with under("points", "covariance"):
            covariance = stored_matrix(stored_file(covariance.file, context), covariance.object)
    elif covariance is not None and {len(row) for row in covariance} != {len(covariance)}:
        raise HepfitError("the covariance matrix is not square", key=("points", "covariance"))
    found = yield from (_read_points(entry, context) if entry.sample else _stored(entry, context))
    found.arguments["blind"] = blind_windows(entry.origin, context.config)
    if covariance is not None:
        found.arguments.update(covariance=np.array(covariance), yerr=None)
    return found


def _stored(entry: PointsEntry, context: Context) -> Steps[Input]:
    with under("points"):
        stored = stored_points(stored_file(str(entry.file), context), str(entry.object))
    yield from read({})
    names = ("x", "y", "xerr", "yerr", "label", "y_label")
    return Input({name: getattr(stored, name) for name in names}, stored.warnings)


def _read_points(entry: PointsEntry, context: Context) -> Steps[Input]:
    wanted = entry.model_dump(include={"x", "y", "xerr", "yerr"}, exclude_none=True)
    parts = {
        name: dict(enumerate(value)) if isinstance(value, tuple) else value
        for name, value in wanted.items()
    }
    columns = {
        f"{name} {part}".strip(): text
        for name, value in parts.items()
        for part, text in (value if isinstance(value, dict) else {"": value}).items()
    }
    request = Request(KeptColumns, columns, given(entry.cut), use_sample_weight=False)
    (filled,) = (yield from read({"points": (str(entry.sample), request)})).values()

    arrays = filled.sums.arrays()
    arguments: dict[str, Any] = {"y_label": entry.y}
    for name, value in wanted.items():
        if isinstance(value, str):
            arguments[name] = arrays[name]
        else:
            found = {part: arrays[f"{name} {part}"] for part in parts[name]}
            arguments[name] = found if isinstance(value, dict) else tuple(found.values())
    arguments["label"] = next(iter(entry.x.values())) if isinstance(entry.x, dict) else entry.x
    warnings = filled.warnings
    if context.config.samples[str(entry.sample)].weight is not None:
        warnings += ("the sample's weight is not used: points are weighted by their errors alone",)
    return Input(arguments, warnings)


def efficiency(entry: EfficiencyEntry, context: Context) -> Steps[Input]:
    if entry.passed is not None and entry.total is not None:
        return Input((yield from histograms({"passed": entry.passed, "total": entry.total})))
    with under("efficiency"):
        stored = stored_efficiency(stored_file(str(entry.file), context), str(entry.object))
    yield from read({})
    blind = blind_windows(entry.origin, context.config)
    return Input({"passed": stored.passed, "total": stored.total, "blind": blind})
