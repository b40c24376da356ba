"""A scale factor as a correction of the same run."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hepfit.blocks.corrections import CorrectionEntry, Offer
from hepfit.blocks.scale_factors.entry import ScaleFactorEntry
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats
from hepfit.expr.calls import Input
from hepfit.expr.lookups import BinnedLookup
from hepfit.fitting.scale_factors.scale_factor_result import ScaleFactor, ScaleFactors
from hepfit.fitting.scale_factors.scale_factor_tables import INCLUSIVE, correction_of


def as_correction(entry: ScaleFactorEntry, correction: CorrectionEntry, inside: str) -> Offer:
    """It takes the arguments of the result's correctionlib file."""
    binnings = [*entry.against, INCLUSIVE]
    if not (name := inside.removeprefix("against.")) and len(entry.against) > 1:
        message = f"say which bins: add one of {', '.join(f'.{one}' for one in binnings)}"
        raise HepfitError(message, key=("result",))
    name = known_name(name or binnings[0], binnings, "binning", ("result",))
    selections = tuple(
        entry.passed if isinstance(entry.passed, dict) else entry.working_points or ()
    )
    inputs = (
        Input("systematic", "string"),
        Input("working_point", "string", selections),
        *[Input("flavor", "int")] * (entry.model is None),
        *map(Input, entry.against[name].named(name) if name in entry.against else ()),
    )
    return Offer(inputs, partial(_function, inputs, name, correction.clamp), ("clamp",))


def _function(
    inputs: tuple[Input, ...], binning: str, clamp: bool, result: ScaleFactor | ScaleFactors
) -> "_Measured":
    own = correction_of(result.by_selection(), binning)
    return _Measured(
        BinnedLookup(inputs, own.edges, own.tables, clamp), own.description.partition("These ")[2]
    )


@dataclass(frozen=True)
class _Measured:
    """A look-up that refuses the bins that ``failed``, instead of giving NaN."""

    lookup: BinnedLookup
    failed: str

    def __call__(self, *arguments: Any) -> Floats:
        values = self.lookup(*arguments)
        is_failed = np.isnan(values)
        for one, argument in zip(self.lookup.inputs, arguments, strict=True):
            is_failed = is_failed & ~np.isnan(argument) if one.kind == "real" else is_failed
        if is_failed.any():
            raise HepfitError(f"an entry lies in a bin without a scale factor. These {self.failed}")
        return values
