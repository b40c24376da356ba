"""What every pass counts beside its requests: entries, the cut flow and Σw."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.data.summary import CutFlowStep
from hepfit.expr import Column, Scope


@dataclass
class Tally:
    """``files`` holds each file's size and the entries read. ``steps`` starts before any cut."""

    files: list[tuple[int, int]] = field(default_factory=list)
    steps: list[CutFlowStep] = field(default_factory=list)
    stored_weights: float = 0.0

    @np.errstate(over="ignore", invalid="ignore")  # from weights that a cut goes on to remove
    def fill(self, scope: Scope, cut: str | None, weight: str | None, normalises: bool) -> None:
        terms = () if cut is None else scope.terms(cut)
        first, column = _earliest_weight(scope, terms, weight or "1", normalises)
        weights = column.values.astype(np.float64, copy=False)
        usable = np.isfinite(weights) & (True if column.present is None else column.present)
        weights = weights if usable.all() else np.where(usable, weights, 0.0)
        steps = []
        for count, name in enumerate(("all events", *terms)):
            passing = scope.events_passing(terms[:count])
            events = int(np.count_nonzero(passing)) if count else len(passing)
            total = None
            if not column.offsets and count >= first:
                total = float((weights * passing).sum() if weights.ndim else weights * events)
            steps.append(CutFlowStep(cut=name, events=events, sum_of_weights=total))
        self.merge(type(self)(steps=steps))

    def merge(self, other: Self) -> None:
        self.files += other.files
        self.stored_weights += other.stored_weights
        self.steps = list(map(_added, self.steps, other.steps)) or self.steps or other.steps


def _earliest_weight(
    scope: Scope, terms: tuple[str, ...], weight: str, normalises: bool
) -> tuple[int, Column]:
    """The weight, after as few of the cut's terms as its corrections allow, and their number."""
    for count in range(len(terms)) if normalises or not scope.calls_own_code(weight) else ():
        try:
            return count, scope.weight([weight], terms[:count])
        except HepfitError as error:
            if normalises:
                raise HepfitError(
                    f"{error}. Σw for the cross_section needs the weight of every event, also of "
                    "those that fail the cut: give sum_of_weights, or move the correction to the "
                    "weight of a combined sample or of the result",
                    subject=error.subject,
                ) from error
    return len(terms), scope.weight([weight], terms)


def _added(a: CutFlowStep, b: CutFlowStep) -> CutFlowStep:
    total = None
    if a.sum_of_weights is not None and b.sum_of_weights is not None:
        total = a.sum_of_weights + b.sum_of_weights
    return CutFlowStep(cut=a.cut, events=a.events + b.events, sum_of_weights=total)
