"""Goodness-of-fit tests, for a fit or for rows of toys."""

import math
from typing import NamedTuple

import numpy as np

from hepfit.core.merged_bins import MERGE_UNTIL, group_sums, merged_groups
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import BinnedCost, Mask, Rows, gram
from hepfit.fitting.costs.counts import CountsCost, TemplateCost
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.minimise.fisher_scoring import newton_step
from hepfit.fitting.minimise.problem import Problem, chained_jacobian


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
    pulls, correct = [], True
    for whole, theta, chain in problem.parts(x):
        term = whole.binned
        residuals, variance, jacobian, entries = term.standardised(theta)
        count: Rows | int = term.size
        if entries is not None:
            groups = merged_groups(entries, entries)
            # Smaller groups still give a calibrated test, which is better than none.
            too_few = groups[:, -1:] + 1 + problem.spare <= 0
            if too_few.any() and len(problem.terms) == 1 and isinstance(term, CountsCost):
                groups = np.where(too_few, merged_groups(entries, entries, MERGE_UNTIL / 2), groups)
            count = groups[:, -1] + 1
            residuals, variance, jacobian = (
                group_sums(groups, array) for array in (residuals, variance, jacobian)
            )
        sigma = np.sqrt(np.maximum(variance, TINY))
        pulls.append(residuals / sigma)
        chi2, ndof = chi2 + (pulls[-1] ** 2).sum(-1), ndof + count
        jacobian = chained_jacobian(jacobian, chain) / sigma[..., None, :]
        score = score + (jacobian @ pulls[-1][..., None])[..., 0]
        information = information + gram(jacobian, 1.0)
        correct &= entries is not None and _is_plain_likelihood(term)
    if correct and x.size:
        gain = (newton_step(score, information, held) * score).sum(-1)
        chi2 = np.where((ndof > 0) & np.isfinite(gain), np.maximum(chi2 - gain, 0), chi2)
    pvalue = chi2_pvalue(chi2, ndof)
    if problem.points and problem.points.estimated:
        pvalue[:] = np.nan
    return Test(chi2, ndof, pvalue, pulls)


def _is_plain_likelihood(term: BinnedCost) -> bool:
    """A χ² method is judged at the curve that it gave; a template's Jacobian is itself noisy."""
    if isinstance(term, CountsCost):
        return term.method == "poisson" and not isinstance(term, TemplateCost)
    return True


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
