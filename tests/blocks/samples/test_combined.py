"""A combined sample equals its members added by hand."""

import awkward as ak
import numpy as np
import pytest

import hepfit as hf

SLICES = """
samples:
  low: {files: DIR/a.root, weight: w, cross_section: 30, cut: m < 8, define: {x: m}}
  high: {files: DIR/b.root, cross_section: 2, define: {x: m + 1}}
  qcd: {combine: [low, high], lumi: 0.5}
"""
EDGES = np.linspace(0, 10, 11)


def by_hand(columns):
    """Each member's x and weight for each event."""
    a, b = columns["a"], columns["b"]
    low = np.where(a["m"] < 8, a["w"] * 30 * 500 / a["w"].sum(), 0)
    return np.r_[a["m"], b["m"] + 1], np.r_[low, np.full(len(b["m"]), 2 * 500 / len(b["m"]))]


def test_a_histogram_and_a_curve_over_slices(run, toys):
    found = run(
        SLICES
        + """
histograms: {x: {sample: qcd, value: x, bins: 10, range: [0, 10]}}
classifiers:
  tag:
    sample: qcd
    classes: {b: Jet_flavour == 5, light: Jet_flavour == 0}
    signal: b
    scores: {tag: Jet_tag}
"""
    )
    x, weight = by_hand(toys[1])
    histogram = found.histograms["x"]
    np.testing.assert_allclose(histogram.values, np.histogram(x, EDGES, weights=weight)[0])
    np.testing.assert_allclose(histogram.variances, np.histogram(x, EDGES, weights=weight**2)[0])
    tag, flavour = (
        ak.concatenate([toys[1][name][key] for name in "ab"]) for key in ("Jet_tag", "Jet_flavour")
    )
    is_b, score = (np.asarray(ak.flatten(x)) for x in (flavour == 5, tag))
    w = np.repeat(weight, ak.num(tag))
    # Over all pairs, since scikit-learn refuses negative weights.
    auc = w[is_b] @ (score[is_b, None] > score[~is_b]) @ w[~is_b] / w[is_b].sum() / w[~is_b].sum()
    assert found.classifiers["tag"].scores["tag"].roc["light"].auc == pytest.approx(auc, abs=1e-12)
    assert found.samples["qcd"].members["high"] == pytest.approx(1000 / 2500)


def test_from_python(toys):
    folder, columns = toys
    low = hf.Sample(folder / "a.root", weight="w", cross_section=30, cut="m < 8", define={"x": "m"})
    high = hf.Sample(columns["b"], cross_section=2, define={"x": "m + 1"})
    both = hf.Sample(combine=[low, high], lumi=0.5)
    x, weight = by_hand(columns)
    expected = np.histogram(x, EDGES, weights=weight)[0]
    np.testing.assert_allclose(both.histogram("x", bins=EDGES).values(), expected)
    histograms = {"x": {"sample": "s", "value": "x", "bins": EDGES}}
    found = hf.run({"samples": {"s": both}, "histograms": histograms})
    np.testing.assert_allclose(found.histograms["x"].values, expected)


def test_eras_nest_and_take_a_common_cut_weight_and_definition(run, toys):
    found = run("""
samples:
  a: {files: DIR/a.root, define: {x: m + 2}}
  b: {files: DIR/b.root}
  c: {files: DIR/c.root, weight: w}
  early: {combine: [a, b], cut: pu > 0.9}
  all: {combine: [early, c], define: {x: m}, cut: x > 1, weight: pu}
histograms: {x: {sample: all, value: x, bins: 10, range: [0, 10]}}
fits: {f: {histogram: x, method: unbinned, range: [3, 10], model: {s: gauss, b: exponential}}}
""")
    a, b, c = toys[1].values()
    x = np.r_[a["m"] + 2, b["m"], c["m"]]
    weight = np.r_[a["pu"] * (a["pu"] > 0.9), b["pu"] * (b["pu"] > 0.9), c["pu"] * c["w"]]
    expected = np.histogram(x, EDGES, weights=weight * (x > 1))[0]
    np.testing.assert_allclose(found.histograms["x"].values, expected)
    np.testing.assert_allclose(found.fits["f"].datasets["data"].y, expected[3:])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("s: {combine: [low, data]}", "'low' has a cross_section and 'data' has none"),
        ("s: {combine: [t]}\n  t: {combine: [s]}", "in a circle: s -> t -> s"),
        ("s: {combine: [low, qcd]}", "'low' would count twice"),
        ("s: {combine: [low, low]}", "'low' would count twice"),
        ("s: {combine: [low, hihg]}", "did you mean 'high'"),
        ("s: {combine: [low], tree: t}", "samples.s.tree: tree belongs to each member"),
        ("s: {combine: [low], cut: mm > 1}", "samples.s.cut: no branch 'mm'"),
        ("s: {files: DIR/a.root, lumi: 3}", "with `combine` takes a lumi"),
        ("s: {combine: [low], variations: {v: {weight: w}}}", "no weight of its own to vary"),
    ],
)
def test_mistakes(run, more, message):
    text = f"{SLICES}  data: {{files: DIR/c.root}}\n  {more}\n"
    with pytest.raises(hf.HepfitError, match=message) as raised:
        run(text + "histograms: {m: {sample: s, value: m, bins: [0, 9]}}")
    assert "\n" not in str(raised.value)


def test_members_that_share_a_file_are_named(run):
    found = run("""
samples:
  one: {files: DIR/a.root}
  other: {files: "DIR/[ab].root"}
  s: {combine: [one, other]}
histograms: {m: {sample: s, value: m, bins: [0, 9]}}
""")
    assert any("'one' and 'other' share files" in text for text in found.all_warnings())
