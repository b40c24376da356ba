"""The scores of one classifier or of several, as the curves of one figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from hepfit.classify.classifier import Classifier
from hepfit.core.errors import HepfitError, known_name
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.labels import safe

Classifiers = Classifier | Mapping[str, Classifier]


@dataclass(frozen=True, eq=False)
class Tagger:
    """A ``score`` of a classifier, which has the key ``source`` in an overlay."""

    name: str
    label: str
    colour: str
    marker: str
    source: str
    classifier: Classifier
    score: str

    def look(self, is_reference: bool = False) -> dict[str, Any]:
        """As keywords for matplotlib."""
        label = self.label + " (reference)" * is_reference
        return {"color": self.colour, "marker": self.marker, "label": label, "gid": self.name}


def taggers_of(given: Classifiers) -> list[Tagger]:
    """In an overlay, a classifier's only score goes by its key, and others by "KEY, SCORE"."""
    named = {"": given} if isinstance(given, Classifier) else given
    if not isinstance(named, Mapping) or {*map(type, named.values())} != {Classifier}:
        raise HepfitError("expected one of a run's classifiers, or a dict of them")
    found = {}
    for source, classifier in named.items():
        for score, own in classifier.scores.items():
            is_only = bool(source) and len(classifier.scores) == 1
            name, label = (
                str(source) if is_only else ", ".join(filter(None, [str(source), text]))
                for text in (score, own.label)
            )
            found[name] = safe(label), str(source), classifier, score
    stated = {name: one.scores[score].colour for name, (_, _, one, score) in found.items()}
    # A colour that two of them state stays with the first.
    first = {colour: name for name, colour in reversed(stated.items())}
    is_kept = {name: len(named) == 1 or first[colour] == name for name, colour in stated.items()}
    colours = palette.colours({name: stated[name] if is_kept[name] else None for name in found})
    return [
        Tagger(name, own[0], colours[name], marker, *own[1:])
        for (name, own), marker in zip(found.items(), cycle("osD^vPX*"))
    ]


def references_of(taggers: Sequence[Tagger], reference: str | None) -> dict[Tagger, Tagger]:
    """What each is divided by. A classifier's key stands for its score of the same name."""
    if reference is None:
        reference = taggers[0].classifier.reference if not taggers[0].source else None
        if reference not in [tagger.name for tagger in taggers]:
            return {}
    names = [name for tagger in taggers for name in (tagger.source, tagger.name) if name]
    known_name(reference, dict.fromkeys(names), "reference")
    meant = [one for one in taggers if one.name == reference]
    meant = meant or [one for one in taggers if one.source == reference]
    same = {one.score: one for one in meant}
    return {one: same.get(one.score, meant[0]) for one in taggers} if len(taggers) > 1 else {}


def is_paired(tagger: Tagger, reference: Tagger) -> bool:
    """Whether the result holds this ratio, with errors that know of shared entries."""
    return tagger.source == reference.source and tagger.classifier.reference == reference.score
