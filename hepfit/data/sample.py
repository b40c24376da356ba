"""A sample as Python users hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from hepfit.core.histogram import HistogramSums, bin_edges
from hepfit.data.request import Request, given
from hepfit.data.sample_spec import SampleSpec

if TYPE_CHECKING:
    import boost_histogram as bh


@dataclass(frozen=True, eq=False)
class Sample(SampleSpec):
    """Events from ``files``, or from a DataFrame, an Awkward array or a dict of arrays.

    ``files`` is a path, a glob, a URL, a text file of them, or a list of those. ``friends`` maps
    names to files (or to ``{"files": ..., "tree": ...}``) with more branches for the same entries.
    ``delimiter``, ``decimal`` and ``skip_rows`` settle what a text table leaves open.
    ``cross_section`` (pb) and ``sum_of_weights`` normalise a simulation; the latter is a number, or
    what each file stores, such as ``"Runs/genEventSumw"``.
    """

    def histogram(
        self,
        value: str,
        *,
        bins: int | Sequence[float],
        range: Sequence[float] | None = None,
        cut: str | None = None,
        weight: str | None = None,
        label: str | None = None,
        unit: str = "",
    ) -> "bh.Histogram[Any]":
        """Histogram an expression. ``cut`` and ``weight`` add to the sample's own."""
        from hepfit.core.progress import progress_bars
        from hepfit.data.engine import Engine

        start = partial(HistogramSums, bin_edges(bins, range))
        request = Request(start, {"value": value}, given(cut), given(weight))
        with progress_bars() as progress:
            (filled,), summary = Engine(progress=progress).fill(self, [request])
        histogram = filled.sums.freeze(value if label is None else label, unit)
        warnings = summary.warnings + filled.warnings + histogram.warnings
        histogram = histogram.model_copy(update={"warnings": warnings})
        return histogram._announced().to_boost()  # type: ignore[no-any-return]
