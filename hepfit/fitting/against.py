"""The same fit in each bin of one or two variables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.core.variable import Axis
from hepfit.fitting.against_summary import INCLUSIVE
from hepfit.fitting.chaining import Results
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.fit_result import Fit, FitsAgainst
from hepfit.fitting.observations.channels import Channel
from hepfit.fitting.options import ParameterOptions
from hepfit.fitting.patterns import POSITIONS, own_name
from hepfit.fitting.task import FitTask

MAX_FITS = 400
ENTRIES_PER_PARAMETER = 2
Cell = tuple[int, ...]


@dataclass(frozen=True)
class Cells:
    """``data`` gives, for a cell of the grid, the keys to replace in each channel.

    ``means`` holds each variable's mean in each cell, where that is known.
    """

    variables: Mapping[str, Axis]
    data: Callable[[Cell], Mapping[str, Channel]]
    means: Mapping[str, Floats] = field(default_factory=dict)


def shape_of(variables: Mapping[str, Axis]) -> tuple[int, ...]:
    """The numbers of bins. Too many are refused."""
    shape = tuple(len(axis.edges) - 1 for axis in variables.values())
    if (count := int(np.prod(shape))) > MAX_FITS:
        raise HepfitError(f"a fit is repeated in at most {MAX_FITS} bins, not {count}")
    return shape


def fit_against(task: FitTask, inclusive: Fit, name: str, cells: Cells) -> FitsAgainst:
    """Each cell's fit starts from the inclusive one. One that cannot be made is invalid."""
    task = task.with_options(profiles=False, contours=())
    fits = []
    for index, cell in enumerate(np.ndindex(shape_of(cells.variables))):
        results = _in_cell(task.results, name, cells.variables, index)
        try:
            fits.append(
                fit_like(replace(task.with_data(cells.data(cell)), results=results), inclusive)
            )
        except HepfitError as error:
            fits.append(Fit.failure(task.method, str(error)))
    return FitsAgainst.of(cells.variables, fits, cells.means, inclusive)


def _in_cell(results: Results, name: str, variables: Mapping[str, Axis], index: int) -> Results:
    """A fit that was made in the same bins gives the numbers of the same bin."""
    found = dict(results)
    for key, result in results.items():
        if isinstance(result, Fit) and (other := result.against.get(name)):
            mine, theirs = (
                [a.edges.tolist() for a in v.values()] for v in (variables, other.variables)
            )
            if mine == theirs:
                found[key] = other.fits[index]
    return found


def fit_like(task: FitTask, inclusive: Fit | None) -> Fit:
    """Where few entries leave a shape open, such as the slope of no background, that is fixed.

    The value is that of the inclusive fit, or without one that where this fit has ended.
    """
    fit = task.run(inclusive)
    if (
        inclusive
        and fit.datasets
        and (count := _entries(fit)) < ENTRIES_PER_PARAMETER * len(fit.free)
    ):
        raise HepfitError(f"{count:.0f} entries are too few for {len(fit.free)} free parameters")
    if fit.valid or fit._live is None or (inclusive and not (inclusive.valid and fit.ndof > 0)):
        return fit
    held = {}
    for name in _loosest(fit, inclusive or fit):
        own = {"value": fit.parameters[name].value, "fixed": True}
        held[name] = ParameterOptions.model_validate({"from": INCLUSIVE} if inclusive else own)
        again = task.with_options(parameters=task.options.parameters | held)
        again = replace(again, results={**task.results, INCLUSIVE: inclusive})
        if (second := again.run(inclusive or fit)).valid:
            where = f" as in {INCLUSIVE}" * bool(inclusive)
            return second._warned(
                f"the entries do not determine {', '.join(held)}, which this bin holds fixed{where}"
            )
    return fit


def _entries(fit: Fit) -> float:
    """The effective number in all channels. Curves have no such bound."""
    terms = [term.binned for term in fit._live.problem.terms.values()]
    if not all(isinstance(term, CountsCost) for term in terms):
        return np.inf
    return float(sum(term.y.sum() ** 2 / term.variances.sum() for term in terms))


def _loosest(fit: Fit, inclusive: Fit) -> list[str]:
    """The parameters whose errors are beyond what their shapes can tell, worst first.

    Yields and the positions of peaks are what is being measured, so they are never among them.
    """
    problem = inclusive._live.problem
    scales = dict(zip(inclusive.free, problem.natural_scales(inclusive._live.x), strict=True))
    looseness = {
        name: np.nan_to_num(fit.parameters[name].error / scales[name], nan=np.inf)
        for name in fit.free
        if np.isfinite(scales.get(name, np.inf)) and own_name(name) not in POSITIONS
    }
    return sorted((name for name in looseness if looseness[name] > 1), key=lambda n: -looseness[n])
