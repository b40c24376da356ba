"""Every shape against SciPy or ROOT, and its integrals and derivatives against its density."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import integrate, special, stats

from hepfit.fitting.models import Domain, Spectrum
from hepfit.fitting.shapes.catalogue import BUILT_IN

TEMPLATE = (np.arange(1, 11) ** 2, np.arange(11.0))
HYPERBOLIC_DELTA = np.sqrt(0.7 * special.kv(-1.5, 0.7) / special.kv(-0.5, 0.7))


def convolved(x):
    """Landau ⊗ Gaussian by brute force."""
    u = np.linspace(-8, 8, 401)
    mode = 3 + 0.4 * (np.log(np.pi / 2) + 0.2227829812564)
    return stats.landau.pdf(np.add.outer(x, 0.6 * u), mode, 0.2 * np.pi) @ stats.norm.pdf(u)


# name: options, range, parameters, an unnormalised reference
SHAPES = {
    "gauss": ({}, (0, 10), [4, 1.5], stats.norm(4, 1.5).pdf),
    "double_gauss": (
        {},
        (0, 10),
        [4, 0.5, 3, 0.3],
        lambda x: 0.3 * stats.norm.pdf(x, 4, 0.5) + 0.7 * stats.norm.pdf(x, 4, 3),
    ),
    "bifurcated_gauss": (
        {},
        (0, 10),
        [5.1, 0.7, 2],
        lambda x: stats.norm.pdf((x - 5.1) / np.where(x < 5.1, 0.7, 2)),
    ),
    "crystal_ball": ({}, (0, 10), [5, 0.7, 1.2, 3], stats.crystalball(1.2, 3, 5, 0.7).pdf),
    "double_crystal_ball": (
        {},
        (0, 10),
        [5, 0.7, 1.2, 3, 1.8, 6],
        lambda x: np.where(
            x < 5,
            stats.crystalball.pdf(x, 1.2, 3, 5, 0.7) / stats.crystalball.pdf(0, 1.2, 3),
            stats.crystalball.pdf(-x, 1.8, 6, -5, 0.7) / stats.crystalball.pdf(0, 1.8, 6),
        ),
    ),
    "breit_wigner": ({}, (0, 10), [4, 0.8], stats.cauchy(4, 0.4).pdf),
    "relativistic_breit_wigner": ({}, (0, 10), [4, 0.8], stats.rel_breitwigner(5, scale=0.8).pdf),
    "voigt": (
        {},
        (0, 10),
        [4, 0.5, 0.8],
        lambda x: special.wofz((x - 4 + 0.4j) / (0.5 * np.sqrt(2))).real,
    ),
    "johnson_su": ({}, (0, 10), [5, 0.8, 0.6, 1.3], stats.johnsonsu(0.6, 1.3, 5, 0.8).pdf),
    "landau": (
        {},
        (1.5, 10),
        [3, 0.4],
        stats.landau(3 + 0.4 * (np.log(np.pi / 2) + 0.2227829812564), 0.2 * np.pi).pdf,
    ),
    "landau_gauss": ({}, (0, 10), [3, 0.4, 0.6], convolved),
    "uniform": ({}, (0, 10), [], stats.uniform(0, 10).pdf),
    "polynomial": (
        {"degree": 2},
        (0, 10),
        [0.3, -0.2],
        np.polynomial.Polynomial([1, 0.3, -0.2], (0, 10)),
    ),
    "chebyshev": (
        {"degree": 3},
        (0, 10),
        [-0.4, 0.2, 0.1],
        np.polynomial.Chebyshev([1, -0.4, 0.2, 0.1], (0, 10)),
    ),
    "bernstein": (
        {"degree": 2},
        (0, 10),
        [0.5, 0.2],
        lambda x: sum(f * stats.beta.pdf(x / 10, k + 1, 3 - k) for k, f in enumerate([5, 1, 4])),
    ),
    "exponential": ({}, (0, 10), [-0.5], stats.expon(scale=2).pdf),
    "decay": ({}, (-1, 10), [2], stats.expon(scale=2).pdf),
    "power_law": ({}, (1, 10), [-3.5], stats.pareto(2.5).pdf),
    "argus": ({}, (0, 10), [9.1, -2], stats.argus(2, scale=9.1).pdf),
    "dijet": (
        {"sqrt_s": 13},
        (1, 10),
        [8, 5, 0.2],
        lambda x: stats.beta.pdf(x / 13, 1, 9) * (x / 13) ** (-5 - 0.2 * np.log(x / 13)),
    ),
    "erfc_exponential": (
        {},
        (0, 10),
        [3, 0.8, -0.5],
        lambda x: special.erfc((3 - x) / (0.8 * np.sqrt(2))) * np.exp(-0.5 * x),
    ),
    "exponential_gauss": ({}, (0, 10), [2, 0.4, 1.6], stats.exponnorm(4, 2, 0.4).pdf),
    "erf": ({}, (0, 10), [4, 0.9], stats.norm(4, 0.9).cdf),
    "logistic": ({}, (0, 10), [4, -0.9], stats.logistic(4, 0.9).sf),
    "hypatia": (
        {},
        (0, 10),
        [5, 1, -1.5, 0.7, 0.2, 6, 3, 6, 2],
        stats.genhyperbolic(-1.5, 0.7, 0.2 * HYPERBOLIC_DELTA, 5, HYPERBOLIC_DELTA).pdf,
    ),
    "dstar_threshold": (
        {},
        (0.5, 10),
        [1.5, 2, -0.4, 0.1],
        lambda x: np.maximum(stats.expon.cdf(x, 1.5, 2) * (x / 1.5) ** -0.4 + x / 15 - 0.1, 0),
    ),
    "poisson": ({}, (0, 10), [3.3], lambda x: stats.poisson.pmf(np.floor(x + 0.5), 3.3)),
    "binomial": (
        {"trials": 8},
        (0, 10),
        [0.4],
        lambda x: stats.binom.pmf(np.floor(x + 0.5), 8, 0.4),
    ),
    "negative_binomial": (
        {},
        (0, 10),
        [3, 2],
        lambda x: stats.nbinom.pmf(np.floor(x + 0.5), 2, 0.4),
    ),
    "template": (
        {"histogram": TEMPLATE},
        (0, 10),
        [],
        stats.rv_histogram(TEMPLATE, density=False).pdf,
    ),
}
every_shape = pytest.mark.parametrize("name", SHAPES)


def build(name, exclude=()):
    options, (low, high), parameters, _ = SHAPES[name]
    model = Spectrum({"shape": name, **options}, Domain.of(low, high, exclude))
    return model, np.array([100.0, *parameters])


def areas(function, edges):
    """Tanh-sinh quadrature, between the places where any of the references has a kink."""
    cuts = np.union1d(
        edges, np.clip([*np.arange(0, 10.1, 0.5), 4.16, 5.1, 6.26, 9.1], edges[0], edges[-1])
    )
    pieces = integrate.tanhsinh(function, cuts[:-1], cuts[1:], rtol=1e-11, atol=1e-300).integral
    return np.add.reduceat(pieces, np.searchsorted(cuts, edges[:-1]))


def test_no_shape_goes_untested():
    assert SHAPES.keys() == BUILT_IN.keys() - {"kernel"}  # which test_composition.py has


@every_shape
def test_density_and_counts_match_scipy(name):
    model, theta = build(name, exclude=[(6, 7)])
    _, (low, high), _, reference = SHAPES[name]
    norm = areas(reference, np.array([low, 6, 7, high]))[::2].sum()
    x = np.linspace(low, high, 23)[1:-1]
    assert model.density(theta, x) == pytest.approx(100 * reference(x) / norm, rel=1e-7, abs=0)
    for edges in (np.r_[low, 2, 2.001, 6, 7, high], np.linspace(low, high - 0.3, 14)):
        expected = 100 * areas(reference, edges) / norm
        assert model.counts(theta, edges) == pytest.approx(expected, rel=1e-7, abs=0)
    assert model.total(theta) == 100


X = [0.5, 3, 4.5, 6, 9.5]
# RooFit 6.40: RooArgusBG, RooCrystalBall, RooCBShape, RooBifurGauss, RooChebychev, RooBernstein
# and RooJohnson; then ROOT::Math::landau_pdf with its location moved to the maximum.
ROOT_VALUES = [
    (
        "argus",
        (5.2, 5.3),
        [5.29, -20],
        [5.21, 5.24, 5.27, 5.28, 5.288],
        [12.640713604, 12.593049172, 10.049001044, 7.6803767037, 3.6556167262],
    ),
    (
        "double_crystal_ball",
        (0, 10),
        [5, 0.7, 1.2, 3, 1.8, 0.8],
        X,
        [0.0079026659703, 0.050779270088, 0.37166690671, 0.17289628718, 0.01353403358],
    ),
    (
        {"shape": "crystal_ball", "tail": "high"},
        (0, 10),
        [5, 0.7, 1.2, 3],
        X,
        [5.4697260873e-10, 0.0086951512424, 0.3991335825, 0.19285446412, 0.0084866834335],
    ),
    (
        "bifurcated_gauss",
        (0, 10),
        [5, 0.7, 2],
        X,
        [3.1669994032e-10, 0.0050345370784, 0.23110038737, 0.26321053738, 0.023729149623],
    ),
    (
        "chebyshev(3)",
        (0, 10),
        [-0.4, 0.2, 0.1],
        X,
        [0.15668571429, 0.11982857143, 0.0936, 0.072771428571, 0.084171428571],
    ),
    ("bernstein(2)", (0, 10), [0.5, 0.2], X, [0.138525, 0.0969, 0.084525, 0.0816, 0.111525]),
    (
        "johnson_su",
        (0, 10),
        [5, 0.8, 0.6, 1.3],
        X,
        [0.0043361061442, 0.073661254581, 0.54407279828, 0.059321689291, 9.817733537e-05],
    ),
    (
        "landau",
        (0, 10),
        [3, 0.4],
        [1.8, 2.5, 3, 5, 9.5],
        [0.000318584629, 0.277666002, 0.483576888, 0.112011971, 0.0126460323],
    ),
]


@pytest.mark.parametrize(("spec", "range", "parameters", "x", "expected"), ROOT_VALUES)
def test_density_matches_root(spec, range, parameters, x, expected):
    density = Spectrum(spec, Domain.of(*range)).density([1, *parameters], x)
    assert density == pytest.approx(expected, rel=1e-6, abs=0)


def test_landau_gauss_matches_roots_convolution():
    model = Spectrum("landau_gauss", Domain.of(0, 10))
    density = model.density([1, 3, 0.4, 0.6], [0.5, 2, 3, 5, 9.5])
    expected = [0.00161190288, 0.333944546, 1.0, 0.374331075, 0.0381035474]
    assert density / density[2] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("sigma", [1e-3, 0.1, 1, 10, 100])
def test_landau_gauss_holds_for_any_ratio_of_widths(sigma):
    x = np.array([-3, -1.5, 0, 2, 10]) * max(sigma, 0.7)
    u = np.linspace(-10, 10, 20_001)
    landau = stats.landau(np.log(np.pi / 2) + 0.2227829812564, np.pi / 2)
    expected = landau.pdf(np.add.outer(x, sigma * u)) @ stats.norm.pdf(u)
    model, theta = Spectrum("landau_gauss", Domain.of(x[0], x[-1])), [1, 0, 1, sigma]
    density = model.density(theta, x)
    assert density / density[2] == pytest.approx(expected / expected[2], rel=1e-6)
    summed = [
        integrate.fixed_quad(lambda at: model.density(theta, at), a, b, n=40)[0]
        for a, b in itertools.pairwise(x)
    ]
    assert model.counts(theta, x) == pytest.approx(summed, rel=1e-6)


@pytest.mark.parametrize("order", [-1e-3, -0.5, -3, -20])
@pytest.mark.parametrize("tails", [(1.2, 3, 1.5, 4), (0.1, 1, 6, 0.6), (4, 80, 0.3, 1 + 1e-9)])
def test_hypatias_closed_integrals_match_its_density(order, tails):
    model, theta = Spectrum("hypatia", Domain.of(-9, 20)), [1, 1, 1.3, order, 0, 0, *tails]
    edges = np.array([-9, -7, -1, 0.95, 1, 1.01, 2, 5, 12, 20])
    joints = [1 - 1.3 * tails[0], 1 + 1.3 * tails[2]]
    summed = [
        integrate.quad(lambda x: model.density(theta, x)[0], a, b, points=joints, epsabs=0)[0]
        for a, b in itertools.pairwise(edges)
    ]
    assert sum(summed) == pytest.approx(1, rel=1e-8)
    assert model.counts(theta, edges) == pytest.approx(summed, rel=1e-7, abs=0)


@every_shape
def test_derivatives_match_differences(name):
    model, theta = build(name, exclude=[(6, 7)])
    low = model.domain.low
    shifts = 1e-6 * np.diag(theta)
    for value, gradient, at in [
        (model.counts, model.counts_gradient, np.r_[low, 2:11]),
        (model.counts, model.counts_gradient, np.linspace(2, 8, 9)),
        (model.density, model.density_gradient, np.linspace(2, 9, 9)),
    ]:
        values, jacobian = gradient(theta, at)
        differences = (value(theta + shifts, at) - value(theta - shifts, at)) / 2e-6
        assert values == pytest.approx(value(theta, at), rel=1e-12)
        assert jacobian * theta[:, None] == pytest.approx(differences, abs=2e-7 * values.max())


@every_shape
def test_a_batch_equals_its_rows_also_after_pickling(name):
    model, theta = build(name)
    batch = theta * np.random.default_rng(1).uniform(0.9, 1.1, (2, 3, len(theta)))
    batch[1, 1] = np.nan
    edges = np.linspace(model.domain.low, model.domain.high, 6)
    copy = pickle.loads(pickle.dumps(model))
    counts, jacobian = copy.counts_gradient(batch, edges)
    assert np.isnan(counts[1, 1]).all()
    for row in [(0, 0), (1, 2)]:
        single = model.counts_gradient(batch[row], edges)
        assert counts[row] == pytest.approx(single[0], rel=1e-11)
        assert jacobian[row] == pytest.approx(single[1], rel=1e-6, abs=1e-7)
        assert copy.density(batch, edges)[row] == pytest.approx(model.density(batch[row], edges))


@every_shape
def test_starts_describe_a_sample_of_the_shape(name):
    model, theta = build(name)
    theta[0] = 20_000
    edges = np.linspace(model.domain.low, model.domain.high, 51)
    expected = model.counts(theta, edges)
    counts = np.random.default_rng(2).poisson(expected)
    start = model.starts(edges, counts)[0]
    likelihoods = stats.poisson.logpmf(counts, [model.counts(start.values, edges), expected])
    assert likelihoods[0].sum() > likelihoods[1].sum() - 1
    assert ((model.limits[:, 0] < start.values) & (start.values < model.limits[:, 1])).all()
    assert (np.isfinite(start.steps) & (start.steps > 0)).all()


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        ("gauss", [0, 0.3], stats.norm(0, 0.3)),
        ("gauss", [-200, 4], stats.truncnorm(50, 52.5, -200, 4)),
        ("exponential", [-60], stats.expon(0, 1 / 60)),
        ("breit_wigner", [0, 2e-7], stats.cauchy(0, 1e-7)),
        ("johnson_su", [0, 0.1, 0, 5], stats.johnsonsu(0, 5, 0, 0.1)),
        ("crystal_ball", [0, 0.3, 1, 3], stats.norm(0, 0.3)),
        ("exponential_gauss", [0, 0.01, 0.2], stats.exponnorm(20, 0, 0.01)),
    ],
)
def test_far_tails_keep_their_precision(name, parameters, reference):
    edges = np.linspace(0, 10, 21)
    expected = -np.diff(reference.sf(edges)) / (reference.sf(0) - reference.sf(10))
    counts = Spectrum(name, Domain.of(0, 10)).counts([1, *parameters], edges)
    assert counts == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize("sigma", [1e-2, 1e-4, 1e-6])
def test_a_peak_far_narrower_than_its_bin_is_integrated(sigma):
    edges, mean = np.array([0, 3.0, 3.5, 1000]), 3 + sigma
    expected = np.diff(stats.norm.cdf(edges, mean, sigma))
    voigt = Spectrum("voigt", Domain.of(0, 1000)).counts([1, mean, sigma, 0], edges)
    assert voigt == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("n", [0.5, 1.0, 1 + 1e-12, 150])
def test_crystal_ball_takes_any_power(n):
    model, theta = Spectrum("crystal_ball", Domain.of(0, 10)), [1, 5, 0.7, 1.2, n]
    edges = np.linspace(0, 10, 6)
    expected = areas(lambda x: model.density(theta, x.ravel()).reshape(x.shape), edges)
    assert model.counts(theta, edges) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e6, -3e7), (1e-3, 1e4)])
@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("voigt", "xww"),
        ("exponential", "r"),
        ("erfc_exponential", "xwr"),
        ("exponential_gauss", "xww"),
        ("polynomial", "11"),
        ("bernstein", "11"),
    ],
)
def test_scale_and_offset_of_x_change_nothing(name, kinds, scale, offset):
    model, theta = build(name)
    factors = [{"x": scale, "w": scale, "r": 1 / scale, "1": 1}[kind] for kind in "1" + kinds]
    moved = theta * factors + [offset * (kind == "x") for kind in "1" + kinds]
    edges = np.linspace(0, 10, 11)
    there = Spectrum({"shape": name, **SHAPES[name][0]}, Domain.of(offset, offset + 10 * scale))
    expected = model.counts(theta, edges)
    assert there.counts(moved, offset + scale * edges) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", [name for name in SHAPES if build(name)[0].parts[0].shape.is_peak])
def test_a_peak_knows_roughly_where_and_how_wide_it_is(name):
    model, theta = build(name)
    (peak,), fwhm = model.peaks(theta), model.moments(theta)[2]
    x = np.linspace(model.domain.low, model.domain.high, 501)
    assert peak.fwhm == pytest.approx(fwhm, rel=0.6)
    assert peak.position == pytest.approx(x[np.argmax(model.density(theta, x))], abs=0.25 * fwhm)
