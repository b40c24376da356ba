"""Goodness-of-fit tests, for a fit or for rows of toys."""

import math
from collections.abc import Hashable
from itertools import product
from typing import NamedTuple

import numpy as np

from hepfit.core.merged_bins import MERGE_UNTIL, group_sums, merged_groups
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import BinnedCost, Mask, Rows, gram
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.minimise.fisher_scoring import newton_step
from hepfit.fitting.minimise.problem import Problem, chained_jacobian

# Correlated groups take a dense matrix, so a term has no more than these.
MOST_CORRELATED = 500


class Test(NamedTuple):
    """``pulls`` are those of the merged bins, padded with 0 where a row has fewer than others."""

    chi2: Floats
    ndof: Rows
    pvalue: Floats
    pulls: list[Floats]


def chi2_pvalue(chi2: Floats | float, ndof: Rows | float) -> Floats:
    """The upper tail of the χ² distribution; NaN without degrees of freedom."""
    from scipy.special import chdtrc

    return np.where(np.greater(ndof, 0), chdtrc(np.maximum(ndof, 1), np.maximum(chi2, 0)), np.nan)


def headline_test(problem: Problem, x: Floats, held: Mask) -> Test:
    """Pearson's χ² over merged bins, or the plain χ² of points, with the constraint terms.

    A likelihood fit sees the unmerged data, so it does not minimise this χ², which would then
    exceed its distribution (Chernoff and Lehmann). Dzhaparidze and Nikulin's correction subtracts
    what a linearised fit to the merged bins would gain, with the ``held`` parameters kept.
    """
    residuals, jacobian = problem.constraint_residuals(x)
    chi2, ndof = (residuals**2).sum(-1), np.full(len(x), problem.spare)
    score, information = residuals @ jacobian.T, jacobian @ jacobian.T
    terms = [term.binned for term in problem.terms.values()]
    templates = [identity for term in problem.terms.values() for identity in term.templates]
    correlated = len(set(templates)) < len(templates) or any(term.has_pairs for term in terms)
    merged = [
        _merged(problem, term.binned, theta, chain, correlated)
        for term, theta, chain in problem.parts(x)
    ]
    ndof = ndof + sum(one.group_count for one in merged)
    # A row for the residuals, and one for each parameter's derivatives.
    rows = np.concatenate([one.rows for one in merged], -1)
    variances = np.maximum(np.hstack([one.variance for one in merged]), TINY)
    if correlated:
        covariance = _covariance(problem, x, merged, variances)
        variances = np.diagonal(covariance, axis1=-2, axis2=-1)
    rows = rows / np.sqrt(variances)[:, None]
    pulls = np.split(rows[:, 0], np.cumsum([one.variance.shape[-1] for one in merged])[:-1], -1)
    if correlated:
        rows = rows @ _whitening(covariance)
    products = gram(rows, 1.0)
    chi2, score = chi2 + products[:, 0, 0], score + products[:, 0, 1:]
    information = information + products[:, 1:, 1:]
    # A χ² method is judged at the curve that it gave, unless it ignored correlations.
    correct = correlated or all(
        one.groups is not None and getattr(term, "method", "poisson") == "poisson"
        for term, one in zip(terms, merged, strict=True)
    )
    if correct and x.size:
        gain = (newton_step(score, information, held) * score).sum(-1)
        chi2 = np.where((ndof > 0) & np.isfinite(gain), np.maximum(chi2 - gain, 0), chi2)
    pvalue = chi2_pvalue(chi2, ndof)
    if problem.points and problem.points.estimated:
        pvalue[:] = np.nan
    return Test(chi2, ndof, pvalue, pulls)


class _Merged(NamedTuple):
    """A term's residuals and Jacobian as ``rows``, in ``group_count`` groups of bins."""

    rows: Floats
    variance: Floats
    groups: Rows | None
    group_count: Rows | int


def _merged(
    problem: Problem, term: BinnedCost, theta: Floats, chain: Floats, correlated: bool
) -> _Merged:
    residuals, variance, jacobian, entries = term.standardised(theta)
    jacobian = chained_jacobian(jacobian, chain)
    jacobian = np.broadcast_to(jacobian, (len(residuals), *jacobian.shape[-2:]))
    rows = np.concatenate([residuals[:, None], jacobian], 1)
    variance = np.broadcast_to(variance, residuals.shape)
    if entries is None:
        return _Merged(rows, variance, None, term.size)
    groups = merged_groups(entries, entries)
    # Smaller groups still give a calibrated test, which is better than none.
    too_few = groups[:, -1:] + 1 + problem.spare <= 0
    if too_few.any() and len(problem.terms) == 1 and isinstance(term, CountsCost):
        groups = np.where(too_few, merged_groups(entries, entries, MERGE_UNTIL / 2), groups)
    if correlated:
        groups = groups // (groups[:, -1:] // MOST_CORRELATED + 1)
    return _Merged(
        group_sums(groups, rows), group_sums(groups, variance), groups, groups[:, -1] + 1
    )


def _covariance(problem: Problem, x: Floats, merged: list[_Merged], variances: Floats) -> Floats:
    """Between all groups, from entries that share an event and terms that share a template."""
    covariance = variances[..., None] * np.eye(variances.shape[-1])
    first, earlier = 0, list[tuple[Hashable, slice, Floats]]()
    for (whole, theta, _), one in zip(problem.parts(x), merged, strict=True):
        size = one.variance.shape[-1]
        own, first = slice(first, first + size), first + size
        if not (whole.binned.has_pairs or whole.templates):
            continue
        groups = np.arange(size)[None] if one.groups is None else one.groups
        members = (groups[:, None] == np.arange(size)[:, None]) * 1.0
        covariance[:, own, own] += whole.binned.pair_covariance(theta, members)
        shifts = whole.template_shifts(theta, members, normalised=False)
        for (identity, here), (other, place, there) in product(shifts, earlier):
            if identity == other:
                covariance[:, own, place] += (shared := here @ there.swapaxes(-1, -2))
                covariance[:, place, own] += shared.swapaxes(-1, -2)
        earlier += [(identity, own, here) for identity, here in shifts]
    return covariance


def _whitening(covariance: Floats) -> Floats:
    """What makes pulls independent. A few events may leave a direction without variance."""
    sigma = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    correlation = np.nan_to_num(covariance / sigma[..., None] / sigma[..., None, :])
    eigenvalues, vectors = np.linalg.eigh(correlation)
    return np.asarray(vectors / np.sqrt(np.maximum(eigenvalues, 1e-6))[..., None, :])


def runs_pvalue(pulls: Floats) -> float:
    """The chance of so few runs of equal sign in a random order (Wald and Wolfowitz), exactly."""
    from scipy.special import gammaln

    signs = pulls[pulls != 0] > 0
    above, below = int(signs.sum()), int((~signs).sum())
    if not above or not below:
        return 0.5 ** (len(signs) - 1) if len(signs) > 1 else math.nan

    def log_ways(total: int, chosen: Rows | int) -> Floats:
        ways = gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)
        return np.asarray(ways)

    runs = np.arange(2, np.count_nonzero(np.diff(signs)) + 2)
    more, fewer = (runs + 1) // 2 - 1, runs // 2 - 1
    orders = log_ways(above + below, above)
    chance = sum(
        np.exp(log_ways(above - 1, ups) + log_ways(below - 1, downs) - orders).sum()
        for ups, downs in ((more, fewer), (fewer, more))
    )
    return min(float(chance), 1.0)
