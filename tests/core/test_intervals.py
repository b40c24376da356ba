import numpy as np
import pytest
from scipy.stats import binom, norm

from hepfit.core.intervals import efficiency_interval


def test_each_end_leaves_one_sigma_of_the_binomial_distribution_beyond_it():
    counts = np.r_[1, 30, 899:903, 999, 1000, 2.0 ** np.arange(11, 32, 2)]
    passed, total = (one.ravel() for one in np.meshgrid(counts, counts))
    passed, total = np.r_[passed, 1000], np.r_[passed + total, 2**31]
    low, high = efficiency_interval(passed, passed, total, total)
    assert binom.sf(passed - 1, total, low) == pytest.approx(norm.cdf(-1), abs=2e-7)
    assert binom.cdf(passed, total, high) == pytest.approx(norm.cdf(-1), abs=2e-7)
