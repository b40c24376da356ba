"""A model of two features, evaluated on a grid around its entries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepfit.classify.scores.class_labels import Codes, encode
from hepfit.core.arrays import as_floats, flat_arrays
from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats

_STEPS = 300


@dataclass(frozen=True)
class DecisionMap:
    """``margins[class, y, x]`` is positive where that class claims the point of the ``grid``."""

    labels: list[str]
    x: Floats
    y: Floats
    actual: Codes
    grid: tuple[Floats, Floats]
    margins: Floats


def decision_map(
    model: Callable[[Any], Any],
    x: Any,
    y: Any,
    actual: Any,
    threshold: float | None,
    labels: Iterable[Any] | None,
) -> DecisionMap:
    if not callable(model):
        raise HepfitError("model must be a function of rows of (x, y), such as predict_proba")
    flat = flat_arrays(x=x, y=y, actual=actual)
    names, (codes,) = encode({"actual": flat["actual"]}, labels)
    x, y = (as_floats(flat[name], name) for name in "xy")
    grid = _axis(x, "x"), _axis(y, "y")
    points = np.stack(np.meshgrid(*grid), axis=-1).reshape(-1, 2)
    scores = as_floats(model(points), "the model's scores")
    if scores.shape in ((len(points),), (len(points), 1)) and len(names) == 2:
        if threshold is None:
            raise HepfitError("the model gives one score, so the regions need a threshold")
        margins = np.outer([-1, 1], scores - threshold)
    elif scores.shape != (len(points), len(names)) or len(names) < 2:
        raise HepfitError(
            f"for {len(points)} points and {len(names)} classes, the model gave scores of shape "
            f"{scores.shape}"
        )
    elif threshold is None:
        second, first = np.sort(scores, axis=1).T[-2:]
        margins = scores.T - np.where(first == scores.T, second, first)
    else:
        margins = scores.T - threshold
    # A score on the threshold, or NaN, fails.
    margins = np.nan_to_num(margins, nan=-1, posinf=1e30, neginf=-1e30)
    margins[margins == 0] = -1e-30
    return DecisionMap(names, x, y, codes, grid, margins.reshape(-1, _STEPS, _STEPS))


def _axis(values: Floats, name: str) -> Floats:
    if not len(finite := values[np.isfinite(values)]):
        raise HepfitError(f"{name} has no finite values")
    margin = 0.07 * np.ptp(finite) or 0.5
    return np.linspace(finite.min() - margin, finite.max() + margin, _STEPS)
