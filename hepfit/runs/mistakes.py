"""The mistakes that a run finds in its entries, each placed at a line of the config."""

from collections.abc import Collection, Iterable

from hepfit.blocks.context import EntryName
from hepfit.blocks.shared_keys import SharedKeys
from hepfit.config.document import Document, Mistake
from hepfit.core.errors import HepfitError, KeyPath, suggest


class Mistakes:
    """``dropped`` are the parts of the config that were found wrong earlier, and are not in it."""

    def __init__(
        self, config: SharedKeys, document: Document, dropped: Collection[KeyPath]
    ) -> None:
        self.found: list[Mistake] = []
        self._config, self._document, self._dropped = config, document, dropped
        self._said: dict[str, set[EntryName]] = {}

    def note(
        self, entry: EntryName, errors: list[HepfitError], variation: str | None = None
    ) -> None:
        """A mistake in the user's text comes again in each expression that is built around it."""
        placed = [error for error in errors if self._states(entry, error.subject)]
        said = {str(error) for error in placed}
        for error in errors:
            before = self._said.get(str(error), set())
            is_of_a_sample = any(block == "samples" for block, _ in before)
            is_repeat = str(error) in said or (is_of_a_sample and entry not in before)
            if variation is None and (error in placed or not is_repeat):
                self.found.append(self._document.blame(entry, error))
            elif variation is not None and not before:
                key = ("variations", variation) if entry[0] == "samples" else error.key
                message = f"in variation '{variation}': {error}"
                self.found.append(self._document.mistake((*entry, *key), message, error.subject))
            self._said[str(error)] = {*before, entry}

    def exists(self, asker: EntryName, block: str, name: str) -> bool:
        known = getattr(self._config, block)
        if name not in known and not self.is_dropped(block, name):
            message = f"{block} has no '{name}'{suggest(name, known)}"
            self.note(asker, [HepfitError(message, subject=name)])
        return name in known

    def is_dropped(self, block: str, name: str | None) -> bool:
        return bool({(block,), (block, name)} & set(self._dropped))

    def placed(self, error: HepfitError, askers: Iterable[EntryName], sample: str) -> HepfitError:
        """An error from a pass, at the entry that holds the text at fault, or at the sample."""
        users = (entry for entry in askers if self._states(entry, error.subject))
        return HepfitError(str(self._document.blame(next(users, ("samples", sample)), error)))

    def _states(self, entry: EntryName, text: str | None) -> bool:
        return self._document.mistake(entry, "", text) != self._document.mistake(entry, "")
