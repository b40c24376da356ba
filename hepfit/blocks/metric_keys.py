"""The keys that classifiers and multiclass models share: Fβ's β, and a split into parts."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from hepfit.classify.metrics.formulas import checked_beta
from hepfit.classify.splits.part_sums import MAX_PARTS, PartSums
from hepfit.config.sections import Expression, Section
from hepfit.core.errors import HepfitError
from hepfit.expr import enclosed


def _checked_split(split: Any) -> Any:
    if isinstance(split, dict) and not 2 <= len(split) <= MAX_PARTS:
        raise HepfitError(f"a split needs 2 to {MAX_PARTS} parts, not {len(split)}")
    return split


SplitKey = Annotated[Expression | dict[str, Expression] | None, AfterValidator(_checked_split)]
SPLIT = (
    "Splits the sample into parts, such as train and test: a cut for each part by name, or one "
    "expression such as event % 5. Gives the metrics per part, and compares each part's scores "
    "with those of the part named train."
)


class BetaKey(Section):
    beta: float = 1.0
    """The β of Fβ: how many times more the sensitivity counts than the precision."""

    @model_validator(mode="after")
    def _check_beta(self) -> Self:
        checked_beta(self.beta)
        return self


def split_columns(split: str | Mapping[str, str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The columns that ``PartSums`` reads, and the names of the parts if they are stated."""
    if isinstance(split, str):
        return {"split": split}, ()
    return {f"split {name}": cut for name, cut in split.items()}, tuple(split)


def part_cuts(
    split: str | Mapping[str, str], parts: Iterable[str], classes: Iterable[PartSums]
) -> dict[str, str]:
    """The condition for each of the parts that were found in these classes."""
    if not isinstance(split, str):
        return dict(split)
    is_text = any(sums.with_text for sums in classes)
    quotes = {part: "" if not is_text else "'" if '"' in part else '"' for part in parts}
    return {part: f"{enclosed(split)} == {quote}{part}{quote}" for part, quote in quotes.items()}
