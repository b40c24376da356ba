"""The χ² of data against samples that fluctuate each in its own way."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from hepfit.classify.tagging.stack_chi2 import chi2_test
from hepfit.core.barlow_beeston import balanced
from hepfit.core.histogram import Histogram

TOYS = runpy.run_path(str(Path(__file__).parents[2] / "validation/stack_toys.py"))
Case = TOYS["Case"]


@pytest.mark.parametrize(
    ("data", "entries"), [(40, [300, 2]), (90, [300, 0]), (0, [20, 1]), (10, [300, 0]), (3, [0, 0])]
)
def test_the_means_are_those_of_a_numerical_fit(data, entries):
    weights = np.array([0.1, 50.0])

    def cost(means):
        counts, means = np.r_[data, entries], np.r_[weights @ means, means]
        return (
            2 * (stats.poisson.logpmf(counts, counts) - stats.poisson.logpmf(counts, means)).sum()
        )

    best = optimize.minimize(
        cost, np.add(entries, 0.5), method="Nelder-Mead", bounds=[(1e-12, None)] * 2, tol=1e-9
    )
    found = balanced(np.r_[data, entries][:, None] * 1.0, np.r_[-1, weights][:, None])
    assert found.deviance[0] == pytest.approx(best.fun, abs=1e-5)
    assert found.means[1:, 0] == pytest.approx(best.x, abs=1e-3)


def test_a_systematic_shift_is_one_nuisance_parameter():
    edges, expected = np.arange(6.0), np.full(5, 1e6)
    tilt = 1e4 * np.linspace(-1, 1, 5)
    data = Histogram(edges=edges, values=expected + 2 * tilt, variances=expected + 2 * tilt)
    sample = Histogram(edges=edges, values=expected, variances=1e-6 * expected)
    alone = 4 * tilt @ tilt / 1e6
    assert chi2_test(data, [sample]) == (pytest.approx(alone, rel=1e-3), 5)
    shifted = chi2_test(data, [sample], np.outer(tilt, tilt))
    assert shifted == (pytest.approx(1 / (1 / 4 + 1 / alone), rel=1e-3), 5)


def test_a_sample_of_few_heavy_events_does_not_reject_the_truth():
    assert 0.02 < Case(20).rejected(300) < 0.09
    assert Case(20, mistake=0.5).rejected(20) > 0.8


def test_jets_of_one_event_do_not_reject_the_truth():
    assert 0.015 < TOYS["JetCase"](500, likeness=0.8).rejected(200) < 0.1
