"""A classifier's entry with its preset and defaults resolved: what its studies ask for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from hepfit.classify.classifier import ClassLook, CurveLook
from hepfit.classify.discriminant import discriminant
from hepfit.classify.presets import PRESETS, PROBABILITY_SUFFIXES
from hepfit.classify.result import ScoreResult
from hepfit.classify.scores import sentinels
from hepfit.classify.working_points import Target
from hepfit.config.classifier_parts import ClassEntry, ScoreEntry, WorkingPointEntry
from hepfit.config.classifiers import ClassifierEntry
from hepfit.data.request import Accumulator, Request
from hepfit.data.sample import given
from hepfit.errors import HepfitError, known_name, under
from hepfit.expr import enclosed
from hepfit.pipeline.steps import Context


@dataclass(frozen=True)
class Score:
    """``value`` is the score as the user sees it; ``probabilities`` is empty for a plain one."""

    entry: ScoreEntry
    value: str
    probabilities: Mapping[str, str]

    @property
    def sign(self) -> int:
        return -1 if self.entry.lower_is_signal else 1

    @property
    def inputs(self) -> list[str]:
        return list(self.probabilities.values()) or [self.value]

    @property
    def is_missing(self) -> str:
        """The condition for a declared missing value; empty if none is declared."""
        values = sentinels(self.entry.missing)
        return " || ".join(f"{enclosed(text)} == {v!r}" for text in self.inputs for v in values)

    @property
    def oriented(self) -> str:
        """sign × score, and NaN where it is missing: it passes when above sign × threshold."""
        text = self.value if self.sign > 0 else f"-{enclosed(self.value)}"
        return f"({self.is_missing}) ? 0/0 : {enclosed(text)}" if self.is_missing else text

    @property
    def kept(self) -> tuple[str, ...]:
        """The cuts that leave only what is in this score's denominators."""
        scored = f"{enclosed(self.oriented)} == {enclosed(self.oriented)}"
        return (scored,) if self.entry.drop_missing else ()


def resolved_classes(
    classes: Mapping[str, ClassEntry] | None, preset: str | None, truth: str | None
) -> dict[str, ClassEntry]:
    """The stated classes, or else the preset's, each with its cut or sample."""
    usual = {}
    if preset:
        label = enclosed(truth or PRESETS[preset].truth)
        usual = {name: f"{label} == {code}" for name, code in PRESETS[preset].flavours.items()}
    elif truth is not None:
        raise HepfitError("truth goes with a preset; without one, give classes", key=("truth",))
    resolved = dict(classes or dict.fromkeys(usual, ClassEntry()))
    for name, own in resolved.items():
        if own.cut is None and own.sample is None:
            if name not in usual:
                raise HepfitError("a class needs a cut or a sample", key=("classes", name))
            resolved[name] = own.model_copy(update={"cut": usual[name]})
    return resolved


class Setup:
    """``results`` and ``targets`` are complete once the first pass is over."""

    def __init__(self, entry: ClassifierEntry, context: Context) -> None:
        self.entry, self.context = entry, context
        self.preset = PRESETS[entry.preset] if entry.preset else None
        self.classes = resolved_classes(entry.classes, entry.preset, entry.truth)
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
        self.points = self._points()
        self.targets: dict[str, dict[str, Target]] = {name: {} for name in self.scores}
        for name, point in self.points.items():
            with under("working_points", name):
                for score, target in self._targets(point).items():
                    target.check()
                    self.targets[score][name] = target
        self.results: dict[str, ScoreResult] = {}

    def request(
        self,
        start: Callable[[], Accumulator] | None,
        of: str,
        score: str | None,
        columns: Mapping[str, str],
        cuts: tuple[str, ...] = (),
    ) -> tuple[str, Request]:
        """Ask for the entries of class ``of``, from the sample that holds ``score`` for it."""
        own = self.classes[of]
        cuts = given(self.entry.cut, own.cut, *cuts)
        weights = given(self.entry.weight, own.weight)
        return self.sample_of(of, score), Request(start, columns, cuts, weights)

    def sample_of(self, of: str, score: str | None) -> str:
        for_class = self.classes[of].sample
        for_score = None if score is None else self.scores[score].entry.sample
        if for_class and for_score:
            raise HepfitError(f"class '{of}' and score '{score}' cannot both have their own sample")
        if not (sample := for_class or for_score or self.entry.sample):
            raise HepfitError(f"class '{of}' has no sample: give the classifier one")
        return sample

    def with_fractions(self, score: str, fractions: Mapping[str, float]) -> Score:
        """A score from probabilities, with other fractions."""
        own = self.scores[score]
        value = discriminant(own.probabilities, self.signal, fractions, own.entry.form)
        return replace(own, value=value)

    @property
    def class_looks(self) -> dict[str, ClassLook]:
        labels = self.preset.labels if self.preset else {}
        return {
            name: ClassLook(label=own.label or labels.get(name, name), colour=own.colour)
            for name, own in self.classes.items()
        }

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
                of: f"`{columns}{PROBABILITY_SUFFIXES.get(of, f'_p{of}')}`"
                for of in dict.fromkeys([self.signal, *usual, *entry.fractions])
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

    def _targets(self, point: WorkingPointEntry) -> dict[str, Target]:
        if point.derived_on is not None:
            return {}
        if isinstance(point.threshold, dict):
            return {
                known_name(score, self.scores, "score", ("threshold", score)): Target(
                    kind="threshold", value=value
                )
                for score, value in point.threshold.items()
            }
        if point.threshold is not None:
            target = Target(kind="threshold", value=point.threshold)
        elif point.efficiency is not None:
            target = Target(kind="efficiency", value=point.efficiency, of=self.signal)
        elif point.of is None and len(self.backgrounds) > 1:
            raise HepfitError(f"say whose mistag rate it is: of: {' or '.join(self.backgrounds)}")
        else:
            of = known_name(
                point.of or self.backgrounds[0], self.backgrounds, "background", ("of",)
            )
            target = Target(kind="mistag", value=point.mistag, of=of)
        return dict.fromkeys(self.scores, target)
