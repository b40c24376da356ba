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
        """The confusion matrix and every metric, at the cut that ``at`` finds."""
        bins, target = self._aim(efficiency, mistag, threshold)
        threshold = target.value if target.of is None else bins.threshold(target.cut(bins))
        return confusion_at(bins, self.signal, [self.background], threshold, beta)._announced()

    def scan(self, *, beta: float = 1) -> ThresholdScan:
        """Every metric against the threshold, the precision-recall curve and its average."""
        return scan(*self._sides(), beta)._announced()

    def best(
        self,
        metric: str | None = None,
        *,
        max_false_positives: float | None = None,
        max_false_negatives: float | None = None,
        beta: float = 1,
    ) -> Confusion:
        """The matrix at the ``threshold`` with the best metric, within limits on sums of weights.

        Without a metric, a limit on one kind of error gives the fewest of the other kind, and no
        limit the highest accuracy.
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
        """S/√B, S/√(S+B) and the Asimov significance against the threshold.

        The yields are those before the cut, by default the sums of weights; the uncertainty is
        relative. A threshold must leave a background yield of ``min_background``, from at least
        ``min_entries`` effective entries.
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
        """The share of signal in bins of a score from 0 to 1, the Brier score and the log loss."""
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
