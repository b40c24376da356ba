"""Which curves a ROC figure draws, and what each is divided by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.curve import GRID, RocCurve
from hepfit.classify.scores.paired_ratio import paired_ratio
from hepfit.classify.scores.rates import Rates, rates
from hepfit.classify.scores.working_points import WorkingPoint
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.labels import safe
from hepfit.plot.classify import looks
from hepfit.plot.classify.taggers import references_of, taggers_of


@dataclass(eq=False)
class Trace:
    curve: RocCurve
    name: str
    label: str
    colour: str
    points: Sequence[WorkingPoint] = ()
    reference: "Trace | None" = field(default=None, repr=False)

    @property
    def look(self) -> dict[str, Any]:
        return {"color": self.colour, "gid": (self.name or None, self.curve.background)}

    def ratio(self) -> tuple[Floats, Floats]:
        """The rejection over the reference's on GRID, and its relative error."""
        assert self.reference is not None
        own, other = self.curve, self.reference.curve
        if own.comparison and _was_compared_with(own, other):
            return own.comparison.ratio, own.comparison.ratio_error / own.comparison.ratio
        (mine, near), (theirs, also_near) = _on_grid(own), _on_grid(other)
        ratio, error = paired_ratio(theirs, mine, own.background, own.signal, None)
        return np.where(near & also_near, ratio, np.nan), error


def traces_of(curves: Any, reference: str | None) -> tuple[list[Trace], dict[str, str]]:
    """What to draw, and each class's name on the plot."""
    named: Any = {"": curves} if isinstance(curves, RocCurve | Classifier) else curves
    kinds = set(map(type, named.values())) if isinstance(named, Mapping) else set()
    if kinds == {RocCurve}:
        return _of_curves(named, reference)
    if kinds != {Classifier}:
        raise HepfitError("expected a curve from hepfit.roc, a classifier, or a dict of either")
    taggers = taggers_of(curves)
    traces = {
        (one, background): Trace(
            curve, one.name, one.label, one.colour, [*score.working_points.values()]
        )
        for one in taggers
        for score in [one.classifier.scores[one.score]]
        for background, curve in score.roc.items()
    }
    references = references_of(taggers, reference)
    for (one, background), trace in traces.items() if references else ():
        trace.reference = traces.get((references[one], background))
    names = {
        name: looks.class_label(one.classifier, name)
        for one in reversed(taggers)
        for name in one.classifier.classes
    }
    return list(traces.values()), names


def _of_curves(
    named: Mapping[Any, RocCurve], reference: str | None
) -> tuple[list[Trace], dict[str, str]]:
    colours = palette.colours(dict.fromkeys(named))
    traces = [Trace(one, str(key), safe(str(key)), colours[key]) for key, one in named.items()]
    if reference is not None:
        by_name = {trace.name: trace for trace in traces}
        for trace in traces:
            trace.reference = by_name[known_name(reference, by_name, "reference")]
    else:
        for background in {trace.curve.background for trace in traces}:
            _find_reference([trace for trace in traces if trace.curve.background == background])
    classes = [name for curve in named.values() for name in (curve.signal, curve.background)]
    return traces, {name: safe(name) for name in classes}


def _find_reference(traces: Sequence[Trace]) -> None:
    """Curves that were compared with a score get one reference: that score, or else the first."""
    if len(traces) > 1 and any(trace.curve.comparison for trace in traces):
        used = (a for a in traces if any(_was_compared_with(b.curve, a.curve) for b in traces))
        reference = next(used, traces[0])
        for trace in traces:
            trace.reference = reference


def _was_compared_with(curve: RocCurve, other: RocCurve) -> bool:
    """A comparison names its reference only within one classifier; its AUC tells it apart."""
    found = curve.comparison
    is_reference = other.comparison is None and other.background == curve.background
    return bool(found and is_reference and found.auc_difference == curve.auc - other.auc)


def _on_grid(curve: RocCurve) -> tuple[Rates, Any]:
    """The mistag rates, and whether the score has a cut near each efficiency."""
    cuts = curve.bins.cut_keeping(curve.signal, GRID)
    step = 0.005 + 2 / curve.bins.effective_entries(curve.signal)
    is_near = np.abs(curve.efficiency[cuts] - GRID) <= step
    return rates(curve.bins, curve.background, cuts, curve.signal), is_near
