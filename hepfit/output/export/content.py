"""All that one result has to show and to export."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from hepfit.core.results import Result
from hepfit.core.tables import Binned, Export, Table
from hepfit.core.unique_names import UniqueNames

Kind = TypeVar("Kind", bound=Export)


@dataclass(frozen=True)
class Content:
    block: str
    name: str
    result: Result

    @cached_property
    def tables(self) -> list[Table]:
        return self.result.tables()

    @cached_property
    def exports(self) -> list[Export]:
        return self.result.exports()

    @property
    def title(self) -> str:
        return f"{self.block}.{self.name}"


def named_exports(contents: Iterable[Content], *kinds: type[Kind]) -> Iterator[tuple[str, Kind]]:
    """The exports of these kinds, each under a name that is the same in every format."""
    names = UniqueNames()
    for content in contents:
        for export in content.exports:
            name = names.new(content.block, content.name, export.name)
            if isinstance(export, kinds):
                yield name, export
            for variation, varied in (
                export.variations.items() if isinstance(export, Binned) else ()
            ):
                own = names.new(name, variation)
                if isinstance(varied, kinds):
                    yield own, varied
