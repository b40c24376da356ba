"""The colours, line styles and names of scores and classes, the same on every plot."""

from collections.abc import Iterable, Mapping
from itertools import cycle

from hepfit.classify.classifier import Classifier
from hepfit.plot.canvas.figure import COLOURS, FLAVOUR_COLOURS, LINE_STYLES, safe


def colours(stated: Mapping[str, str | None]) -> dict[str, str]:
    """The stated colours, and the palette's for the rest."""
    free = cycle([colour for colour in COLOURS if colour not in stated.values()] or COLOURS)
    return {name: colour or next(free) for name, colour in stated.items()}


def score_colours(classifier: Classifier) -> dict[str, str]:
    return colours({name: score.colour for name, score in classifier.scores.items()})


def flavour_colours(stated: Mapping[str, str | None]) -> dict[str, str]:
    """As ``colours``, but classes that are all flavours get their usual ones."""
    usual = FLAVOUR_COLOURS if stated.keys() <= FLAVOUR_COLOURS.keys() else {}
    return colours({name: colour or usual.get(name) for name, colour in stated.items()})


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


def in_plural(label: str) -> str:
    is_jet = label.endswith("jet")
    return capitalised(label.replace("light-jet", "light jet")) + "s" if is_jet else label


def capitalised(text: str) -> str:
    """For the start of an axis title. Short names such as b or udsg stay as they are."""
    starts_with_word = text.startswith(("light", "signal", "background"))
    return text[0].upper() + text[1:] if starts_with_word else text
