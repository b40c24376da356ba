"""A sample: files that share a tree, a cut, a weight and named expressions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import HistogramSums, bin_edges
from hepfit.data.request import Request

if TYPE_CHECKING:
    import boost_histogram as bh

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, eq=False)
class Sample:
    """Events from ``files``, or from a DataFrame, an Awkward array or a dict of arrays.

    ``files`` is a path, a glob, a URL, a text file of them, or a list of those. ``friends`` maps
    names to files (or to ``{"files": ..., "tree": ...}``) with more branches for the same entries.
    ``delimiter``, ``decimal`` and ``skip_rows`` settle what a text table leaves open.
    ``cross_section`` (pb) and ``sum_of_weights`` normalise a simulation; the latter is a number, or
    what each file stores, such as ``"Runs/genEventSumw"``.
    """

    files: Any
    _: KW_ONLY
    tree: str | None = None
    cut: str | None = None
    weight: str | None = None
    define: Mapping[str, str] = field(default_factory=dict)
    friends: Mapping[str, Any] = field(default_factory=dict)
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    skip_rows: int | None = None
    on_bad_file: Literal["fail", "skip"] = "fail"
    cross_section: float | None = None
    sum_of_weights: float | str | None = None

    def __post_init__(self) -> None:
        if self.delimiter in _DELIMITER_NAMES:
            object.__setattr__(self, "delimiter", _DELIMITER_NAMES[self.delimiter])
        is_number = self.sum_of_weights is not None and not isinstance(self.sum_of_weights, str)
        rules = {
            "tree": (isinstance(self.tree, str | None), "a name"),
            "friends": (isinstance(self.friends, Mapping), "a mapping from names to files"),
            "delimiter": (
                self.delimiter is None
                or (len(self.delimiter) == 1 and self.delimiter not in '"\r\n'),
                "one character, 'tab' or 'space'",
            ),
            "decimal": (self.decimal in (None, ".", ","), "'.' or ','"),
            "skip_rows": (
                self.skip_rows is None or (isinstance(self.skip_rows, int) and self.skip_rows >= 0),
                "a number of lines",
            ),
            "on_bad_file": (self.on_bad_file in ("fail", "skip"), "'fail' or 'skip'"),
            "cross_section": (
                self.cross_section is None or _is_positive(self.cross_section),
                "a positive number of pb",
            ),
            "sum_of_weights": (not is_number or _is_positive(self.sum_of_weights), "positive"),
        }
        for key, (holds, expected) in rules.items():
            if not holds:
                raise HepfitError(
                    f"{key} must be {expected}, not {getattr(self, key)!r}", key=(key,)
                )
        if is_number and self.on_bad_file == "skip":
            raise HepfitError(
                "a fixed sum_of_weights would include the files that on_bad_file skips; "
                "leave it out, or name what each file stores, such as Runs/genEventSumw",
                key=("sum_of_weights",),
            )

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


def given(*expressions: str | None) -> tuple[str, ...]:
    """The expressions that are set."""
    return tuple(text for text in expressions if text is not None)


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
