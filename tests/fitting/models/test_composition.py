"""Resolutions, acceptances and sums. tests/validation/composed_models.py gives RooFit's numbers."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import hepfit as hf
from hepfit.fitting.models import CurveModel, Domain, Spectrum, parameter_names

STUDY = runpy.run_path(Path(__file__).parents[2] / "validation" / "composed_models.py")
EDGES = np.linspace(60, 120, 61)


def assert_agrees(found, roofit):
    for name, (value, error) in roofit.items():
        assert found[name].value == pytest.approx(value, abs=0.05 * error), name
        assert found[name].error == pytest.approx(error, rel=0.03), name


def test_breit_wigner_with_a_crystal_ball_agrees_with_roofit(real_data):
    fit = hf.fit_unbinned(
        STUDY["z_masses"](real_data / "cms" / "Zmumu_Run2011A.csv"),
        {"sig": {"shape": "breit_wigner", "resolution": "crystal_ball"}, "bkg": "exponential"},
        range=(60, 120),
        parameters={"sig.width": {"value": 2.4952, "fixed": True}},
        derived={"fraction": "sig.yield / (sig.yield + bkg.yield)"},
    )
    roofit = {
        "fraction": (0.8889145, 0.01327),
        "sig.mean": (90.93006, 0.04223),
        "sig.resolution.sigma": (1.142774, 0.05643),
        "sig.resolution.alpha": (1.770346, 0.1642),
        "sig.resolution.n": (1.00517, 0.2327),
        "bkg.slope": (-0.06471812, 0.00575),
    }
    assert_agrees(fit.parameters | fit.derived, roofit)


def test_a_decay_with_resolution_and_acceptance_agrees_with_roofit():
    model = {"shape": "decay", "resolution": "gauss", "acceptance": "erf"}
    # The smeared onset is itself a turn-on, which can trade places with the acceptance.
    with pytest.warns(hf.HepfitWarning, match="another minimum .* resolution.sigma = 0.56"):
        fit = hf.fit_unbinned(STUDY["decay_times"](), model, range=(-1, 10))
    roofit = {
        "lifetime": (1.47989, 0.01739),
        "resolution.sigma": (0.2766989, 0.01464),
        "acceptance.midpoint": (0.2201091, 0.02466),
        "acceptance.sigma": (0.5610103, 0.03537),
    }
    assert_agrees(fit.parameters, roofit)
    assert fit.parameters["resolution.mean"].fixed


@pytest.mark.parametrize(
    ("width", "sigma"), [(2.5, 1.5), (1e-4, 1), (3, 1e-4), (0.01, 0.02), (20, 30)]
)
def test_breit_wigner_with_a_gaussian_is_voigt(width, sigma):
    domain, x = Domain.of(60, 120), np.linspace(50, 130, 801)
    smeared = Spectrum({"shape": "breit_wigner", "resolution": "gauss"}, domain)
    voigt = Spectrum("voigt", domain)
    ours, theirs = [1, 91, width, 0, sigma], [1, 91, sigma, width]
    assert smeared.counts(ours, EDGES) == pytest.approx(voigt.counts(theirs, EDGES), rel=1e-6)
    assert smeared.density(ours, x) == pytest.approx(voigt.density(theirs, x), rel=1e-6)


@pytest.mark.parametrize(
    ("shape", "resolution", "theta", "reference"),
    [
        # A peak at the range's end, and long tails in both: nothing wraps around or is cut off.
        ("breit_wigner", "breit_wigner", [9.9, 1, 0, 2], stats.cauchy(9.9, 1.5)),
        ("gauss", "gauss", [2, 0.6, 0.5, 0.8], stats.norm(2.5, 1)),
        ("decay", "gauss", [0.3, 0, 0.2], stats.exponnorm(1.5, 0, 0.2)),
        ("exponential", "gauss", [-0.5, 0, 0.2], stats.exponnorm(10, 0, 0.2)),
    ],
)
def test_convolutions_match_closed_forms(shape, resolution, theta, reference):
    model = Spectrum({"shape": shape, "resolution": resolution}, Domain.of(-1, 10))
    x = np.linspace(-1, 10, 45)
    expected = reference.pdf(x) / (reference.cdf(10) - reference.cdf(-1))
    assert model.density([1, *theta], x) == pytest.approx(expected, rel=2e-5, abs=0)


def test_a_model_inside_shape_is_smeared_after_its_acceptance():
    inner = {"shape": "decay", "acceptance": "x/(x + a)"}
    two = {"core": "gauss", "tail": "gauss"}
    model = Spectrum({"shape": inner, "resolution": two}, Domain.of(-1, 10))
    assert model.names[:3] == ("yield", "lifetime", "acceptance.a")
    assert model.held == {"resolution.core.mean": 0, "resolution.tail.mean": 0}

    def reference(x):
        def integrand(u):
            blur = 0.7 * stats.norm.pdf(x - u, 0, 0.2) + 0.3 * stats.norm.pdf(x - u, 0, 3)
            return np.exp(-u / 1.5) * u / (u + 0.5) * blur

        return integrate.quad(integrand, 0, 40, points=[max(x, 0.1)])[0]

    x = [-0.5, 0.2, 1, 6]
    density, expected = model.density([1, 1.5, 0.5, 0, 0.2, 0, 3, 0.7], x), [*map(reference, x)]
    assert density / density[2] == pytest.approx(np.divide(expected, expected[2]), rel=1e-5)


def test_a_smeared_formula_keeps_its_height():
    x = np.linspace(-3, 3, 61)
    model = CurveModel({"formula": "a*(x > edge)", "resolution": "gauss"}, x)
    assert model.names == ("a", "edge", "resolution.mean", "resolution.sigma")
    assert model.values([5, 0.4, 0, 0.5], x) == pytest.approx(5 * stats.norm.cdf(x, 0.4, 0.5), 1e-5)


def test_a_smeared_template_gives_the_resolution_without_that_of_its_bins():
    def spectrum(mean, sigma):
        return 1e6 * np.diff(stats.norm.cdf(EDGES, mean, sigma)) + 1000

    data = np.random.default_rng(3).poisson(spectrum(91.3, np.hypot(2, 0.8))), EDGES
    template = spectrum(91, 2), EDGES, np.full(60, 1e-6)
    model = {"shape": "template", "histogram": template, "resolution": "gauss"}
    fit = hf.fit(data, model, parameters={"resolution.mean": {"fixed": False}})
    for name, truth in ("resolution.mean", 0.3), ("resolution.sigma", 0.8):
        assert fit.parameters[name].value == pytest.approx(
            truth, abs=3 * fit.parameters[name].error
        )
    assert fit.pvalue > 0.01


def test_a_sum_inside_a_part_shares_one_yield():
    rng = np.random.default_rng(4)
    mass = np.r_[rng.normal(88, 1, 6000), rng.normal(93, 2, 4000), rng.uniform(60, 120, 5000)]
    weight = rng.uniform(0.5, 1.5, len(mass))
    model = {"sig": {"left": "gauss", "right": "gauss"}, "bkg": "uniform"}
    fit = hf.fit_unbinned(mass, model, range=(60, 120), weight=weight)
    for name, truth in ("sig.yield", 10_000), ("sig.left.fraction", 0.6), ("sig.right.mean", 93):
        assert fit.parameters[name].value == pytest.approx(
            truth, abs=3 * fit.parameters[name].error
        )


def test_a_histogram_as_acceptance_multiplies_by_its_contents():
    acceptance = np.array([0.2, 0.8]), np.array([0, 1, 4])
    model = Spectrum({"shape": "uniform", "acceptance": acceptance}, Domain.of(0, 4))
    assert model.counts([26], np.arange(5)) == pytest.approx([2, 8, 8, 8])


@pytest.mark.parametrize(
    ("spec", "theta", "roofit", "tolerance"),
    [
        (
            "hypatia",
            [5, 1.2, -2.5, 0, 0, 1.1, 3, 1.8, 2],
            [0.00192411867, 0.0242118233, 0.618624851, 0.205550244, 0.00108111814],
            1e-6,
        ),
        (
            "hypatia",
            [5, 0.9, -1.5, 0.7, 0.2, 1.1, 3, 1.8, 2],
            [0.00398388089, 0.0318823868, 0.366948554, 0.220284033, 0.00713258202],
            1e-6,
        ),
        (
            "dstar_threshold",
            [2, 1.5, -0.4, 0.1],
            [0.0, 0.463733152, 0.711427674, 0.799619295, 0.907581897],
            1e-6,
        ),
        (
            {"shape": "kernel", "values": STUDY["kernel_sample"](), "mirror": False},
            [],
            [0.018316083, 0.226795959, 0.167557958, 0.0847192091, 0.0101301486],
            0.01,
        ),
    ],
)
def test_shapes_match_roofit(spec, theta, roofit, tolerance):
    density = Spectrum(spec, Domain.of(0.1, 10)).density([1, *theta], STUDY["X"])
    assert density / density[2] == pytest.approx(np.divide(roofit, roofit[2]), rel=tolerance)


def test_a_word_that_names_a_shape_can_be_a_parameter():
    assert parameter_names("a*exp(-decay*x)") == ("a", "decay")


@pytest.mark.parametrize(
    ("part", "message", "key"),
    [
        ({"shape": "gauss", "resolution": "exponential"}, "must be a peak", ("resolution",)),
        ({"shape": "gauss", "resolution": "gaus"}, "did you mean 'gauss'", ("resolution",)),
        ({"shape": "gauss", "resolutoin": "gauss"}, "did you mean 'resolution'", ("resolutoin",)),
        ({"shape": "gauss", "acceptance": "a*x"}, "leave out the factor", ("acceptance",)),
        ({"shape": "poisson", "resolution": "gauss"}, "cannot be smeared", ("resolution",)),
        ({"resolution": "gauss", "acceptance": "erf"}, "either `shape` or `formula`", ()),
        ({"shape": "kernel"}, "either a `histogram`, or `values`", ()),
    ],
)
def test_mistakes_are_named(part, message, key):
    with pytest.raises(hf.HepfitError, match=message) as caught:
        Spectrum({"sig": part}, Domain.of(0, 10))
    assert caught.value.key == ("model", "sig", *key)
