"""From a request on any sample, combined, blinded or varied, to requests on samples with files."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

from hepfit.core.errors import HepfitError, suggest
from hepfit.data.request import Filled, Request, given
from hepfit.data.sample_spec import SampleSpec
from hepfit.data.summary import SampleSummary
from hepfit.expr import enclosed, redefined
from hepfit.expr.definitions import Resolver
from hepfit.expr.syntax import Redefinitions

PER_PICOBARN = 1000.0  # events in 1/fb


@dataclass(frozen=True)
class Member:
    """A sample with files, and the combined samples ``above`` it, from the outermost in."""

    name: str
    sample: SampleSpec
    above: tuple[SampleSpec, ...] = ()

    @property
    def variations(self) -> list[str]:
        return [name for layer in (*self.above, self.sample) for name in layer.variations]

    @property
    def blind(self) -> tuple[str, ...]:
        return given(*(layer.blind for layer in (*self.above, self.sample)))

    @property
    def is_scaled(self) -> bool:
        return bool(self.above) and self.sample.cross_section is not None

    @property
    def lumi(self) -> float | None:
        return next((layer.lumi for layer in reversed(self.above) if layer.lumi), None)

    def knows(self, name: str, meaning: Callable[[], Resolver]) -> bool:
        defined = any(name in layer.define for layer in (*self.above, self.sample))
        return defined or meaning().has_branch(name)

    def factor(self, sum_of_weights: float | None, usual_lumi: float | None) -> float:
        """cross-section × luminosity / Σw. Without any luminosity it is that of 1/fb."""
        if sum_of_weights is None or not sum_of_weights > 0:
            message = "has no positive Σw over events to normalise by: give it sum_of_weights"
            raise HepfitError(f"'{self.name}' {message}")
        events = float(self.sample.cross_section or 0) * PER_PICOBARN
        return events * (self.lumi or usual_lumi or 1.0) / sum_of_weights

    def request(
        self, asked: Request, meaning: Callable[[], Resolver], variation: str | None = None
    ) -> Request:
        """What this member must fill. A variation that it does not depend on changes nothing."""
        own, layers = self.sample, (*self.above, self.sample)
        shared_names = _innermost(layer.define for layer in self.above)
        names = tuple(item for item in shared_names if item[0] not in own.define)
        varied = [layer.variations.get(variation or "") for layer in layers]
        changes = _innermost(one.define for one in varied if one)
        with suppress(HepfitError):  # a mistake in the sample's corrections, which a check reports
            changes += meaning().varied_calls(variation) if variation else ()
        *outer, weight = (
            layer.weight if one is None or one.weight is None else one.weight
            for layer, one in zip(layers, varied, strict=True)
        )

        def meant(text: str, base: Redefinitions = names, more: Redefinitions = changes) -> str:
            nominal = redefined(text, base)
            changed = redefined(text, base + more)
            if changed != nominal and _differ(meaning, nominal, changed):
                return changed
            return nominal if nominal != text and _differ(meaning, text, nominal) else text

        def conditions(cut: str, base: Redefinitions = names) -> tuple[str, ...]:
            # Term by term, so that what is not touched stays shared with the nominal request.
            if (whole := meant(cut, base)) == cut:
                return (cut,)
            try:
                return tuple(meant(term, base) for term in meaning().terms(cut))
            except HepfitError:
                return (whole,)

        shared = () if asked.before_cuts else given(*(layer.cut for layer in self.above))
        # The blinded entries stay out whatever a variation does to them.
        hidden = [meant(outside(text), more=()) for text in self.blind]
        cuts = (*hidden, *(term for cut in (*shared, *asked.cuts) for term in conditions(cut)))
        factors = (*(given(*outer) if asked.use_sample_weight else ()), *asked.weights)
        columns = {name: meant(text) for name, text in asked.columns.items()}
        weights = tuple(map(meant, factors))
        found = replace(asked, columns=columns, cuts=cuts, weights=weights, member=None)
        if own.cut and not asked.before_cuts and (terms := conditions(own.cut, ())) != (own.cut,):
            found = replace(found, cuts=terms + found.cuts, before_cuts=True)
        if weight and asked.use_sample_weight and (weight := meant(weight, ())) != own.weight:
            found = replace(found, weights=(weight, *found.weights), use_sample_weight=False)
        return found


def _innermost(layers: Iterable[Mapping[str, str]]) -> Redefinitions:
    """One meaning for each name: a shift that two layers state must not be applied twice."""
    return tuple({name: text for layer in layers for name, text in layer.items()}.items())


def outside(condition: str) -> str:
    """The cut that removes the entries for which a condition holds, and no others."""
    return f"!Alt$({enclosed(condition)}, 0)"


def _differ(meaning: Callable[[], Resolver], one: str, other: str) -> bool:
    try:
        return meaning()(one) is not meaning()(other)
    except HepfitError:  # which the check of the request reports
        return True


def unknown_names(
    sample: SampleSpec, members: Mapping[Member, Callable[[], Resolver]]
) -> Iterator[HepfitError]:
    """A variation of a misspelt name would shift nothing, and pass for a small error."""
    for variation, own in sample.variations.items():
        for name in own.define:
            if not any(member.knows(name, meaning) for member, meaning in members.items()):
                message = f"there is no branch or definition '{name}' to vary"
                key = "variations", variation, "define", name
                yield HepfitError(message + suggest(name, sample.define), key=key)


def members_of(name: str, sample: SampleSpec, above: tuple[SampleSpec, ...] = ()) -> list[Member]:
    if not sample.combine:
        return [Member(name, sample, above)]
    inside = (members_of(key, one, (*above, sample)) for key, one in sample.combine.items())
    return [member for members in inside for member in members]


def weighted(request: Request, member: Member, factor: float) -> Request:
    """Members' sums must add, so all of a combined sample's are weighted if one is."""
    everyone = members_of("", member.above[0]) if member.above else []
    layers = [layer for one in everyone for layer in (*one.above, one.sample)]
    if member.is_scaled or any(layer.weight or layer.variations for layer in layers):
        return replace(request, weights=(*request.weights, repr(factor)))
    return request


def added(parts: Sequence[Filled]) -> Filled:
    """The members' answers as one. The first takes in the others."""

    def add(total: Filled, part: Filled) -> Filled:
        if total.per_event != part.per_event:
            raise HepfitError("one member's entries are events, and another's are objects in them")
        total.merge(part)
        total.sum_of_weights = None
        return total

    return reduce(add, parts)


def shared_files(members: Sequence[Member], read: Mapping[str, SampleSummary]) -> Iterator[str]:
    """Warnings on the members that read the same tree of a file."""
    files = {
        one.name: {os.path.realpath(file.path) for file in read[one.name].files if file.size}
        for one in members
    }
    for one, other in combinations(members, 2):
        trees = {one.sample.tree, other.sample.tree} - {None}
        is_same = one.sample.files is other.sample.files
        if len(trees) < 2 and (is_same or files[one.name] & files[other.name]):
            yield (
                f"'{one.name}' and '{other.name}' share files: an entry that passes the cuts of "
                "both counts twice"
            )
