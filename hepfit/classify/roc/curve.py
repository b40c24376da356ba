"""The curve of one signal against one background, and the area under it."""

import math
from collections.abc import Collection, Iterator
from typing import Self

import numpy as np

from hepfit.classify.metrics.two_classes import TwoClasses
from hepfit.classify.scores.rates import Rates, rates, rejection_of
from hepfit.classify.scores.score_bins import Cuts, ScoreBins
from hepfit.classify.scores.working_points import WorkingPoint, working_point
from hepfit.core.results import BulkArray, Floats, Record
from hepfit.core.systematics import Systematic
from hepfit.core.tables import Measurement, Table

# The signal efficiencies at which ratios and envelopes are kept.
GRID = np.arange(1, 201) / 200


class Comparison(Record):
    """A curve against the reference score's: the AUC difference, and the rejection ratio on GRID.

    The ratio is NaN where a score has no cut near that efficiency, or no background passes.
    """

    reference: str
    paired: bool
    auc_difference: float
    auc_difference_error: float
    pvalue: float
    ratio: BulkArray
    ratio_error: BulkArray


class RocCurve(TwoClasses):
    """The ROC curve of a signal against one background.

    Metrics that mix the two classes, such as the precision, take them in the ratio of their Σw.

    Attributes:
        signal: The name of the signal.
        background: The name of the background.
        auc: The area under the curve: P(signal score > background score) + P(equal) / 2.
        auc_error: Its statistical error, by DeLong's method.
        binning_error: The most that the AUC can be off because distinct scores share a bin. That
            happens only in large samples.
        thresholds: Every threshold, from the loosest to one that passes nothing.
        efficiency: The signal efficiency at each threshold.
        mistag: The background efficiency at each threshold.
        rejection: 1 / mistag.
        comparison: With a reference score: ``auc_difference``, its error and ``pvalue``, and the
            ``ratio`` of the rejections at signal efficiencies of 0.5%, 1%, ... 100%.
        auc_systematic: The total effect of the systematic variations on the AUC.
        systematic_band: A low and a high mistag rate at those efficiencies, from the sources of
            systematic error added in quadrature.
        envelope: The lowest and the highest mistag rate of any variation there.
    """

    auc: float
    auc_error: float
    binning_error: float
    comparison: Comparison | None = None
    auc_systematic: Systematic | None = None
    systematic_band: BulkArray | None = None
    envelope: BulkArray | None = None

    @classmethod
    def of(cls, bins: ScoreBins, signal: str, background: str) -> Self:
        (total_s, _), (total_b, _) = bins.total(signal), bins.total(background)
        auc = float(np.sum(bins.sumw[signal] * placements(bins, background)) / total_s)
        variance = sum(
            np.sum(bins.sumw2[name] * influence**2) * small_sample_factor(bins, name)
            for name, influence in auc_influence(bins, signal, background, auc).items()
        )
        mixed = np.abs(bins.sumw[signal] * bins.sumw[background])[bins.lower != bins.upper]
        binning_error = float(mixed.sum() / (2 * total_s * total_b))
        error = math.sqrt(variance)
        curve = cls(
            signal=signal,
            background=background,
            auc=auc,
            auc_error=error,
            binning_error=binning_error,
            warnings=tuple(_coarseness(binning_error)),
        )
        curve._bins = bins
        return curve

    @property
    def bins(self) -> ScoreBins:
        return self._bins

    @property
    def thresholds(self) -> Floats:
        """Every threshold, from the loosest to one that passes nothing."""
        return self._bins.thresholds

    @property
    def efficiency(self) -> Floats:
        """The signal efficiency at each threshold."""
        return self._bins.efficiency(self.signal)

    @property
    def mistag(self) -> Floats:
        """The background efficiency at each threshold."""
        return self._bins.efficiency(self.background)

    @property
    def rejection(self) -> Floats:
        """1 / mistag."""
        return rejection_of(self.mistag)

    def mistag_on_grid(self) -> Floats:
        """The mistag rate at signal efficiencies of 0.5%, 1%, ... 100%, interpolated."""
        reach = self._bins.reach(self.signal)
        return np.asarray(np.interp(GRID, reach, self.mistag[::-1], right=np.nan))

    def at(
        self,
        *,
        efficiency: float | None = None,
        mistag: float | None = None,
        threshold: float | None = None,
    ) -> WorkingPoint:
        """Find a working point. Give exactly one of the arguments. Tied scores are never split.

        Args:
            efficiency: Take the tightest cut that keeps at least this share of the signal.
            mistag: Take the loosest cut that passes at most this share of the background.
            threshold: Cut at this score.

        Returns:
            A `WorkingPoint`, with the threshold, the efficiency, the rejection and their intervals.

        Example:
            >>> point = curve.at(efficiency=0.7)
            >>> round(point.efficiency, 2), round(point.rejection)
            (0.7, 204)
        """
        bins, target = self._aim(efficiency, mistag, threshold)
        if len(bins.sumw) > 2:
            bins = bins.grouped({name: [name] for name in (self.signal, self.background)})
        return working_point(bins, self.signal, target)._announced()

    def accuracy(self, point: WorkingPoint) -> float:
        """The accuracy at a working point.

        Args:
            point: What `at` gave.

        Returns:
            The share of signal and background together that the cut classifies correctly.

        Example:
            >>> round(curve.accuracy(curve.at(threshold=0.5)), 2)
            0.94
        """
        signal, background = (self._bins.total(name)[0] for name in (self.signal, self.background))
        rejected = 1 - point.classes[self.background].efficiency
        return (signal * point.efficiency + background * rejected) / (signal + background)

    def outline(self) -> tuple[Cuts, Rates]:
        """Enough cuts to draw the curve on any axes, and the mistag rate's band there."""
        bins = self._bins
        cuts = np.arange(len(bins.upper))
        if len(cuts) > 1000:
            shares = np.r_[np.linspace(0, 1, 301), np.geomspace(1e-8, 1, 161)]
            found = [bins.cut_keeping(name, shares) for name in (self.signal, self.background)]
            # The cut after each one shows where a tie makes the curve jump.
            cuts = np.unique(np.r_[0, *found, found[0] + 1, found[1] + 1].clip(max=cuts[-1]))
        return cuts, rates(bins, self.background, cuts, self.signal)

    def tables(self) -> list[Table]:
        row = (self.signal, self.background, Measurement(self.auc, self.auc_error))
        return [Table("ROC curve", ["signal", "background", "AUC"], [row])]


def placements(bins: ScoreBins, name: str) -> Floats:
    """For each bin, the share of a class below it, with half of what is in it."""
    return 1 - bins.efficiency(name) - bins.sumw[name] / (2 * bins.total(name)[0])


def auc_influence(bins: ScoreBins, signal: str, background: str, auc: float) -> dict[str, Floats]:
    """∂AUC/∂w for an entry in each bin (DeLong et al., Biometrics 44 (1988) 837, with weights)."""
    return {
        signal: (placements(bins, background) - auc) / bins.total(signal)[0],
        background: (1 - placements(bins, signal) - auc) / bins.total(background)[0],
    }


def small_sample_factor(bins: ScoreBins, name: str) -> float:
    """n/(n − 1), which makes a sum of squared influences an unbiased variance."""
    entries = bins.effective_entries(name)
    return entries / (entries - 1) if entries > 1 + 1e-9 else math.nan


def is_reversed(curve: RocCurve, sigmas: float = 2) -> bool:
    """Whether the AUC is far below 0.5, and not by chance."""
    return curve.auc < 0.45 and not curve.auc + sigmas * curve.auc_error > 0.5


def reversal_hint(curves: Collection[RocCurve]) -> Iterator[str]:
    """For a score that is far worse than chance against every background."""
    if curves and all(map(is_reversed, curves)):
        yield (
            f"the AUC is {max(curve.auc for curve in curves):.3f}, far below 0.5: "
            "the classes may be swapped, or the score may need lower_is_signal"
        )


def _coarseness(binning_error: float) -> Iterator[str]:
    if binning_error > 1e-3:
        yield (
            f"distinct scores share bins, so the AUC is only certain to {binning_error:.1g}; "
            "a monotonic transform that spreads them out helps"
        )
