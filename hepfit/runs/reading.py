"""The one way from an entry's requests to the engine: members, variations and blinding."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from hepfit.blocks.blinding import Blinding
from hepfit.blocks.context import Context, EntryName, Reads, stored_file
from hepfit.core.errors import HepfitError
from hepfit.data.engine.cache import key_of
from hepfit.data.engine.sample_checks import SampleMistakes
from hepfit.data.members import Member, members_of, shared_files, unknown_names, weighted
from hepfit.data.request import Filled, Request
from hepfit.data.summary import SampleSummary
from hepfit.expr import quoted
from hepfit.runs.mistakes import Mistakes


class Piece(NamedTuple):
    """One member's part of an entry's request. Those with one ``identity`` get one answer."""

    entry: EntryName
    variation: str | None
    member: Member
    request: Request
    identity: Hashable
    purpose: Hashable = None  # the same under all variations


Pieces = dict[Any, list[Piece]]  # by the key that the entry gave to its request


class Reading:
    def __init__(self, context: Context, mistakes: Mistakes) -> None:
        self.blinding = Blinding(context.config)
        self._context, self._mistakes = context, mistakes
        self._members: dict[str, list[Member]] = {}
        self._read: dict[str, SampleSummary] = {}
        self._checked: set[str] = set()

    @property
    def samples(self) -> list[str]:
        """The samples with files that have been asked for so far."""
        return list(dict.fromkeys(one.name for own in self._members.values() for one in own))

    def members(self, name: str) -> list[Member]:
        """No members if the sample has a mistake, which is noted."""
        if name not in self._members:
            self._members[name] = []
            try:
                self._members[name] = members_of(name, self._context.samples[name])
            except HepfitError as error:
                if not self._mistakes.is_dropped("samples", error.subject):
                    self._mistakes.note(("samples", name), [error])
            else:
                for inner in self._context.samples[name].combine or ():
                    self.members(inner)  # to be checked and summarised too
        return self._members[name]

    def pieces(self, entry: EntryName, reads: Reads, variation: str | None) -> Pieces:
        found = {
            (key, member.name): (member, self._own(member, request, variation))
            for key, (sample, request) in reads.items()
            if self._mistakes.exists(entry, "samples", sample)
            for member in self.members(sample)
            if request.member in (None, member.name)
        }
        guarded = self.blinding.guarded(entry, list(found.values()), variation is None)
        pieces: Pieces = {key: [] for key in reads}
        for ((key, _), (member, _)), request in zip(found.items(), guarded, strict=True):
            content = key_of(request) or object()
            purpose = entry, key, reads[key][0], member.name
            pieces[key].append(
                Piece(entry, variation, member, request, (purpose, content), purpose)
            )
        return pieces

    def called(self, pieces: Iterable[Piece]) -> list[str]:
        """The corrections that must be ready before these pieces are filled."""
        called: list[str] = []
        for piece in pieces:
            with suppress(HepfitError):  # which the check of its sample reports
                called += self._context.engine.called(piece.member.sample, piece.request)
        return called

    def check(self, pieces: Iterable[Piece], samples: Iterable[str] = ()) -> None:
        """Note the mistakes in these pieces and in their samples, and in the ``samples`` named."""
        by_member = _by_member(pieces)
        for name in samples:
            self.members(name)
        for name in self._members:
            if name not in self._checked:
                self._checked.add(name)
                for member in self.members(name):
                    by_member[member.name] = [
                        *self._trials(name, member),
                        *by_member.get(member.name, ()),
                    ]
        for name, asked in by_member.items():
            sample = self._context.samples[name]
            try:
                found = self._context.engine.check(sample, [piece.request for piece in asked])
            except SampleMistakes as mistakes:
                self._mistakes.note(("samples", name), mistakes.errors)
                found = mistakes.by_request
            except HepfitError as error:
                self._mistakes.note(("samples", name), [error])
                found = []
            errors: dict[tuple[Any, str | None], list[HepfitError]] = {}
            for piece, own in zip(asked, found, strict=False):
                errors.setdefault((piece.entry, piece.variation), []).extend(own)
            for (owner, variation), own in errors.items():
                self._mistakes.note(owner, own, variation)

    def fill(self, pieces: Iterable[Piece]) -> dict[Hashable, Filled]:
        """One pass over each member, after one for its Σw if it is scaled."""
        filled: dict[Hashable, Filled] = {}
        for name, asked in _by_member(pieces).items():
            try:
                requests = [
                    weighted(one.request, one.member, self._factor(one.member)) for one in asked
                ]
                found = self._pass(name, requests)
                _compare_entries(asked, found)
            except HepfitError as error:
                raise self._mistakes.placed(error, [one.entry for one in asked], name) from error
            filled |= dict(zip((one.identity for one in asked), found, strict=True))
        return filled

    def summaries(self) -> dict[str, SampleSummary]:
        found = dict(self._read)
        for name, members in self._members.items():
            if members and members[0].above and all(one.name in self._read for one in members):
                factors = {one.name: self._factor(one) for one in members}
                warnings = tuple(shared_files(members, self._read))
                found[name] = SampleSummary(files=(), members=factors, warnings=warnings)
        return self.blinding.withheld(found)

    def _pass(self, name: str, requests: Sequence[Request]) -> list[Filled]:
        filled, summary = self._context.engine.fill(self._context.samples[name], requests, name)
        self._read.setdefault(name, summary)
        for correction in self._context.config.samples[name].corrections.values():
            if correction.file is not None:
                stored_file(str(correction.file), self._context)
        return filled

    def _factor(self, member: Member) -> float:
        if not member.is_scaled:
            return 1.0
        if member.name not in self._read:
            self._pass(member.name, [])
        return member.factor(
            self._read[member.name].sum_of_weights, self._context.config.style.lumi
        )

    def _own(self, member: Member, request: Request, variation: str | None) -> Request:
        return member.request(
            request, partial(self._context.engine.resolver, member.sample), variation
        )

    def _trials(self, name: str, member: Member) -> list[Piece]:
        """Requests that try a sample's own expressions, so that a mistake is placed at its line."""
        sample, owner = self._context.samples[name], ("samples", name)
        meanings = {
            one: partial(self._context.engine.resolver, one.sample) for one in self.members(name)
        }
        try:
            self._mistakes.note(owner, list(unknown_names(sample, meanings)))
        except HepfitError:
            return []  # The check of its files says what is wrong.
        trials: list[tuple[str | None, Request]] = (
            [(None, Request(None, {}))] if member.above or sample.blind else []
        )
        for variation, own in sample.variations.items():
            known = {key: quoted(key) for key in own.define if member.knows(key, meanings[member])}
            trials += [(variation, Request(None, {key: text})) for key, text in known.items()]
            trials.append((variation, Request(None, {})))
        return [
            Piece(owner, variation, member, self._own(member, request, variation), object())
            for variation, request in trials
        ]


def _compare_entries(asked: Sequence[Piece], found: Sequence[Filled]) -> None:
    """A list of weights, such as LHEScaleWeight, would count each event many times.

    This concerns a sample's variations. A classifier warns of its own.
    """
    counted = [(piece, one.per_event) for piece, one in zip(asked, found, strict=True)]
    nominal = {piece.purpose: own for piece, own in counted if piece.variation is None}
    for piece, per_event in counted:
        is_of_sample = piece.variation in piece.member.variations
        if is_of_sample and per_event != nominal.get(piece.purpose, per_event):
            now, usual = ("events", "objects") if per_event else ("objects", "events")
            raise HepfitError(
                f"in variation '{piece.variation}', {'.'.join(piece.entry)} would count {now} "
                f"instead of {usual}"
                + ": take one of the list, as in LHEScaleWeight[0]"
                * (not per_event)
            )


def _by_member(pieces: Iterable[Piece]) -> dict[str, list[Piece]]:
    grouped: dict[str, dict[Hashable, Piece]] = {}
    for piece in pieces:
        grouped.setdefault(piece.member.name, {}).setdefault(piece.identity, piece)
    return {name: list(asked.values()) for name, asked in grouped.items()}
