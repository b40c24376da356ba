"""What to make of a fit, in plain words."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import BinnedCost
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.efficiency import EfficiencyCost
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.fit_records import Dataset
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.edge_parameters import edge_parameters
from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.shapes.polynomials import Series

IMPROBABLE = 0.01
NEAR_TOTAL_CORRELATION = 0.99


def verdict(found: Minimum, datasets: Iterable[Dataset], pvalue: float, runs_pvalue: float) -> str:
    if not found.valid:
        return "The fit is invalid: its values and errors must not be used."
    runs = f"the residuals show structure (runs test p = {runs_pvalue:.2g})"
    if math.isnan(pvalue):
        points = found.problem.points
        cause = "no degree of freedom is left"
        if points and points.estimated:
            cause = "the points have no errors"
        structure = f", but {runs}" if runs_pvalue < IMPROBABLE else ""
        return f"There is no p-value, because {cause}{structure}."
    p = f"p = {pvalue:.2g}" if pvalue > 0 else "p < 1e-300"
    if pvalue < IMPROBABLE:
        size = _deviation(max(datasets, key=lambda one: np.nansum(one.pulls**2 - 1)))
        return (
            f"The model fits badly ({p}){size}: it does not describe the data, or their errors "
            "are too small."
        )
    if pvalue > 1 - IMPROBABLE:
        p = f"p = {pvalue:.4f}" if pvalue < 0.9999 else "p > 0.9999"
        return f"The model fits suspiciously well ({p}): it overfits, or the errors are too large."
    if runs_pvalue < IMPROBABLE:
        return f"The χ² is acceptable ({p}), but {runs}."
    return f"The model fits {'well' if pvalue > 0.05 else 'acceptably, with some tension'} ({p})."


def _deviation(dataset: Dataset) -> str:
    """The RMS of the residuals less their noise: with enough entries, any model is rejected."""
    y, residuals, sigma = (
        array[dataset.used > 0] for array in (dataset.y, dataset.residuals, dataset.sigma)
    )
    excess = residuals**2 - sigma**2
    if dataset.kind == "points":
        squared = np.average(excess, weights=(sigma.min() / sigma) ** 2)
        return f", by about {squared**0.5:.2g} at a typical point" if squared > 0 else ""
    # Each bin's relative deviation counts as often as it has entries.
    size = np.maximum(np.abs(y), np.abs(dataset.expected[dataset.used > 0]))
    squared = np.sum(excess / size, where=size > 0) / size.sum()
    return f", by about {min(100 * squared**0.5, 99):.2g}% of a typical bin" if squared > 0 else ""


def minimum_warnings(found: Minimum, correlation: Floats) -> Iterator[str]:
    names = np.array(found.problem.parameters.free_names)
    if not found.converged:
        yield "the minimiser did not converge: give start values, set limits or simplify the model"
    if found.undetermined.any():
        yield (
            f"the covariance is singular, since the data do not determine "
            f"{', '.join(names[found.undetermined])}: fix a parameter, or drop a part of the model"
        )
    if not found.curved:
        yield (
            "the covariance is unreliable, since χ² or −2 ln L does not rise in every direction "
            "from the minimum: fix a parameter, or simplify the model"
        )
    if found.idle.any():
        values = zip(names[found.idle], found.x[found.idle], strict=True)
        yield (
            f"held without an error: {', '.join((f'{name} = {x:.4g}' for name, x in values))}. "
            "The data do not show this feature of the shape, and the other errors assume that it "
            "is absent: fix it from a simulation, or choose a simpler shape"
        )
    yield from _shared_edges(found)
    yield from found.remarks
    pressed = found.at_limit & ~found.undetermined
    for name, value in zip(names[pressed], found.x[pressed], strict=True):
        yield (
            f"{name} is at its limit ({value:.4g}), so its error is unreliable: "
            "fix it, ask for minos, or widen the limit if that is not a physical one"
        )
    parameters = found.problem.parameters
    for name in parameters.ties:
        index = parameters.names.index(name)
        value, (low, high) = found.values[index], parameters.limits[index]
        if not low <= value <= high:
            yield (
                f"the tie puts {name} at {value:.4g}, outside its limits of {low:g} to {high:g}: "
                "limit the parameters that it is tied to"
            )
    strength = np.triu(np.nan_to_num(np.abs(correlation)), 1)
    if found.valid and (pairs := np.count_nonzero(strength > NEAR_TOTAL_CORRELATION)):
        i, j = np.unravel_index(strength.argmax(), strength.shape)
        others = f", as are {pairs - 1} other pairs" if pairs > 2 else ""
        yield (
            f"{names[i]} and {names[j]} are almost totally correlated ({correlation[i, j]:+.4f})"
            f"{others}: use their covariance, fix one, or choose other parameters"
        )
    if found.valid:
        yield from _method_bias(found)
        yield from _binning_bias(found)


def _shared_edges(found: Minimum) -> Iterator[str]:
    """Such parameters are not scanned. That is harmless if the cost rises as their errors say."""
    problem, root = found.problem, found.cost_root
    if not (together := edge_parameters(problem, found.x).together).any():
        return
    rays = 4 * root[together] @ root.T / errors_of(root)[together, None]
    rises = problem.cost(np.clip(found.x + np.r_[rays, -rays], *problem.limits)) - found.cost
    if not np.allclose(rises.reshape(2, -1).mean(0), 16, rtol=0.3):
        yield (
            f"{' and '.join(np.array(problem.parameters.free_names)[together])} move the same "
            "sharp edge of the model, so the fit may miss the minimum, and their errors may be far "
            "too small: give each edge a parameter of its own, or fit a histogram with wider bins"
        )


def _method_bias(found: Minimum) -> Iterator[str]:
    """The χ² methods are biased at low counts. The Poisson fit shows by how much."""
    terms = [term for term in found.problem.terms.values() if isinstance(term, CountsCost)]
    if not (terms and found.x.size) or any(t.method == "poisson" or t.y.sum() <= 0 for t in terms):
        return
    likelihood = found.problem.with_terms(
        [
            replace(t, method="poisson") if isinstance(t, CountsCost) else t
            for t in found.problem.terms.values()
        ]
    )
    shifts = np.abs(descend(likelihood, found.x[None], 1e-3).x[0] - found.x) / errors_of(found.root)
    if shifts.max() > 0.5:
        yield (
            f"{found.problem.parameters.free_names[shifts.argmax()]} is {shifts.max():.1f}σ from "
            f"the likelihood fit: method '{terms[0].method}' is biased, so prefer 'poisson'"
        )


def _binning_bias(found: Minimum) -> Iterator[str]:
    """An efficiency is averaged evenly over a bin, though its entries may crowd to one side."""
    terms = found.problem.terms.values()
    if not (any(isinstance(term, EfficiencyCost) for term in terms) and found.x.size):
        return
    uneven = found.problem.with_terms(
        [term.following_total() if isinstance(term, EfficiencyCost) else term for term in terms]
    )
    moved = descend(uneven, found.x[None], 1e-3).x[0]
    shifts = np.abs(moved - found.x) / errors_of(found.root)
    if shifts[worst := shifts.argmax()] > 0.5:
        yield (
            f"the entries are not spread evenly within the bins, and allowing for that would move "
            f"{found.problem.parameters.free_names[worst]} by {shifts[worst]:.1f}σ, to about "
            f"{moved[worst]:.5g}: use finer bins"
        )


def model_warnings(found: Minimum, datasets: Mapping[str, Dataset]) -> Iterator[str]:
    for key, dataset in datasets.items():
        prefix = f"{key}: " if len(datasets) > 1 else ""
        yield from (prefix + text for text in _unphysical(dataset))
        yield from (prefix + text for text in _misplaced_peaks(found, key, dataset))
    yield from _unlike_channels(found)


def _unlike_channels(found: Minimum) -> Iterator[str]:
    """Entries that would count twice, and shared parameters that mean different things."""
    problem = found.problem
    for (first, one), (second, other) in combinations(problem.terms.items(), 2):
        if _same_entries(one.binned, other.binned):
            yield (
                f"{first} and {second} hold the same entries, which count twice, so the errors are "
                "too small: give each channel its own entries"
            )
        mine, theirs = (_meanings(problem, key) for key in (first, second))
        shared = [column for column in mine if column in theirs]
        if unlike := [problem.parameters.names[c] for c in shared if mine[c] != theirs[c]]:
            yield (
                f"{', '.join(unlike)} would not mean the same in {first} and {second}, whose "
                "ranges or bin widths differ: make those equal, or tie the parameters"
            )


def _same_entries(one: BinnedCost, other: BinnedCost) -> bool:
    mine, theirs = one.y, other.y
    if isinstance(one, CountsCost) and isinstance(other, CountsCost):
        _, here, there = np.intersect1d(
            one.edges[:-1][one.used], other.edges[:-1][other.used], return_indices=True
        )
        mine, theirs = mine[here], theirs[there]
    # Independent bins agree by chance only if there are few, or they are nearly empty.
    return bool(np.array_equal(mine, theirs) and np.count_nonzero(mine) >= 8)


def _meanings(problem: Problem, key: str) -> dict[int, object]:
    """What each parameter's effect depends on beside its value: a range, or a bin width."""
    meanings: dict[int, object] = {}
    for part in problem.terms[key].model.parts:
        shape, columns = part.shape, problem.columns[key][part.at]
        if isinstance(shape, Series):
            origin = getattr(shape, "origin", None)
            basis = (shape.low, shape.high) if origin is None else origin
            meanings |= dict.fromkeys(columns[1:].tolist(), basis)
        elif not part.has_yield:
            meanings |= dict.fromkeys(columns[part.linear].tolist(), f"{part.factor:.3e}")
    return meanings


def _unphysical(dataset: Dataset) -> Iterator[str]:
    if dataset.kind == "points" or dataset.curve is None:
        return
    x, y = dataset.curve.x, dataset.curve.y
    if (negative := y < -1e-9 * np.abs(y).max()).any():
        yield (
            f"the model goes negative near x = {x[negative][y[negative].argmin()]:.4g}, which an "
            "expected count cannot do, so the errors are unreliable: choose a shape that stays "
            "positive, or narrow the range"
        )
    far = (dataset.used > 0) & (dataset.pulls**2 > 1e8)
    if dataset.kind == "efficiency":
        if (far := far & (np.abs(dataset.expected - 0.5) > 0.5 - 1e-8)).any():
            outcome = "pass" if dataset.expected[far][0] < 0.5 else "fail"
            yield (
                f"entries near x = {dataset.x[far][0]:.4g} {outcome} where the model expects none "
                "to, so they distort the fit: free its plateau, add a constant, or narrow the range"
            )
    elif (impossible := far & (dataset.y > 0) & (dataset.y > 1e8 * dataset.expected)).any():
        yield (
            f"entries near x = {dataset.x[impossible][0]:.4g} lie where the model expects none, "
            "so they distort the fit or are missed by it: add a background, or narrow the range"
        )
    if dataset.kind == "efficiency" and (y > 1 + 1e-9).any():
        yield f"the efficiency exceeds 1 near x = {x[np.nanargmax(y)]:.4g}: limit its plateau"


def _misplaced_peaks(found: Minimum, key: str, dataset: Dataset) -> Iterator[str]:
    term = found.problem.terms[key]
    low, high = dataset.range
    for peak in term.model.peaks(found.values[found.problem.columns[key]]):
        name = f"the peak '{peak.part}'" if peak.part else "the peak"
        if not low <= peak.position <= high:
            yield (
                f"{name} lies at {peak.position:.4g}, outside the fit range, and only its tail is "
                "fitted: widen the range, or start or limit its position"
            )
        elif dataset.edges is not None and not isinstance(term, EventsCost):
            width = np.diff(dataset.edges)[np.searchsorted(dataset.edges[1:-1], peak.position)]
            if peak.fwhm < width:
                yield (
                    f"{name} is narrower than a bin (FWHM {peak.fwhm:.3g}, bin {width:.3g}): "
                    "use finer bins or an unbinned fit, or fix its width"
                )
