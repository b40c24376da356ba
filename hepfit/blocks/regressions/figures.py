"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.regression.residual_figures import ResidualKind, predictions, residuals, resolution
from hepfit.regression.residuals_result import Residuals


def drawings(result: Residuals) -> Iterator[Drawing]:
    kinds: tuple[ResidualKind, ...] = ("residual", "relative", "pulls")
    for kind in kinds:
        if getattr(result, kind, result) is not None:
            yield Drawing("" if kind == "residual" else kind, partial(residuals, result, kind=kind))
    yield Drawing("predictions", partial(predictions, result))
    for name, variable in result.against.items():
        for kind in kinds:
            part = getattr(variable, kind, variable)
            if part is not None and np.isfinite(part.resolution).any():
                yield Drawing(f"{kind}_{name}", partial(resolution, result, name, kind=kind))
