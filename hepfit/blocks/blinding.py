"""Keeping what a fit blinds out of everything that a run writes.

A window belongs to the data, not to the fit that names it. Every request passes ``Blinding``, which
removes the window's entries from each entry that reads the same quantity with the same selection.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hepfit.blocks.context import EntryName
from hepfit.blocks.origins import Origin, Spelling, mentions, requests_of, same_data, share_files
from hepfit.blocks.shared_keys import SharedKeys
from hepfit.core.histogram import Histogram
from hepfit.data.members import Member, outside
from hepfit.data.request import Request
from hepfit.data.summary import SampleSummary
from hepfit.expr import enclosed, quoted, redefined
from hepfit.expr.syntax import number, shortened
from hepfit.fitting.fit_records import Window
from hepfit.fitting.observations.base import overlapping


def blind_windows(source: Origin, config: SharedKeys) -> tuple[Window, ...]:
    """The windows that any fit of the config blinds in this data, for a block to mark them."""
    found = {window for other, window in _declared(config) if same_data(source, other, config)}
    return tuple(sorted(found))


def blinded(histogram: Histogram, entry: Origin, config: SharedKeys) -> Histogram:
    """With NaN in each bin that overlaps a window.

    The flow bins go too: with them, any total of the same events would give the hidden sum.
    """
    if not (windows := blind_windows(entry, config)):
        return histogram
    hidden = overlapping(histogram.edges, windows)
    flows = ("underflow", "overflow", "underflow_variance", "overflow_variance")
    fields: dict[str, Any] = dict(histogram) | dict.fromkeys(flows, math.nan) | {"blind": windows}
    for name in ("values", "variances"):
        fields[name] = np.where(hidden, np.nan, fields[name])
    fields["pairs"] = histogram.pairs and histogram.pairs.without(hidden)
    return Histogram(**fields)


class _Hidden(NamedTuple):
    """A window in the first column of a request. The last column is what it hides."""

    member: Member
    request: Request
    window: Window


class Blinding:
    def __init__(self, config: SharedKeys) -> None:
        self._config = config
        self._hidden = [
            _Hidden(*asked, window)
            for origin, window in _declared(config)
            for asked in requests_of(origin, config)
        ]
        self._blinded_in = {
            member.name: name
            for name, sample in config.samples.items()
            if sample.blind
            for member in self._members(name)
        }
        self._cuts: dict[tuple[EntryName, str], dict[str, None]] = {}  # by entry and member
        self._notes: dict[EntryName, dict[str, None]] = {}
        self._exposed: dict[EntryName, None] = {}

    def guarded(
        self, entry: EntryName, asked: Sequence[tuple[Member, Request]], is_nominal: bool
    ) -> list[Request]:
        """The requests, without the entries that are hidden from this entry of the config.

        They go from all of its requests, or a total would give their number by subtraction.
        """
        for member, _ in asked:
            is_open = not member.blind and member.sample.cross_section is None
            if is_open and (name := self._blinded_in.get(member.name)):
                note = (
                    f"'{member.name}' is blinded only as a part of '{name}', so this may show the "
                    "hidden entries: add `blind` to that sample too"
                )
                self._notes.setdefault(entry, {})[note] = None
        for hidden in self._hidden if is_nominal and not self._marks_points(entry) else ():
            for member in dict.fromkeys(member for member, _ in asked):
                if share_files(member, hidden.member):
                    self._judge(entry, member, [one for own, one in asked if own == member], hidden)
        return [
            replace(request, cuts=(*request.cuts, *self._cuts.get((entry, member.name), ())))
            for member, request in asked
        ]

    def noted(self, entry: EntryName, result: Any) -> Any:
        """The result, with a warning on what was left out of it or may give it away."""
        notes = list(self._notes.get(entry, ()))
        if isinstance(result, Histogram) and result.blind and self._exposed:
            names = ", ".join(".".join(one).removeprefix("histograms.") for one in self._exposed)
            notes.append(
                f"this histogram is blinded, but {names} of the same sample may hold the hidden "
                "events"
            )
        return (
            result.model_copy(update={"warnings": (*result.warnings, *notes)}) if notes else result
        )

    def withheld(self, summaries: Mapping[str, SampleSummary]) -> dict[str, SampleSummary]:
        """The summaries without the totals from which a hidden count follows by subtraction."""
        members = {name: self._members(name) for name in self._config.samples}
        blinded = [
            (hidden.member, not hidden.request.in_sample(hidden.member.sample.cut, None).cuts)
            for hidden in self._hidden
            if len(hidden.request.columns) == 1
        ]
        blinded += [
            (one, True)
            for name, own in members.items()
            for one in own
            if self._config.samples[name].blind
        ]
        kept = dict(summaries)
        for member, entries_too in blinded:
            for name, summary in kept.items():
                if not summary.members and share_files(members[name][0], member):
                    kept[name] = _without_totals(summary, entries_too)
        return kept

    def _members(self, sample: str) -> list[Member]:
        return [member for member, _ in requests_of(Origin(sample), self._config)]

    def _marks_points(self, entry: EntryName) -> bool:
        """A fit to blinded points keeps their x, to show where they are."""
        parts = self._config.fits[entry[1]].parts.values() if entry[0] == "fits" else ()
        return any(one.points and blind_windows(one.points.origin, self._config) for one in parts)

    def _judge(
        self, entry: EntryName, member: Member, asked: list[Request], hidden: _Hidden
    ) -> None:
        x, *_, y = [*hidden.request.columns.values()] * 2
        is_close = member.sample.cut == hidden.member.sample.cut
        for resolved in (True, False):
            mine, theirs = (
                Spelling(member.sample, resolved),
                Spelling(hidden.member.sample, resolved),
            )
            quantity = theirs(y)
            texts = {text for one in asked for use, text in one.columns.items() if use != "event"}
            columns = set(map(mine, texts))
            cuts = [mine.conditions(request) for request in asked]
            # Classes and parts divide a selection, so what counts is what all requests share.
            differences = set.intersection(*cuts) ^ theirs.conditions(hidden.request)
            is_spectrum = columns == {quantity}
            if not is_spectrum:
                differences = {one for one in differences if not mentions([one], quantity)}
            is_read = mentions(columns.union(*cuts) - theirs.conditions(hidden.request), quantity)
            if is_read and not differences:
                spellings = [x, *map(quoted, member.sample.define), *asked[0].columns.values()]
                borrowed = redefined(x, list(hidden.member.sample.define.items()))
                text = next((one for one in spellings if mine(one) == theirs(x)), borrowed)
                low, high = (number(limit) for limit in hidden.window)
                cut = outside(f"{enclosed(text)} >= {low} && {enclosed(text)} < {high}")
                self._cuts.setdefault((entry, member.name), {})[cut] = None
                if not (is_spectrum and entry[0] in ("histograms", "fits")):
                    span = "from {:g} to {:g}".format(*hidden.window)
                    note = f"a fit blinds {shortened(x)} {span}, so those entries are left out"
                    self._notes.setdefault(entry, {})[note] = None
                self._exposed.pop(entry, None)
                return
            is_close |= is_read or not differences
        if is_close and (entry, member.name) not in self._cuts:
            self._exposed[entry] = None


def blinded_origins(config: SharedKeys) -> list[tuple[Origin, Window | str]]:
    """All that the config blinds: the fits' windows, and the samples' conditions."""
    conditions = [(Origin(name), one.blind) for name, one in config.samples.items() if one.blind]
    return [*_declared(config), *conditions]


def _without_totals(summary: SampleSummary, entries_too: bool) -> SampleSummary:
    update: dict[str, Any] = {"cutflow": (), "sum_of_weights": None}
    if entries_too:
        update["files"] = tuple(file.model_copy(update={"entries": None}) for file in summary.files)
    return summary.model_copy(update=update)


def _declared(config: SharedKeys) -> Iterator[tuple[Origin, Window]]:
    for fit in config.fits.values():
        for part in fit.parts.values():
            known = [name for name in part.histograms.values() if name in config.histograms]
            sources = [config.histograms[name] for name in known]
            if (source := part.points or part.efficiency) and (part.points or source.file):
                sources.append(source)
            yield from ((one.origin, window) for one in sources for window in part.blind)
