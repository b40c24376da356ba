"""What a fit fills from a sample itself: once for all entries, or for each bin of a variable."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hepfit.core.additive import Additive, Columns
from hepfit.core.errors import HepfitError
from hepfit.core.grid import PerCell
from hepfit.core.results import Floats
from hepfit.core.variable import Axis, Variable
from hepfit.data.request import Request
from hepfit.fitting.against import Cell, shape_of
from hepfit.fitting.fit_records import Window


class Filling(NamedTuple):
    """A request, and how its accumulator and whether that counts events become a fit's input.

    ``span`` is the range of the request's first column that the fit can see.
    """

    sample: str
    request: Request
    finish: Callable[[Any, bool], Any]
    span: Window = (-np.inf, np.inf)


class Located(Additive):
    """An accumulator, with the sums for the mean of each variable over the entries in ``span``."""

    ADDED: ClassVar[tuple[str, ...]] = ("sums", "moments")

    def __init__(self, start: Callable[[], Any], variables: tuple[str, ...], span: Window) -> None:
        self.sums, self.moments = start(), np.zeros(1 + len(variables))
        self._means, self._span = [f"mean {name}" for name in variables], span

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        own = {name: values for name, values in columns.items() if name not in self._means}
        self.sums.fill(own, weight)
        first = next(iter(own.values()))
        seen = ((first >= self._span[0]) & (first < self._span[1])) * (
            1.0 if weight is None else weight
        )
        self.moments += [seen.sum(), *(seen @ columns[name] for name in self._means)]


def in_cells(filling: Filling, variables: Mapping[str, Variable]) -> tuple[str, Request]:
    """The same request, with an accumulator for each cell of these variables."""
    request = filling.request
    assert request.start is not None
    grid = {f"against {name}": variable.axis().edges for name, variable in variables.items()}
    start = partial(PerCell, partial(Located, request.start, tuple(variables), filling.span), grid)
    columns = {
        f"{use} {name}": v.value for use in ("against", "mean") for name, v in variables.items()
    }
    return filling.sample, replace(request, start=start, columns={**request.columns, **columns})


def sums_in(cells: PerCell, cell: Cell, may_be_empty: bool = True) -> Any:
    """A cell's own accumulator."""
    key = cell if len(cell) > 1 else cell[0]
    if not may_be_empty and key not in cells.filled:
        raise HepfitError("there are no entries")
    return cells[key].sums


def means_in(filled: list[PerCell], axes: Mapping[str, Axis]) -> dict[str, Floats]:
    """Each variable's mean in each cell, over the entries of all these together."""
    moments = np.zeros((*shape_of(axes), 1 + len(axes)))
    for cells in filled:
        for cell, found in cells.filled.items():
            moments[cell] += found.moments
    with np.errstate(all="ignore"):
        return {name: moments[..., 1 + i] / moments[..., 0] for i, name in enumerate(axes)}
