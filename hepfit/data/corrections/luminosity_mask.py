"""Luminosity masks: JSON that gives, for each run, the inclusive ranges of its good blocks."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from hepfit.core.errors import HepfitError
from hepfit.expr.calls import ExternalFunction, Input
from hepfit.expr.functions import whole

_BLOCKS = 2**32  # in a run, at most


def from_ranges(content: dict[str, Any], path: str) -> ExternalFunction:
    shape = TypeAdapter(dict[NonNegativeInt, list[tuple[NonNegativeInt, NonNegativeInt]]])
    try:
        runs = shape.validate_python(content)
    except ValidationError as error:
        raise HepfitError(
            f"{path} is neither a correctionlib file (it has no schema_version) nor a luminosity "
            f"mask ('{error.errors()[0]['loc'][0]}' is not a run with a list of [first, last] "
            "blocks)",
            key=("file",),
        ) from None
    ranges = [(run, first, last) for run, own in runs.items() for first, last in own]
    if not ranges:
        raise HepfitError(f"the luminosity mask {path} holds no good blocks", key=("file",))
    for run, first, last in ranges:
        if not (first <= last < _BLOCKS and run < _BLOCKS // 2):
            raise HepfitError(
                f"{path}: run {run} cannot have blocks {first} to {last}", key=("file",)
            )
    firsts = np.sort([run * _BLOCKS + first for run, first, _ in ranges])
    lasts = np.sort([run * _BLOCKS + last for run, _, last in ranges])
    return ExternalFunction(
        (Input("run"), Input("block")), partial(_is_good, firsts, lasts), gives=bool
    )


def _is_good(firsts: NDArray[np.int64], lasts: NDArray[np.int64], run: Any, block: Any) -> Any:
    run, block = (whole(np.asarray(one), "a luminosity mask") for one in (run, block))
    place = run * _BLOCKS + block
    # Inside a range, more have begun than ended. That holds where they overlap too.
    inside = np.searchsorted(firsts, place, "right") > np.searchsorted(lasts, place, "left")
    return inside & (block >= 0) & (block < _BLOCKS) & (run >= 0) & (run < _BLOCKS // 2)
