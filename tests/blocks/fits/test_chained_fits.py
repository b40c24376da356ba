import json

import numpy as np
import pytest

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
MODEL = {"sig": "gauss", "bkg": "exponential"}
IN_BINS = """
samples:
  varied:
    files: events.root
    weight: abs(w)
    variations: {scale_up: {define: {m: m * 1.01}}}
histograms:
  varied: {sample: varied, value: m, bins: 40, range: [0, 10]}
  separate:
    {sample: data, value: m * 1.01, weight: abs(w), cut: background < 3, bins: 40, range: [0, 10]}
fits:
  peak:
    histogram: varied
    model: &model {sig: gauss, bkg: exponential}
    against:
      b: {value: background, bins: [0, 3, 8, 100, 200]}
      variables: {b: {value: background, bins: [0, 3, 100]}, g: {value: good, bins: [0, 1, 2]}}
    variations:
      fine: {bins: 50}
      events: {method: unbinned}
  separate: {histogram: separate, model: *model}
  width:
    points: {fit: peak, against: b, parameter: sig.sigma}
    model: a + 0*x
  chained:
    histogram: mass
    model: *model
    parameters: {sig.sigma: {from: peak}}
    derived: {shift: sig.mean - fits.separate.sig.mean}
    against: {b: {value: background, bins: [0, 3, 8, 100, 200]}}
"""


def test_fits_in_bins_are_varied_chained_stored_and_read_in_one_pass(config, events, tmp_path):
    run = hf.run(config(IN_BINS))
    peak, bins = run.fits["peak"], run.fits["peak"].against["b"]
    assert bins.valid == (True, True, True, False)
    assert peak.against["b_g"].valid == ((True, True), (True, True))
    for name, expected in run.fits["separate"].parameters.items():
        varied = bins.parameters[name].variations["scale_up"][0]
        assert varied == pytest.approx(expected.value, abs=2e-3 * expected.error)
    weight = np.abs(events["w"])
    fine = [np.histogram(events["m"], 50, (0, 10), weights=weight**power)[0] for power in (1, 2)]
    expected = hf.fit((fine[0], np.linspace(0, 10, 51), fine[1]), MODEL).parameters["sig.mean"]
    assert peak.variations["fine"].parameters["sig.mean"].value == pytest.approx(expected.value)
    assert peak.systematics["sig.mean"].up == pytest.approx(0.05, abs=0.005)

    sigma = bins.parameters["sig.sigma"]
    mean = np.average(sigma.values[:3], weights=sigma.errors[:3] ** -2)
    assert run.fits["width"].parameters["a"].value == pytest.approx(mean)
    assert set(run.fits["width"].variations) == {"scale_up", "fine", "events"}
    chained = run.fits["chained"]
    assert np.array_equal(chained.against["b"].parameters["sig.sigma"].values, sigma.values, True)
    errors = [run.fits[name].parameters["sig.mean"].error for name in ("chained", "separate")]
    assert chained.derived["shift"].error == pytest.approx(np.hypot(*errors))

    hf.save(run, tmp_path / "out", plots=False)
    assert hf.load(tmp_path / "out").fits == run.fits
    stored = json.loads((tmp_path / "out" / "results.json").read_text())["fits"]["peak"]
    assert stored["against"]["b"]["edges"] == [0, 3, 8, 100, 200]
    assert stored["against"]["b"]["parameters"]["sig.mean"]["values"][3] is None
    assert set(stored["variations"]["fine"]["parameters"]["sig.mean"]) == {"value", "error"}


def test_templates_follow_the_bins_and_channels_may_be_of_any_kind(run, events, table):
    fits = run("""
histograms:
  shape: {sample: data, value: background, bins: 20, range: [0, 10]}
fits:
  template:
    histogram: mass
    bins: 10
    model: {sig: gauss, bkg: {shape: template, histogram: shape}}
    against: {fired: {value: fired, bins: [1, 2]}}
  mixed:
    method: unbinned
    channels:
      events: {histogram: mass, model: {sig: gauss, bkg: exponential}}
      line: {points: {sample: table, x: t, y: v, yerr: up}, model: a + b*x}
    parameters: {line.b: {tied: 5 * events.sig.sigma}}
""").fits
    m, good, fired = events["m"], events["good"], events["fired"]
    shape = np.histogram(events["background"][fired], 20, (0, 10))
    alone = hf.fit(np.histogram(m[good & fired], 10, (0, 10)), {"sig": "gauss", "bkg": shape})
    assert fits["template"].against["fired"].fits[0].minimum == pytest.approx(alone.minimum)
    channels = {
        "events": {"values": m[good], "range": (0, 10), "model": MODEL},
        "line": {"x": table["t"], "y": table["v"], "yerr": table["up"], "model": "a + b*x"},
    }
    expected = hf.fit_simultaneous(channels, parameters={"line.b": {"tied": "5*events.sig.sigma"}})
    assert fits["mixed"].covariance == pytest.approx(expected.covariance, rel=1e-3)


def test_no_bin_shows_what_is_blinded(run):
    fit = run("""
fits:
  sides:
    histogram: mass
    model: exponential
    blind: [4, 6]
    against: {b: {value: background, bins: [0, 3, 100]}}
    variations: {fine: {bins: 80}}
""").fits["sides"]
    for own in fit.against["b"].fits:
        data = own.datasets["data"]
        assert np.isnan(data.y[(data.x > 4) & (data.x < 6)]).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("parameters: {sig.*: {from: frist}}", "did you mean 'first'"),
        ("parameters: {bkg.*: {from: first}}", "'first' has no parameter 'bkg.slope'"),
        ("parameters: {sig.*: {from: second}}", "need each other"),
        ("derived: {r: fits.first.sig.maen}", "did you mean 'sig.mean'"),
        ("variations: {a: {rnage: [1, 9]}}", "did you mean 'range'"),
        ("variations: {a: {model: {bkg: exponentail}}}", "in variation 'a'"),
        ("variations: {a: {blind: [1, 2]}}", "cannot change 'blind'"),
        ("against: {b: {value: bakground, bins: [0, 1]}}", "did you mean 'background'"),
        ("against: {b: {value: background, bins: 500, range: [0, 1]}}", "at most 400 bins"),
        ("bins: [-1, 5]", "within the histogram's range"),
    ],
)
def test_a_check_finds_mistakes(config, keys, message):
    text = f"""
fits:
  first: {{histogram: mass, model: {{sig: gauss}}}}
  second: {{histogram: mass, model: {{sig: gauss, bkg: exponential}}, {keys}}}
"""
    with pytest.raises(hf.HepfitError, match=message):
        hf.check(config(text))


def test_the_z_mass_is_valid_in_twenty_bins_of_pt(real_data):
    edges = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28, 32, 40, 50, 60, 80, 100, 130, 300]
    pt = "sqrt(pt1^2 + pt2^2 + 2*pt1*pt2*cos(phi1 - phi2))"
    mass = "sqrt(2*pt1*pt2*(cosh(eta1 - eta2) - cos(phi1 - phi2)))"
    fit = {
        "histogram": "mass",
        "model": {"sig": "voigt", "bkg": "exponential"},
        "against": {"pt": {"value": pt, "bins": edges}},
    }
    config = {
        "samples": {"z": {"files": real_data / "cms" / "Zmumu_Run2011A.csv"}},
        "histograms": {"mass": {"sample": "z", "value": mass, "bins": 60, "range": [60, 120]}},
        "fits": {"binned": fit, "unbinned": fit | {"method": "unbinned"}},
    }
    for found in hf.run(config).fits.values():
        assert all(found.against["pt"].valid)
        mean = found.against["pt"].parameters["sig.mean"]
        assert (np.abs(mean.values - 90.8) < 0.2 + 3 * mean.errors).all()


@pytest.fixture(scope="module")
def flat_in_bins(tmp_path_factory):
    """Evenly spaced values, so that any range gives the same density: 1000, 2000 and 3000."""
    x = np.concatenate([(np.arange(n) + 0.5) / n for n in (1000, 2000, 3000)])
    folder = tmp_path_factory.mktemp("flat")
    rows = np.c_[x, np.repeat([0.5, 1.5, 2.5], [1000, 2000, 3000])]
    np.savetxt(folder / "flat.csv", rows, delimiter=",", header="x,t", comments="")
    low = {"yield": {"value": 1500, "fixed": True}}
    flat = {
        "histogram": "x",
        "model": "uniform",
        "against": {"t": {"value": "t", "bins": [0, 1, 2, 3]}},
        "variations": {"narrow": {"range": [0, 0.5]}, "low": {"parameters": low}},
    }
    config = {
        "samples": {"s": {"files": folder / "flat.csv"}},
        "histograms": {"x": {"sample": "s", "value": "x", "bins": 10, "range": [0, 1]}},
        "fits": {
            "flat": flat,
            "rise": {"points": {"fit": "flat", "parameter": "yield"}, "model": "a + b*x"},
        },
    }
    return config, folder


def test_yields_in_bins_give_points_over_the_nominal_range(flat_in_bins):
    slope, varied = hf.run(flat_in_bins[0]).fits["rise"].varied_values()["b"]
    assert (slope, varied["narrow"]) == pytest.approx((1000, 1000), abs=0.1)


def test_a_loaded_fit_hands_on_its_variations(flat_in_bins):
    config, folder = flat_in_bins
    hf.run(config, only="flat", out=folder / "out")
    loaded = hf.load(folder / "out").fits["flat"]
    counts = np.full(4, 3000), np.arange(5) - 0.5
    fit = hf.fit(counts, "uniform", results={"a": loaded}, derived={"r": "yield / a.yield"})
    assert fit.varied_values()["r"][1] == pytest.approx({"narrow": 2, "low": 8}, abs=1e-3)
