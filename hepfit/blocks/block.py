"""What a top-level key of the config declares about itself."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from hepfit.blocks.context import Context, EntryName, Steps
from hepfit.blocks.corrections import CorrectionEntry, Offer
from hepfit.config.sections import Section
from hepfit.plot.canvas.drawing import Drawing


@dataclass(frozen=True)
class Block:
    """``steps`` turns an ``entry`` into a result, whose figures ``drawings`` lists.

    The entries that it ``waits_for`` start with it, so that they share its pass over a sample.
    ``result_names`` gives the names inside the result, nested as they are there, so that
    ``require`` can be checked before the run. Where it gives None, any name may stand.

    A block with ``with_variations`` has its steps run again under each variation of what it reads
    or waits for, and for each of the entries that ``own_variations`` gives by name. That function
    joins the nominal result and the varied ones; an untouched variation gets the nominal itself.

    ``as_correction`` lets a result serve as a function in expressions. It gets the entry, the
    correction that names it, and what the correction's ``result`` says after the entry's name.
    """

    description: str
    entry: type[Section]
    steps: Callable[[Any, Context], Steps[Any]]
    drawings: Callable[[Any], Iterable[Drawing]]
    waits_for: Callable[[Any], Iterable[EntryName]] = lambda entry: ()
    result_names: Callable[[Any, Context], dict[str, Any] | None] = lambda entry, context: None
    with_variations: Callable[[Any, Mapping[str, Any]], Any] | None = None
    own_variations: Callable[[Any], Mapping[str, Any]] = lambda entry: {}
    as_correction: Callable[[Any, CorrectionEntry, str], Offer] | None = None

    @property
    def field(self) -> Any:
        entries = dict[str, self.entry]  # type: ignore[name-defined]
        return entries, Field(default_factory=dict, description=self.description)
