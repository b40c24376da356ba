import numpy as np
import pytest
import uproot

import hepfit as hf

MASS = "sample: s, value: mass, bins: 4, range: [84, 100]"
EDGES = np.linspace(84, 100, 5)
VARIED = "samples: {s: {files: events.root, weight: pt, variations: {flat: {weight: '1'}}}}"


def test_classes_have_their_own_histograms_with_variations(config, events):
    text = f"""
        {VARIED}
        histograms:
          m:
            {{{MASS}, cut: pt > 5 || mass > 95,
             classes: {{yes_: passed, no_: {{cut: '!passed', weight: 1 + 1, label: Failed}}}}}}
        fits: {{z: {{histogram: m, model: gauss}}}}
    """
    run = hf.run(config(text), "out", plots=False)
    found, (mass, passed, pt) = run.histograms["m"], events.values()
    cut = (pt > 5) | (mass > 95)
    for own, weight in [
        (found, cut * pt),
        (found.classes["yes_"], cut * passed * pt),
        (found.classes["no_"], cut * ~passed * 2 * pt),
    ]:
        np.testing.assert_allclose(own.values, np.histogram(mass, EDGES, weights=weight)[0])
        np.testing.assert_allclose(own.variances, np.histogram(mass, EDGES, weights=weight**2)[0])
        flat = np.histogram(mass, EDGES, weights=weight / pt)[0]
        np.testing.assert_allclose(own.variations["flat"].values, flat)
    assert found.labels == {"yes_": "yes_", "no_": "Failed"}
    assert [row[0] for row in found.table("Classes").rows] == ["yes_", "no_"]
    np.testing.assert_allclose(run.fits["z"].datasets["data"].y, found.values)
    assert hf.load("out").histograms["m"] == found


def test_a_preset_splits_jets_by_flavour(demo_files):
    file = demo_files / "jets.root"
    entry = {"sample": "s", "preset": "cms", "value": "Jet_pt", "bins": [30, 60, 200]}
    found = hf.run({"samples": {"s": {"files": str(file)}}, "histograms": {"pt": entry}})
    jets = uproot.open(file)["Events"].arrays(["Jet_pt", "Jet_hadronFlavour"], library="np")
    pt, flavour = map(np.concatenate, jets.values())
    for name, code in {"b": 5, "c": 4, "light": 0}.items():
        expected = np.histogram(pt[flavour == code], entry["bins"])[0]
        np.testing.assert_array_equal(found.histograms["pt"].classes[name].values, expected)
    entry["value"] = "nJet"
    with pytest.raises(hf.HepfitError, match="would count objects"):
        hf.run({"samples": {"s": {"files": str(file)}}, "histograms": {"pt": entry}})


def test_two_variables(config, events):
    plane = f"{MASS}, y: {{value: pt, bins: [0, 10, 50]}}"
    text = f"""
        {VARIED}
        corrections: {{to_passed: {{result: histograms.passed, over: histograms.all}}}}
        histograms:
          all: {{{plane}}}
          passed: {{{plane}, cut: passed}}
          again: {{{plane}, cut: mass > 84 && mass < 100 && pt < 50, weight: 'to_passed(mass, pt)'}}
    """
    run = hf.run(config(text), "out", plots=False)
    found, (mass, _, pt) = run.histograms["all"], events.values()
    for own, weight in [
        (found.values, pt),
        (found.variances, pt**2),
        (found.variations["flat"].values, None),
    ]:
        expected = np.histogram2d(mass, pt, [EDGES, [0, 10, 50]], weights=weight)[0]
        np.testing.assert_allclose(own, expected)
    assert found.outside == pytest.approx(pt.sum() - found.values.sum())
    np.testing.assert_allclose(run.histograms["again"].values, run.histograms["passed"].values)
    assert hf.load("out").histograms["all"] == found


def test_a_blinded_window_is_in_no_class_and_no_map(config):
    fine = "sample: s, value: mass, bins: 8, range: [84, 100]"
    text = f"""
        SAMPLE
        histograms:
          m: {{{fine}, classes: {{a: passed, b: '!passed'}}}}
          plane: {{{fine}, y: {{value: pt, bins: [0, 1000]}}}}
        fits: {{z: {{histogram: m, model: gauss, blind: [90, 92]}}}}
    """
    with pytest.warns(hf.HepfitWarning, match="plane: a fit blinds 'mass' from 90 to 92"):
        split, plane = hf.run(config(text)).histograms.values()
    for own in (split, *split.classes.values()):
        assert np.flatnonzero(np.isnan(own.values)).tolist() == [3]
    np.testing.assert_array_equal(plane.values[:, 0], np.nan_to_num(split.values))


@pytest.mark.parametrize(
    ("keys", "more", "message"),
    [
        ("classes: {a: pased}", "", "classes.a.*did you mean 'passed'"),
        ("classes: {a: {sample: t}}", "", "classes.a.sample: samples has no 't'"),
        ("truth: passed", "", "truth goes with a preset"),
        ("y: {value: pt, bins: 3}", "", "y.bins: 3 equal bins need a range"),
        ("y: {value: pt, bins: 900000, range: [0, 1]}", "", "y.bins: at most 250000 bins"),
        ("y: {value: pt, bins: [0, 1]}, preset: cms", "", "takes no 'preset'"),
        ("y: {value: pt, bins: [0, 1]}", "fits: {z: {histogram: m, model: gauss}}", "is a 2D"),
    ],
)
def test_mistakes(config, keys, more, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.check(config(f"SAMPLE\nhistograms: {{m: {{{MASS}, {keys}}}}}\n{more}"))
