"""From the sums of many classes to their result, before and after the second pass."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from hepfit.classify.metrics.confusion_matrix import Claims, Confusion
from hepfit.classify.multiclass.auc_averages import AVERAGES, Averages, Influence, InfluenceSums
from hepfit.classify.multiclass.class_sums import ClassPairs, ClassSums, Layout
from hepfit.classify.multiclass.multiclass_result import (
    Average,
    ClassSplit,
    ClassVariation,
    Multiclass,
    against_the_rest,
)
from hepfit.classify.roc.curve import RocCurve, is_reversed
from hepfit.classify.scores.refinement import refined
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.score_sums import score_bins
from hepfit.classify.splits.overtraining import Overtraining
from hepfit.classify.splits.part_pairs import pair_starts
from hepfit.classify.splits.part_sums import part_title, spreads
from hepfit.classify.splits.split import overtraining_checks, part_bins
from hepfit.core.errors import HepfitError

# A part of the split, or None for all entries, and a class.
Subset = tuple[str | None, str]


class Judging:
    """``influences`` and ``pairs`` say what a second pass needs; ``result`` takes what it gave."""

    def __init__(
        self,
        layout: Layout,
        sums: Mapping[str, ClassSums],
        parts: Mapping[str, Mapping[str, ClassSums]],
        beta: float,
    ) -> None:
        self.parts = parts
        self.judged: dict[str | None, _Entries] = {None: _Entries(layout, sums, beta)}
        for part, own in parts.items():
            with suppress(HepfitError):
                self.judged[part] = _Entries(layout, own, beta)

    def influences(self) -> Iterator[tuple[Subset, Influence]]:
        for part, judged in self.judged.items():
            for name in judged.present:
                yield (part, name), judged.averages.influence(name)

    def pairs(self) -> dict[str, "partial[ClassPairs]"]:
        """By class: for a split of entries of which an event can have several."""
        whole = self.judged[None]
        starts = {score: pair_starts(self._part_bins(score)) for score in whole.present}
        return {
            name: partial(ClassPairs, whole.layout, own)
            for name in whole.layout.labels
            if (own := {score: found[name] for score, found in starts.items() if name in found})
        }

    def result(
        self,
        second: Mapping[Subset, InfluenceSums],
        pairs: Mapping[str, ClassPairs],
        warnings: Iterable[str] = (),
        **more: Any,
    ) -> Multiclass:
        sums = {
            key: {class_name: second[key, class_name] for class_name in own.present}
            for key, own in self.judged.items()
        }
        whole, notes, estimates = self.judged[None], list(warnings), {}
        for part in self.parts:
            own = self.judged.get(part)
            estimates[part] = own.result(sums[part]).estimates() if own else {}
            if lacking := [name for name in whole.present if not own or name not in own.present]:
                notes.append(f"{part_title(part)} has no curves for {', '.join(lacking)}")
        if self.parts:
            more["split"] = ClassSplit(
                parts=tuple(self.parts),
                metrics=spreads(estimates),
                overtraining={name: self._overtraining(name, pairs) for name in whole.present},
            )
        return whole.result(sums[None], notes, **more)

    def _overtraining(self, score: str, pairs: Mapping[str, ClassPairs]) -> dict[str, Overtraining]:
        own = {name: sums.scores[score] for name, sums in pairs.items() if score in sums.scores}
        return overtraining_checks(self._part_bins(score), own, score, None)

    def _part_bins(self, score: str) -> dict[str, ScoreBins]:
        sums = {
            part: {class_name: own.scores[score] for class_name, own in classes.items()}
            for part, classes in self.parts.items()
        }
        return part_bins(sums)


def under_variation(
    layout: Layout,
    sums: Mapping[str, ClassSums],
    beta: float,
    nominal: Mapping[str, ScoreBins | None],
    warnings: Iterable[str],
) -> ClassVariation:
    """``nominal`` has the nominal bins of each score, or None where its values are varied."""
    return _Entries(layout, sums, beta, nominal).result({}, warnings).as_variation()


class _Entries:
    """All entries, or those of one part."""

    def __init__(
        self,
        layout: Layout,
        sums: Mapping[str, ClassSums],
        beta: float = 1,
        nominal: Mapping[str, ScoreBins | None] | None = None,
    ) -> None:
        self.layout, self.sums, self.beta = layout, sums, beta
        bins = {
            name: score_bins({label: sums[label].scores[name] for label in layout.labels})
            for name in (*layout.labels, *layout.groups)
        }
        bins |= {name: refined(bins[name], own) for name, own in (nominal or {}).items()}
        self.present = [label for label in layout.labels if label in bins[label].sumw]
        if len(self.present) < 2:
            found = f"only '{self.present[0]}' has" if self.present else "none has"
            raise HepfitError(f"two classes need a positive sum of weights, but {found} one")
        self.bins = bins
        self.averages = Averages({name: bins[name] for name in self.present})

    def result(
        self, second: Mapping[str, InfluenceSums], warnings: Iterable[str] = (), **more: Any
    ) -> Multiclass:
        layout, present = self.layout, self.present
        highest, at_threshold = self._claims("highest"), None
        if layout.thresholds:
            thresholds = dict(zip(layout.labels, layout.thresholds, strict=True))
            threshold = layout.thresholds[0] if len(set(layout.thresholds)) == 1 else thresholds
            claims = self._claims("above")
            at_threshold = Confusion.of(layout.labels, claims, None, self.beta, threshold)
        groups = {
            name: members
            for name, members in layout.groups.items()
            if 0 < len(set(members) & set(present)) < len(present)
        }
        rest = {name: self._rest(name, [name]) for name in present}
        pairs = {
            name: {b: RocCurve.of(self.bins[name], name, b) for b in present if b != name}
            for name in present
        }
        errors = self.averages.errors(second) if second else np.full(len(AVERAGES), np.nan)
        return Multiclass(
            confusion=Confusion.of(layout.labels, highest, None, self.beta),
            at_threshold=at_threshold,
            averages={
                name: Average(auc=value, auc_error=error)
                for name, value, error in zip(AVERAGES, self.averages.values, errors, strict=True)
            },
            one_vs_rest=rest,
            one_vs_one=pairs,
            groups={name: self._rest(name, members) for name, members in groups.items()},
            group_confusion={name: self._merged(highest, name) for name in groups},
            members=groups,
            bins={name: self.bins[name] for name in (*present, *groups)},
            warnings=(*warnings, *self._doubts(groups), *_mix_ups(rest, pairs)),
            **more,
        )

    def _claims(self, rule: str) -> Claims:
        sums = np.stack([getattr(self.sums[name], rule) for name in self.layout.labels], axis=-1)
        return Claims(sums[:, :-3], sums[:, -1], sums[:, -3], sums[:, -2])

    def _merged(self, claims: Claims, group: str) -> Confusion:
        inside = np.isin(self.layout.labels, self.layout.groups[group])
        sides = np.array([~inside, inside], dtype=np.float64)
        merged = sides @ claims.claimed @ sides.T
        merged[:, 0] += claims.unclaimed @ sides.T
        return Confusion.of([f"not {group}", group], Claims.exclusive(merged), group, self.beta)

    def _rest(self, name: str, members: Sequence[str]) -> RocCurve:
        return RocCurve.of(against_the_rest(self.bins[name], name, members), name, f"not {name}")

    def _doubts(self, groups: Mapping[str, Any]) -> Iterator[str]:
        if unscored := sum(own.unscored for own in self.sums.values()):
            yield (
                f"{unscored} entries have a NaN or missing score, which fails every cut and is "
                "never the highest"
            )
        if tied := sum(own.tied for own in self.sums.values()):
            yield f"{tied} entries have several highest scores, and go to the first such class"
        if absent := [name for name in self.layout.labels if name not in self.present]:
            yield f"the curves and their averages leave out {', '.join(absent)}"
        for name in self.layout.groups.keys() - groups.keys():
            yield f"group '{name}' is left out: there are no entries in it, or none outside"


def _mix_ups(
    rest: Mapping[str, RocCurve], pairs: Mapping[str, Mapping[str, RocCurve]]
) -> Iterator[str]:
    """Against many classes together, a misplaced score has an AUC near 0.5; a pair shows it."""
    for name, curves in pairs.items():
        # Among many pairs, some are two standard errors low by chance.
        if is_reversed(rest[name]) or any(is_reversed(c, sigmas=4) for c in curves.values()):
            worst = min(curves.values(), key=lambda curve: curve.auc)
            cause = "the scores may be in another order than the classes"
            if all(curve.auc < 0.5 for curve in curves.values()):
                cause = f"it may be reversed, or {cause}"
            yield (
                f"the score for '{name}' is higher for '{worst.background}' "
                f"(AUC {worst.auc:.3f}): {cause}"
            )
