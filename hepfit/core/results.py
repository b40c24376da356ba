"""The base of every result: frozen, typed, and complete enough to redraw without the input."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo

from hepfit.core.errors import HepfitError, HepfitWarning, suggest
from hepfit.core.tables import Export, Table
from hepfit.core.tables.markup import NOTEBOOK_STYLE, warnings_as_html

Floats = NDArray[np.float64]


Varied = TypeVar("Varied", bound="Result")
Key = TypeVar("Key")


class Bulk:
    """Marks an array, on its way to disk, as too long for results.json."""

    def __init__(self, array: Floats) -> None:
        self.array = array


def _frozen(value: Any) -> Floats:
    array = np.array(value, dtype=np.float64)
    array.flags.writeable = False
    return array


def _mark_bulk(array: Floats, info: SerializationInfo) -> Any:
    return Bulk(array) if info.context == "store" else array


# Field types for results. Both hold a read-only float64 copy, of any shape.
Array = Annotated[Floats, PlainValidator(_frozen)]
BulkArray = Annotated[Floats, PlainValidator(_frozen), PlainSerializer(_mark_bulk)]


class Record(BaseModel):
    """A frozen part of a result. An undefined number is NaN; one that does not apply is None."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data.

        Returns:
            The attributes as nested dicts, with arrays as NumPy arrays.

        Example:
            >>> round(fit.to_dict()["parameters"]["sig.mean"]["value"], 1)
            91.2
        """
        return self.model_dump()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _same(self.__dict__, other.__dict__)


class Result(Record):
    """What every result offers. Results cannot be changed, and ``print`` shows their tables.

    An undefined number is NaN; one that does not apply is None.

    Attributes:
        warnings: What should be checked before the result is used.
    """

    warnings: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        """All tables of the result, as a terminal, a notebook and the report show them.

        Returns:
            Each `Table`, with the main one first.

        Example:
            >>> [table.title for table in fit.tables()]
            ['Parameters', 'Goodness of fit', 'Shapes over the fit range']
        """
        raise NotImplementedError

    def exports(self) -> list[Export]:
        """The histograms, curves and files that a run writes out, besides the tables.

        Returns:
            A record for each, with its ``name`` and its arrays.

        Example:
            >>> [export.name for export in fit.exports()]
            ['data', 'expected', 'model']
        """
        return []

    def table(self, title: str | None = None) -> Table:
        """One table of the result.

        Args:
            title: Its title. By default it is the main table.

        Returns:
            The `Table`.

        Example:
            >>> latex = fit.table("Goodness of fit").to_latex()
        """
        tables = self.tables()
        for table in tables:
            if title in (None, table.title):
                return table
        raise HepfitError(f"no table '{title}'{suggest(str(title), (t.title for t in tables))}")

    def to_dataframe(self, title: str | None = None) -> Any:
        """One table as a pandas DataFrame. This needs the ``pandas`` extra.

        Args:
            title: The table's title. By default it is the main table.

        Returns:
            The numbers unrounded, with errors and intervals in columns of their own.

        Example:
            >>> fit.to_dataframe()["parameter"].tolist()[:2]
            ['sig.yield', 'sig.mean']
        """
        return self.table(title).to_dataframe()

    def all_warnings(self) -> list[str]:
        """The warnings of this result and of all results inside it.

        Returns:
            Each warning once, after the name of the result that it belongs to.

        Example:
            >>> run.all_warnings()
            []
        """
        return list(dict.fromkeys(_warnings_in(self, "")))

    def _warned(self, *messages: str) -> Self:
        """With these warnings after its own, each once."""
        return self.model_copy(update={"warnings": tuple(dict.fromkeys(self.warnings + messages))})

    def _announced(self) -> Self:
        """Issue the warnings: the last step of a public function. A run prints them itself."""
        for message in self.all_warnings():
            warnings.warn(message, HepfitWarning, stacklevel=3)
        return self

    def __repr__(self) -> str:
        warned = "\n".join(f"warning: {text}" for text in self.all_warnings())
        return "\n\n".join([*map(Table.to_text, self.tables()), warned]).rstrip()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        tables = "".join(map(Table.to_html, self.tables()))
        return NOTEBOOK_STYLE + tables + warnings_as_html(self.all_warnings())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


def all_keys(mappings: Iterable[Iterable[Key]]) -> list[Key]:
    """Each key that any of these has, in the order in which they first appear."""
    return list(dict.fromkeys(key for mapping in mappings for key in mapping))


def without_warnings_of(nominal: Result, varied: Varied) -> Varied:
    """A varied result with only the warnings that are new, whatever numbers they quote."""
    said = {re.sub(r"\d+", "", text) for text in nominal.warnings}
    own = tuple(text for text in varied.warnings if re.sub(r"\d+", "", text) not in said)
    return varied.model_copy(update={"warnings": own})


def _warnings_in(value: Any, prefix: str) -> Iterator[str]:
    if isinstance(value, Result):
        yield from (prefix + message for message in value.warnings)
    if isinstance(value, Record):
        for field in value.__dict__.values():
            yield from _warnings_in(field, prefix)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _warnings_in(item, f"{prefix}{name}: ")


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, np.ndarray | float) and isinstance(b, np.ndarray | float):
        return bool(np.array_equal(a, b, equal_nan=True))
    return type(a) is type(b) and bool(a == b)
