"""Sums, formulas and functions: what they mean, and what is refused."""

import math
import os
import subprocess
import sys
import textwrap

import boost_histogram as bh
import numpy as np
import pytest
from scipy import stats

from hepfit.core.errors import HepfitError
from hepfit.fitting.models import CurveModel, Domain, Spectrum, parameter_names

EDGES = np.linspace(0, 10, 21)
WHOLE = Domain.of(0, 10)
Z = {"sig": "gauss", "bkg": "exponential"}


def test_parameters_are_named_by_part():
    assert parameter_names("gauss") == ("yield", "mean", "sigma")
    assert parameter_names(Z) == ("sig.yield", "sig.mean", "sig.sigma", "bkg.yield", "bkg.slope")
    assert parameter_names({"b": "chebyshev(2)"}) == ("b.yield", "b.c1", "b.c2")
    assert parameter_names({"shape": "template", "histogram": "mc"}) == ("yield",)
    assert parameter_names("erf", ["x"]) == ("plateau", "midpoint", "sigma")
    assert parameter_names("a + b*u + c*v", ["u", "v"]) == ("a", "b", "c")


def test_windows_may_overlap_each_other_and_the_ends():
    domain = Domain.of(0, 10, [(4, 6), (-1, 1), (5, 7), (9, 12), (20, 30)])
    assert domain.intervals.tolist() == [[1, 4], [7, 9]]
    assert domain.contains(np.array([0.5, 1, 4, 7, 9, 10])).tolist() == [0, 1, 0, 1, 0, 0]
    assert WHOLE.contains(np.array([0, 10, np.nan])).tolist() == [1, 1, 0]
    with pytest.raises(HepfitError, match="cover the whole range"):
        Domain.of(0, 10, [(0, 6), (5, 10)])


def test_yields_count_the_domain_and_windows_reach_across_it():
    model = Spectrum(Z, Domain.of(0, 10, [(4, 6)]), EDGES)
    theta = np.array([30, 5, 1, 100, -0.2])
    parts = model.part_counts(theta, EDGES)
    used = model.domain.contains(EDGES[:-1])
    assert [parts[name][used].sum() for name in Z] == pytest.approx([30, 100])
    hidden, seen = np.diff(stats.norm.cdf([-1, 1]))[0], 2 * np.diff(stats.norm.cdf([1, 5]))[0]
    assert model.integral(theta, 4, 6, "sig") == pytest.approx(30 * hidden / seen)
    assert model.integral(theta, 0, 10) == pytest.approx(model.counts(theta, EDGES).sum())
    with pytest.raises(HepfitError, match="no part 'signal'; did you mean 'sig'"):
        model.integral(theta, 4, 6, "signal")


def test_moments_are_those_of_the_range():
    model = Spectrum(Z, WHOLE)
    mean, variance, fwhm = model.moments([[0, 3, 2, 1, -0.5], [-5, 7, 1e-5, 1, -0.5]], "sig")
    cut = stats.truncnorm(-1.5, 3.5, 3, 2)
    assert mean == pytest.approx([cut.mean(), 7], rel=1e-10)
    assert variance == pytest.approx([cut.var(), 1e-10], rel=1e-8, abs=0)
    assert fwhm == pytest.approx(np.sqrt(8 * np.log(2)) * np.array([2, 1e-5]), rel=1e-9, abs=0)
    mean, variance, fwhm = model.moments([0, 3, 2, 1, -0.5], "bkg")
    assert (mean, variance) == pytest.approx(stats.truncexpon(5, scale=2).stats())
    assert np.isnan(fwhm)


def bell(x, height, mean=4.0, sigma=1):
    return height * np.exp(-0.5 * ((x - mean) / sigma) ** 2)


@pytest.mark.parametrize("spec", [bell, "height*exp(-0.5*((x - mean)/sigma)^2)"])
def test_a_formula_gives_entries_per_equal_bin_or_else_per_unit(spec):
    theta, uneven = np.array([[7, 4, 1.5], [3, 6, 1e-3]]), np.array([0, 1, 4, 10.0])

    def area(edges):
        height, mean, sigma = theta.T[..., None]
        return height * sigma * np.sqrt(2 * np.pi) * np.diff(stats.norm.cdf(edges, mean, sigma))

    for bins, edges, width, note in [
        (EDGES, EDGES, 0.5, "entries per bin of width 0.5"),
        (uneven, uneven, 1, "entries per unit of x"),
        (None, uneven, 1, "entries per unit of x"),
    ]:
        model = Spectrum(spec, WHOLE, bins)
        assert model.names == ("height", "mean", "sigma")
        assert note in model.notes[0]
        assert model.counts(theta, edges) == pytest.approx(area(edges) / width, rel=1e-8)
        assert model.density(theta[0], [4.0]) == pytest.approx(7 / width)
        total, slopes = model.total_gradient(theta)
        assert total == pytest.approx(area(edges).sum(axis=1) / width)
        assert slopes[:, 0] == pytest.approx(total / theta[:, 0])


@pytest.mark.parametrize(("low", "high"), [(0.1, 10), (70, 110), (1e-9, 9e-9), (1e6, 1e6 + 1)])
@pytest.mark.parametrize(
    ("formula", "gets_yield", "warns"),
    [
        ("exp(-x/tau)", True, False),
        ("exp(-0.5*((x - m)/s)^2)", True, False),
        ("x^n * exp(-k*x)", True, False),
        ("x^2", True, False),
        ("1 + a*x^2", True, True),
        ("100 + a*exp(-x/tau)", True, True),
        ("f*exp(-x/t)/t + (1 - f)/10", True, True),
        ("n*exp(-x/tau)", False, False),
        ("exp(a + b*x)", False, False),
        ("a + b*x + c*x^2", False, False),
        ("(x/x0)^n", False, False),
        ("a*exp(-0.5*((x - m)/s)^2) + exp(b + c*x)", False, False),
        ("a*exp(-0.5*((x - 91)/s)^2) + b", False, False),
        ("n*(f*exp(-x/t1) + (1 - f)*exp(-x/t2))", False, False),
        ("1/(a + b*x)", False, False),
        ("c", False, False),
    ],
)
def test_a_formula_gets_a_yield_only_if_nothing_sets_its_height(
    formula, gets_yield, warns, low, high
):
    model = Spectrum(formula, Domain.of(low, high))
    assert ("yield" in model.names, bool(model.warnings)) == (gets_yield, warns)


def test_normalise_overrules_the_guess():
    literal = Spectrum({"formula": "100 + a*x", "normalise": False}, WHOLE, EDGES)
    assert (literal.names, literal.warnings) == (("a",), ())
    assert literal.counts([4], EDGES)[0] == pytest.approx(101)
    shape = Spectrum({"bkg": {"formula": "1 + a*x", "normalise": True}}, WHOLE, EDGES)
    assert (shape.names, shape.warnings) == (("bkg.yield", "bkg.a"), ())
    assert shape.counts([60, 1], [0, 2]) == pytest.approx([4])


@pytest.mark.parametrize(
    ("formula", "theta", "cumulative"),
    [
        ("a*(x > b)", [2, 3.0001], lambda x: 2 * np.maximum(x - 3.0001, 0)),
        ("a*abs(x - 2*b)", [2, 1.61], lambda x: (x - 3.22) * np.abs(x - 3.22)),
        ("a/sqrt(x)", [1], lambda x: 2 * np.sqrt(x)),
        ("a*sin(b*x)^2", [2, 20], lambda x: x - np.sin(40 * x) / 40),
    ],
)
def test_steps_kinks_poles_and_wiggles_are_integrated(formula, theta, cumulative):
    edges = np.array([0, 1, 3, 10.0])
    counts = Spectrum(formula, WHOLE).counts(theta, edges)
    assert counts == pytest.approx(np.diff(cumulative(edges)), rel=1e-7)


@pytest.mark.parametrize(
    ("position", "edges", "fwhm"),
    [("2*m", EDGES, 0.5 / 15), ("2*m", EDGES[::20], 10 / 4000), ("m", EDGES, 1e-5)],
)
def test_a_formulas_narrow_peak_is_found_wherever_it_lies(position, edges, fwhm):
    model, sigma = Spectrum(f"b + a*gaus(x, {position}, s)", WHOLE), fwhm / 2.355
    theta = [[1, 1, m, sigma] for m in np.random.default_rng(0).uniform(1, 4, 100)]
    peak = model.counts(theta, edges).sum(axis=1) - 10
    assert peak == pytest.approx(np.full(100, sigma * np.sqrt(2 * np.pi)), rel=1e-5)


@pytest.mark.parametrize(("mean", "sigma"), [(1e6, 1), (0, 1e-9), (1e-13, 1), (0, 1e6)])
def test_a_formulas_derivatives_find_their_own_steps(mean, sigma):
    x = mean + sigma * np.linspace(-3, 3, 13)
    z = (x - mean) / sigma
    y, jacobian = CurveModel(bell, x).gradient([2, mean, sigma], x)
    assert jacobian * [[2], [sigma], [sigma]] == pytest.approx(y * z ** np.c_[:3], abs=1e-5)


def test_a_function_may_branch_on_its_parameters_and_keep_other_arguments():
    def function(x, /, a, *, b=2, name="unused", flag=True):
        return a * x if b > 0 else math.sqrt(-b) + 0 * x

    curve = CurveModel(function, EDGES)
    assert curve.names == ("a", "b")
    assert curve.values([[3, 1], [3, -4]], [1, 2]).tolist() == [[3, 6], [2, 2]]


@pytest.mark.parametrize(
    "spec",
    [
        "a + b*u + c*v",
        lambda v, u, a, b, c: a + b * u + c * v,
        lambda x, a, b, c: a + b * x["u"] + c * x["v"],
    ],
)
def test_several_variables(spec):
    u, v = np.random.default_rng(0).normal(size=(2, 30))
    curve = CurveModel(spec, x := {"u": u, "v": v})
    assert curve.linear.all()
    assert curve.starts(x, 1 + 2 * u - 3 * v)[0].values == pytest.approx([1, 2, -3])


def test_polynomials_through_points_are_in_plain_powers_unless_that_is_hopeless():
    near = CurveModel("polynomial(2)", EDGES)
    assert (near.names, near.warnings) == (("c0", "c1", "c2"), ())
    assert near.values([1, 2, 3], [2.0]) == pytest.approx([17])
    far = CurveModel("polynomial(2)", 1e9 + EDGES)
    assert "powers of (x − 1000000005.0)" in far.warnings[0]
    assert far.values([1, 2, 3], [1e9 + 7]) == pytest.approx([17])
    chosen = CurveModel({"shape": "polynomial", "degree": 2, "origin": 1e9}, 1e9 + EDGES)
    assert (chosen.values([1, 2, 3], [1e9 + 2]), chosen.warnings) == ([17], ())


def test_other_shapes_through_points():
    assert CurveModel("uniform", EDGES).values([4], [1, 2]).tolist() == [4, 4]
    assert CurveModel("gauss", EDGES).values([2, 5, 0.5], [5]) == pytest.approx(
        2 / 0.5 / 2.506628275
    )
    turn_on = CurveModel("erf", EDGES, efficiency=True)
    assert turn_on.values([0.9, 4, 1], [4, 5]) == pytest.approx(0.9 * stats.norm.cdf([0, 1]))
    assert turn_on.limits[0].tolist() == [0, 1]


def test_a_template_carries_its_statistical_error():
    fine = bh.Histogram(bh.axis.Regular(40, 0, 10), storage=bh.storage.Weight())
    rng = np.random.default_rng(3)
    x, weight = rng.uniform(0, 10, 500), rng.exponential(size=500)
    fine.fill(x, weight=weight)
    model = Spectrum({"sig": "gauss", "mc": fine}, Domain.of(1, 10), EDGES)
    theta, scale = [0, 5, 1, 200], 200 / weight[x >= 1].sum()
    sums = [np.histogram(x, EDGES, weights=weight**power)[0] * scale**power for power in (1, 2)]
    assert model.counts(theta, EDGES) == pytest.approx(sums[0])
    shifts = model.template_shifts(np.array(theta), np.array([1.0, 4, 10]))["mc"]
    first, second = (
        sums[1][(EDGES[:-1] >= a) & (EDGES[1:] <= b)].sum() for a, b in ((1, 4), (4, 10))
    )
    share = weight[(x >= 1) & (x < 4)].sum() * scale / 200
    assert (shifts**2).sum(0) == pytest.approx((1 - share) ** 2 * first + share**2 * second)


def needs_numbers(x, a):
    return a * math.exp(x)


@pytest.mark.parametrize(
    ("spec", "message", "key"),
    [
        ("gaus + expo", r"as in gaus\(0\) \+ expo\(3\)", ()),
        ({"sig": "Voigt"}, "model part 'sig'.*did you mean 'voigt'", ("sig",)),
        ({"shape": "expo"}, "unknown shape 'expo'", ()),
        ("cheb2 + gaus(3)", "use the shape chebyshev", ()),
        ("gauss + exponential", "Write a sum as", ()),
        ("gauss + a*x", "Write a sum as", ()),
        ({"s": "gauss", "b": "a*(x < s.mean)"}, "tied: s.mean", ("b",)),
        ("a*exp(-t/tau)", "does not depend on x", ()),
        ("polynomial(2.5)", "degree must be a whole number", ("degree",)),
        ({"shape": "chebyshev", "degre": 2}, "did you mean 'degree'", ("degre",)),
        ({"shape": "gauss", "mean": 2}, "go under `parameters`", ("mean",)),
        ({"shape": "crystal_ball", "tail": "left"}, "'low' or 'high'", ("tail",)),
        ({"b": {"degree": 2}}, "either `shape` or `formula`", ("b",)),
        ({"a.b": "gauss"}, "one word", ("a.b",)),
        ({}, "no parts", ()),
        (["gauss", "uniform"], "a mapping from names", ()),
        ("dijet", "needs its option.*sqrt_s", ()),
        ("power_law", "must lie above 0", ()),
        ((np.ones(4), np.linspace(0, 10, 5)), "no bin edge at 0.5", ()),
        ((np.ones(4), np.linspace(0, 2, 5)), "covers 0 to 2", ()),
        ((np.zeros(20), EDGES), "template is empty", ()),
        (lambda x, *p: x, "must name its arguments", ()),
        (needs_numbers, "needs_numbers failed.*np.exp", ()),
        ("a*sqrt(-1 - x^2)", "not finite wherever it was tried", ()),
    ],
)
def test_bad_models_name_the_cause(spec, message, key):
    with pytest.raises(HepfitError, match=message) as caught:
        Spectrum(spec, WHOLE, EDGES)
    assert caught.value.key == ("model", *key)


def test_an_installed_package_adds_a_shape(tmp_path):
    (tmp_path / "extra_shapes.py").write_text(
        textwrap.dedent("""
        import numpy as np
        import hepfit as hf

        class Laplace(hf.Shape):
            parameters = ("mean", "scale")
            is_peak = True

            def density(self, x, mean, scale):
                return np.exp(-np.abs(x - mean) / scale)

            def starts(self, hint):
                return [(hint.position, hint.sigma)]
        """)
    )
    info = tmp_path / "extra_shapes-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extra-shapes\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[hepfit.shapes]\nlaplace = extra_shapes:Laplace\nbroken = extra_shapes:Missing\n"
    )
    script = textwrap.dedent("""
        import numpy as np
        import hepfit as hf

        rng = np.random.default_rng(1)
        h = np.histogram(np.r_[rng.laplace(3, 0.4, 20_000), rng.uniform(0, 10, 9000)], 50, (0, 10))
        fit = hf.fit(h, {"sig": "laplace", "bkg": "uniform"})
        print(fit.parameters["sig.mean"].value, fit.parameters["sig.scale"].value)
        hf.fit(h, "broken")
        """)
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert "the shape 'broken' (extra_shapes:Missing) does not load" in done.stderr
    assert list(map(float, done.stdout.split())) == pytest.approx([3, 0.4], abs=0.015)
