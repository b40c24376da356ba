"""A sample: files that share a tree, a cut, a weight and named expressions."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from hepfit.data.request import Request
from hepfit.errors import HepfitError
from hepfit.histogram import HistogramSums, bin_edges

if TYPE_CHECKING:
    import boost_histogram as bh


@dataclass(frozen=True, eq=False)
class Sample:
    """Events from ``files``: a path, a glob or a list of them."""

    files: Any
    _: KW_ONLY
    tree: str | None = None
    cut: str | None = None
    weight: str | None = None
    define: Mapping[str, str] = field(default_factory=dict)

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
        from hepfit.data.engine import Engine

        start = partial(HistogramSums, bin_edges(bins, range))
        request = Request(start, {"value": value}, given(cut), given(weight))
        (filled,), _ = Engine().fill(self, [request])
        histogram = filled.sums.freeze(value if label is None else label, unit)
        histogram = histogram.model_copy(update={"warnings": filled.warnings + histogram.warnings})
        return histogram._announced().to_boost()  # type: ignore[no-any-return]


def given(*expressions: str | None) -> tuple[str, ...]:
    """The expressions that are set."""
    return tuple(text for text in expressions if text is not None)


def paths_of(sample: Sample) -> list[str]:
    patterns = sample.files if isinstance(sample.files, list | tuple) else [sample.files]
    paths = []
    for pattern in map(os.fspath, patterns):
        if not (matches := sorted(glob.glob(pattern))):
            raise HepfitError(f"no file matches {pattern}", key=("files",))
        paths += matches
    return paths
