"""Whether a score is distributed alike on the entries it was trained on and on others."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hepfit.classify.roc.score_tables import pvalue_cell
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.score_sums import ScoreSums, oriented, required_bins
from hepfit.classify.splits.part_pairs import PartPairs, pair_columns, pair_starts
from hepfit.classify.splits.two_sample_test import MIN_ENTRIES, TwoSampleTest, two_sample_test
from hepfit.core.arrays import as_floats, event_numbers, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram, bin_edges
from hepfit.core.results import Result
from hepfit.core.tables import Cell, Export, Table

WARN_BELOW = 0.01


class ClassCheck(TwoSampleTest):
    """One class's test, and its scores in the two samples."""

    train: Histogram
    test: Histogram


class Overtraining(Result):
    """A test of whether two samples have the same distribution of scores.

    Attributes:
        pvalue: The chance that the lowest p-value of the classes is as low as it is.
        samples: The names of the two samples.
        classes: For each class, its ``pvalue``, the largest ``distance`` between the cumulative
            distributions, and the histograms ``train`` and ``test``.
    """

    pvalue: float
    samples: tuple[str, str]
    classes: dict[str, ClassCheck]

    @classmethod
    def of(
        cls,
        sides: Sequence[Mapping[str, ScoreBins]],
        pairs: Mapping[str, PartPairs],
        span: tuple[float, float],
        label: str = "",
        samples: tuple[str, str] = ("train", "test"),
    ) -> Self:
        """From two samples, each some parts on the same bins, for the classes that both have."""
        edges, classes = bin_edges(25, span), {}
        train, test = (ScoreBins.added(side.values()) for side in sides)
        for name in (name for name in train.sumw if name in test.sumw):
            factors = {part: 1 / train.total(name)[0] for part in sides[0]}
            factors |= {part: -1 / test.total(name)[0] for part in sides[1]}
            found = two_sample_test(
                np.array([train.sumw[name], test.sumw[name]]),
                np.array([train.sumw2[name], test.sumw2[name]]),
                pairs[name].in_gap(train, factors) if name in pairs else None,
            )
            classes[name] = ClassCheck(
                **dict(found),
                train=train.histogram(name, edges, label),
                test=test.histogram(name, edges, label),
            )
        pvalues = [check.pvalue for check in classes.values() if not math.isnan(check.pvalue)]
        lowest = min(pvalues, default=math.nan)
        # Šidák: the classes are independent.
        pvalue = 1.0 if lowest == 1 else -math.expm1(len(pvalues) * math.log1p(-lowest))
        doubts = tuple(_doubts(classes, pvalue, samples))
        return cls(pvalue=pvalue, samples=samples, classes=classes, warnings=doubts)

    def rows(self) -> list[list[Cell]]:
        rows: list[list[Cell]] = [
            [
                name,
                *map(round, check.entries),
                float(f"{check.distance:.3g}"),
                pvalue_cell(check.pvalue),
            ]
            for name, check in self.classes.items()
        ]
        return (
            [*rows, ["together", None, None, None, pvalue_cell(self.pvalue)]] if rows[1:] else rows
        )

    def tables(self) -> list[Table]:
        return [overtraining_table({"": self})]

    def exports(self) -> list[Export]:
        return [
            replace(histogram.exports()[0], name=f"{name}_{sample}")
            for name, check in self.classes.items()
            for sample, histogram in zip(self.samples, (check.train, check.test), strict=True)
        ]


def overtraining_table(checks: Mapping[str, Overtraining]) -> Table:
    rows = [
        [" against ".join(check.samples), *row] for check in checks.values() for row in check.rows()
    ]
    columns = ["samples", "class", "entries", "against", "largest gap", "p"]
    note = (
        "Entries are effective entries, (Σw)²/Σw². The p-value is from a weighted Cramér-von "
        "Mises test."
    )
    return Table("Overtraining", columns, rows, note)


def overtraining(
    train: Any,
    test: Any,
    train_weight: Any = None,
    test_weight: Any = None,
    *,
    missing: Sequence[float] = (),
) -> Overtraining:
    """Test whether the scores of a training and a test sample have the same distribution.

    This is a Cramér-von Mises test for each class, whose p-value holds with weights and ties. It
    needs 10 effective entries in each sample. Šidák's formula combines the classes. Jagged
    arrays hold several entries of each event, and the events are then the independent units.

    Args:
        train: The scores of the training sample: an array, or a dict with an array for each class.
        test: The scores of the test sample, in the same form.
        train_weight: The weights of the training sample, in the same form.
        test_weight: The weights of the test sample.
        missing: Values that mean "no score". Like NaN, they count as lower than every score.

    Returns:
        An `Overtraining`. A ``pvalue`` below 0.01 draws a warning.

    Example:
        >>> b_jets = score[is_b]
        >>> hf.overtraining(b_jets[::2], b_jets[1::2]).pvalue > 0.01
        True
    """
    given = {"train": (train, train_weight), "test": (test, test_weight)}
    classes = list(train) if isinstance(train, Mapping) else ["all"]
    sums, jagged = {}, []
    for sample, arrays in given.items():
        keys = (sample, f"{sample}_weight")
        scores, weights = (
            _per_class(array, key, classes, isinstance(train, Mapping))
            for array, key in zip(arrays, keys, strict=True)
        )
        for name in classes:
            if scores.get(name) is None:
                raise HepfitError(f"{sample} has no scores")
            own = dict(zip(keys, (scores[name], weights.get(name)), strict=True))
            flat = flat_arrays(**own, event=event_numbers(*own.values()))
            sums[f"{sample} {name}"] = filled = ScoreSums(missing)
            score = as_floats(flat[sample], sample)
            weight = finite_weights(flat.get(keys[1]), keys[1])
            filled.fill({"score": score}, weight)
            if "event" in flat:
                inside = {part: np.full(len(score), part == sample) for part in given}
                columns = pair_columns(flat["event"], inside) | {"score": oriented(score, missing)}
                jagged.append((str(name), columns, weight))
    if not sums:
        raise HepfitError("train has no classes")
    bins = required_bins(sums)
    parts = {part: bins.grouped({str(c): [f"{part} {c}"] for c in classes}) for part in given}
    pairs = {name: start() for name, start in pair_starts(parts).items()} if jagged else {}
    for name, columns, weight in jagged:
        pairs[name].fill(columns, weight)
    found = Overtraining.of([{part: parts[part]} for part in given], pairs, bins.display_range())
    if nan := sum(filled.nan for filled in sums.values()):
        found = found._warned(f"{nan} scores are NaN, and count as tied below all others")
    return found._announced()


def _per_class(array: Any, key: str, classes: list[Any], by_class: bool) -> Mapping[Any, Any]:
    if array is None:
        return {}
    if isinstance(array, Mapping) != by_class or (by_class and set(array) != set(classes)):
        wanted = f"a dict of {', '.join(map(str, classes))}" if by_class else "an array"
        raise HepfitError(f"{key} must be {wanted}, as train is")
    return array if by_class else {"all": array}


def _doubts(
    classes: Mapping[str, ClassCheck], pvalue: float, samples: Sequence[str]
) -> Iterator[str]:
    for name, check in classes.items():
        if math.isnan(check.pvalue):
            yield (
                f"class '{name}' has {min(check.entries):.3g} effective entries in one sample; "
                f"the overtraining test needs {MIN_ENTRIES}"
            )
    if pvalue < WARN_BELOW:
        yield (
            f"the scores differ between {' and '.join(samples)} (p = {pvalue:.2g}): the model may "
            "be overtrained, or the samples may differ"
        )
