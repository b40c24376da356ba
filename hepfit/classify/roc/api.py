"""``hepfit.roc``: a curve from two arrays of scores, or from two histograms."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.roc.curve import RocCurve, reversal_hint
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.score_sums import (
    ScoreSums,
    required_bins,
    score_warnings,
    sentinels,
    weight_sums,
)
from hepfit.core.arrays import as_floats, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import as_histogram
from hepfit.core.results import Floats

WeightedScores = tuple[NDArray[Any], Floats | None]


def roc(
    signal_scores: Any,
    background_scores: Any,
    signal_weight: Any = None,
    background_weight: Any = None,
    *,
    missing: Sequence[float] = (),
    drop_missing: bool = False,
    lower_is_signal: bool = False,
) -> RocCurve:
    """The ROC curve of a score: the signal efficiency against the background's, at every cut.

    An entry passes when its score is above the threshold. The AUC is the chance that a signal entry
    scores higher than a background entry, with ties counting half. Its error is that of DeLong et
    al., Biometrics 44 (1988) 837, extended to weights.

    Args:
        signal_scores: The scores of the signal: a flat or jagged array, a Series or a list. Or a
            histogram of them, which gives points at its edges only.
        background_scores: The scores of the background, in the same form.
        signal_weight: A weight for each signal entry, or for each event of a jagged array.
        background_weight: The same for the background. Weights may be negative.
        missing: Values that mean "no score", such as ``[-1]``. Like NaN, they fail every cut.
        drop_missing: Leave entries without a score out of the efficiencies' denominators too.
        lower_is_signal: Entries pass below the threshold, instead of above it.

    Returns:
        A `RocCurve`. Its methods give working points, metrics and the best thresholds.

    Example:
        >>> curve = hf.roc(score[is_b], score[~is_b])
        >>> print(f"{curve.auc:.3f} ± {curve.auc_error:.3f}")
        0.989 ± 0.001
    """
    sign = -1 if lower_is_signal else 1
    if _is_histogram(signal_scores) or _is_histogram(background_scores):
        if signal_weight is not None or background_weight is not None or sentinels(missing):
            raise HepfitError("weights and missing values apply to arrays, not to histograms")
        bins = _histogram_bins({"signal": signal_scores, "background": background_scores}, sign)
        return _curve(bins, [])._announced()
    entries = {
        "signal": _entries("signal", signal_scores, signal_weight),
        "background": _entries("background", background_scores, background_weight),
    }
    sums = {name: ScoreSums(missing, sign=sign) for name in entries}
    for name, (scores, weight) in entries.items():
        sums[name].fill({"score": scores}, weight)
    bins = required_bins(sums, drop_missing)
    counts = {name: filled.counts for name, filled in sums.items()}
    notes = [*_labels_hint(entries), *score_warnings(bins, counts, drop_missing)]
    if declared := sum(count.missing for count in counts.values()):
        fate = "are dropped" if drop_missing else "fail every cut"
        notes.append(f"{declared} scores are declared missing, and {fate}")
    curve = _curve(bins, notes)
    if (bins.lower != bins.upper).any():
        curve._refine = partial(_with_edge, bins, entries, sentinels(missing))
    return curve._announced()


def _is_histogram(source: Any) -> bool:
    """A UHI histogram, or (counts, edges[, variances]) as from ``numpy.histogram``."""
    if isinstance(source, tuple) and len(source) in (2, 3):
        counts, edges = source[:2]
        return np.ndim(counts) == np.ndim(edges) == 1 and len(edges) == len(counts) + 1
    return hasattr(source, "variances")


def _curve(bins: ScoreBins, notes: Sequence[str]) -> RocCurve:
    curve = RocCurve.of(bins, "signal", "background")
    return curve._warned(*notes, *reversal_hint([curve]))


def _entries(name: str, scores: Any, weight: Any) -> WeightedScores:
    if scores is None:
        raise HepfitError(f"{name}_scores is None")
    flat = flat_arrays(**{f"{name}_scores": scores, f"{name}_weight": weight})
    scores = flat[f"{name}_scores"]
    scores = scores if scores.dtype == np.float32 else as_floats(scores, f"{name}_scores")
    return scores, finite_weights(flat.get(f"{name}_weight"), f"{name}_weight")


def _labels_hint(entries: Mapping[str, WeightedScores]) -> Iterator[str]:
    """scikit-learn's functions take (labels, scores), and that call runs here too."""
    arrays = {name: scores for name, (scores, _) in entries.items()}
    if len(arrays["signal"]) == len(arrays["background"]):
        step = len(arrays["signal"]) // 10_000 | 1
        distinct = {name: np.unique(scores[::step]) for name, scores in arrays.items()}
        name, other = sorted(distinct, key=lambda name: len(distinct[name]))
        labels, count = distinct[name], len(distinct[other])
        is_binary = labels.tolist() in ([0, 1], [-1, 1]) and count > 2
        are_codes = np.array_equal(labels, np.rint(labels)) and 1 < len(labels) <= count / 10
        if is_binary or (are_codes and len(labels) <= 10):
            yield (
                f"{name}_scores looks like labels, as in scikit-learn's (labels, scores). If so, "
                "this curve is wrong: call roc(scores[labels == 1], scores[labels != 1])"
            )


def _with_edge(
    bins: ScoreBins,
    entries: Mapping[str, WeightedScores],
    missing: Sequence[float],
    threshold: float,
) -> ScoreBins:
    """Make a threshold exact by counting the user's arrays again, if they are still the same."""
    above = int(np.searchsorted(bins.upper[:-1], bins.sign * threshold))

    def passing(name: str, value: float) -> Floats:
        scores, weight = entries[name]
        chosen = (bins.sign * scores > np.float64(value)) & ~np.isin(scores, missing)
        return weight_sums(chosen, weight)

    for name in entries:
        known = [sums[above] for sums in bins.passed(name)]
        if not np.allclose(passing(name, bins.upper[above]), known, rtol=1e-9, atol=0):
            return bins
    passed = {name: passing(name, bins.sign * threshold).tolist() for name in entries}
    return bins.split_at(threshold, passed)


def _histogram_bins(sources: Mapping[str, Any], sign: int) -> ScoreBins:
    histograms = {name: as_histogram(source) for name, source in sources.items()}
    edges, other_edges = (histogram.edges for histogram in histograms.values())
    if not np.array_equal(edges, other_edges):
        raise HepfitError("the signal and background histograms have different bin edges")
    sumw, sumw2 = {}, {}
    for name, histogram in histograms.items():
        sumw[name], sumw2[name] = (np.r_[0, sums[::sign]] for sums in histogram.with_flow())
        if not sumw[name].sum() > 0:
            raise HepfitError(f"the {name} histogram is empty, or sums to less than zero")
    # A bin is [low, high): an entry on an edge belongs to the bin above it.
    lower = np.r_[-np.inf, edges]
    upper = np.r_[np.nextafter(edges, -np.inf), np.inf]
    if sign < 0:
        lower, upper = -upper[::-1], -lower[::-1]
    return ScoreBins(
        lower=np.r_[-np.inf, lower], upper=np.r_[-np.inf, upper], sumw=sumw, sumw2=sumw2, sign=sign
    )
