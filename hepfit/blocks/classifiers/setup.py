"""A classifier's entry with its preset and defaults resolved: what its studies ask for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from hepfit.blocks.classifiers.keys import ClassifierKeys, ScoreEntry, WorkingPointEntry
from hepfit.blocks.context import Context
from hepfit.blocks.true_classes import TrueClasses, resolved_classes
from hepfit.classify.classifier import Classifier, CurveLook
from hepfit.classify.scores.score_sums import ScoreSums, sentinels
from hepfit.classify.scores.working_points import Target
from hepfit.classify.tagging.discriminant import discriminant
from hepfit.classify.tagging.presets import PRESETS, PROBABILITY_SUFFIXES
from hepfit.core.errors import HepfitError, known_name, under
from hepfit.data.request import Accumulator, Request, given
from hepfit.expr import enclosed
from hepfit.expr.scope import fixed_number


@dataclass(frozen=True)
class Score:
    """``value`` is the score as the user sees it; ``probabilities`` is empty for a plain one.

    Where a variation gives it another value, what is missing in the ``nominal`` one stays missing.
    """

    entry: ScoreEntry
    value: str
    probabilities: Mapping[str, str]
    nominal: str | None = None

    @property
    def sign(self) -> int:
        return -1 if self.entry.lower_is_signal else 1

    @property
    def inputs(self) -> list[str]:
        return list(self.probabilities.values()) or [self.nominal or self.value]

    @property
    def is_missing(self) -> str:
        """The condition for a declared missing value; empty if none is declared."""
        values = sentinels(self.entry.missing)
        return " || ".join(f"{enclosed(text)} == {v!r}" for text in self.inputs for v in values)

    @property
    def marked(self) -> dict[str, str]:
        """The column that tells ``ScoreSums`` what is missing, whatever the score has become."""
        return {"missing": self.is_missing} if self.is_missing else {}

    def unless_missing(self, text: str) -> str:
        """An expression, or NaN where this score is missing."""
        return f"({self.is_missing}) ? 0/0 : {enclosed(text)}" if self.is_missing else text

    @property
    def oriented(self) -> str:
        """sign × score, and NaN where it is missing: it passes when above sign × threshold."""
        return self.unless_missing(self.value if self.sign > 0 else f"-{enclosed(self.value)}")

    @property
    def kept(self) -> tuple[str, ...]:
        """The cuts that leave only what is in this score's denominators."""
        scored = f"{enclosed(self.oriented)} == {enclosed(self.oriented)}"
        return (scored,) if self.entry.drop_missing else ()


class Setup(TrueClasses):
    """``borrowed`` has the classifiers that ``derived_on`` names, by working point."""

    def __init__(
        self,
        entry: ClassifierKeys,
        context: Context,
        borrowed: Mapping[str, Classifier] | None = None,
    ) -> None:
        self.entry, self.context = entry, context
        self.preset = PRESETS[entry.preset] if entry.preset else None
        classes = resolved_classes(entry.classes, entry.preset, entry.truth)
        super().__init__(entry, classes, {name: own.sample for name, own in entry.scores.items()})
        if len(self.classes) < 2:
            raise HepfitError("a classifier needs a preset, or two classes", key=("classes",))
        signal = entry.signal or ("b" if self.preset else None)
        if signal is None:
            raise HepfitError(f"name the signal class: one of {', '.join(self.classes)}")
        self.signal = known_name(signal, self.classes, "class", ("signal",))
        self.backgrounds = [name for name in self.classes if name != signal]
        self.scores = {name: self._score(name, score) for name, score in entry.scores.items()}
        if entry.reference is not None:
            known_name(entry.reference, self.scores, "score", ("reference",))
        # Scores are compared in the nominal result only.
        self.reference = entry.reference if context.variation is None else None
        self._own_variation = entry.variations.get(context.variation or "")
        for name, variation in entry.variations.items():
            for key, value in variation.scores.items():
                nominal = self.scores[
                    known_name(key, self.scores, "score", ("variations", name, "scores", key))
                ]
                if name == context.variation:
                    self.scores[key] = replace(nominal, value=value, nominal=nominal.value)
        self.points = self._points()
        self.targets: dict[str, dict[str, Target]] = {name: {} for name in self.scores}
        for name, point in self.points.items():
            with under("working_points", name):
                for score, target in self._targets(point).items():
                    target.check()
                    self.targets[score][name] = target
        self.point_labels = {key: one.label for key, one in self.points.items() if one.label}
        for name, other in (borrowed or {}).items():
            self.point_labels.setdefault(name, other.point_label(name))
            for score, targets in self.targets.items():
                if found := other.scores[score].working_points.get(name):
                    targets[name] = Target(kind="threshold", value=found.threshold)

    def request(
        self,
        start: Callable[[], Accumulator] | None,
        class_name: str,
        score: str | None,
        columns: Mapping[str, str],
        cuts: tuple[str, ...] = (),
        narrow: bool = False,
    ) -> tuple[str, Request]:
        sample, request = super().request(start, class_name, score, columns, cuts, narrow)
        if self._own_variation and (weight := self._own_variation.weight) is not None:
            weights = given(weight, self.classes[class_name].weight)
            request = replace(request, weights=weights, use_sample_weight=False)
        return sample, request

    @cached_property
    def sample_variations(self) -> set[str]:
        return self.variations_of_samples(self.context)

    @property
    def n_variations(self) -> int:
        return len(self.sample_variations | self.entry.variations.keys())

    def is_varied(
        self, score: str, columns: Mapping[str, str], classes: Iterable[str] | None = None
    ) -> bool:
        """Whether the variation at work changes these columns, or the entries that hold a score."""
        if (own := self._own_variation) and (own.weight is not None or score in own.scores):
            return True
        requests = self.each_class(None, score, columns, classes).values()
        return any(self.context.is_varied(*request) for request in requests)

    def has_other_values(self, score: str) -> bool:
        """Whether the variation at work changes a score itself."""
        own = self.scores[score]
        return own.nominal is not None or self.are_redefined(self.context, score, own.value)

    def score_sums(self, name: str) -> tuple["partial[ScoreSums]", dict[str, str]]:
        """What accumulates a score, and the columns that it reads."""
        score = self.scores[name]
        fixed = sorted({t.value for t in self.targets[name].values() if t.kind == "threshold"})
        # A sentinel in a probability is not one in the discriminant, nor in a varied score.
        marked = score.marked if score.probabilities or score.nominal else {}
        start = partial(ScoreSums, () if marked else score.entry.missing, fixed, score.sign)
        return start, {"score": score.value} | marked

    def with_fractions(self, score: str, fractions: Mapping[str, float]) -> Score:
        """A score from probabilities, with other fractions."""
        own = self.scores[score]
        value = discriminant(own.probabilities, self.signal, fractions, own.entry.form)
        return replace(own, value=value)

    @property
    def curve_look(self) -> CurveLook:
        stated = self.entry.curves.model_dump(exclude_unset=True)
        return CurveLook(**(self.preset.curves if self.preset else {}) | stated)

    def _score(self, name: str, entry: ScoreEntry) -> Score:
        if entry.value is not None:
            return Score(entry, entry.value, {})
        columns = entry.probabilities or name
        if isinstance(columns, str):
            usual = ("b", "c", "light") if self.preset else self.classes
            columns = {
                class_name: f"`{columns}{PROBABILITY_SUFFIXES.get(class_name, f'_p{class_name}')}`"
                for class_name in dict.fromkeys([self.signal, *usual, *entry.fractions])
            }
        with under("scores", name):
            value = discriminant(columns, self.signal, entry.fractions, entry.form)
        return Score(entry, value, columns)

    def _points(self) -> dict[str, WorkingPointEntry]:
        if self.entry.working_points is not None or not self.preset:
            return self.entry.working_points or {}
        usual = {
            key: WorkingPointEntry(**point) for key, point in self.preset.working_points.items()
        }
        return {key: point for key, point in usual.items() if point.of in (None, *self.backgrounds)}

    def _fixed(self, threshold: float | str) -> Target:
        if isinstance(threshold, str):
            with under("threshold"):
                threshold = fixed_number(threshold, self.context.engine.functions)
        return Target(kind="threshold", value=threshold)

    def _targets(self, point: WorkingPointEntry) -> dict[str, Target]:
        if isinstance(point.threshold, dict):
            for score in point.threshold:
                known_name(score, self.scores, "score", ("threshold", score))
            return {key: self._fixed(stated) for key, stated in point.threshold.items()}
        if point.threshold is not None:
            target = self._fixed(point.threshold)
        elif point.efficiency is not None:
            target = Target(kind="efficiency", value=point.efficiency, of=self.signal)
        elif point.mistag is None:
            return {}  # It is derived on another classifier.
        elif point.of is None and len(self.backgrounds) > 1:
            raise HepfitError(
                "say which background's mistag rate is meant, with of: "
                f"{' or '.join(self.backgrounds)}"
            )
        else:
            name = known_name(
                point.of or self.backgrounds[0], self.backgrounds, "background", ("of",)
            )
            target = Target(kind="mistag", value=point.mistag, of=name)
        return dict.fromkeys(self.scores, target)
