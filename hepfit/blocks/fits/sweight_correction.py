"""A fit's sWeights as a correction."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from hepfit.blocks.corrections import CorrectionEntry, Offer
from hepfit.blocks.fits.entry import FitEntry
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.grid import GridSums
from hepfit.core.results import Floats
from hepfit.expr.calls import Input
from hepfit.fitting.evaluation import channel_and_part
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.models.spec import terms_of
from hepfit.fitting.sweights import SWeights, are_whole


def as_correction(entry: FitEntry, correction: CorrectionEntry, inside: str) -> Offer:
    """``fits.NAME`` gives f(x). ``fits.NAME.against.BINS`` takes the variables too."""
    parts = [
        f"{key}." * bool(entry.channels) + term.name
        for key, part in entry.parts.items()
        for term in (terms_of(part.model) if part.histogram else ())
        if term.name
    ]
    if len(parts) < 2:
        raise HepfitError(
            "sWeights need a fit to a spectrum with two or more parts", key=("result",)
        )
    if correction.sweight is None:
        raise HepfitError(f"give sweight: one of {', '.join(parts)}")
    of = known_name(correction.sweight, parts, "part", ("sweight",))
    if not inside:
        name = str(correction.result).removeprefix("fits.")
        return Offer(
            (Input("x"),), partial(_function, of), ("sweight",), partial(_varied, name, of)
        )
    bins = known_name(
        inside, [f"against.{name}" for name in entry.against], "part of the fit called", ("result",)
    )
    bins = bins.removeprefix("against.")
    inputs = (Input("x"), *map(Input, entry.against[bins].named(bins)))
    return Offer(inputs, partial(_function_in_bins, of, bins), ("sweight",))


def weights_of(fit: Fit, of: str) -> SWeights | str:
    """Or else why the fit gives none."""
    if not fit.valid:
        return f"it is invalid ({'; '.join(fit.warnings[:1])})"
    try:
        return fit._sweights(channel_and_part(fit._minimum(), of)[0])
    except HepfitError as error:
        return str(error)


def _function(of: str, fit: Fit, matrix: Floats | None = None) -> Callable[..., Floats]:
    """It holds the stored model alone, so that it can be cached and sent to other processes."""
    if isinstance(weights := weights_of(fit, of), str):
        return _undefined
    needed = ("valid", "verdict", "method", "parameters", "free", "covariance", "stored", "notes")
    light = Fit(**{name: getattr(fit, name) for name in needed})
    return partial(_weights, light, of, weights.matrix if matrix is None else matrix)


def _varied(name: str, of: str, fit: Fit) -> dict[str, Callable[..., Floats]]:
    if isinstance(weights_of(fit, of), str):
        return {}
    varied = fit._varied_sweights(channel_and_part(fit._minimum(), of)[0])
    return {f"{name}_{key}": _function(of, fit, own.matrix) for key, own in varied.items()}


def _weights(fit: Fit, of: str, matrix: Floats, x: Any) -> Floats:
    found = fit._minimum()
    key, part = channel_and_part(found, of)
    model: Any = found.problem.terms[key].model
    theta = found.values[found.problem.columns[key]]
    weights = SWeights(model, theta, matrix, are_whole(found, key, fit.notes))
    return weights.by_part(np.atleast_1d(np.asarray(x, dtype=np.float64)))[str(part)]


def _undefined(x: Any) -> Floats:
    return np.full(np.size(x), np.nan)


def _function_in_bins(of: str, bins: str, fit: Fit) -> Callable[..., Floats]:
    if (own := fit.against.get(bins)) is None:
        return partial(_weights_in_bins, None, [])
    edges = {name: axis.edges for name, axis in own.variables.items()}
    return partial(_weights_in_bins, edges, [_function(of, one) for one in own.fits])


def _weights_in_bins(
    edges: Mapping[str, Floats] | None, functions: list[Callable[..., Floats]], *arguments: Any
) -> Floats:
    """0 outside the bins, as outside the fit range."""
    x, *variables = np.broadcast_arrays(*map(np.atleast_1d, arguments))
    if edges is None:
        return _undefined(x)
    grid, weights = GridSums(edges), np.zeros(len(x))
    cells = grid.cells(dict(zip(edges, variables, strict=True)))
    inner = np.arange(np.prod(grid.shape)).reshape(grid.shape)[(slice(1, -1),) * len(edges)]
    for cell, function in zip(inner.ravel(), functions, strict=True):
        if (rows := cells == cell).any():
            weights[rows] = function(x[rows])
    return weights
