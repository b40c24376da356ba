"""A fit in a config equals the same fit in Python, on arrays that NumPy selected."""

import json
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.data.engine import Engine

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
MODEL = {"sig": "gauss", "bkg": "exponential"}
Z = "histogram: mass, model: {sig: gauss, bkg: exponential}"
OBJECTS = Path(__file__).parents[2] / "data/readers/files" / "objects.root"


def counts(values):
    return np.histogram(values, 40, (0, 10))


def assert_same(found, direct):
    assert found.valid
    assert (found.method, found.ndof, found.free) == (direct.method, direct.ndof, direct.free)
    assert found.minimum == pytest.approx(direct.minimum, abs=1e-3)
    for name, expected in {**direct.parameters, **direct.derived}.items():
        got = {**found.parameters, **found.derived}[name]
        assert got.value == pytest.approx(expected.value, abs=0.01 * expected.error)
        assert got.error == pytest.approx(expected.error, rel=0.01)


def test_every_option_reaches_a_histogram_fit(run, events):
    options = {
        "method": "neyman",
        "range": [1, 9],
        "exclude": [[2, 2.5], [7, 8]],
        "parameters": {"sig.sigma": {"constraint": [0.4, 0.01]}, "sig.mean": 5.2},
        "derived": {"ratio": "sig.yield / bkg.yield", "under": {"window": [4, 6], "of": "bkg"}},
        "minos": ["sig.mean"],
        "profiles": "sig.mean",
        "sign": "model-data",
        "label": "m",
        "unit": "GeV",
    }
    entry = json.dumps(
        {"histogram": "mass", "model": MODEL, "toys": {"n": 20, "seed": 3}, **options}
    )
    found = run(f"fits: {{z: {entry}}}").fits["z"]
    direct = hf.fit(counts(events["m"][events["good"]]), MODEL, **options)
    assert found.toys == hf.toys(direct, 20, seed=3)
    assert found.model_copy(update={"toys": None}) == direct


def test_an_unbinned_fit_takes_the_histograms_selection_and_weights(run, events):
    found = run("""
histograms:
  mc: {sample: mc, value: m, cut: good, weight: 1 + fired, bins: 40, range: [0, 10]}
fits:
  z: {histogram: mc, method: unbinned, range: [1.1, 9], model: {sig: gauss, bkg: exponential}}
""").fits["z"]
    weight, good = events["w"] * (1 + events["fired"]), events["good"]
    edges = np.r_[1.1, np.arange(1.25, 9.1, 0.25)]
    direct = hf.fit_unbinned(events["m"][good], MODEL, (1.1, 9), weight=weight[good], bins=edges)
    assert_same(found, direct)
    assert found.chi2 == pytest.approx(direct.chi2, rel=1e-3)


def test_points_with_every_kind_of_error(run, table, tmp_path):
    covariance = 0.04 * (np.eye(8) + 0.5)
    np.savetxt(tmp_path / "covariance.txt", covariance)
    line = "sample: table, x: t, y: v"
    fits = run(f"""
fits:
  plain: {{points: {{{line}, yerr: 0.25, cut: t > 1}}, model: a + b*x}}
  uneven: {{points: {{{line}, yerr: [down, up], xerr: dt}}, model: a + b*x}}
  stored: {{points: {{{line}, covariance: {{file: covariance.txt}}}}, model: a + b*x}}
  listed: {{points: {{{line}, covariance: {covariance.tolist()}}}, model: a + b*x}}
  plane: {{points: {{sample: table, x: {{p: t, q: 2*u}}, y: v}}, model: a + b*p + c*q}}
""").fits
    t, v = table["t"], table["v"]
    slope, intercept = np.polyfit(t[1:], v[1:], 1)
    assert [fits["plain"].parameters[n].value for n in "ab"] == pytest.approx([intercept, slope])
    errors = {"yerr": (table["down"], table["up"]), "xerr": table["dt"]}
    assert_same(fits["uneven"], hf.fit_points(t, v, "a + b*x", **errors))
    for name in ("stored", "listed"):
        assert_same(fits[name], hf.fit_points(t, v, "a + b*x", covariance=covariance))
    solution = np.linalg.lstsq(np.c_[np.ones(8), t, 2 * table["u"]], v)[0]
    assert [fits["plane"].parameters[n].value for n in "abc"] == pytest.approx(solution, rel=1e-5)


def test_efficiency_template_and_channels_share_one_pass(run, events, monkeypatch):
    passes, fill = [], Engine.fill
    monkeypatch.setattr(Engine, "fill", lambda *args: passes.append(args[-1]) or fill(*args))
    fits = run(
        f"""
histograms:
  fired: {{sample: data, value: m, cut: good && fired, bins: 40, range: [0, 10]}}
  bad: {{sample: data, value: m, cut: not good, bins: 40, range: [0, 10]}}
  shape: {{sample: data, value: background, bins: 40, range: [0, 10]}}
fits:
  trigger: {{efficiency: {{passed: fired, total: mass}}, model: erf}}
  template:
    histogram: mass
    model: {{sig: gauss, bkg: {{shape: template, histogram: shape}}}}
  both:
    channels:
      good: {{{Z}}}
      bad: {{histogram: bad, model: {{sig: gauss, bkg: exponential}}, range: [2, 8]}}
    shared: sig.mean
    parameters: {{bad.sig.sigma: {{tied: 1.05 * good.sig.sigma}}}}
""",
        only=["trigger", "template", "both"],
    ).fits
    assert passes == ["data"]
    m, good = events["m"], events["good"]
    mass = counts(m[good])
    assert_same(fits["trigger"], hf.fit_efficiency(counts(m[good & events["fired"]]), mass, "erf"))
    template = {"shape": "template", "histogram": counts(events["background"])}
    assert_same(fits["template"], hf.fit(mass, {"sig": "gauss", "bkg": template}))
    channels = {
        "good": {"histogram": mass, "model": MODEL},
        "bad": {"histogram": counts(m[~good]), "model": MODEL, "range": (2, 8)},
    }
    tie = {"bad.sig.sigma": {"tied": "1.05 * good.sig.sigma"}}
    assert_same(fits["both"], hf.fit_simultaneous(channels, shared="sig.mean", parameters=tie))


def test_objects_that_root_stored(run):
    import uproot

    found = run(f"""
fits:
  graph: {{points: {{file: {OBJECTS}, object: asymmetric}}, model: a + b*x}}
  profile: {{points: {{file: {OBJECTS}, object: profile}}, model: a + b*x}}
  trigger: {{efficiency: {{file: {OBJECTS}, object: efficiency}}, model: a + 0*x}}
""")
    with uproot.open(OBJECTS) as file:
        graph, efficiency = file["asymmetric"], file["efficiency"]
        errors = {f"{a}err": (graph.errors("low", a), graph.errors("high", a)) for a in "xy"}
        assert_same(found.fits["graph"], hf.fit_points(*graph.values(), "a + b*x", **errors))
        passed, total = (efficiency.member(f"f{n}Histogram").values() for n in ("Passed", "Total"))
        assert set(found.fits["profile"].datasets["data"].y) <= set(file["profile"].values())
    mean = passed.sum() / total.sum()
    assert found.fits["trigger"].parameters["a"].value == pytest.approx(mean, rel=1e-3)
    assert str(OBJECTS) in [file.path for file in found.provenance.files]


def test_the_z_peak_agrees_with_root_and_roofit(run, real_data):
    fits = run(f"""
samples:
  z: {{files: {real_data}/root/uproot-Zmumu.root}}
histograms:
  z: {{sample: z, value: M, bins: 80, range: [70, 110]}}
fits:
  binned: &z
    histogram: z
    model: {{sig: voigt, bkg: exponential}}
    parameters: {{sig.width: {{value: 2.4952, fixed: true}}}}
  unbinned: {{<<: *z, method: unbinned}}
""").fits
    assert fits["binned"].statistics["poisson"].chi2 == pytest.approx(219.537, abs=0.02)
    for name, expected in {"binned": (90.7651, 1.5069), "unbinned": (90.774, 1.511)}.items():
        found = [fits[name].parameters[f"sig.{key}"].value for key in ("mean", "sigma")]
        assert found == pytest.approx(expected, abs=0.002)


def test_a_classifiers_curve_is_a_turn_on(run, events):
    fits = run("""
classifiers:
  trigger:
    sample: data
    classes: {good: good, bad: not good}
    signal: good
    scores: {fired: fired + w/100}
    working_points: {half: {threshold: 0.5}, most: {efficiency: 0.7}}
    against: {m: {value: m, bins: 40, range: [0, 10]}}
fits:
  turn_on: {curve: {classifier: trigger, working_point: half}, model: erf}
  flat: {curve: {classifier: trigger, working_point: most, of: bad, flat: true}, model: a + 0*x}
""").fits
    # The score knows nothing of the class, so both pass equally often.
    level = fits["flat"].parameters["a"]
    assert abs(level.value - 0.7) < 3 * level.error < 0.06
    m, good = events["m"], events["good"]
    direct = hf.fit_efficiency(counts(m[good & events["fired"]]), counts(m[good]), "erf")
    assert_same(fits["turn_on"], direct)


def test_an_invalid_fit_stops_no_other_and_all_loads_back(config, cli, tmp_path):
    path = config(f"""
fits:
  degenerate: {{points: {{sample: table, x: t, y: v, yerr: up}}, model: a + b*c*x, toys: 5}}
  z: {{{Z}, toys: 10, plot: {{box: sig.mean, legend: {{sig: Peak}}}}}}
  flat: {{histogram: mass, model: exponential}}
fit_comparisons:
  peak: {{fits: [flat, z]}}
""")
    assert cli("run", path, "-o", "out", "--no-plots").returncode == 3
    stored = json.loads((tmp_path / "out" / "results.json").read_text())
    assert [fit["valid"] for fit in stored["fits"].values()] == [False, True, True]
    assert "no toys are drawn from an invalid fit" in stored["fits"]["degenerate"]["warnings"]
    loaded, again = hf.load(tmp_path / "out"), hf.run(path)
    assert (loaded.fits, loaded.fit_comparisons) == (again.fits, again.fit_comparisons)
    comparison = loaded.fit_comparisons["peak"]
    assert comparison.preferred == "z"
    gain = loaded.fits["flat"].minimum - loaded.fits["z"].minimum
    assert comparison.models["flat"].delta_aic == pytest.approx(gain - 6)


POINTS = "points: {sample: table, x: t, y: v"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("histogram: mas, model: gauss", "z.histogram: .*did you mean 'mass'"),
        ("histogram: mass, model: gausss", "z.model: .*'gauss'"),
        ("histogram: mass", "needs a model"),
        ("model: gauss", "takes one of histogram, points"),
        (f"{Z}, {POINTS}}}", "not histogram and points"),
        (f"{Z}, parameters: {{sig.maen: 1}}, minos: sigma", r"(?s)'sig.mean'.*z.minos"),
        (f"{Z}, derived: {{r: sig.yield / nothing}}", "z.derived.r: .*nothing"),
        (f"{Z}, range: [20, 30]", "z.range: 20 to 30 lies outside 'mass'"),
        (f"{Z}, blind: [120, 130]", "z.blind: 120 to 130 lies outside"),
        (f"{Z}, method: unbinned, range: [5, 30]", "z.range: .*within"),
        (f"{Z}, method: unbined", "z.method: .*unbinned"),
        (f"{Z}, toys: 2000000", "z.toys"),
        (f"{Z}, shared: sig.mean", "z.shared: .*cannot be used with 'histogram'"),
        (f"{Z}, plot: {{box: [sig.man]}}", "z.plot.box: .*'sig.mean'"),
        (f"{Z}, plot: {{legend: {{sgi: S}}}}", "z.plot.legend: .*'sgi'"),
        ("histogram: mass, model: {b: {shape: template, histogram: mc}}", "b.histogram: .*'mc'"),
        ("histogram: mass, model: \"__import__('os').system('true')\"", "z.model"),
        (f"{POINTS}, yerr: dv}}, model: a*x", "points.yerr: .*'dv'"),
        (f"{POINTS}, yerr: up, covariance: [[1]]}}, model: a*x", "either yerr or covariance"),
        (f"{POINTS}, covariance: [[1, 0]]}}, model: a*x", "points.covariance: .*not square"),
        (f"{POINTS}, file: a.root}}, model: a*x", "'file' cannot be used with 'sample'"),
        ("points: {sample: table, x: t}, model: a*x", "also needs 'y'"),
        ("points: {file: none.root, object: g}, model: a*x", "points.file: .*none.root"),
        ("efficiency: {passed: mass}, model: erf", "also needs 'total'"),
        ("curve: {classifier: b}, model: erf", "curve.classifier: .*'b'"),
        (f"channels: {{a: {{{Z}}}}}, shared: mean", "z.shared: .*'mean'"),
        (f"channels: {{a: {{{Z}}}}}, range: [1, 2]", "set it in each channel"),
    ],
)
def test_mistakes_are_found_by_a_check(config, entry, message):
    with pytest.raises(hf.HepfitError, match=message) as caught:
        hf.check(config(f"fits:\n  z: {{{entry}}}"))
    assert "a.yaml:" in str(caught.value)


@pytest.mark.parametrize(
    ("fits", "message"),
    [("[z, z]", "listed twice"), ("[z, zz]", "did you mean 'z'"), ("[z, u]", "differ in 'method'")],
)
def test_mistakes_in_a_comparison(config, fits, message):
    text = f"fits: {{z: {{{Z}}}, u: {{{Z}, method: unbinned}}}}\n"
    text += f"fit_comparisons: {{c: {{fits: {fits}}}}}"
    with pytest.raises(hf.HepfitError, match=message):
        hf.check(config(text))


def test_a_wrong_histogram_is_blamed_once_and_empty_data_are_named(config):
    with pytest.raises(hf.HepfitError) as caught:
        hf.check(config(f"histograms: {{mass: {{sample: data, value: m}}}}\nfits: {{z: {{{Z}}}}}"))
    assert "fits.z" not in str(caught.value)
    empty = "histograms: {mass: {sample: data, value: m, bins: 9, range: [-9, 0]}}"
    with pytest.raises(hf.HepfitError, match=r"fits\.z: .*empty"):
        hf.run(config(f"{empty}\nfits: {{z: {{{Z}}}}}"))
