"""One entry of a config, run from Python."""

from typing import Any

from hepfit.classify.classifier import Classifier
from hepfit.data.sample import Sample
from hepfit.runs.runner import execute


def classifier(sample: Any, **keys: Any) -> Classifier:
    """Judge scores as an entry of ``classifiers`` does, with that entry's keys.

    ``sample`` is a ``Sample``, or anything that one takes: paths, a DataFrame, a dict of arrays.
    """
    config = {
        "samples": {"sample": sample if isinstance(sample, Sample) else Sample(sample)},
        "classifiers": {"classifier": {"sample": "sample", **keys}},
    }
    return execute(config, None).classifiers["classifier"]._announced()
