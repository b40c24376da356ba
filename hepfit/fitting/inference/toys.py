"""Toy studies: many fits to pseudo-data that are drawn from a fitted model."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.numpy_speed import keep_freed_memory
from hepfit.core.progress import Progress, no_progress
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.fit_records import Estimate
from hepfit.fitting.fit_result import UNDEFINED, Fit
from hepfit.fitting.inference.goodness import headline_test
from hepfit.fitting.inference.model_comparison import refuse_other_data
from hepfit.fitting.minimise import covariance
from hepfit.fitting.minimise.edge_parameters import edge_parameters
from hepfit.fitting.minimise.errors import errors_at
from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.idle import without_idle_features
from hepfit.fitting.minimise.minimum import Minimum, finish, tolerance_for
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.minimise.score_errors import with_score_errors
from hepfit.fitting.options import MAX_TOYS
from hepfit.fitting.toy_result import ToyParameter, ToyStudy

# A batch's arrays should stay in the processor's cache.
BINS_PER_BATCH = 25_000
UNBATCHED_TOYS = 25
# 0.003σ from the minimum.
TOLERANCE = 1e-5


class Batch(NamedTuple):
    """One job of a study. Its toys depend only on ``seed`` and ``number``, wherever it runs."""

    problem: Problem
    truth: Floats
    seed: int
    number: int
    size: int
    # Another model's problem and parameters, to draw from. Then ``truth`` is only the start.
    source: tuple[Problem, Floats] | None = None


class Fitted(NamedTuple):
    """A row for each toy. ``values`` are NaN where the fit failed."""

    values: Floats
    errors: Floats
    pvalues: Floats
    deviances: Floats


Map = Callable[[Callable[[Batch], Fitted], Sequence[Batch]], Iterable[Fitted]]


def run_toys(
    fit: Fit,
    n: int,
    seed: int,
    map: Map = map,
    progress: Progress = no_progress,
    truth: Fit | None = None,
) -> ToyStudy:
    found, source = _minimum_of(fit), None
    if truth is not None:
        other = _minimum_of(truth)
        refuse_other_data({"the fit": fit, "the truth": truth})
        source = (
            other.problem.with_terms([_without_events(t) for t in other.problem.terms.values()]),
            other.x,
        )
    for name, number, low, high in (("toys", n, 2, MAX_TOYS), ("the seed", seed, 0, 2**63)):
        if not isinstance(number, int | np.integer) or not low <= number <= high:
            raise HepfitError(f"{name} must be a whole number from {low} to {high:,}, not {number}")
    # The events themselves need not travel to the workers.
    terms = found.problem.terms.values()
    problem = found.problem.with_terms([_without_events(term) for term in terms])
    size = UNBATCHED_TOYS
    if all(term.batches for term in terms):
        size = min(max(BINS_PER_BATCH // sum(len(term.binned.y) for term in terms), 1), 1000)
    batches = [
        Batch(problem, found.x, int(seed), number, min(size, n - start), source)
        for number, start in enumerate(range(0, n, size))
    ]
    results: list[Fitted] = []
    for result in map(fit_batch, batches):
        results.append(result)
        progress("toys", min(len(results) * size, n), n)
    with np.errstate(all="ignore"):
        return _study(fit, found, _joined(results), int(seed), truth)


def _minimum_of(fit: Fit) -> Minimum:
    if not isinstance(fit, Fit):
        raise HepfitError(f"toys are drawn from a fit's result, not from a {type(fit).__name__}")
    if not fit.valid:
        raise HepfitError("toys need a valid fit to be drawn from")
    return fit._minimum()


def _without_events(term: Any) -> Any:
    return term.without_events() if isinstance(term, EventsCost) else term


def _joined(results: Iterable[Fitted]) -> Fitted:
    return Fitted(*(np.concatenate(arrays) for arrays in zip(*results, strict=True)))


def fit_batch(batch: Batch) -> Fitted:
    keep_freed_memory()
    rng = np.random.default_rng(np.random.SeedSequence(batch.seed, spawn_key=(batch.number,)))
    together = all(term.batches for term in batch.problem.terms.values())
    with np.errstate(all="ignore"):
        sizes = [batch.size] if together else [1] * batch.size
        drawn = (_drawn(batch, rng, size) for size in sizes)
        return _joined(fit_rows(toys, batch.truth) for toys in drawn)


def _drawn(batch: Batch, rng: np.random.Generator, size: int) -> Problem:
    own = batch.problem
    if batch.source is None:
        return own.toys(batch.truth, rng, size)
    other, x = batch.source
    pairs = zip(other.toys(x, rng, size).terms.values(), own.terms.values(), strict=True)
    true = dict(zip(other.parameters.names, other.parameters.expand(x), strict=True))
    names = own.parameters.free_names
    centres = [true.get(names[i], batch.truth[i]) for i in own.constrained]
    terms = [_with_model_of(term, drawn) for drawn, term in pairs]
    drawn = own.with_terms(terms).with_drawn_templates(rng, size)
    return replace(drawn, means=own.drawn_means(np.array(centres), rng, size))


def _with_model_of(term: Any, drawn: Any) -> Any:
    """The drawn data in a term like this one."""
    changes = {"model": term.model, "steps": term.steps}
    for field in fields(term):
        own = getattr(term, field.name)
        if field.init and field.name not in changes:
            data = getattr(drawn, field.name, own)
            changes[field.name] = _with_model_of(own, data) if isinstance(own, CostTerm) else data
    return replace(term, **changes)


def fit_rows(problem: Problem, start: Floats) -> Fitted:
    """Fit the toys of a problem all at once, and hand Minuit those that do not settle plainly."""
    descent = descend(problem, start[None], TOLERANCE)
    descent, switches = without_idle_features(problem, descent, TOLERANCE)
    x, slope, _ = descent
    root, at_limit, idle, undetermined, curved, converged = errors_at(
        problem, descent, switches, central=False
    )
    plain = converged & curved & ~undetermined.any(-1) & np.isfinite(slope.cost)
    plain &= not edge_parameters(problem.take(np.array([0])), start).alone.any()
    if (score_variance := problem.score_variance(x)) is not None:
        root = covariance.sandwich_root(root, score_variance)[0]
    root = with_score_errors(problem, x, root, idle)

    valid, cost = plain.copy(), slope.cost
    for row in np.flatnonzero(~plain & np.isfinite(cost)):
        single = problem.take(np.array([row]))
        found = finish(single, descend(single, x[[row]], tolerance_for(single)))
        x[row], root[row], cost[row] = found.x, found.root, found.cost
        valid[row], at_limit[row], idle[row] = found.valid, found.at_limit, found.idle

    errors = np.where(idle, np.nan, covariance.errors_of(root))
    if problem.points and problem.points.estimated:
        errors *= np.sqrt(cost / (problem.points.size + problem.spare))[:, None]
    pvalues = headline_test(problem, x, at_limit | idle).pvalue
    unbinned = any(isinstance(term, EventsCost) for term in problem.terms.values())
    deviances = np.where(valid, _deviance(problem, x) if unbinned else cost, np.nan)
    return Fitted(np.where(valid[:, None], x, np.nan), errors, pvalues, deviances)


def _deviance(problem: Problem, x: Floats) -> Floats:
    """The cost over unmerged bins: the test statistic where merging leaves no ndof."""
    return problem.with_terms([term.binned for term in problem.terms.values()]).cost(x)


def _study(fit: Fit, found: Minimum, toys: Fitted, seed: int, truth: Fit | None) -> ToyStudy:
    good = ~np.isnan(toys.deviances)
    n, failed = len(good), int((~good).sum())
    values, errors, pvalues, deviances = (array[good] for array in toys)
    known = (truth or fit).estimates()
    true = np.array([known[name].value if name in known else np.nan for name in fit.free])
    pulls = (values - true) / errors
    # A toy in which a parameter was held gives it no pull.
    measured = [column[~np.isnan(column)] for column in pulls.T]
    tested = pvalues[~np.isnan(pvalues)]
    if not math.isnan(fit.pvalue):
        worse = tested <= fit.pvalue
    elif found.problem.points:
        worse = np.zeros(0, dtype=bool)
    else:
        worse = deviances >= _deviance(found.problem, found.x[None])[0]
    parameters = {
        name: ToyParameter(
            true=true[i],
            bias=_mean(values[:, i] - true[i]),
            pull_mean=_mean(measured[i]),
            pull_width=_width(measured[i]),
            coverage=_share(np.abs(measured[i]) <= 1),
        )
        for i, name in enumerate(fit.free)
        if name in known
    }
    return ToyStudy(
        n=n,
        seed=seed,
        failed=failed,
        # The data count as one more toy, so that this is never 0.
        pvalue=_share(np.r_[worse, True]) if len(worse) else UNDEFINED,
        rejected=_share(tested <= 0.05),
        uniformity_pvalue=_uniformity(tested),
        parameters=parameters,
        pvalues=pvalues,
        values=dict(zip(fit.free, values.T, strict=True)),
        errors=dict(zip(fit.free, errors.T, strict=True)),
        pulls={name: pulls[:, fit.free.index(name)] for name in parameters},
        truth="; ".join(data.model for data in truth.datasets.values()) if truth else None,
        warnings=tuple(_warnings(n, failed, parameters, truth is not None)),
    )


def _warnings(
    n: int, failed: int, parameters: dict[str, ToyParameter], is_other_model: bool
) -> Iterable[str]:
    if failed > 0.01 * n:
        yield f"{failed} of {n} toy fits failed and are left out, which may bias the rest"
    for name, one in parameters.items():
        mean, width = one.pull_mean, one.pull_width
        if abs(mean.value) > 0.15 + 3 * mean.error or abs(width.value - 1) > 0.1 + 3 * width.error:
            advice = " by the choice of model" if is_other_model else ", so prefer a minos interval"
            yield (
                f"the pulls of {name} have mean {mean.value:.2f} and width {width.value:.2f}, not "
                f"0 and 1: its value or error is biased{advice}"
            )


def _mean(values: Floats) -> Estimate:
    if len(values) < 2:
        return UNDEFINED
    return Estimate(value=values.mean(), error=values.std(ddof=1) / np.sqrt(len(values)))


def _width(values: Floats) -> Estimate:
    if len(values) < 2:
        return UNDEFINED
    width = values.std(ddof=1)
    return Estimate(value=width, error=_mean((values - values.mean()) ** 2).error / (2 * width))


def _share(marked: Any) -> Estimate:
    if not len(marked):
        return UNDEFINED
    share = marked.mean()
    return Estimate(value=share, error=np.sqrt(share * (1 - share) / len(marked)))


def _uniformity(pvalues: Floats) -> float:
    """Kolmogorov-Smirnov, with Stephens' correction for a finite sample."""
    from scipy.special import kolmogorov

    if (count := len(pvalues)) < 2:
        return math.nan
    distance = np.abs(np.sort(pvalues) - (np.arange(count) + 0.5) / count).max() + 0.5 / count
    return float(kolmogorov(distance * (count**0.5 + 0.12 + 0.11 / count**0.5)))
