"""Everything found for one entry of ``classifiers``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import ConfigDict

from hepfit.classify.judged import Judged
from hepfit.classify.rates import rejection_interval, rejection_of
from hepfit.classify.result import ScoreResult
from hepfit.classify.tables import score_tables
from hepfit.classify.tagging.studies import TaggingStudies
from hepfit.results import Record, Result
from hepfit.tables import Curve, Export, Quantity, Table


class ClassLook(Record):
    label: str
    colour: str | None = None


class CurveLook(Record):
    """How the main curves are drawn."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    kind: Literal["rejection", "mistag"] = "rejection"
    """What is drawn against the signal efficiency."""
    log_x: bool = False
    """A logarithmic efficiency axis."""
    log_y: bool = True
    """A logarithmic rejection or mistag axis."""
    range: tuple[float, float] | None = None
    """The span of signal efficiencies."""


class Classifier(TaggingStudies, Judged):
    """The scores, and the studies that were asked for: each field that holds other results."""

    signal: str
    reference: str | None = None
    counted: str = "entries"
    classes: dict[str, ClassLook]
    curves: CurveLook = CurveLook()
    scores: dict[str, ScoreResult]

    def studies(self) -> Iterator[tuple[str, str, Result]]:
        """Each study's field, its name within the field (or none), and its result."""
        for field, value in self:
            for name, study in value.items() if isinstance(value, dict) else [("", value)]:
                if isinstance(study, Result) and field != "scores":
                    yield field, name, study

    def tables(self) -> list[Table]:
        return score_tables(self.scores) + [
            replace(table, title=f"{table.title} ({name})" if name else table.title)
            for _, name, study in self.studies()
            for table in study.tables()
        ]

    def exports(self) -> list[Export]:
        found: list[Export] = []
        for name, score in self.scores.items():
            for of in score.bins.sumw:
                (histogram,) = score.distribution(of).exports()
                found.append(replace(histogram, name=joined("scores", name, of)))
            found += [self._curve(name, background) for background in score.roc]
        return found + [
            replace(export, name=joined(field, name, export.name))
            for field, name, study in self.studies()
            for export in study.exports()
        ]

    def _curve(self, name: str, background: str) -> Curve:
        curve = self.scores[name].roc[background]
        cuts, rate = curve.outline()
        shown = np.flatnonzero(rate.efficiency > 0)[::-1]
        low, high = rejection_interval(rate)
        columns = [
            Quantity(f"{self.signal} efficiency", curve.efficiency[cuts][shown]),
            Quantity(
                f"{background} rejection",
                rejection_of(rate.efficiency)[shown],
                interval=(low[shown], high[shown]),
            ),
            Quantity("threshold", curve.thresholds[cuts][shown]),
        ]
        return Curve(joined("roc", name, background), columns, f"Rejection of {background}", name)


def joined(*parts: str) -> str:
    return "_".join(filter(None, parts))
