"""Every study of a classifier, on awkward random inputs, against plain counting with NumPy."""

from itertools import pairwise

import numpy as np
import pytest
import uproot

import hepfit as hf

EDGES = [0, 0.3, 0.6, 0.9]
CLASSES = {"s": 0, "b": 1, "c": 2}
SHAPES = {
    "smooth": lambda z: z,
    "float32": lambda z: z.astype(np.float32),
    "ties": lambda z: z.round(1),
    "integer": lambda z: (2 * z).round().astype(np.int32),
    "unsigned": lambda z: (20 + 4 * z).clip(0).astype(np.uint8),
    "boolean": lambda z: z > 0.5,
    "saturated": lambda z: 1 / (1 + np.exp(np.minimum(-40 * z, 700))),
}
WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "zeros": lambda rng, n: rng.choice([0, 1, 2.5], n),
    "negative": lambda rng, n: rng.choice([-1.0, 1, 1, 1, 1, 1], n),
    "huge": lambda rng, n: 1e30 * rng.exponential(size=n),
}


class Case:
    def __init__(self, seed, n=None):
        rng = np.random.default_rng(seed)
        n = n or int(rng.choice([60, 600]))
        self.label = rng.choice(3, n, p=[[0.3, 0.4, 0.3], [0.4, 0.6, 0]][seed % 5 == 4])
        if seed % 10 == 9:
            self.label[0] = 2
        self.own_sample = (None, "class", "score")[seed % 3]
        self.w = WEIGHTS[rng.choice(list(WEIGHTS))](rng, n)
        self.x, self.y, self.fold = rng.random(n), rng.random(n), rng.integers(0, 2, n)
        self.columns = {"label": self.label, "w": self.w, "x": self.x, "y": self.y}
        self.columns |= {"fold": self.fold, "other_w": self.w * rng.choice([0, 1, 2], n)}
        self.scores, self.oriented, self.sign, self.kept = {}, {}, {}, {}
        shared = rng.normal(size=n) + 1.5 * (self.label == 0)
        for name in "AB":
            lower, drop, holes = rng.random(3) < [0.4, 0.4, 0.7]
            sign = self.sign[name] = -1 if lower else 1
            score = SHAPES[rng.choice(list(SHAPES))](sign * (shared + rng.normal(size=n) / 2))
            for value in (np.nan, -999, np.inf, -np.inf) if score.dtype.kind == "f" else ():
                score[rng.random(n) < 0.04 * holes] = value
            self.columns[name] = score
            self.scores[name] = {"value": name, "missing": [-999] * int(holes)}
            self.scores[name] |= {"lower_is_signal": bool(lower), "drop_missing": bool(drop)}
            self.oriented[name] = np.where(score == -999.0, np.nan, sign * score.astype(float))
            self.kept[name] = ~(np.isnan(self.oriented[name]) & drop)

    def run(self, folder):
        with uproot.recreate(folder / "in.root") as file:
            file["t"] = self.columns
        x, y = ({"value": name, "bins": EDGES} for name in "xy")
        pair = {"fixed": {"threshold": {"A": 0.5, "B": 0}}, "rate": {"mistag": {"b": 0.3}}}
        entry = {
            "sample": "all",
            "classes": {name: f"label == {code}" for name, code in CLASSES.items()},
            "signal": "s",
            "scores": self.scores,
            "reference": "A",
            "working_points": {
                "eff": {"efficiency": 0.6},
                "most": {"efficiency": 0.97},
                "rate": {"mistag": 0.2, "of": "b"},
                "half": {"threshold": 0.5},
            },
            "variations": {"weight": {"weight": "other_w"}, "score": {"scores": {"B": "B * 2"}}},
            "against": {"x": x},
            "efficiency_maps": {"xy": {"variables": {"x": x, "y": y}}},
            "sculpting": {"x": x},
            "score_pairs": {"AB": {"scores": ["A", "B"], "working_points": pair}},
            "split": "fold",
            "best": ["accuracy"],
        } | dict.fromkeys(["confusion", "scan", "significance", "pseudo_continuous"], True)
        samples = {
            name: {"files": str(folder / "in.root"), "weight": "w"} for name in ("all", "own")
        }
        if self.own_sample == "class":
            samples["own"]["cut"] = "label == 1"
            entry["classes"]["b"] = {"sample": "own"}
        elif self.own_sample == "score":
            self.scores["B"]["sample"] = "own"
            del entry["score_pairs"]
        derived = {key: entry[key] for key in ("sample", "classes", "signal", "scores")}
        derived |= {"cut": "x < 0.7", "working_points": {"eff": {"derived_on": "c"}}}
        config = {"samples": samples, "classifiers": {"c": entry, "derived": derived}}
        return hf.run(config | {"exports": []}, out=folder / "out", plots=False)

    def passes(self, score, threshold, factor=1):
        return factor * self.oriented[score] > self.sign[score] * threshold

    def among(self, score, of):
        return self.kept[score] & (self.label == CLASSES[of])

    def share(self, passes, among, weight=None):
        weight = self.w if weight is None else weight
        total = weight[among].sum()
        return weight[passes & among].sum() / total if total > 0 else np.nan

    def auc(self, score, background, where=True):
        values = np.where(np.isnan(self.oriented[score]), -np.inf, self.oriented[score])
        s, b = (self.among(score, of) & where for of in ("s", background))
        order = np.argsort(values[b])
        below = np.r_[0, np.cumsum(self.w[b][order])]
        beaten = sum(
            below[np.searchsorted(values[b][order], values[s], side)] for side in ("left", "right")
        )
        return self.w[s] @ beaten / (2 * self.w[s].sum() * self.w[b].sum())

    def best_share(self, score, target, where=True):
        """The share of the class that the definition of a working point gives."""
        among = self.among(score, target.of) & where
        values = self.oriented[score]
        steps = np.unique(values[among & (values > -np.inf)])[::-1]
        shares = np.array([0, *(self.share(values >= step, among) for step in steps)])
        if target.kind == "efficiency":
            return next(iter(shares[shares >= target.value - 1e-12]), shares[-1])
        return shares[np.argmax(np.r_[shares, 2] > target.value + 1e-12) - 1]


def same(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def slices(values):
    return [(values >= low) & (values < high) for low, high in pairwise(EDGES)]


def check_working_points(case, result, name, exact):
    score = result.scores[name]
    for background, curve in score.roc.items():
        same(curve.auc, case.auc(name, background), 1e-9 + curve.binning_error)
    for key, point in score.working_points.items():
        passes = case.passes(name, point.threshold)
        if point.requested.of and exact:
            same(
                point.classes[point.requested.of].efficiency, case.best_share(name, point.requested)
            )
        for of, rate in point.classes.items():
            same(rate.efficiency, case.share(passes, case.among(name, of)))
        for kind, variation in score.variations.items():
            weight, factor = (case.columns["other_w"], 1) if kind == "weight" else (None, 2)
            for points in (variation.at_nominal_threshold, variation.working_points):
                for of, rate in points[key].classes.items() if key in points else ():
                    varied = case.passes(name, points[key].threshold, factor)
                    same(rate.efficiency, case.share(varied, case.among(name, of), weight))


def check_judging(case, result, name):
    score = result.scores[name]
    present = np.any([case.among(name, of) for of in score.bins.sumw], axis=0)
    signal, scale = case.label == 0, np.abs(case.w).mean()
    best = result.best[name].points if name in result.best else {}
    for matrix in (result.confusion[name].points | best).values():
        passes = case.passes(name, matrix.threshold)
        cells = [[present & (passes == p) & (signal == a) for a in (0, 1)] for p in (0, 1)]
        same(matrix.counts / scale, np.array(cells) @ case.w / scale, 1e-7)
    scan = result.scan[name]
    for at in range(0, len(scan.thresholds), 1 + len(scan.thresholds) // 20):
        right = case.passes(name, scan.thresholds[at]) == signal
        same(scan.metrics["accuracy"].values[at], case.share(right, present))
    for top in result.significance[name].best.values() if name in result.significance else ():
        passes = case.passes(name, top.threshold) & present
        same(
            [top.signal, top.background], [case.w @ (passes & signal), case.w @ (passes & ~signal)]
        )
    split = result.split[name]
    for key, metrics in split.working_points.items():
        for part, found in metrics["sensitivity"].parts.items() if metrics else ():
            among = case.among(name, "s") & (case.fold == int(part))
            if not np.isnan(found.value):
                same(found.value, case.share(case.passes(name, split.thresholds[key]), among))


def check_tagging(case, result, name, exact):
    for cut, score, _, point in result.against["x"].points():
        for index, inside in enumerate(slices(case.x)):
            if score != name or np.isnan(threshold := point.thresholds[index]):
                continue
            for of, rates in point.classes.items():
                among = case.among(name, of) & inside
                same(rates.efficiency[index], case.share(case.passes(name, threshold), among))
            if cut == "flat" and exact:
                achieved = point.classes[point.requested.of].efficiency[index]
                same(achieved, case.best_share(name, point.requested, inside))
    points = result.scores[name].working_points
    passes = {key: case.passes(name, point.threshold) for key, point in points.items()}
    for key, classes in result.efficiency_maps["xy"].scores[name].items():
        for of, found in classes.items():
            cells = [[case.among(name, of) & x & y for y in slices(case.y)] for x in slices(case.x)]
            same(found.efficiency, [[case.share(passes[key], c) for c in row] for row in cells])
    for of, key, score, found in result.sculpting["x"].spectra():
        if score == name:
            before = np.array(slices(case.x)) & case.among(name, of)
            same(
                [found.before[0], found.after[0]],
                [before @ case.w, (before & passes[key]) @ case.w],
            )
    passed = np.sum(list(passes.values()), axis=0)
    for of, found in result.pseudo_continuous.scores[name].classes.items():
        among = case.among(name, of)
        same(found.efficiency, [case.share(passed == k, among) for k in range(len(passes) + 1)])


def check_derived(case, source, derived):
    for name, score in derived.scores.items():
        point = score.working_points["eff"]
        assert point.threshold == source.scores[name].working_points["eff"].threshold
        for of, rate in point.classes.items():
            among = case.among(name, of) & (case.x < 0.7)
            same(rate.efficiency, case.share(case.passes(name, point.threshold), among))


def check(case, folder, exact=True):
    run = case.run(folder)
    assert hf.load(folder / "out").classifiers == run.classifiers
    result = run.classifiers["c"]
    for name in "AB":
        check_working_points(case, result, name, exact)
        check_judging(case, result, name)
        check_tagging(case, result, name, exact)
    check_derived(case, result, run.classifiers["derived"])
    pairs = result.score_pairs.values()
    for point in (point for pair in pairs for point in pair.working_points.values()):
        passes = np.all([case.passes(*item) for item in point.threshold.items()], axis=0)
        for of, rate in point.classes.items():
            same(rate.efficiency, case.share(passes, case.among("A", of) & case.kept["B"]))


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("seed", [0, 2, 4, 6, 7, 9])
def test_every_study_agrees_with_counting(seed, tmp_path):
    check(Case(seed), tmp_path)
