"""Rejections on the demo's jets against atlas-ftag-tools and against the analytic truth.

Run: pip install atlas-ftag-tools; python tests/validation/tagging_references.py
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import uproot
from ftag import Flavours
from ftag.utils.metrics import calculate_rejection, get_discriminant

import hepfit as hf
from hepfit.demo import truth
from hepfit.demo.ntuples import write_ntuples

EFFICIENCIES = (0.6, 0.65, 0.7, 0.77, 0.85, 0.9)
EDGES = [20, 40, 70, 120, 400]


def classifier(path, **keys):
    points = {str(value): {"efficiency": value} for value in EFFICIENCIES}
    entry = {"sample": "jets", "working_points": points, **keys}
    with warnings.catch_warnings(action="ignore"):
        run = hf.run({"samples": {"jets": {"files": str(path)}}, "classifiers": {"b": entry}})
    return run.classifiers["b"]


def distance(rate, rejection):
    """From hepfit's value to another, in units of the error on that side."""
    low, high = rate.interval
    difference = 1 / rejection - rate.efficiency
    return difference / (high - rate.efficiency if difference > 0 else rate.efficiency - low)


def against_ftag(path):
    jets = uproot.open(path)["jets"].arrays(library="np")
    jets = np.rec.fromarrays(list(jets.values()), names=list(jets))
    found = classifier(
        path,
        preset="atlas",
        scores={name: {"fractions": {"c": 0.2, "tau": 0.05}} for name in truth.TAGGERS},
        against={"pt": {"value": "pt / 1000", "bins": EDGES}},
        fraction_scans={"c": {"working_point": "0.77", "values": [0.01, 0.1, 0.5, 0.9]}},
    )

    def theirs(tagger, efficiency, of, chosen=True, fc=0.2):
        fractions = {"fc": fc, "ftau": 0.05, "fu": 0.95 - fc}
        flavours = Flavours.by_category("single-btag")
        score = get_discriminant(jets, tagger, Flavours.bjets, flavours, fractions)
        signal, background = (
            score[chosen & (jets["HadronConeExclTruthLabelID"] == truth.FLAVOURS[name])]
            for name in ("b", of)
        )
        return float(np.squeeze(calculate_rejection(signal, background, efficiency, smooth=False)))

    distances = {"inclusive": [], "flat per pT bin": [], "fraction scan": []}
    bin_of = np.digitize(jets["pt"].astype(float) / 1000, EDGES) - 1
    for tagger, score in found.scores.items():
        for of in score.roc:
            for value in EFFICIENCIES:
                rate = score.working_points[str(value)].classes[of]
                distances["inclusive"].append(distance(rate, theirs(tagger, value, of)))
                rates = found.against["pt"].flat[tagger][str(value)].classes[of]
                distances["flat per pT bin"] += [
                    distance(rates.at(index), theirs(tagger, value, of, bin_of == index))
                    for index in np.flatnonzero(rates.efficiency > 0)
                ]
            scan = found.fraction_scans["c"].scores[tagger]
            distances["fraction scan"] += [
                distance(scan.classes[of].at(index), theirs(tagger, 0.77, of, fc=fc))
                for index, fc in enumerate(scan.values)
            ]
    for name, values in distances.items():
        values = np.abs(values)
        print(
            f"atlas-ftag-tools, {name}: {len(values)} rejections, {np.sum(values < 1e-6)} equal, "
            f"{np.sum(values > 0.1)} beyond 0.1 σ, at most {values.max():.3f} σ apart"
        )


def against_truth(path):
    found = classifier(
        path,
        preset="cms",
        scores={name: f"Jet_btag{name}" for name in truth.TAGGERS},
        against={"pt": {"value": "Jet_pt", "bins": EDGES}},
    )
    pt = truth.LOWEST_PT - truth.TTBAR_SLOPE * np.log((np.arange(20_000) + 0.5) / 20_000)
    pulls = {"inclusive": [], "flat per pT bin": []}
    for tagger, score in found.scores.items():
        for of in score.roc:
            for value in EFFICIENCIES:
                rate = score.working_points[str(value)].classes[of]
                pulls["inclusive"].append(distance(rate, truth.rejection(tagger, of, value)))
                rates = found.against["pt"].flat[tagger][str(value)].classes[of]
                for index in range(len(EDGES) - 1):
                    inside = pt[np.digitize(pt, EDGES) - 1 == index]
                    expected = truth.rejection(tagger, of, value, inside)
                    pulls["flat per pT bin"].append(distance(rates.at(index), expected))
    for name, values in pulls.items():
        rms, largest = np.sqrt(np.mean(np.square(values))), np.abs(values).max()
        print(f"truth, {name}: {len(values)} rejections, RMS pull {rms:.2f}, largest {largest:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_ntuples(Path(folder))
        against_ftag(Path(folder) / "jets_flat.root")
        against_truth(Path(folder) / "jets.root")
