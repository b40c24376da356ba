"""A curve of the ``against`` study as the input of a fit."""

from collections.abc import Collection

import numpy as np

from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import flat_targets, scores_and_points
from hepfit.blocks.context import Context, Steps, result_of
from hepfit.blocks.fits.entry import CurveSource
from hepfit.blocks.fits.inputs import ChannelInput
from hepfit.classify.classifier import Classifier
from hepfit.core.errors import HepfitError, known_name, under


def curve_input(source: CurveSource, context: Context) -> Steps[ChannelInput]:
    """At a fixed cut, the histograms of what passes and of all; else the curve's points."""
    classifiers = context.config.classifiers
    entry = classifiers[known_name(source.classifier, classifiers, "classifier", ("classifier",))]
    try:
        setup = Setup(entry, context)
        choices = {name: scores_and_points(setup, own) for name, own in entry.against.items()}
    except HepfitError:
        raise HepfitError(f"classifier '{source.classifier}' has a mistake") from None
    variable = _one_of(source.against, choices, "against", "variable under against")
    score = _one_of(source.score, choices[variable][0], "score", "score")
    point = _one_of(source.working_point, choices[variable][1], "working_point", "working point")
    class_name = known_name(source.of or setup.signal, setup.classes, "class", ("of",))
    if source.flat:
        target = flat_targets(setup, score, [point]).get(point)
        if target is None or not entry.against[variable].flat:
            raise HepfitError(f"'{point}' has no flat curve against '{variable}'", key=("flat",))
        if target.of == class_name:
            message = f"'{point}' holds the efficiency of '{class_name}' flat: choose another 'of'"
            raise HepfitError(message, key=("flat",))
    classifier: Classifier = yield from result_of("classifiers", source.classifier)
    found = classifier.against.get(variable)
    binned = found and (found.flat if source.flat else found.fixed).get(score, {}).get(point)
    if not found or not binned or class_name not in binned.classes:
        raise HepfitError(f"there is no curve to fit: '{class_name}' or '{point}' is left out")
    rates, axis = binned.classes[class_name], found.variable
    labels = {"label": axis.label, "unit": axis.unit}
    if not source.flat:
        passed, total = found.counts(score, point, class_name)
        return ChannelInput(labels | {"passed": passed, "total": total})
    filled = np.isfinite(rates.efficiency)
    y, (low, high) = rates.efficiency[filled], rates.interval[:, filled]
    # At 0 and 1 the interval has one side only.
    yerr = np.where(y > low, y - low, high - y), np.where(high > y, high - y, y - low)
    y_label = f"{classifier.classes[class_name].label} efficiency"
    return ChannelInput(
        labels | {"x": axis.centres[filled], "y": y, "yerr": yerr, "y_label": y_label}
    )


def _one_of(name: str | None, known: Collection[str], key: str, kind: str) -> str:
    if name is None and len(known) != 1:
        message = f"give {key}: one of {', '.join(known)}" if known else f"there is no {kind}"
        raise HepfitError(message)
    with under(key):
        return known_name(name or next(iter(known)), known, kind)
