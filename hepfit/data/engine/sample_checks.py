"""Finding every mistake in a sample and its requests from the files' headers."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence

from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.data.engine.cache import Cache, key_of
from hepfit.data.engine.jobs import branches_for, missing_branches, naming, with_skip_hint
from hepfit.data.engine.open_files import OpenFiles
from hepfit.data.engine.sources import Source
from hepfit.data.engine.stored_weights import stored_weights
from hepfit.data.readers import BadFileError, Reader, catching_mistakes
from hepfit.data.request import Filled, Request, given
from hepfit.data.sample_spec import SampleSpec
from hepfit.expr import Column, Scope
from hepfit.expr.calls import ExternalFunction
from hepfit.expr.definitions import Resolver

# Past the first and the last file, others are opened only while that stays cheap.
MAX_FILES = 16
MAX_SECONDS = 1.0
TRIAL_ENTRIES = 100

_Found = tuple[int | None, HepfitError]  # after the request's number, or None for the sample


class SampleMistakes(HepfitError):
    """Mistakes in a sample itself, each with its key; ``by_request`` has those of the requests."""

    def __init__(self, errors: list[HepfitError], by_request: list[list[HepfitError]]) -> None:
        message = "\n".join(map(str, errors))
        super().__init__(message, key=errors[0].key, subject=errors[0].subject)
        self.errors, self.by_request = errors, by_request


def check_requests(
    sample: SampleSpec,
    requests: Sequence[Request],
    sources: Sequence[Source],
    files: OpenFiles,
    cache: Cache | None,
    functions: Mapping[str, ExternalFunction],
) -> list[list[HepfitError]]:
    """Each request's mistakes; the sample's own are raised. Each is named in one file only."""
    by_request: list[list[HepfitError]] = [[] for _ in requests]
    own: list[HepfitError] = []
    blamed: set[object] = set()
    bad: list[BadFileError] = []
    stated = sample.cut, sample.weight, sample.define, sample.sum_of_weights
    asked = key_of(stated, requests, {name: one.inputs for name, one in functions.items()})
    checked, deadline = 0, time.monotonic() + MAX_SECONDS
    for number, source in enumerate(_spread_out(sources)):
        is_costly = number >= MAX_FILES or (number > 1 and time.monotonic() > deadline)
        if is_costly and (checked or own):
            break
        found: list[_Found] = []
        # A rerun need not open a file that passed the same check.
        key = f"checked {asked} {bool(checked)} {source.identity!a}"
        memory = cache if asked and source.identity else None
        if memory and memory.load(key):
            checked += 1
            continue
        try:
            with files.borrow(source, keep=True) as reader:
                trial = _FileCheck(sample, source, reader, functions)
                found = list(trial.run(requests, not checked))
            found = [(owner, naming(source, e) if checked else e) for owner, e in found]
            checked += 1
            if memory and not found:
                memory.store(key, True)
        except BadFileError as error:
            bad.append(error)
            if sample.on_bad_file != "skip":
                own.append(with_skip_hint(error))
        except HepfitError as error:
            found = [(None, error)]
        for owner, mistake in {(owner, e.key, str(e)): (owner, e) for owner, e in found}.values():
            if (owner, mistake.key, mistake.subject) not in blamed:
                (own if owner is None else by_request[owner]).append(mistake)
        blamed |= {(owner, mistake.key, mistake.subject) for owner, mistake in found}
    if not checked and not own:
        own.append(HepfitError(f"no file can be read: {bad[0]}", key=("files",)))
    if own:
        raise SampleMistakes(own, by_request)
    return by_request


def _spread_out(sources: Sequence[Source]) -> list[Source]:
    """The first, the last, some at even steps between them, then the rest."""
    every = range(len(sources))
    order = dict.fromkeys([0, every[-1], *every[:: max(1, len(every) // (MAX_FILES - 1))], *every])
    return [sources[index] for index in order]


def _at(key: KeyPath, error: HepfitError) -> HepfitError:
    return HepfitError(str(error), key=key, subject=error.subject)


class _FileCheck:
    """Tries everything out on one file: on no entries, or on a few where collections meet."""

    def __init__(
        self,
        sample: SampleSpec,
        source: Source,
        reader: Reader,
        functions: Mapping[str, ExternalFunction],
    ) -> None:
        self._functions = functions
        self._sample, self._source, self._reader = sample, source, reader
        self._known: dict[tuple[str, str], list[HepfitError]] = {}
        self._defined_as = {text: name for name, text in sample.define.items()}

    def run(self, requests: Sequence[Request], start_sums: bool) -> Iterator[_Found]:
        sample = self._sample
        yield from self._of_definitions()
        for role, text in (("cut", sample.cut), ("weight", sample.weight)):
            for one in given(text):
                yield from self._of_expression(None, (role,), role, one)
        if isinstance(sample.sum_of_weights, str):
            with catching_mistakes() as caught:
                stored_weights(self._source, sample.sum_of_weights)
            yield from ((None, error) for error in caught)
        for number, request in enumerate(requests):
            for role, text in _roles(request):
                yield from self._of_expression(number, (), role, text)
            whole = request.in_sample(sample.cut, sample.weight)
            if start_sums and not any(self._mistakes(*pair) for pair in _roles(whole)):
                yield from ((number, error) for error in self._try_out(whole))

    def _of_definitions(self) -> Iterator[_Found]:
        """One that is never used may lack its branches: samples can share a ``define``."""
        resolve = Resolver(self._sample.define, self._reader.has, self._functions)
        for name in self._sample.define:
            with catching_mistakes() as caught:
                resolve.definition(name)
            for error in caught:
                yield None, _at(("define", self._defined_as.get(error.subject or "", name)), error)

    def _of_expression(
        self, owner: int | None, key: KeyPath, role: str, text: str
    ) -> Iterator[_Found]:
        for error in self._mistakes(role, text):
            if error.subject != text and error.subject in self._defined_as:
                yield None, _at(("define", self._defined_as[error.subject]), error)
            else:
                yield owner, _at(key, error)

    def _mistakes(self, role: str, text: str) -> list[HepfitError]:
        if (role, text) not in self._known:
            self._known[role, text] = self._find(role, text)
        return self._known[role, text]

    def _find(self, role: str, text: str) -> list[HepfitError]:
        define, reader = self._sample.define, self._reader
        resolve = Resolver(define, reader.has, self._functions)
        with catching_mistakes() as caught:
            resolve(text)
        for error in caught:
            # It may be a misspelt column name such as "time (ms)".
            odd_names = [name for name in reader.branches() if not name.isidentifier()]
            hint = suggest(error.subject or text, odd_names)
            if "did you mean" not in hint or error.subject in self._defined_as:
                return [error]
            return [HepfitError(f"{error}; nor is it a column{hint}", subject=error.subject)]
        if missing := list(missing_branches(resolve, reader, define)):
            return missing
        # From the inside out, to blame the definition that is wrong and not its user.
        trials = [(one, Request(None, {"value": one})) for one in resolve.mentions]
        trials += [(text, Request(None, {}, cuts=(text,)))] if role == "cut" else []
        trials += [(text, Request(None, {}, weights=(text,)))] if role == "weight" else []
        for tried, trial in trials:
            for mistake in self._try_out(trial):
                return [HepfitError(str(mistake), subject=tried)]
        return []

    def _try_out(self, request: Request) -> list[HepfitError]:
        define, reader = self._sample.define, self._reader
        with catching_mistakes() as caught:
            columns = reader.read(branches_for(request.expressions, define, reader), 0, 0)
            entries = range(0)
            # No header says whether two collections are equally long: a counter may be repeated.
            if len(_collections_among(columns)) > 1 and request.start:
                entries = range(min(TRIAL_ENTRIES, reader.entries))
                columns = reader.read(list(columns), 0, len(entries))
            scope = Scope(columns, entries, define, (), self._functions)
            selection = request.selected(scope)
            if request.start:
                Filled(request.start()).fill(selection)
        return caught


def _collections_among(columns: Mapping[str, Column]) -> set[str]:
    """By their usual names: Jet for Jet_pt and for Jet.pt."""
    stems = (re.match(r"(.+?)[_./:]", name) for name, one in columns.items() if one.offsets)
    return {stem[1] for stem in stems if stem}


def _roles(request: Request) -> list[tuple[str, str]]:
    groups = {"value": request.columns.values(), "cut": request.cuts, "weight": request.weights}
    return [(role, text) for role, texts in groups.items() for text in texts]
