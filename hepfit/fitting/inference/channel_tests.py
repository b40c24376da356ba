"""How well each channel of a simultaneous fit is described."""

import numpy as np

from hepfit.fitting.fit_records import ChannelTest
from hepfit.fitting.inference.goodness import chi2_pvalue, headline_test
from hepfit.fitting.minimise.covariance import inverse_root
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.problem import chained_jacobian


def channel_tests(found: Minimum) -> dict[str, ChannelTest]:
    """A channel's squared pulls, over merged bins, and what those sum to on average.

    That is their number less tr(I_c I⁻¹): a parameter counts where it is measured.
    """
    problem, x = found.problem, found.x[None]
    pulls = headline_test(problem, x, found.at_limit[None]).pulls
    root = inverse_root(problem.slope(x).information[0]).matrix
    tests = {}
    for key, own, (term, theta, chain) in zip(problem.terms, pulls, problem.parts(x), strict=True):
        half = chained_jacobian(term.slope(theta).information, chain).swapaxes(-1, -2)
        share = np.trace(root.T @ chained_jacobian(half, chain)[0] @ root)
        chi2, ndof = float((own**2).sum()), round(float(np.count_nonzero(own) - share), 6)
        pvalue = chi2_pvalue(chi2, ndof) if ndof >= 1 else np.nan
        tests[key] = ChannelTest(chi2=chi2, ndof=ndof, pvalue=float(pvalue))
    return tests
