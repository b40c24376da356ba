"""The ``regressions`` block."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.regressions.entry import RegressionEntry
from hepfit.blocks.regressions.steps import regressions_steps
from hepfit.plot.canvas.drawing import Drawing
from hepfit.regression.residuals_result import Residuals


def drawings(result: Residuals) -> Iterator[Drawing]:
    kinds: tuple[Any, ...] = ("residual", "relative", "pulls")
    for kind in kinds:
        if getattr(result, kind, result) is not None:
            yield Drawing(
                "" if kind == "residual" else kind, partial(plot.residuals, result, kind=kind)
            )
    yield Drawing("predictions", partial(plot.predictions, result))
    for name, variable in result.against.items():
        for kind in kinds:
            part = getattr(variable, kind, variable)
            if part is not None and np.isfinite(part.resolution).any():
                yield Drawing(f"{kind}_{name}", partial(plot.resolution, result, name, kind=kind))


BLOCK: Block = Block(
    "Predictions to judge against the truth.",
    RegressionEntry,
    regressions_steps,
    drawings,
    with_variations=Residuals.with_variations,
)
