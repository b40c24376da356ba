"""The colours, line styles and names of scores and classes, the same on every plot."""

from collections.abc import Iterable
from itertools import cycle

from hepfit.classify.classifier import Classifier
from hepfit.plot.canvas.labels import in_plural, safe
from hepfit.plot.canvas.palette import LINE_STYLES, colours, flavour_colours


def score_colours(classifier: Classifier) -> dict[str, str]:
    return colours({name: score.colour for name, score in classifier.scores.items()})


def class_colours(classifier: Classifier) -> dict[str, str]:
    return flavour_colours({name: look.colour for name, look in classifier.classes.items()})


def line_styles(backgrounds: Iterable[str]) -> dict[str, str]:
    """Light jets are solid."""
    ordered = sorted(backgrounds, key=lambda name: name != "light")
    return dict(zip(ordered, cycle(LINE_STYLES)))


def class_label(classifier: Classifier, name: str, plural: bool = False) -> str:
    """Ready to draw: "b-jet", or in a legend "b-jets"."""
    label = classifier.classes[name].label
    return safe(in_plural(label) if plural else label)


def score_title(classifier: Classifier, name: str, named: bool = True) -> str:
    """For an axis: "Deep $D_b$" for a discriminant, and else "Deep score"."""
    score, signal = classifier.scores[name], classifier.signal
    below = {"tau": r"\tau", "light": "u"}.get(signal, signal)
    if len(below) > 1 and signal != "tau":
        below = r"\mathregular{" + "".join(filter(str.isalnum, signal)) + "}"
    quantity = safe(f"$D_{{{below}}}$") if score.is_discriminant else "score"
    return f"{safe(score.label)} {quantity}" if named else quantity.replace("score", "Score")
