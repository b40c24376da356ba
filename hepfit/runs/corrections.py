"""A run's corrections: those from files at once, and those from results as these are made."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from hepfit.analysis.registry import BLOCKS
from hepfit.blocks.context import Context, EntryName, stored_file
from hepfit.blocks.corrections import CorrectionEntry, Offer
from hepfit.core.errors import HepfitError
from hepfit.data.corrections import check_name
from hepfit.expr.calls import ExternalFunction
from hepfit.expr.definitions import UNDER
from hepfit.runs.mistakes import Mistakes


class _Awaited(NamedTuple):
    entries: list[EntryName]
    offer: Offer


class Corrections:
    """Keeps the engine's functions. One that awaits a result is there too, for checks alone."""

    def __init__(self, context: Context, mistakes: Mistakes, faulty: Iterable[str]) -> None:
        self._context, self._mistakes = context, mistakes
        self._functions = context.engine.functions
        self._awaited: dict[str, _Awaited] = {}
        self._made: dict[EntryName, Mapping[str | None, Any]] = {}
        # One with a mistake takes any arguments, so that its calls add no more mistakes.
        self._functions |= dict.fromkeys(
            [*faulty, *context.config.corrections], ExternalFunction(None, gives=None)
        )
        for name, entry in context.config.corrections.items():
            try:
                check_name(name)
                if entry.result is None:
                    self._functions[name] = entry.load(context.folder)
                else:
                    self._await(name, entry)
                if entry.file is not None:
                    stored_file(str(entry.file), context)
            except HepfitError as error:
                mistakes.note(("corrections", name), [error])

    @property
    def use_results(self) -> bool:
        return bool(self._awaited)

    def entries_behind(self, called: Iterable[str]) -> list[EntryName]:
        """The entries whose results these corrections are made of."""
        names = (name.partition(UNDER)[0] for name in called)
        own = (self._awaited[name].entries for name in names if name in self._awaited)
        return list(dict.fromkeys(entry for entries in own for entry in entries))

    def take(self, entry: EntryName, by_variation: Mapping[str | None, Any]) -> None:
        """Make the corrections that awaited this entry. Its nominal result is under None."""
        made = self._made
        made[entry] = by_variation
        for name, (entries, offer) in self._awaited.items():
            if entry in entries and all(one in made for one in entries):
                for variation in dict.fromkeys(key for one in entries for key in made[one]):
                    results = [made[one].get(variation, made[one][None]) for one in entries]
                    own = name if variation is None else f"{name}{UNDER}{variation}"
                    try:
                        self._functions[own] = ExternalFunction(
                            offer.inputs, offer.function(*results)
                        )
                    except HepfitError as error:
                        self._mistakes.note(("corrections", name), [error], variation)
                for variation, varied in offer.variations(
                    *(made[one][None] for one in entries)
                ).items():
                    self._functions[f"{name}{UNDER}{variation}"] = ExternalFunction(
                        offer.inputs, varied
                    )

    def variations_of(self, called: Collection[str]) -> list[str]:
        """Those under which these corrections change."""
        known = (key.partition(UNDER) for key in self._functions)
        return [variation for name, _, variation in known if variation and name in called]

    def _await(self, name: str, correction: CorrectionEntry) -> None:
        if any(name in sample.corrections for sample in self._context.config.samples.values()):
            raise HepfitError("a sample has a correction of this name too: rename one of them")
        (block, own), inside = self._located(str(correction.result))
        entries = [(block, own)]
        if correction.over is not None:
            entries.append((block, correction.over.removeprefix(f"{block}.")))
        if all(self._mistakes.exists(("corrections", name), *entry) for entry in entries):
            as_correction = BLOCKS[block].as_correction
            assert as_correction
            offer = as_correction(getattr(self._context.config, block)[own], correction, inside)
            correction.refuse_other_keys(f"a result of {block}", *offer.keys)
            self._awaited[name] = _Awaited(entries, offer)
            self._functions[name] = ExternalFunction(offer.inputs)

    def _located(self, path: str) -> tuple[EntryName, str]:
        """The entry that a path starts with, whose name may hold dots, and the rest of it."""
        block, _, rest = path.partition(".")
        offering = [name for name, one in BLOCKS.items() if one.as_correction]
        if block not in offering or not rest:
            message = f"expected BLOCK.NAME, with BLOCK one of {', '.join(offering)}"
            raise HepfitError(message, key=("result",))
        known = getattr(self._context.config, block)
        names = [name for name in known if f"{rest}.".startswith(f"{name}.")]
        name = max(names, key=len, default=rest.partition(".")[0])
        return (block, name), rest[len(name) + 1 :]
