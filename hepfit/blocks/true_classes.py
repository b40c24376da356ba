"""The true classes of an entry: where their entries come from, and whether they overlap."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from hepfit.blocks.context import Context, Steps, read
from hepfit.classify.roc.score_result import ClassLook
from hepfit.classify.scores.score_sums import EntryCount
from hepfit.classify.tagging.presets import PRESETS
from hepfit.config.sections import Colour, Expression, Label, Section, short_for
from hepfit.core.errors import HepfitError
from hepfit.data.request import Accumulator, Request, given
from hepfit.expr import enclosed


class SelectionKeys(Section):
    sample: str | None = None
    """The sample of every class and score that names none of its own."""
    cut: Expression | None = None
    """Adds to the sample's cut."""
    weight: Expression | None = None
    """Multiplies the sample's weight."""


class ClassEntry(Section):
    cut: Expression | None = None
    """Which entries belong to the class. A class may be given as just this."""
    sample: str | None = None
    """A sample of its own, in place of the classifier's."""
    weight: Expression | None = None
    """Multiplies the other weights, for this class."""
    label: Label | None = None
    """Its name on plots."""
    colour: Colour | None = None
    """Any matplotlib colour."""


ClassOrCut = Annotated[ClassEntry, short_for("cut")]


def resolved_classes(
    classes: Mapping[str, ClassEntry] | None, preset: str | None = None, truth: str | None = None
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


def class_looks(
    classes: Mapping[str, ClassEntry], preset: str | None = None
) -> dict[str, ClassLook]:
    labels = PRESETS[preset].labels if preset else {}
    return {
        name: ClassLook(label=own.label or labels.get(name, name), colour=own.colour)
        for name, own in classes.items()
    }


class TrueClasses:
    """``score_samples`` names the scores that have a sample of their own."""

    def __init__(
        self,
        selection: SelectionKeys,
        classes: dict[str, ClassEntry],
        score_samples: Mapping[str, str | None] | None = None,
    ) -> None:
        self.classes, self._selection, self._score_samples = classes, selection, score_samples or {}

    def request(
        self,
        start: Callable[[], Accumulator] | None,
        class_name: str,
        score: str | None,
        columns: Mapping[str, str],
        cuts: tuple[str, ...] = (),
        narrow: bool = False,
    ) -> tuple[str, Request]:
        """Ask for the entries of a class, from the sample that holds ``score`` for it."""
        own = self.classes[class_name]
        cuts = given(self._selection.cut, own.cut, *cuts)
        weights = given(self._selection.weight, own.weight)
        request = Request(start, columns, cuts, weights, narrow=narrow)
        return self.sample_of(class_name, score), request

    def each_class(
        self,
        start: Callable[[], Accumulator] | None,
        score: str | None,
        columns: Mapping[str, str],
        classes: Iterable[str] | None = None,
        narrow: bool = False,
    ) -> dict[Any, tuple[str, Request]]:
        """A request by (score, class) for each of these classes, or of all."""
        names = self.classes if classes is None else classes
        return {
            (score, name): self.request(start, name, score, columns, (), narrow) for name in names
        }

    def sample_of(self, class_name: str, score: str | None) -> str:
        for_class = self.classes[class_name].sample
        for_score = None if score is None else self._score_samples.get(score)
        if for_class and for_score:
            raise HepfitError(
                f"class '{class_name}' and score '{score}' cannot both have their own sample"
            )
        if not (sample := for_class or for_score or self._selection.sample):
            raise HepfitError(
                f"class '{class_name}' has no sample: give one to it, or to all classes"
            )
        return sample

    def unscaled(self, context: Context, as_yields: bool = False) -> list[str]:
        """A warning where the classes' sums of weights count, and a cross-section is not in them.

        It cancels among the classes of one sample, unless their sums are taken ``as_yields``.
        """
        for score in self._scores():
            samples = dict.fromkeys(self.sample_of(name, score) for name in self.classes)
            stated = [n for n in samples if context.config.samples[n].cross_section is not None]
            if stated and (as_yields or len(samples) > 1):
                return [
                    (
                        f"the cross_section of {', '.join(stated)} is not applied here: each class "
                        "counts by its sum of weights, so give it a weight or a yield"
                    )
                ]
        return []

    def variations_of_samples(self, context: Context) -> set[str]:
        samples = {self.sample_of(name, one) for name in self.classes for one in self._scores()}
        return context.variations_of(samples)

    def are_redefined(self, context: Context, score: str | None, value: str) -> bool:
        """Whether a sample's variation changes the values of an expression."""
        alone = Request(None, {"value": value}, use_sample_weight=False, before_cuts=True)
        return any(context.is_varied(self.sample_of(key, score), alone) for key in self.classes)

    def overlaps(self) -> Steps[list[str]]:
        """Warnings on the entries that are in two classes, in any of the samples."""
        requests = {}
        for one, other in itertools.combinations(self.classes, 2):
            cuts = given(self.classes[one].cut, self.classes[other].cut, self._selection.cut)
            both = (" && ".join(map(enclosed, cuts)) or "1",)
            for score in self._scores():
                if (sample := self.sample_of(one, score)) == self.sample_of(other, score):
                    request = Request(EntryCount, {"any": "1"}, both, use_sample_weight=False)
                    requests[one, other, sample] = sample, request
        return [
            f"{part.sums.entries} entries are in both '{one}' and '{other}', and count in both"
            for (one, other, _), part in (yield from read(requests)).items()
            if part.sums.entries
        ]

    def _scores(self) -> list[str | None]:
        return [*self._score_samples] or [None]
