"""Accumulators of residuals. They take the columns ``actual``, ``predicted`` and ``sigma``."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from hepfit.core.additive import Additive, Columns
from hepfit.core.arrays import as_floats, taken
from hepfit.core.grid import PerCell, bin_index
from hepfit.core.histogram import Histogram
from hepfit.core.ordered_histogram import MAX_BINS, OrderedHistogram, common_bins
from hepfit.core.results import Floats
from hepfit.regression.moments import Moments
from hepfit.regression.prediction_plane import PredictionSums
from hepfit.regression.residuals_result import KINDS, Distribution, Spread
from hepfit.regression.robust_widths import SortedCells, core_estimates, quantile_estimates

MAX_AGAINST_BINS = 250
CELLS_PER_BIN = 2**14
_SHOWN_WIDTHS = 5


class SpreadSums(Additive):
    """All that is needed for the centre and width of one kind of residual."""

    ADDED = ("moments", "_ordered")

    def __init__(self, max_cells: int = MAX_BINS) -> None:
        self.moments = Moments()
        self._ordered = OrderedHistogram(max_cells)

    def fill(self, values: Floats, weight: Floats | None, actual: Floats | None = None) -> None:
        if not (defined := np.isfinite(values)).all():
            values, weight, actual = (taken(array, defined) for array in (values, weight, actual))
        self.moments.fill(values, weight, actual)
        self._ordered.fill(values, weight)

    def estimates(self) -> dict[str, float]:
        """The fields of ``Spread``: NaN for each that these entries do not determine."""
        moments = self.moments
        found = dict.fromkeys(Spread.model_fields, math.nan) | {"entries": moments.entries}
        if not moments.sum_of_weights > 0:
            return found
        found |= {"bias": moments.means[0], "bias_error": moments.error({(1, 0): 1})}
        if moments.entries > 1 and (variance := moments.mean({(2, 0): 1})) >= 0:
            found["resolution"] = resolution = math.sqrt(variance)
            if moments.entries > 2:
                found["resolution_error"] = variance and moments.error({(2, 0): 0.5}) / resolution
        cells = self.cells()
        found |= quantile_estimates(cells)
        return found | core_estimates(cells, found["median"], found["half_68"])

    def distribution(self, label: str, unit: str = "") -> Distribution | None:
        if not self.moments.sum_of_weights > 0:
            return None
        estimates: dict[str, Any] = self.estimates()
        cells = self.cells()
        edges = _shown_edges(cells, estimates["median"], estimates["half_68"])
        index = bin_index(edges, cells.centres)
        sums: Any = [np.bincount(index, w, len(edges) + 1) for w in (cells.weights, cells.squares)]
        histogram = Histogram.from_flow(edges, *sums, label=label, unit=unit, counted="Entries")
        return Distribution(**estimates, histogram=histogram)

    def cells(self) -> SortedCells:
        bins = common_bins([self._ordered])
        return SortedCells(bins.lower, bins.upper, bins.sumw[0], bins.sumw2[0])


def _shown_edges(cells: SortedCells, median: float, half_68: float) -> Floats:
    """Bins of a round width over the bulk, with one of them centred on a round number."""
    reach = _SHOWN_WIDTHS * half_68 or math.inf
    low, high = max(cells.low[0], median - reach), min(cells.high[-1], median + reach)
    bins = min(80.0, 6 + 3 * math.sqrt(cells.effective_entries))
    finest = max((high - low) / bins or abs(high) or 1.0, 8 * np.spacing(max(-low, high)))
    if np.array_equal(cells.centres, np.round(cells.centres)):
        finest = max(finest, 1.0)
    decade = 10.0 ** math.floor(math.log10(finest))
    width = decade * next(step for step in (1, 2, 5, 10) if step * decade >= finest)
    return (np.arange(round(low / width) - 1, round(high / width) + 3) - 0.5) * width


class ResidualSums(Additive):
    """All entries together. Those that cannot be used are counted in ``left_out``, by cause."""

    ADDED = ("kinds", "plane", "left_out")

    def __init__(self, max_cells: int = MAX_BINS) -> None:
        self.kinds = {kind: SpreadSums(max_cells) for kind in KINDS}
        self.plane = PredictionSums()
        self.left_out: Counter[str] = Counter()
        self.largest = 0.0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        usable, weight, unusable = _usable(columns, weight)
        kinds = _residuals(usable)
        for kind, values in kinds.items():
            self.kinds[kind].fill(values, weight, usable["actual"] if kind == "residual" else None)
        for name in ("actual", "predicted"):
            self.largest = max(self.largest, float(np.abs(usable[name]).max(initial=0)))
        self.plane.fill(usable["actual"], usable["predicted"], weight)
        self.left_out["have a NaN or infinite actual or predicted value and are left out"] += (
            unusable
        )
        if "pulls" in kinds:
            self.left_out["have no positive, finite sigma and are in neither pulls nor χ²"] += int(
                np.count_nonzero(~np.isfinite(kinds["pulls"]))
            )

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.largest = max(self.largest, other.largest)


class _BinSums(Additive):
    """Each kind of residual, given as a column of its name."""

    ADDED = ("kinds",)

    def __init__(self, max_cells: int) -> None:
        self.kinds = {kind: SpreadSums(max_cells) for kind in KINDS}

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        for kind, values in columns.items():
            self.kinds[kind].fill(values, weight)


class AgainstSums(PerCell):
    """The entries in each bin [low, high) of the column ``value``."""

    def __init__(self, edges: Floats, max_cells: int = CELLS_PER_BIN) -> None:
        super().__init__(partial(_BinSums, max_cells), {"value": edges})

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        usable, weight, _ = _usable(columns, weight)
        super().fill(_residuals(usable) | {"value": usable["value"]}, weight)


def _usable(
    columns: Columns, weight: Floats | None
) -> tuple[dict[str, Floats], Floats | None, int]:
    """The entries that have a residual and a weight other than 0, and how many have no residual."""
    floats = {name: as_floats(column, name) for name, column in columns.items()}
    with np.errstate(invalid="ignore", over="ignore"):
        finite = np.isfinite(floats["predicted"] - floats["actual"])
    if (keep := finite if weight is None else finite & (weight != 0)).all():
        return floats, weight, 0
    kept = {name: column[keep] for name, column in floats.items()}
    return kept, taken(weight, keep), int(np.count_nonzero(~finite))


def _residuals(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    residual = columns["predicted"] - columns["actual"]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        kinds = {"residual": residual, "relative": residual / columns["actual"]}
        if (sigma := columns.get("sigma")) is not None:
            kinds["pulls"] = np.where((sigma > 0) & (sigma < np.inf), residual / sigma, np.nan)
    return kinds
