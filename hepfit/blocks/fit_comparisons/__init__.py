"""The ``fit_comparisons`` block."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.context import Context, Steps, result_of
from hepfit.config.sections import Section
from hepfit.core.errors import HepfitError
from hepfit.fitting.inference.comparison_result import FitComparison
from hepfit.fitting.inference.model_comparison import compare
from hepfit.plot.canvas.drawing import Drawing

# Likelihoods compare only if they are of the very same numbers.
_DATA_KEYS = ("histogram", "points", "efficiency", "curve", "method")


class FitComparisonEntry(Section):
    fits: list[str] = Field(min_length=2)
    """Entries of the fits block that fit different models to the same data."""


def steps(entry: FitComparisonEntry, context: Context) -> Steps[FitComparison]:
    fits = context.config.fits
    known = [name for name in entry.fits if name in fits]
    for index, name in enumerate(known):
        if name in known[:index]:
            raise HepfitError(f"'{name}' is listed twice", key=("fits",))
        for key in _DATA_KEYS:
            if getattr(fits[name], key) != getattr(fits[known[0]], key):
                message = f"'{known[0]}' and '{name}' cannot be compared: they differ in '{key}'"
                raise HepfitError(message, key=("fits",))
    results = {}
    for name in entry.fits:
        results[name] = yield from result_of("fits", name)
    return compare(results)


def drawings(result: FitComparison) -> Iterator[Drawing]:
    if result.datasets:
        yield Drawing("", partial(plot.fit_comparison, result))


BLOCK: Block = Block(
    "Tables of several fits to the same data.",
    FitComparisonEntry,
    steps,
    drawings,
    waits_for=lambda entry: [("fits", name) for name in entry.fits],
)
