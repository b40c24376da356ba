"""The description of a sample: files that share a tree, a cut, a weight and named expressions."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, Literal

from hepfit.core.errors import HepfitError

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, eq=False)
class SampleSpec:
    """What the engine needs to know of a sample. ``Sample`` describes the fields."""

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


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
