"""Tables of numbers in bins, as functions in expressions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.grid import bin_index
from hepfit.core.results import Floats
from hepfit.expr.calls import Input

SYSTEMATIC = Input("systematic", "string", ("nominal", "central", "up", "down"), optional=True)


def by_value(arguments: Sequence[Any]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each combination of values that occurs among arrays and constants, and the mask for it."""
    if not arguments:
        yield (), np.True_
        return
    for value in np.unique(arguments[0]).tolist():
        for rest, mask in by_value(arguments[1:]):
            if np.any(mask := mask & (arguments[0] == value)):
                yield (value, *rest), mask


@dataclass(frozen=True)
class BinnedLookup:
    """A function of ``inputs``: each real one has its ``edges``, and the others choose a table.

    ``tables`` is keyed by the values of those others, in order. An optional input that is left out
    takes its first choice. With ``clamp``, the nearest bin applies beyond the edges.
    """

    inputs: tuple[Input, ...]
    edges: Sequence[Floats]
    tables: Mapping[Any, Floats]
    clamp: bool = False

    @classmethod
    def with_errors(
        cls, axes: Mapping[str, Floats], values: Floats, errors: Floats, clamp: bool
    ) -> "BinnedLookup":
        """A function of the axes and, optionally, of "up" or "down"."""
        shifted = (values, values, values + errors, values - errors)
        tables: Any = {(key,): one for key, one in zip(SYSTEMATIC.choices, shifted, strict=True)}
        return cls((*map(Input, axes), SYSTEMATIC), list(axes.values()), tables, clamp)

    def __call__(self, *arguments: Any) -> Floats:
        arguments += tuple(one.choices[0] for one in self.inputs[len(arguments) :])
        given = list(zip(self.inputs, arguments, strict=True))
        reals = [(one.name, np.atleast_1d(value)) for one, value in given if one.kind == "real"]
        keys = [(one.name, value) for one, value in given if one.kind != "real"]
        bins = tuple(
            self._bins(*real, edges) for real, edges in zip(reals, self.edges, strict=True)
        )
        result = np.asarray(np.nan)
        for key, mask in by_value([value for _, value in keys]):
            self._check_key(key, [name for name, _ in keys])
            result = np.where(mask, self.tables[key][bins], result)
        for _, values in reals:
            result = np.where(np.isnan(values), np.nan, result)
        return result

    def _bins(self, name: str, values: Floats, edges: Floats) -> Any:
        if not self.clamp and (outside := (values < edges[0]) | (values >= edges[-1])).any():
            raise HepfitError(
                f"{name} = {values[outside][0]:.7g} is outside its range, from {edges[0]:g} to "
                f"below {edges[-1]:g}: cut such entries, or set 'clamp: true' for the nearest bin"
            )
        return bin_index(edges, values).clip(1, len(edges) - 1) - 1

    def _check_key(self, key: tuple[Any, ...], names: list[str]) -> None:
        for place, (name, value) in enumerate(zip(names, key, strict=True)):
            known = dict.fromkeys(one[place] for one in self.tables if one[:place] == key[:place])
            if value not in known:
                listed = ", ".join(map(repr, known))
                raise HepfitError(f"there is no value for {name} = {value!r}, only for {listed}")
