"""How far a classifier's varied results are from those of separate runs, with the fewest bins.

    python tests/validation/varied_classifier.py FOLDER/ttree-1

The files are those that tests/benchmarks/rejection_curves.py makes in FOLDER. Each figure is the
largest difference, over the statistical error.
"""

import sys
import warnings

import numpy as np

import hepfit as hf
from hepfit.blocks.classifiers import steps
from hepfit.blocks.classifiers.studies import against

USUAL = {"w": "weight", "pt": "Jet_pt", "score": "Jet_A"}
CHANGES = {
    "weights": {"w": "weight * (1 + 0.3 * (Jet_A - 0.5) + 0.1 * Jet_eta)"},
    "selection": {"pt": "Jet_pt * 1.05"},
    "scores": {"score": "0.9 * Jet_A + 0.1 * Jet_B"},
}
POINTS = {
    "eff70": {"efficiency": 0.7},
    "loose": {"mistag": 0.1, "of": "light"},
    "tight": {"mistag": 0.001, "of": "light"},
    "fixed": {"threshold": 0.9},
}
ENTRY = {
    "sample": "s",
    "classes": {"b": "Jet_flavour == 5", "c": "Jet_flavour == 4", "light": "Jet_flavour == 0"},
    "signal": "b",
    "scores": {"A": "score", "C": "score * Jet_C"},
    "working_points": POINTS,
    "against": {"pt": {"value": "pt", "bins": [30, 50, 100, 500]}},
}


def judged(files, change, **more):
    sample = {"files": files, "define": USUAL | change, "cut": "pt > 30", "weight": "w"} | more
    return hf.run({"samples": {"s": sample}, "classifiers": {"c": ENTRY}}).classifiers["c"]


def differences(varied, separate, variation):
    for name, score in separate.scores.items():
        own = varied.scores[name].variations[variation]
        for background, curve in score.roc.items():
            yield "AUC", (own.auc[background] - curve.auc) / curve.auc_error
        for key, point in score.working_points.items():
            for class_name, rate in point.classes.items():
                gap = own.working_points[key].classes[class_name].efficiency - rate.efficiency
                yield "working points", gap / (np.ptp(rate.interval) / 2)
        for key, point in separate.against["pt"].flat[name].items():
            for class_name, rates in point.classes.items():
                found = varied.against["pt"].flat[name][key].classes[class_name]
                yield "flat points", (found.variations[variation] - rates.efficiency) / rates.error


if __name__ == "__main__":
    warnings.simplefilter("ignore", hf.HepfitWarning)
    steps.shared_bins = lambda histograms: 2048
    against.shared_bins = lambda histograms, most, fewest: fewest
    files = f"{sys.argv[1]}/*.root"
    varied = judged(files, {}, variations={k: {"define": one} for k, one in CHANGES.items()})
    for variation, change in CHANGES.items():
        largest = {}
        for what, gaps in differences(varied, judged(files, change), variation):
            largest[what] = np.max([largest.get(what, 0), *np.abs(np.ravel(gaps))])
        print(variation, *(f"{what} {gap:.2g}" for what, gap in largest.items()), sep="; ")
