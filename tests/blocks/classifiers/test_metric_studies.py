import warnings

import awkward as ak
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import uproot
from scipy.special import softmax

import hepfit as hf
from hepfit.analysis.registry import BLOCKS

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

SAMPLES = 'samples:\n  jets: {files: "jets*.root", weight: w}\n'
CLASSES = "    classes: {b: Jet_kind == 0, c: Jet_kind == 1, light: Jet_kind == 2}\n"
CLASSIFIER = f"""classifiers:
  tag:
    sample: jets
{CLASSES}    signal: b
    scores: {{net: {{value: Jet_b, missing: [-1]}}}}
"""
MULTICLASS = f"""multiclass:
  flavour:
    sample: jets
{CLASSES}    scores: {{light: Jet_light, b: Jet_b, c: Jet_c}}
    missing: [-1]
"""
CONFIG = f"""{SAMPLES}{CLASSIFIER}
    working_points: {{half: {{threshold: 0.5}}, eff70: {{efficiency: 0.7}}}}
    confusion: true
    beta: 2
    scan: true
    best: {{f1: {{metric: f1}}, clean: {{max_false_positives: 30}}}}
    significance: {{signal_yield: 50, background_yield: {{c: 100, light: 9000}}}}
    calibration: {{bins: 5}}
    split: {{train: fold != 0, test: fold == 0}}
{MULTICLASS}
    threshold: 0.4
    groups: {{heavy: [b, c]}}
    split: fold
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("judging"), np.random.default_rng(1)
    counts = rng.integers(0, 4, 3000)
    kind = rng.choice(3, counts.sum(), p=[0.35, 0.2, 0.45])
    p = softmax(rng.normal(size=(len(kind), 3)) + 2 * np.eye(3)[kind], axis=1).astype("f4")
    p[::50, 0] = -1
    columns = {"kind": kind, "b": p[:, 0], "c": p[:, 1], "light": p[:, 2]}
    jets = ak.unflatten(ak.zip(columns), counts)
    weight, fold = rng.normal(1, 0.7, 3000), np.arange(3000) % 3
    for index, rows in enumerate([slice(2), slice(2, 1100), slice(1100, None)]):
        with uproot.recreate(folder / f"jets{index}.root") as file:
            tree = file.mktree("Events", {"Jet": jets.type.content, "w": "f8", "fold": "i4"})
            tree.extend({"Jet": jets[rows], "w": weight[rows], "fold": fold[rows]})
    (folder / "a.yaml").write_text(CONFIG)
    with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
        run = hf.run(folder / "a.yaml", folder / "out", plots=False)
    return folder, run, (kind, p, weight.repeat(counts), fold.repeat(counts), counts)


def test_a_classifier_from_files_gives_what_arrays_give(made):
    _, run, (kind, p, weight, _, counts) = made
    found, b, score = run.classifiers["tag"], kind == 0, p[:, 0]
    curve = hf.roc(score[b], score[~b], weight[b], weight[~b], missing=[-1])
    for name, point in found.scores["net"].working_points.items():
        matrix = found.confusion["net"].points[name]
        expected = hf.confusion(b, score, weight, threshold=point.threshold, beta=2)
        assert matrix.counts == pytest.approx(expected.counts)
        assert matrix.intervals["fbeta"] == pytest.approx(expected.intervals["fbeta"])
    assert found.scan["net"].average_precision == pytest.approx(curve.scan().average_precision)
    assert found.best["net"].points["f1"].threshold == curve.best("f1").threshold
    assert 25 < found.best["net"].points["clean"].counts[1, 0] <= 30
    assert found.calibration["net"].observed == pytest.approx(curve.calibration(5).observed)

    best = found.significance["net"].best["asimov"]
    shares = np.bincount(kind, weight * (score > best.threshold)) / np.bincount(kind, weight)
    assert (best.signal, best.background) == pytest.approx(
        (50 * shares[0], shares[1:] @ [100, 9000])
    )

    kind, score, weight = (ak.unflatten(one, counts) for one in (kind, score, weight))
    parts = np.where(np.arange(len(counts)) % 3 == 0, "test", "train")
    expected = hf.split(kind, score, parts, weight, signal=0, threshold=0.5, missing=[-1])
    split = found.split["net"]
    assert split.overtraining["test"].pvalue == pytest.approx(expected.overtraining["test"].pvalue)
    assert split.metrics["auc_c"].spread == pytest.approx(expected.metrics["auc_1"].spread)
    at_half = expected.working_points["threshold"]
    assert split.working_points["half"]["rejection_light"].mean == pytest.approx(
        at_half["rejection_2"].mean
    )


def test_many_classes_from_files_give_what_arrays_give(made):
    _, run, (kind, p, weight, fold, counts) = made
    found, options = run.multiclass["flavour"], {"missing": [-1], "threshold": 0.4}
    actual, folds, weights, *scores = (ak.unflatten(a, counts) for a in (kind, fold, weight, *p.T))
    expected = hf.multiclass(
        actual, dict(enumerate(scores)), weights, groups={"heavy": [0, 1]}, split=folds, **options
    )
    assert found.confusion.counts == pytest.approx(expected.confusion.counts)
    assert found.at_threshold.variances == pytest.approx(expected.at_threshold.variances)
    assert found.groups["heavy"].auc == pytest.approx(expected.groups["heavy"].auc)
    assert found.split.metrics["mcc"].spread == pytest.approx(expected.split.metrics["mcc"].spread)
    checks = found.split.overtraining["c"]["2"], expected.split.overtraining["1"]["2"]
    assert checks[0].pvalue == pytest.approx(checks[1].pvalue)
    one = hf.multiclass(kind[fold == 1], p[fold == 1], weight[fold == 1], **options)
    assert found.split.metrics["accuracy"].parts["1"].value == pytest.approx(one.confusion.accuracy)
    for name, average in expected.averages.items():
        assert found.averages[name].to_dict() == pytest.approx(average.to_dict())
        low, high = found.split.metrics[f"auc_{name}"].parts["1"].interval
        assert (high - low) / 2 == pytest.approx(one.averages[name].auc_error)


def test_results_load_back_and_draw(made):
    folder, run, _ = made
    loaded = hf.load(folder / "out")
    assert loaded == run
    assert "Metrics per part at eff70 (net)" in repr(loaded)
    drawn = set()
    for block, _, result in loaded.entries():
        for drawing in list(BLOCKS[block].drawings(result)):
            if (kind := (block, drawing.name.split("_")[0])) not in drawn:
                drawn.add(kind)
                figure, axes = drawing.draw()
                assert axes.has_data()
                plt.close(figure)
    assert {"confusion", "scan", "significance", "overtraining"} <= {name for _, name in drawn}


@pytest.mark.parametrize(
    ("block", "line", "message"),
    [
        (CLASSIFIER, "confusion: true", "needs working_points"),
        (CLASSIFIER, "best: [recall]", "is called 'sensitivity'"),
        (CLASSIFIER, "scan: {metrics: [precison]}", "did you mean 'precision'"),
        (CLASSIFIER, "significance: {background_yield: {ligth: 5}}", "did you mean 'light'"),
        (CLASSIFIER, "significance: {signal_yield: -1}", "must be 0 or more"),
        (CLASSIFIER, "calibration: {bins: [0, 2]}", "from 0 to 1"),
        (CLASSIFIER, "split: w", "whole numbers"),
        (CLASSIFIER, "split: floor(100 * Jet_c)", "more than 20 parts"),
        (CLASSIFIER, "split: {train: fold == 0}", "2 to 20 parts"),
        (CLASSIFIER, "split: folds", "did you mean 'fold'"),
        (MULTICLASS, "groups: {heavy: [b, charm]}", "no class 'charm'"),
        (MULTICLASS, "threshold: {b: 0.5}", "nothing for class 'c'"),
    ],
    ids=lambda value: value[:12],
)
def test_mistakes_are_named_with_their_line(made, block, line, message):
    text = f"{SAMPLES}{block}    {line}\n"
    (path := made[0] / "bad.yaml").write_text(text)
    with pytest.raises(hf.HepfitError, match=message) as caught:
        hf.run(path, plots=False)
    assert f"bad.yaml:{len(text.splitlines())}" in str(caught.value)


def test_what_only_the_entries_reveal_is_a_warning(made):
    kind, p, _, fold, _ = made[2]
    found = hf.classifier(
        {"kind": kind, "x": 5 * p[:, 1], "fold": fold},
        classes={"c": "kind == 1", "rest": "kind != 1"},
        signal="c",
        scores={"x": "x"},
        calibration=True,
        split={"train": "fold == 0 || kind == 1 && fold == 1", "test": "fold == 1"},
    )
    text = " ".join(found.warnings)
    assert "x: calibration is left out" in text
    assert f"{np.sum(fold == 2)} entries are in no part" in text
    assert f"{np.sum((fold == 1) & (kind == 1))} entries are in several parts" in text


def test_a_column_of_text_names_the_parts(made, tmp_path):
    kind, p, _, fold, _ = made[2]
    part = np.array(["test", "train", ""])[fold]
    pd.DataFrame({"kind": kind, "p": p[:, 1], "part": part}).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "a.yaml").write_text(
        "samples: {a: {files: a.csv}}\nmulticlass:\n"
        "  m: {sample: a, classes: {c: kind == 1, b: kind == 0}, scores: {c: p, b: 1 - p}, "
        "split: part}"
    )
    found = hf.run(tmp_path / "a.yaml", plots=False).multiclass["m"].split
    assert found.parts == ("train", "test")
    curve = hf.roc(*(p[(kind == k) & (part == "test"), 1] for k in (1, 0)))
    interval = found.metrics["auc_one_vs_one_macro"].parts["test"].interval
    assert interval == pytest.approx(curve.auc + np.array([-1, 1]) * curve.auc_error)


def test_decision_regions():
    x, y = np.array([-2, -1, 1, 2.0]), np.array([0, 1, 0, 1.0])

    def model(rows):
        return softmax(np.outer(rows[:, 0], [-1, 1]), axis=1)

    figure, ax = hf.plot.decision_regions(model, x, y, list("aabb"), threshold=0.9)
    borders = [one.get_paths()[0].vertices[:, 0] for one in ax.collections if not one.filled]
    assert [border.mean() for border in borders] == pytest.approx([-np.log(3), np.log(3)], abs=1e-3)
    plt.close(figure)
    with pytest.raises(hf.HepfitError, match="need a threshold"):
        hf.plot.decision_regions(lambda rows: rows[:, 0], x, y, list("aabb"))
