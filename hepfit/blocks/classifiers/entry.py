"""The studies that a classifier may ask for, and its entry with a key for each."""

from pydantic import create_model

from hepfit.blocks.classifiers.keys import ClassifierKeys
from hepfit.blocks.classifiers.studies import (
    against,
    efficiency_maps,
    fraction_scans,
    probabilities,
    pseudo_continuous,
    scans,
    score_pairs,
    sculpting,
    split,
    thresholds,
)

# The order is only that of figures and warnings.
STUDIES = {
    "confusion": thresholds.CONFUSION,
    "best": thresholds.BEST,
    "scan": scans.SCAN,
    "significance": scans.SIGNIFICANCE,
    "calibration": scans.CALIBRATION,
    "split": split.STUDY,
    "pseudo_continuous": pseudo_continuous.STUDY,
    "score_pairs": score_pairs.STUDY,
    "against": against.STUDY,
    "fraction_scans": fraction_scans.STUDY,
    "efficiency_maps": efficiency_maps.STUDY,
    "sculpting": sculpting.STUDY,
    "probability_distributions": probabilities.STUDY,
}

ClassifierEntry = create_model(
    "ClassifierEntry", __base__=ClassifierKeys, **{key: one.field for key, one in STUDIES.items()}
)
