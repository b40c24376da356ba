"""A classifier's scores under a variation, and the joining of its varied results."""

from collections.abc import Iterator, Mapping
from typing import Any

from hepfit.blocks.classifiers.first_pass import Scored
from hepfit.blocks.classifiers.setup import Setup
from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.refinement import refined
from hepfit.classify.scores.score_sums import score_bins, why_left_out
from hepfit.classify.tagging.efficiencies import with_varied_efficiencies
from hepfit.core.results import without_warnings_of
from hepfit.core.systematics import source_and_side
from hepfit.data.request import Filled


def varied_scores(
    scored: Scored, filled: Mapping[Any, Filled]
) -> tuple[dict[str, ScoreResult], list[str]]:
    """The nominal scores, each with this one variation in ``variations``; and warnings."""
    setup, variation = scored.setup, str(scored.setup.context.variation)
    results, warnings = dict(scored.results), []
    for name, nominal in scored.results.items():
        bins = nominal.bins
        if parts := {key: filled[name, key] for key in setup.classes if (name, key) in filled}:
            bins = refined(
                score_bins({key: part.sums for key, part in parts.items()}, nominal.drop_missing),
                None if setup.has_other_values(name) else bins,
                [target for own in nominal.targets() for target in own.values()],
            )
            for key, part in parts.items():
                warnings += [f"{key}: {text}" for text in part.warnings]
                warnings += scored.repeats(f"variation '{variation}'", name, key, part)
                if key in nominal.bins.sumw and key not in bins.sumw:
                    why = why_left_out(key, part.sums.counts)
                    warnings.append(f"{why}, so its systematic errors are undefined")
        if parts or _is_listed(setup, name):
            own = {variation: nominal.as_variation(bins)}
            results[name] = nominal.model_copy(update={"variations": own})
    return results, warnings


def _is_listed(setup: Setup, score: str) -> bool:
    """For a variation that leaves a score alone. One that names other scores does not concern it,
    unless the other side of its source does."""
    variation, own = str(setup.context.variation), setup.entry.variations
    if variation in setup.sample_variations:
        return True
    source, side = source_and_side(variation)
    opposite = source, {"up": "down", "down": "up"}.get(str(side), "")
    others = (one for name, one in own.items() if source_and_side(name) == opposite)
    return any(other.weight is not None or score in other.scores for other in others)


def with_variations(nominal: Classifier, varied: Mapping[str, Classifier]) -> Classifier:
    scores = {}
    for name, score in nominal.scores.items():
        untouched = [key for key, one in varied.items() if one is nominal]
        own = dict.fromkeys(untouched, score.as_variation(score.bins)) if untouched else {}
        for one in varied.values():
            own |= one.scores[name].variations
        scores[name] = score.with_variations({key: own[key] for key in varied if key in own})
    studies = {
        field: with_varied_efficiencies(
            getattr(nominal, field), {name: getattr(one, field) for name, one in varied.items()}
        )
        for field in ("against", "efficiency_maps")
    }
    joined = nominal.model_copy(update={"scores": scores, **studies})
    return joined._warned(*_new_warnings(nominal, varied))


def _new_warnings(nominal: Classifier, varied: Mapping[str, Classifier]) -> Iterator[str]:
    for name, one in varied.items():
        for text in without_warnings_of(nominal, one).warnings:
            yield text if text.startswith("variation '") else f"variation '{name}': {text}"
