"""Advance all entries together, so that each sample is read once per round.

An entry's steps run once as they are, and once more for each variation that changes what they get.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hepfit.analysis.registry import BLOCKS
from hepfit.blocks.context import Context, EntryName, Reads, Steps
from hepfit.blocks.fits.sweight_checks import checking_sweights
from hepfit.config.document import Document, Mistake, refuse
from hepfit.core.errors import HepfitError, KeyPath
from hepfit.core.progress import Progress
from hepfit.data.members import added
from hepfit.data.request import Filled
from hepfit.data.summary import InputFile
from hepfit.runs.corrections import Corrections
from hepfit.runs.mistakes import Mistakes
from hepfit.runs.reading import Piece, Pieces, Reading

_THROUGH_A_CORRECTION = (
    ", through a correction; make that result from a sample that does not use the correction"
)


@dataclass(eq=False)
class _Task:
    """One run of an entry's steps. It needs ``pieces`` filled, waits for an entry, or is over.

    The pieces come from ``reads``. They must wait for the entries behind their corrections, which
    are in ``lacks``.
    """

    entry: EntryName
    variation: str | None
    steps: Steps[Any]
    answered: int = 0
    pieces: Pieces | None = None
    reads: Reads = field(default_factory=dict)
    lacks: list[EntryName] = field(default_factory=list)
    waits_for: EntryName | None = None
    result: Any = None

    def wanted(self) -> list[Piece]:
        return [piece for pieces in (self.pieces or {}).values() for piece in pieces]


@dataclass
class _Runs:
    """An entry's tasks by variation. ``variations`` also has those that change nothing in it."""

    context: Context
    uses: dict[EntryName, None] = field(default_factory=dict)  # samples and other entries
    tasks: dict[str | None, _Task] = field(default_factory=dict)
    variations: dict[str, None] = field(default_factory=dict)
    unstarted: list[str] = field(default_factory=list)  # of the entry's own variations
    kept: dict[Hashable, Filled] = field(default_factory=dict)  # nominal answers, for variations


class Schedule:
    """``check`` finds the mistakes of some entries and what they need; ``complete`` runs them."""

    def __init__(self, context: Context, document: Document, dropped: Collection[KeyPath]) -> None:
        self.results: dict[EntryName, Any] = {}
        self.context, self.mistakes = context, Mistakes(context.config, document, dropped)
        self.reading = Reading(context, self.mistakes)
        faulty = [str(path[1]) for path in dropped if path[0] == "corrections" and len(path) > 1]
        self._corrections = Corrections(context, self.mistakes, faulty)
        self._runs: dict[EntryName, _Runs] = {}
        self._unchecked: list[Piece] = []
        self._waiting: list[_Task] = []
        self._samples_vary = any(one.variations for one in context.config.samples.values())

    def check(self, wanted: Iterable[EntryName], named_samples: Iterable[str]) -> list[Mistake]:
        """Reads no event. ``named_samples`` are checked even if no entry gets as far as them."""
        for entry in wanted:
            self.start(entry)
        self._check([name for name in named_samples if name in self.context.config.samples])
        # An entry that only announced its expressions goes on to what it needs first.
        while announcing := [task for task in self._reading() if _only_announces(task)]:
            for task in announcing:
                self._advance(task, {})
            self._check()
        return self.mistakes.found

    def complete(self, progress: Progress) -> None:
        while tasks := self._fillable():
            # What needs no pass goes first, so that all that follows from it shares the next one.
            ready = [
                task for task in tasks if not self._unfilled(task) and not self._is_ahead(task)
            ]
            filled = (
                {}
                if ready
                else self.reading.fill(p for task in tasks for p in self._unfilled(task))
            )
            self._answer(ready or tasks, filled, progress)
            self._ask_again()
            self._check()
            refuse(self.mistakes.found)
        progress("computing results", len(self._runs), len(self._runs))

    def uses(self, entry: EntryName) -> list[EntryName]:
        """The samples that an entry has read, and the entries that it has waited for."""
        return list(self._runs[entry].uses)

    def stored_files(self, entry: EntryName) -> dict[str, InputFile]:
        return self._runs[entry].context.stored_files

    def start(self, entry: EntryName) -> None:
        if entry not in self._runs:
            self._runs[entry] = _Runs(
                replace(self.context, name=entry[1], nominal_values={}, stored_files={})
            )
            self._begin(entry, None)

    def _begin(self, entry: EntryName, variation: str | None) -> None:
        runs, block = self._runs[entry], BLOCKS[entry[0]]
        section = getattr(self.context.config, entry[0])[entry[1]]
        own = block.own_variations(section)
        section = section if variation is None else own.get(variation, section)
        context = replace(runs.context, variation=variation)
        steps = checking_sweights(block.steps(section, context), context)
        task = runs.tasks[variation] = _Task(entry, variation, steps)
        for other in block.waits_for(section):
            if self.mistakes.exists(entry, *other):
                self.start(other)
        runs.variations |= dict.fromkeys(own)
        runs.unstarted = [name for name in own if name not in runs.tasks]
        self._advance(task, None)
        for name in own if variation is None else ():
            self._vary(task, name, True)

    def _vary(self, task: _Task, variation: str, is_touched: bool) -> None:
        """The nominal task has met a variation."""
        runs = self._runs[task.entry]
        runs.variations[variation] = None
        if is_touched and variation not in runs.tasks:
            self._begin(task.entry, variation)

    def _advance(self, task: _Task, answer: Any) -> None:
        task.pieces, task.waits_for, task.answered = None, None, task.answered + 1
        task.lacks = []
        try:
            need = task.steps.send(answer)
        except StopIteration as stop:
            task.result = stop.value
            self._finish(task.entry)
        except HepfitError as error:
            self.mistakes.note(task.entry, getattr(error, "errors", [error]), task.variation)
        else:
            if not isinstance(need, tuple):
                self._ask(task, need)
            elif self.mistakes.exists(task.entry, *need):
                self._wait(task, need)

    def _ask(self, task: _Task, reads: Reads) -> None:
        task.pieces = self.reading.pieces(task.entry, reads, task.variation)
        self._unchecked += task.wanted()
        called = self.reading.called(task.wanted()) if self._corrections.use_results else []
        behind = self._corrections.entries_behind(called)
        task.reads, task.lacks = reads, []
        for need in [entry for entry in behind if entry not in self.results]:
            if self._is_circle(task, need, _THROUGH_A_CORRECTION):
                task.pieces = None
                return
            task.lacks.append(need)
            self.start(need)
        self._runs[task.entry].uses |= {("samples", name): None for name, _ in reads.values()}
        self._runs[task.entry].uses |= dict.fromkeys(behind)
        if task.variation is None and BLOCKS[task.entry[0]].with_variations:
            nominal = [piece.request for piece in task.wanted()]
            names = [name for piece in task.wanted() for name in piece.member.variations]
            names += [name for entry in behind for name in self._runs[entry].variations]
            names += self._corrections.variations_of(called)
            for name in dict.fromkeys(names):
                if name not in self._runs[task.entry].tasks:
                    varied = self.reading.pieces(task.entry, reads, name).values()
                    self._vary(task, name, [p.request for own in varied for p in own] != nominal)

    def _ask_again(self) -> None:
        """Corrections bring the variations of their results, so pieces change once those exist."""
        for task in self._reading():
            if task.lacks and all(entry in self.results for entry in task.lacks):
                self._ask(task, task.reads)

    def _is_circle(self, task: _Task, need: EntryName, advice: str = "") -> bool:
        if circle := self._way(need, task.entry):
            message = f"needs its own result: {' -> '.join(map('.'.join, [task.entry, *circle]))}"
            self.mistakes.note(task.entry, [HepfitError(message + advice, subject=need[1])])
        return bool(circle)

    def _wait(self, task: _Task, need: EntryName) -> None:
        if not self._is_circle(task, need):
            task.waits_for = need
            self._runs[task.entry].uses[need] = None
            self._waiting.append(task)
            self.start(need)
            self._release()

    def _way(self, start: EntryName, goal: EntryName) -> list[EntryName]:
        """The entries from one to another, if each waits for the next."""
        if start == goal:
            return [goal]
        tasks = self._runs[start].tasks.values() if start in self._runs else ()
        needs = {need for task in tasks for need in (task.waits_for, *task.lacks) if need}
        ways = (self._way(need, goal) for need in needs)
        return next(([start, *way] for way in ways if way), [])

    def _hand_over(self, task: _Task, need: EntryName) -> None:
        task.waits_for = None
        self._waiting.remove(task)
        other = self._runs[need]
        own = other.tasks.get(task.variation) if task.variation else None
        if task.variation is None and BLOCKS[task.entry[0]].with_variations:
            for name in other.variations:
                self._vary(task, name, name in other.tasks)
        self._advance(task, own.result if own else self.results[need])

    def _finish(self, entry: EntryName) -> None:
        runs, join = self._runs[entry], BLOCKS[entry[0]].with_variations
        if not runs.unstarted and all(t.result is not None for t in runs.tasks.values()):
            result = nominal = runs.tasks[None].result
            if join and runs.variations:
                tasks = runs.tasks
                result = join(
                    nominal,
                    {v: tasks[v].result if v in tasks else nominal for v in runs.variations},
                )
            self.results[entry], runs.kept = self.reading.blinding.noted(entry, result), {}
            self._corrections.take(entry, {name: one.result for name, one in runs.tasks.items()})
        self._release()

    def _release(self) -> None:
        """Advance the tasks whose wait is over."""
        while task := next(filter(self._may_go_on, self._waiting), None):
            assert task.waits_for
            self._hand_over(task, task.waits_for)

    def _may_go_on(self, task: _Task) -> bool:
        return task.waits_for in self.results and not self._is_ahead(task)

    def _answer(
        self, tasks: list[_Task], filled: dict[Hashable, Filled], progress: Progress
    ) -> None:
        users = Counter(piece.identity for task in tasks for piece in self._unfilled(task))
        for task, pieces in [(task, task.pieces or {}) for task in tasks]:
            progress("computing results", len(self.results), len(self._runs))
            answer = partial(self._taken, task, filled, users)
            try:
                answers = {
                    key: added(list(map(answer, own)))
                    for key, own in pieces.items()
                    if own[0].request.start
                }
            except HepfitError as error:
                task.pieces = None
                self.mistakes.note(task.entry, [error], task.variation)
            else:
                self._advance(task, answers)
            self._release()

    def _taken(
        self, task: _Task, filled: dict[Hashable, Filled], users: Counter[Hashable], piece: Piece
    ) -> Filled:
        """Steps may change what they get, so an answer that is needed again is copied."""
        runs, identity = self._runs[task.entry], piece.identity
        may_vary = self._samples_vary or self._corrections.use_results or len(runs.tasks) > 1
        if task.variation is None and may_vary and identity in filled:
            runs.kept[identity] = filled.pop(identity)
        if identity in runs.kept:
            return deepcopy(runs.kept[identity])
        users[identity] -= 1
        return deepcopy(filled[identity]) if users[identity] else filled.pop(identity)

    def _reading(self) -> list[_Task]:
        tasks = (task for runs in self._runs.values() for task in runs.tasks.values())
        return [task for task in tasks if task.pieces is not None]

    def _fillable(self) -> list[_Task]:
        """An entry's tasks wait together, so that no variation gets ahead of the nominal one."""
        held_back = {task.entry for task in self._reading() if task.lacks}
        return [task for task in self._reading() if task.entry not in held_back]

    def _is_ahead(self, task: _Task) -> bool:
        nominal = self._runs[task.entry].tasks[None]
        return task is not nominal and nominal.result is None and task.answered >= nominal.answered

    def _unfilled(self, task: _Task) -> list[Piece]:
        kept = self._runs[task.entry].kept
        return [
            piece for piece in task.wanted() if piece.request.start and piece.identity not in kept
        ]

    def _check(self, samples: Iterable[str] = ()) -> None:
        pieces, self._unchecked = self._unchecked, []
        self.reading.check(pieces, samples)


def _only_announces(task: _Task) -> bool:
    return bool(task.wanted()) and not any(piece.request.start for piece in task.wanted())
