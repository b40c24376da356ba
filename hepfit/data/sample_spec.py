"""The description of a sample: files that share a tree, a cut, a weight and named expressions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from hepfit.core.errors import HepfitError
from hepfit.core.results import Record

_COMBINED_KEYS = {
    "combine",
    "lumi",
    "cut",
    "weight",
    "define",
    "blind",
    "variations",
    "corrections",
}
_LUMI_ROUNDING = 0.01  # 137.6/fb is quoted as 138
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class SampleVariation(Record):
    """A systematic variation of a sample."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    define: dict[str, str] = Field(default_factory=dict)
    """New expressions for branches or defined names. Every cut, value and weight then uses them."""
    weight: str | None = None
    """Takes the place of the sample's weight."""

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.define and self.weight is None:
            raise HepfitError("a variation needs define or weight")
        return self


@dataclass(frozen=True, eq=False)
class SampleSpec:
    """What the engine needs to know of a sample. ``Sample`` describes the fields."""

    files: Any = None
    _: KW_ONLY
    tree: str | None = None
    cut: str | None = None
    weight: str | None = None
    define: Mapping[str, str] = field(default_factory=dict)
    friends: Mapping[str, Any] = field(default_factory=dict)
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    skip_rows: int | None = None
    header: bool | None = None
    lines: Sequence[int] | None = None
    on_bad_file: Literal["fail", "skip"] = "fail"
    cross_section: float | None = None
    sum_of_weights: float | str | None = None
    corrections: Mapping[str, Any] = field(default_factory=dict)
    blind: str | None = None
    variations: Mapping[str, Any] = field(default_factory=dict)
    combine: Any = None  # in the end a mapping from names to samples
    lumi: float | None = None

    def __post_init__(self) -> None:
        self._settle_variations()
        if self.combine is not None:
            self._settle_members()
        elif self.files is None:
            raise HepfitError("a sample needs files, or samples to combine")
        elif self.lumi is not None:
            raise HepfitError(
                "only a sample with `combine` takes a lumi; for other samples, give it in the "
                "stack",
                key=("lumi",),
            )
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
            "header": (isinstance(self.header, bool | None), "true or false"),
            "lines": (
                self.lines is None or _is_line_range(self.lines),
                "[first, last], counted from 1",
            ),
            "on_bad_file": (self.on_bad_file in ("fail", "skip"), "'fail' or 'skip'"),
            "cross_section": (
                self.cross_section is None or _is_positive(self.cross_section),
                "a positive number of pb",
            ),
            "lumi": (self.lumi is None or _is_positive(self.lumi), "a positive number of 1/fb"),
            "sum_of_weights": (not is_number or _is_positive(self.sum_of_weights), "positive"),
        }
        for key, (holds, expected) in rules.items():
            if not holds:
                raise HepfitError(
                    f"{key} must be {expected}, not {getattr(self, key)!r}", key=(key,)
                )
        if self.lumi:
            check_total_lumi(self.lumi, [x for one in self.combine.values() for x in one.lumis])
        if self.lines is not None and self.skip_rows is not None:
            raise HepfitError("give either lines or skip_rows, not both", key=("lines",))
        if is_number and self.on_bad_file == "skip":
            raise HepfitError(
                "a fixed sum_of_weights would include the files that on_bad_file skips; "
                "leave it out, or name what each file stores, such as Runs/genEventSumw",
                key=("sum_of_weights",),
            )

    @property
    def has_cross_section(self) -> bool:
        members = (self.combine or {}).values()
        return self.cross_section is not None or any(one.has_cross_section for one in members)

    @property
    def lumis(self) -> list[float | None]:
        """The outermost luminosities that are stated, with None for a member under none."""
        if self.lumi or not self.combine:
            return [self.lumi]
        return [lumi for one in self.combine.values() for lumi in one.lumis]

    def _settle_variations(self) -> None:
        settled = {}
        for name, stated in self.variations.items():
            try:
                settled[name] = SampleVariation.model_validate(stated)
            except ValidationError:
                message = f"variation '{name}' must hold define (names for expressions) or weight"
                raise HepfitError(message, key=("variations", name)) from None
            if self.combine and self.weight is None and settled[name].weight is not None:
                raise HepfitError(
                    "this combined sample has no weight of its own to vary: vary the weight in "
                    "its members, or redefine a name that their weights use",
                    key=("variations", name, "weight"),
                )
        object.__setattr__(self, "variations", settled)

    def _settle_members(self) -> None:
        members = self.combine
        if isinstance(members, list | tuple):
            members = {f"member {number}": one for number, one in enumerate(members, 1)}
        if not (members and isinstance(members, Mapping)) or not all(
            isinstance(one, SampleSpec) for one in members.values()
        ):
            raise HepfitError("combine must be a list of samples", key=("combine",))
        for own in fields(self):
            unset = own.default_factory() if callable(own.default_factory) else own.default
            value = getattr(self, own.name)
            is_set = value is not None if unset is None else value != unset
            if is_set and own.name not in _COMBINED_KEYS:
                raise HepfitError(f"{own.name} belongs to each member", key=(own.name,))
        scaled = [name for name, one in members.items() if one.has_cross_section]
        if scaled and (others := [name for name in members if name not in scaled]):
            message = f"'{scaled[0]}' has a cross_section and '{others[0]}' has none"
            raise HepfitError(f"{message}: give one to all members, or to none", key=("combine",))
        if shared := dict(self.corrections):
            members = {
                name: replace(one, corrections=shared | dict(one.corrections))
                for name, one in members.items()
            }
            object.__setattr__(self, "corrections", {})
        object.__setattr__(self, "combine", members)


def check_total_lumi(total: float, parts: Sequence[float | None]) -> None:
    """Eras keep their own luminosities, so another total would be an untrue label.

    Equal ones may be processes of one era, or equal eras.
    """
    stated = [one for one in parts if one]
    sums = sum(set(stated)), sum(stated)
    if all(parts) and not any(math.isclose(total, one, rel_tol=_LUMI_ROUNDING) for one in sums):
        raise HepfitError(
            f"the samples state their own luminosities, which add up to {sums[0]:g}, not {total:g}",
            key=("lumi",),
        )


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _is_line_range(lines: Any) -> bool:
    match lines:
        case [Integral() as first, Integral() as last]:
            return 1 <= int(first) <= int(last)
    return False
