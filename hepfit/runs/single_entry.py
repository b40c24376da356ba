"""One entry of a config, run from Python."""

from typing import Any

from hepfit.classify.classifier import Classifier
from hepfit.data.sample import Sample
from hepfit.runs.runner import execute


def classifier(sample: Any, **keys: Any) -> Classifier:
    """Compare classifiers on a sample: their ROC curves, working points and further studies.

    This runs one entry of a config's ``classifiers`` block.

    Args:
        sample: A `Sample`, or anything that one takes: paths, a DataFrame or a dict of arrays.
        **keys: The keys of that entry, which the configuration reference lists. The main ones are
            ``classes`` (a cut for each true class) and ``signal``, or else a ``preset``; ``scores``
            (an expression for each); ``reference``; ``working_points``; ``cut``; and ``against``.

    Returns:
        A `Classifier`, with the curves and working points under ``scores``.

    Example:
        >>> btag = hf.classifier(
        ...     "zprime.root",
        ...     classes={"b": "Jet_hadronFlavour == 5", "light": "Jet_hadronFlavour == 0"},
        ...     signal="b",
        ...     scores={"Deep": "Jet_btagDeep"},
        ...     working_points={"eff70": {"efficiency": 0.7}},
        ... )
        >>> round(btag.scores["Deep"].working_points["eff70"].classes["light"].rejection)
        134
    """
    config = {
        "samples": {"sample": sample if isinstance(sample, Sample) else Sample(sample)},
        "classifiers": {"classifier": {"sample": "sample", **keys}},
    }
    return execute(config, None).classifiers["classifier"]._announced()
