"""A score's metrics in each part of a split (train and test, or folds), and its overtraining."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic import Field

from hepfit.classify.metrics.confusion_matrix import Confusion, confusion_at
from hepfit.classify.metrics.formulas import Outcomes
from hepfit.classify.metrics.threshold_scan import average_precision
from hepfit.classify.roc.curve import RocCurve
from hepfit.classify.scores.class_labels import encode, required_signal
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.score_sums import (
    ScoreSums,
    oriented,
    required_bins,
    score_bins,
    score_warnings,
    why_left_out,
)
from hepfit.classify.scores.working_points import Target, working_point
from hepfit.classify.splits.overtraining import Overtraining, overtraining_table
from hepfit.classify.splits.part_pairs import PartPairs, pair_columns, pair_starts
from hepfit.classify.splits.part_sums import (
    MetricAcrossParts,
    PartMetric,
    part_masks,
    part_title,
    spread_table,
    spreads,
)
from hepfit.core.arrays import as_floats, event_numbers, finite_weights, flat_arrays, taken
from hepfit.core.errors import HepfitError
from hepfit.core.results import Result
from hepfit.core.tables import Export, Table

Estimates = dict[tuple[str, str], PartMetric]
PartsOfSums = Mapping[str, Mapping[str, ScoreSums]]


class Split(Result):
    """A score's metrics in each part of a sample.

    Attributes:
        parts: The names of the parts.
        metrics: Those that need no threshold, such as ``auc``. Each has its value in the ``parts``,
            and their ``mean`` and ``spread``.
        thresholds: The threshold of each working point, which is the same in all parts.
        working_points: The metrics at each of those.
        overtraining: For each part, its `Overtraining` test against the part named train, or else
            against all the others.
    """

    parts: tuple[str, ...]
    metrics: dict[str, MetricAcrossParts]
    thresholds: dict[str, float] = Field(default_factory=dict)
    working_points: dict[str, dict[str, MetricAcrossParts]] = Field(default_factory=dict)
    overtraining: dict[str, Overtraining]

    @classmethod
    def of(
        cls,
        sums: PartsOfSums,
        parts: Mapping[str, ScoreBins],
        pairs: Mapping[str, PartPairs],
        signal: str,
        thresholds: Mapping[str, float],
        beta: float = 1,
        label: str = "",
        range: tuple[float, float] | None = None,
        warnings: Iterable[str] = (),
    ) -> Self:
        """``parts`` are the ``part_bins`` of ``sums``; ``pairs`` has the classes of objects."""
        usable = {
            name: (bins, signal, [class_name for class_name in bins.sumw if class_name != signal])
            for name, bins in parts.items()
            if signal in bins.sumw and len(bins.sumw) > 1
        }
        nothing: dict[str, Estimates] = {name: {} for name in parts}
        present = {class_name for bins in parts.values() for class_name in bins.sumw}
        lacking = [
            f"in {part_title(name)}, {why_left_out(class_name, filled.counts)}"
            for name, classes in sums.items()
            for class_name, filled in classes.items()
            if class_name in present and class_name not in parts[name].sumw
        ]
        return cls(
            parts=tuple(parts),
            metrics=spreads(nothing | {name: dict(_areas(*own)) for name, own in usable.items()}),
            thresholds=dict(thresholds),
            working_points={
                point: spreads(
                    nothing | {name: _at(*own, threshold, beta) for name, own in usable.items()}
                )
                for point, threshold in thresholds.items()
            },
            overtraining=overtraining_checks(parts, pairs, label, range),
            warnings=(*warnings, *lacking),
        )

    def tables(self) -> list[Table]:
        tables = [spread_table("Metrics per part", self.parts, self.metrics)]
        for point, metrics in self.working_points.items():
            note = f"Every part is cut at {self.thresholds[point]!r}."
            tables.append(spread_table(f"Metrics per part at {point}", self.parts, metrics, note))
        return [*tables, overtraining_table(self.overtraining)] if self.overtraining else tables

    def exports(self) -> list[Export]:
        return [
            replace(export, name=f"{part}_{export.name}".replace(" ", "_"))
            for part, check in self.overtraining.items()
            for export in check.exports()
        ]


def part_bins(sums: PartsOfSums, drop_missing: bool = False) -> dict[str, ScoreBins]:
    """Each part's classes, all on the same bins."""
    cells = {repr((part, name)): own for part in sums for name, own in sums[part].items()}
    if not cells:
        return {}
    bins = score_bins(cells, drop_missing)
    return {
        part: bins.grouped({n: [key] for n in classes if (key := repr((part, n))) in bins.sumw})
        for part, classes in sums.items()
    }


def overtraining_checks(
    parts: Mapping[str, ScoreBins],
    pairs: Mapping[str, PartPairs],
    label: str,
    span: tuple[float, float] | None,
) -> dict[str, Overtraining]:
    parts = {name: bins for name, bins in parts.items() if bins.sumw}
    if len(parts) < 2:
        return {}
    span = span or ScoreBins.added(parts.values()).display_range()
    train = next((name for name in parts if name.lower() in ("train", "training")), None)
    if train is None and len(parts) == 2:
        train = next(iter(parts))
    checks = {}
    for name in (name for name in parts if name != train):
        others = [train] if train else [other for other in parts if other != name]
        sides = [{part: parts[part] for part in side} for side in (others, [name])]
        samples = part_title(train or "the others"), part_title(name)
        checks[name] = Overtraining.of(sides, pairs, span, label, samples)
    return {name: check for name, check in checks.items() if check.classes}


def matrix_estimates(matrix: Confusion) -> Estimates:
    return {
        (name, title): PartMetric(value=getattr(matrix, name), interval=matrix.intervals[name])
        for name, title in matrix.titles().items()
    }


def split(
    actual: Any,
    scores: Any,
    parts: Any,
    weight: Any = None,
    *,
    signal: Any = None,
    threshold: float | None = None,
    beta: float = 1,
    missing: Sequence[float] = (),
    drop_missing: bool = False,
    lower_is_signal: bool = False,
) -> Split:
    """A score's metrics in each part of a sample, such as train and test, or the folds.

    Args:
        actual: The true labels.
        scores: The score of each entry.
        parts: Each entry's part: a name such as ``"train"``, or the number of its fold.
        weight: A weight for each entry. It may be negative.
        signal: The signal class. Among 0 and 1 it is 1 by default.
        threshold: A cut. The metrics at it are given as ``working_points["threshold"]``.
        beta: The β of Fβ.
        missing: Values that mean "no score", such as ``[-1]``. Like NaN, they fail every cut.
        drop_missing: Leave entries without a score out of the efficiencies' denominators too.
        lower_is_signal: Entries pass below the threshold, instead of above it.

    Returns:
        A `Split`, with each metric's mean and spread, and the checks of `overtraining`.

    Example:
        >>> folds = hf.split(is_b, score, np.arange(len(score)) % 3)
        >>> round(folds.metrics["auc"].mean, 2)
        0.99
    """
    if actual is None or scores is None or parts is None:
        raise HepfitError("a split needs actual, scores and parts")
    if threshold is not None and math.isnan(threshold):
        raise HepfitError("the threshold is NaN")
    event = event_numbers(actual, scores, parts, weight)
    flat = flat_arrays(actual=actual, scores=scores, parts=parts, weight=weight, event=event)
    values, weights = as_floats(flat["scores"], "scores"), finite_weights(flat.get("weight"))
    classes, (of_class,) = encode({"actual": flat["actual"]})
    signal = required_signal(classes, signal)
    thresholds = {} if threshold is None else {"threshold": float(threshold)}
    sign, masks = -1 if lower_is_signal else 1, part_masks(flat["parts"])

    def filled(chosen: Any) -> ScoreSums:
        sums = ScoreSums(missing, list(thresholds.values()), sign)
        sums.fill({"score": values[chosen]}, None if weights is None else weights[chosen])
        return sums

    sums = {
        name: {class_name: filled(inside & (of_class == j)) for j, class_name in enumerate(classes)}
        for name, inside in masks.items()
    }
    whole = {class_name: filled(of_class == index) for index, class_name in enumerate(classes)}
    counts = {class_name: own.counts for class_name, own in whole.items()}
    warnings = score_warnings(required_bins(whole, drop_missing), counts, drop_missing)
    bins, pairs = part_bins(sums, drop_missing), {}
    if event is not None:
        columns = pair_columns(flat["event"], masks) | {"score": oriented(values, missing, sign)}
        for name, start in pair_starts(bins, drop_missing).items():
            pairs[name], rows = start(), of_class == classes.index(name)
            pairs[name].fill({key: own[rows] for key, own in columns.items()}, taken(weights, rows))
    return Split.of(sums, bins, pairs, signal, thresholds, beta, warnings=warnings)._announced()


def _areas(
    bins: ScoreBins, signal: str, backgrounds: Sequence[str]
) -> Iterator[tuple[tuple[str, str], PartMetric]]:
    together = bins.grouped({"signal": [signal], "rest": backgrounds})
    curve = RocCurve.of(together, "signal", "rest")
    yield ("auc", "AUC"), PartMetric.around(curve.auc, curve.auc_error)
    for name in backgrounds if len(backgrounds) > 1 else ():
        curve = RocCurve.of(bins, signal, name)
        yield (f"auc_{name}", f"AUC against {name}"), PartMetric.around(curve.auc, curve.auc_error)
    area, error, _ = average_precision(Outcomes.of(bins, signal, backgrounds))
    yield ("average_precision", "average precision"), PartMetric.around(area, error)


def _at(
    bins: ScoreBins, signal: str, backgrounds: Sequence[str], threshold: float, beta: float
) -> Estimates:
    found = matrix_estimates(confusion_at(bins, signal, backgrounds, threshold, beta))
    if len(backgrounds) > 1:
        rates = working_point(bins, signal, Target(kind="threshold", value=threshold)).classes
        for name in backgrounds:
            found[f"rejection_{name}", f"{name} rejection"] = PartMetric(
                value=rates[name].rejection, interval=rates[name].rejection_interval
            )
    return found
