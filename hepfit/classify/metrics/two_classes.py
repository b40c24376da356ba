"""What follows from a signal's and a background's scores, besides their ROC curve."""

from collections.abc import Callable, Sequence

from pydantic import PrivateAttr, ValidationError

from hepfit.classify.metrics.calibration import Calibration, calibration
from hepfit.classify.metrics.confusion_matrix import Confusion, confusion_at
from hepfit.classify.metrics.significance import SignificanceScan, Yields, significance
from hepfit.classify.metrics.threshold_scan import ThresholdScan, best, scan
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.working_points import Target
from hepfit.core.arrays import as_floats
from hepfit.core.errors import HepfitError
from hepfit.core.results import Result


class TwoClasses(Result):
    """Metrics that mix the classes, such as the precision, take them in the ratio of their Σw."""

    signal: str
    background: str
    _bins: ScoreBins = PrivateAttr()
    _refine: Callable[[float], ScoreBins] | None = PrivateAttr(default=None)

    def confusion(
        self,
        *,
        efficiency: float | None = None,
        mistag: float | None = None,
        threshold: float | None = None,
        beta: float = 1,
    ) -> Confusion:
        """The confusion matrix at a working point. Give one of the first three arguments.

        Args:
            efficiency: Take the tightest cut that keeps at least this share of the signal.
            mistag: Take the loosest cut that passes at most this share of the background.
            threshold: Cut at this score.
            beta: The β of Fβ. Above 1, the sensitivity counts more than the precision.

        Returns:
            A `Confusion`, with every metric and its interval.

        Example:
            >>> round(curve.confusion(efficiency=0.8).precision, 2)
            0.97
        """
        bins, target = self._aim(efficiency, mistag, threshold)
        threshold = target.value if target.of is None else bins.threshold(target.cut(bins))
        return confusion_at(bins, self.signal, [self.background], threshold, beta)._announced()

    def scan(self, *, beta: float = 1) -> ThresholdScan:
        """Every metric against the threshold, and the precision-recall curve.

        The average precision is Σ (step in recall) × precision, without interpolation.

        Args:
            beta: The β of Fβ.

        Returns:
            A `ThresholdScan`.

        Example:
            >>> round(curve.scan().average_precision, 2)
            0.98
        """
        return scan(*self._sides(), beta)._announced()

    def best(
        self,
        metric: str | None = None,
        *,
        max_false_positives: float | None = None,
        max_false_negatives: float | None = None,
        beta: float = 1,
    ) -> Confusion:
        """Find the threshold at which a metric is best.

        The best value is biased upwards, so quote the metric from other entries.

        Args:
            metric: Its name in a `Confusion`, such as ``"f1"`` or ``"mcc"``. By default it is the
                accuracy; or, with one of the two limits, the other kind of error is minimised.
            max_false_positives: The most background that may pass, as a sum of weights.
            max_false_negatives: The most signal that may fail, as a sum of weights.
            beta: The β of Fβ.

        Returns:
            The `Confusion` at that ``threshold``.

        Example:
            >>> round(curve.best("f1").f1, 2)
            0.93
        """
        limits = max_false_positives, max_false_negatives
        return best(*self._sides(), metric, *limits, beta)._announced()

    def significance(
        self,
        signal_yield: float | None = None,
        background_yield: float | None = None,
        *,
        background_uncertainty: float = 0,
        min_background: float = 1,
        min_entries: float = 10,
    ) -> SignificanceScan:
        """The expected significance of a counting experiment against the threshold.

        The formulas are S/√B, S/√(S+B), and the Asimov significance of Cowan et al., EPJC 71
        (2011) 1554, which here allows for an uncertain background.

        Args:
            signal_yield: The signal expected before the cut. By default its sum of weights.
            background_yield: The same for the background.
            background_uncertainty: The relative uncertainty of the background, such as 0.1.
            min_background: The least background yield that a threshold must leave.
            min_entries: The fewest effective background entries that it must leave.

        Returns:
            A `SignificanceScan`, with each formula's optimum under ``best``.

        Example:
            >>> expected = curve.significance(20, 20_000, min_entries=5)
            >>> round(expected.best["asimov"].significance)
            2
        """
        try:
            yields = Yields(
                signal_yield=signal_yield,
                background_yield=background_yield,
                background_uncertainty=background_uncertainty,
                min_background=min_background,
                min_entries=min_entries,
            )
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error") or f"{first['loc'][0]} must be a number"
            raise HepfitError(str(cause)) from None
        yields.check_names([self.background])
        return significance(*self._sides(), yields)._announced()

    def calibration(self, bins: int | Sequence[float] = 10) -> Calibration:
        """Check whether a score from 0 to 1 is the probability of being signal.

        Args:
            bins: A number of equal bins of the score, or their edges.

        Returns:
            A `Calibration`: the share of signal in each bin, the Brier score and the log loss.

        Example:
            >>> round(curve.calibration(bins=10).brier, 2)
            0.04
        """
        return calibration(*self._sides(), bins)._announced()

    def _sides(self) -> tuple[ScoreBins, str, list[str]]:
        return self._bins, self.signal, [self.background]

    def _aim(
        self, efficiency: float | None, mistag: float | None, threshold: float | None
    ) -> tuple[ScoreBins, Target]:
        """What is asked for, and bins on which it is exact."""
        asked = {"efficiency": efficiency, "mistag": mistag, "threshold": threshold}
        kinds = [kind for kind, value in asked.items() if value is not None]
        if len(kinds) != 1 or (value := as_floats(asked[kinds[0]], kinds[0])).ndim:
            raise HepfitError("give one of efficiency, mistag and threshold, as one number")
        class_name = {"efficiency": self.signal, "mistag": self.background}.get(kinds[0])
        target = Target.model_validate({"kind": kinds[0], "value": float(value), "of": class_name})
        target.check()
        if self._refine and target.of is None:
            return self._refine(target.value), target
        return self._bins, target
