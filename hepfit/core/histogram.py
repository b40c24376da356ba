"""One-dimensional weighted histograms: their edges, their filling and their frozen form."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hepfit.core.additive import Columns
from hepfit.core.arrays import as_floats, has_fractions, one_variable
from hepfit.core.errors import HepfitError
from hepfit.core.event_pairs import EventPairs, PairSums
from hepfit.core.grid import GridSums, weighted_counts
from hepfit.core.results import Array, Floats, Result, without_warnings_of
from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Binned, Export, Measurement, Quantity, Table

if TYPE_CHECKING:
    import boost_histogram as bh

MAX_BINS = 1_000_000


class Histogram(Result):
    """A run's histogram, with bins [low, high). ``to_boost()`` gives it as a boost-histogram.

    Attributes:
        edges: The edges of the bins.
        values: Σw in each bin.
        variances: Σw² in each bin.
        underflow: Σw below the bins.
        overflow: Σw above the bins.
        underflow_variance: Σw² below the bins.
        overflow_variance: Σw² above the bins.
        nan: How many entries were NaN, and so are in no bin.
        infinite: How many were infinite, and are in no bin either.
        label: The quantity on the x axis.
        unit: Its unit.
        counted: What the entries are called on the y axis.
        blind: The blinded windows. The bins that overlap them, and the flow bins, hold NaN.
        variations: The histogram under each systematic variation of its sample.
        pairs: What entries of one event, such as its jets, add to the covariance of the bins.
        whole_numbers: Whether the entries are known to be whole numbers.
    """

    edges: Array
    values: Array
    variances: Array
    underflow: float = 0.0
    overflow: float = 0.0
    underflow_variance: float = 0.0
    overflow_variance: float = 0.0
    nan: int = 0
    infinite: int = 0
    label: str = ""
    unit: str = ""
    counted: str = "Events"
    blind: tuple[tuple[float, float], ...] = ()
    variations: dict[str, "Histogram"] = {}
    pairs: EventPairs | None = None
    whole_numbers: bool = False

    @classmethod
    def from_flow(cls, edges: Floats, sumw: Floats, sumw2: Floats, **fields: Any) -> Self:
        """From sums that begin with the underflow and end with the overflow."""
        return cls(
            edges=edges,
            values=sumw[1:-1],
            variances=sumw2[1:-1],
            underflow=sumw[0],
            overflow=sumw[-1],
            underflow_variance=sumw2[0],
            overflow_variance=sumw2[-1],
            **fields,
        )

    def with_variations(self, varied: Mapping[str, "Histogram"]) -> Self:
        """A variation keeps only the warnings that the nominal histogram lacks."""
        own = {name: without_warnings_of(self, one) for name, one in varied.items()}
        return self.model_copy(update={"variations": own})

    def with_flow(self) -> tuple[Floats, Floats]:
        """Σw and Σw², from the underflow to the overflow."""
        return (
            np.r_[self.underflow, self.values, self.overflow],
            np.r_[self.underflow_variance, self.variances, self.overflow_variance],
        )

    def merged(self, bins: int | Sequence[float]) -> Self:
        """With neighbours joined into a number of equal bins, or into those between given edges."""
        span = self.edges[[0, -1]].tolist() if isinstance(bins, int | np.integer) else None
        edges = bin_edges(bins, span)
        places = np.rint(np.interp(edges, self.edges, np.arange(len(self.edges)))).astype(int)
        if (off := np.abs(self.edges[places] - edges) > 1e-3 * np.diff(self.edges).min()).any():
            message = (
                f"the histogram has no bin edge at {edges[off][0]:g}, and bins can only be joined"
            )
            raise HepfitError(message, key=("bins",))
        sums = [np.add.reduceat(own, np.r_[0, places + 1]) for own in self.with_flow()]
        names = ("label", "unit", "counted", "blind", "pairs", "whole_numbers")
        kept = {name: getattr(self, name) for name in names}
        return self.from_flow(self.edges[places], sums[0], sums[1], **kept)

    def to_boost(self) -> "bh.Histogram[Any]":
        """The same content as a boost-histogram with ``Weight`` storage."""
        import boost_histogram as bh

        axis = bh.axis.Variable(self.edges)
        axis.label, axis.unit = self.label, self.unit
        histogram: Any = bh.Histogram(axis, storage=bh.storage.Weight())
        view: Any = histogram.view(flow=True)
        view.value, view.variance = self.with_flow()
        histogram.counted = self.counted
        if self.pairs:
            histogram.filled_as = self
        if self.whole_numbers:
            histogram.whole_numbers = True
        return histogram  # type: ignore[no-any-return]

    def total(self) -> Measurement:
        """The sum inside the bins, with the error of independent events."""
        variance = np.nansum(self.variances)
        if self.pairs:
            variance += self.pairs.in_bins(self.edges[[0, -1]]).diagonal.item()
        return Measurement(float(np.nansum(self.values)), float(max(variance, 0) ** 0.5))

    def tables(self) -> list[Table]:
        total = self.total()
        span = f"{self.edges[0]:g} to {self.edges[-1]:g}"
        flows = ("blinded",) * 2 if self.blind else (self.underflow, self.overflow)
        columns = ["bins", "range", "sum", "underflow", "overflow", "NaN"]
        windows = ", ".join(f"{low:g} to {high:g}" for low, high in self.blind)
        note = windows and f"Blinded, and not in the sum: {windows}."
        sums = {name: float(np.nansum(one.values)) for name, one in self.variations.items()}
        return [
            Table("Content", columns, [(len(self.values), span, total, *flows, self.nan)], note),
            *shifts_table({"sum": (total.value, sums)}),
        ]

    def exports(self) -> list[Export]:
        return [self.binned()]

    def binned(self, name: str = "") -> Binned:
        axis = Quantity(self.label, self.edges, self.unit)
        values, variances = np.nan_to_num(self.with_flow())  # blinded bins are written as empty
        varied = {key: one.binned() for key, one in self.variations.items()}
        return Binned(name, [axis], values, variances, self.counted, varied)


def bin_edges(bins: int | Sequence[float] | Floats, range: Sequence[float] | None = None) -> Floats:
    """Edges from a list of them, or from a number of equal bins and a range.

    Equal bins get the edges that a person would type: 0.3, not 0.30000000000000004.
    """
    if not isinstance(bins, int | np.integer):
        if range is not None:
            raise HepfitError("give either a list of edges or a range, not both", key=("range",))
        return _checked_edges(as_floats(bins, "the bin edges"))
    if not 1 <= bins <= MAX_BINS:
        raise HepfitError(f"bins must be from 1 to {MAX_BINS:,}, not {bins}", key=("bins",))
    if range is None or len(range) != 2:
        raise HepfitError(f"{bins} equal bins need a range: [low, high]", key=("bins",))
    if not (np.isfinite(range).all() and range[0] < range[1]):
        raise HepfitError(
            f"the range must be finite and go from low to high, not {list(range)}", key=("range",)
        )
    low, high = (Fraction(repr(float(limit))) for limit in range)
    step = (high - low) / int(bins)
    start, rise = low.numerator * step.denominator, step.numerator * low.denominator
    scale = low.denominator * step.denominator
    return _checked_edges(
        np.array([(start + i * rise) / scale for i in np.r_[: bins + 1].tolist()])
    )


def _checked_edges(edges: Floats) -> Floats:
    if edges.ndim != 1 or not 2 <= len(edges) <= MAX_BINS + 1:
        raise HepfitError(f"bins need a list of 2 to {MAX_BINS + 1:,} edges", key=("bins",))
    if not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        raise HepfitError("bin edges must be finite and strictly rising", key=("bins",))
    return edges


class HistogramSums(GridSums):
    """Accumulates the column ``value`` into a histogram; with an ``event``, its pairs too."""

    ADDED = (*GridSums.ADDED, "pairs", "chunks_with_fractions")

    def __init__(self, edges: Floats) -> None:
        super().__init__({"value": edges})
        self.edges, self.pairs = edges, PairSums(len(edges) - 1)
        self.chunks_with_fractions = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        cells = self.cells(columns)
        self.sums += weighted_counts(cells, weight, len(self.edges) + 2)[:, :-1]
        self.chunks_with_fractions += has_fractions(np.asarray(columns["value"]))
        if "event" in columns:
            self.pairs.fill(cells, columns["event"], weight)

    def freeze(self, label: str = "", unit: str = "", counted: str = "Events") -> Histogram:
        left_out = {"NaN": self.nan, "infinite": self.infinite}
        return Histogram.from_flow(
            self.edges,
            *self.sums,
            pairs=self.pairs.freeze(self.edges, *self.inside),
            whole_numbers=bool(self.inside[1].any() and not self.chunks_with_fractions),
            nan=self.nan,
            infinite=self.infinite,
            label=label,
            unit=unit,
            counted=counted,
            warnings=tuple(
                f"{count} {kind} values are in no bin" for kind, count in left_out.items() if count
            ),
        )


def as_histogram(source: Any) -> Histogram:
    """From any UHI histogram (hist, boost-histogram, uproot) or (counts, edges[, variances])."""
    if isinstance(source, Histogram):
        return source
    label = unit = ""
    known: dict[str, Any] = {}
    if hasattr(source, "axes") and hasattr(source, "variances"):
        if len(source.axes) != 1:
            raise HepfitError(f"the histogram has {len(source.axes)} axes; project it to one")
        axis = source.axes[0]
        if source.kind != "COUNT":
            raise HepfitError("a profile holds means, not counts: use its bins as x-y points")
        values, variances = source.values(), source.variances()
        if variances is None:
            raise HepfitError(
                "the histogram was weighted or scaled without keeping Σw²: "
                "fill it with storage=Weight()"
            )
        edges, is_whole = edges_of_axis(axis)
        is_whole = (
            is_whole or getattr(source, "whole_numbers", False) or th1_holds_whole_numbers(source)
        )
        label = axis.member("fTitle") if hasattr(axis, "member") else getattr(axis, "label", "")
        unit = getattr(axis, "unit", "")
        counted = getattr(source, "counted", "Events")
        known = _flows_of(source) | {"whole_numbers": is_whole, "counted": counted}
    elif isinstance(source, tuple | list) and len(source) in (2, 3):
        values, edges, variances = (*source, source[0])[:3]
        values = one_variable(values, "the array of counts")
        variances = one_variable(variances, "the array of variances")
        if len(source) == 2 and not np.array_equal(values, np.abs(np.round(values)), True):
            raise HepfitError(
                "the counts are not whole numbers, so their errors are unknown: "
                "pass (values, edges, variances), with Σw² as the variances"
            )
    else:
        raise HepfitError(f"expected a histogram or (counts, edges), not {type(source).__name__}")
    edges = _checked_edges(as_floats(edges, "the bin edges"))
    values, variances = as_floats(values, "the counts"), as_floats(variances, "the variances")
    if not values.shape == variances.shape == (len(edges) - 1,):
        raise HepfitError(
            f"{len(edges)} edges need {len(edges) - 1} counts and variances, "
            f"not {values.size} and {variances.size}"
        )
    if bad := np.count_nonzero(~(np.isfinite(values + variances) & (variances >= 0))):
        raise HepfitError(f"{bad} bins are NaN or infinite, or have a negative variance")
    fields = {"label": label, "unit": unit, "pairs": _pairs_of(source, edges, values), **known}
    return Histogram(edges=edges, values=values, variances=variances, **fields)


def edges_of_axis(axis: Any) -> tuple[Floats, bool]:
    """The edges of a UHI axis, and whether it has a bin for each of a row of whole numbers."""
    if axis.traits.discrete and all(isinstance(label, int) for label in axis):
        numbers = np.array(list(axis), dtype=np.float64)
        if len(numbers) and (np.diff(numbers) == 1).all():
            return np.r_[numbers, numbers[-1] + 1], True
    return (axis.edges() if callable(axis.edges) else axis.edges), False


def th1_holds_whole_numbers(source: Any) -> bool:
    """Whether a TH1's own Σwx shows that its entries lie on the lower edges of bins of width 1."""
    if not hasattr(source, "member"):
        return False
    edges, values = source.axes[0].edges(), source.values().astype(np.float64)
    if has_fractions(edges) or (np.diff(edges) != 1).any() or not source.member("fTsumw") > 0:
        return False
    mean = source.member("fTsumwx") / source.member("fTsumw")
    return bool(abs(values @ (edges[:-1] - mean)) < 1e-4 * values.sum())


def _pairs_of(source: Any, edges: Floats, values: Floats) -> EventPairs | None:
    """Those of a histogram from ``to_boost``, which may since have been cut, rebinned or scaled."""
    if not isinstance(filled := getattr(source, "filled_as", None), Histogram):
        return None
    cells = np.searchsorted(edges, (filled.edges[1:] + filled.edges[:-1]) / 2)
    before = np.bincount(cells, filled.values, len(edges) + 1)[1:-1]
    factor = float(values @ before / (before @ before or 1))
    if np.allclose(values, factor * before, rtol=1e-9, atol=0):
        return EventPairs.summed([filled.pairs], [factor])
    return None


def _flows_of(source: Any) -> dict[str, float]:
    """The flow bins that a UHI histogram has. The protocol itself promises none."""
    try:
        values, variances = source.values(flow=True), source.variances(flow=True)
    except TypeError:
        return {}
    flows: dict[str, float] = {}
    for name, index in (("underflow", 0), ("overflow", -1)):
        # ROOT's histograms have both, and their traits do not say so.
        if getattr(source.axes[0].traits, name, True):
            flows |= {name: values[index], f"{name}_variance": variances[index]}
    return flows
