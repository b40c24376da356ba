"""Starting a fit from the result of a similar one, such as that to all bins of a variable."""

from collections.abc import Mapping

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.minimise.parameters import Parameters
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models import Spectrum


def start_from(problem: Problem, values: Mapping[str, float]) -> Floats | None:
    """The free parameters at these values, with yields scaled to the data. None if any is new."""
    x = np.array([values.get(name, np.nan) for name in problem.parameters.free_names])
    if not (x.size and np.isfinite(x).all()):
        return None
    factors: dict[int, float] = {}
    for key, (term, theta, _) in zip(problem.terms, problem.parts(x), strict=True):
        ratio = term.binned.y.sum() / term.binned.expected(theta).sum()
        is_counted = isinstance(term.model, Spectrum) and 0 < ratio < np.inf
        own = np.where(term.model.linear & is_counted, ratio, 1.0)
        factors |= dict(zip(problem.columns[key].tolist(), own, strict=True))
    return _scaled(problem.parameters, x, factors)


def _scaled(parameters: Parameters, x: Floats, factors: Mapping[int, float]) -> Floats:
    """The free parameters that multiply the parameters in these columns by these factors.

    Through ties that is as near as it gets: with yields of n·ε and n·(1 − ε), it is n that grows.
    """
    columns = list(factors)
    powers = parameters.chain(x)[:, columns] * x[:, None] / parameters.expand(x)[columns]
    powers = np.where(np.isfinite(powers), powers, 0)
    return np.asarray(
        x * np.exp(np.linalg.lstsq(powers.T, np.log(list(factors.values())), None)[0])
    )
