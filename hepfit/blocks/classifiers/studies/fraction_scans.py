"""The ``fraction_scans`` study: a working point found anew at each value of a fraction."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from pydantic import Field

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import chosen, flat_targets
from hepfit.blocks.classifiers.study import Requests, Study, first_pass, for_each_name
from hepfit.blocks.context import Steps, read
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.classify.tagging.fraction_scan import FractionScan, ScannedScore
from hepfit.classify.tagging.points_in_slices import SlicePlan, measure
from hepfit.classify.tagging.slice_sums import BRACKETING, BlendLevels, PerBlend
from hepfit.config.sections import Fraction, Section
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats
from hepfit.expr import enclosed
from hepfit.plot.canvas.drawing import Drawing

MAX_SCAN_VALUES = 200
# As parts of what the other fractions leave. Rejections change fastest near 0 and 1.
_USUAL_FRACTIONS = np.r_[0, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2]
_USUAL_FRACTIONS = np.r_[_USUAL_FRACTIONS, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1]


class FractionScanEntry(Section):
    working_point: str
    """The efficiency or mistag rate that is held as the fraction varies."""
    values: list[Fraction] | None = Field(None, min_length=2, max_length=MAX_SCAN_VALUES)
    """The fractions to try; by default 21 from 0 to all that the other fractions leave."""
    scores: list[str] | None = Field(None, min_length=1)
    """The scores to scan; by default all that have this fraction."""


def steps(setup: Setup, of: str, entry: FractionScanEntry) -> Steps[FractionScan | None]:
    having = [name for name, score in setup.scores.items() if of in score.entry.fractions]
    if not having:
        raise HepfitError(f"no score has '{of}' among its fractions")
    scores = chosen(entry.scores, having, f"score with a '{of}' fraction named", "scores")
    point = known_name(entry.working_point, setup.points, "working point", ("working_point",))
    if not (target := flat_targets(setup, scores[0], [point]).get(point)):
        message = (
            f"'{point}' must be an efficiency or a mistag rate: a fixed threshold changes its "
            "meaning with the fraction"
        )
        raise HepfitError(message, key=("working_point",))
    anchor = str(target.of)
    scans = {score: _Scan.of(setup, score, of, entry.values) for score in scores}
    requests: Requests = {}
    for score, own in scans.items():
        start = partial(PerBlend, BRACKETING, own.shares)
        requests[score] = setup.request(start, anchor, score, own.columns)
    first, scored = yield from first_pass(requests)
    plans, requests = {}, {}
    for score, own in scans.items():
        if point in (result := scored.results[score]).working_points:
            plan = SlicePlan.of([target], {anchor: first[score].sums}, len(own.shares), result)
            plans[score], counting = plan, partial(BlendLevels, plan.thresholds, own.shares)
            requests |= setup.each_class(counting, score, own.columns, scored.classes(score))
    second = yield from read(requests)
    found = {}
    for score, plan in plans.items():
        sums = {name: second[score, name].sums.sums for name in scored.classes(score)}
        (measured,) = measure(plan, sums)
        if np.isfinite(measured.thresholds).any():
            found[score] = ScannedScore(
                values=scans[score].values,
                in_use=setup.scores[score].entry.fractions[of],
                rest=scans[score].rest,
                classes={name: Efficiencies.at_cuts(own) for name, own in measured.classes.items()},
            )
    if not found:
        return None
    scan = FractionScan(of=of, signal=setup.signal, requested=target, scores=found)
    warnings = [
        f"{score} is not drawn: that needs entries of '{setup.signal}', '{of}' and '{own.rest}'"
        for score, own in found.items()
        if score not in scan.comparable()
    ]
    return scan._warned(*warnings)


@dataclass(frozen=True)
class _Scan:
    values: Floats
    rest: str
    shares: Floats
    columns: dict[str, str]

    @classmethod
    def of(cls, setup: Setup, name: str, class_name: str, stated: list[float] | None) -> "_Scan":
        score = setup.scores[name]
        fractions = score.entry.fractions
        rest = [key for key in score.probabilities if key not in (setup.signal, *fractions)]
        room = round(1 - sum(value for key, value in fractions.items() if key != class_name), 12)
        if not rest or room <= 0:
            raise HepfitError(
                f"'{name}' gives every background a fraction: leave one out, so that it can take "
                "the rest during the scan"
            )
        if stated and max(stated) > room:
            message = f"the other fractions of '{name}' leave at most {room:g}"
            raise HepfitError(message, key=("values",))
        usual = [min(float(f"{value:.3g}"), room) for value in room * _USUAL_FRACTIONS]
        values = np.union1d(stated or usual, fractions[class_name])
        # Either form has a rising function that is linear in a fraction: its two ends give all.
        linear = "-exp(-{})" if score.entry.form == "log" else "-1 / {}"
        columns = {}
        for column, value in {"first": 0.0, "last": room}.items():
            end = setup.with_fractions(name, {**fractions, class_name: value})
            columns[column] = replace(end, value=linear.format(enclosed(end.value))).oriented
        return cls(values, rest[0], values / room, columns)


def drawings(result: Classifier) -> Iterator[Drawing]:
    for name, scan in result.fraction_scans.items():
        if scan.comparable():
            yield Drawing(joined("fraction_scan", name), partial(plot.fraction_scan, result, name))


STUDY: Study = Study(
    "Scans of a discriminant's fractions, by the name of the class: `c` scans f_c.",
    dict[str, FractionScanEntry],
    {},
    for_each_name("fraction_scans", steps),
    drawings,
)
