"""What every pass counts beside its requests: entries, the cut flow and Σw."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hepfit.data.summary import CutFlowStep
from hepfit.expr import Scope


@dataclass
class Tally:
    """``files`` holds each file's size and the entries read. ``steps`` starts before any cut."""

    files: list[tuple[int, int]] = field(default_factory=list)
    steps: list[CutFlowStep] = field(default_factory=list)
    stored_weights: float = 0.0

    @np.errstate(over="ignore", invalid="ignore")  # from weights that a cut goes on to remove
    def fill(self, scope: Scope, cut: str | None, weight: str | None) -> None:
        terms = () if cut is None else scope.terms(cut)
        column = scope.weight([weight or "1"])
        weights = column.values.astype(np.float64, copy=False)
        usable = np.isfinite(weights) & (True if column.present is None else column.present)
        weights = weights if usable.all() else np.where(usable, weights, 0.0)
        steps = []
        for count, name in enumerate(("all events", *terms)):
            passing = scope.events_passing(terms[:count])
            events = int(np.count_nonzero(passing))
            total = None
            if not column.offsets:
                total = float((weights * passing).sum() if weights.ndim else weights * events)
            steps.append(CutFlowStep(cut=name, events=events, sum_of_weights=total))
        self.merge(type(self)(steps=steps))

    def merge(self, other: Self) -> None:
        self.files += other.files
        self.stored_weights += other.stored_weights
        self.steps = list(map(_added, self.steps, other.steps)) or self.steps or other.steps


def _added(a: CutFlowStep, b: CutFlowStep) -> CutFlowStep:
    total = None
    if a.sum_of_weights is not None and b.sum_of_weights is not None:
        total = a.sum_of_weights + b.sum_of_weights
    return CutFlowStep(cut=a.cut, events=a.events + b.events, sum_of_weights=total)
