"""Entries on a grid of variables: Σw and Σw² in each cell, or any accumulator for each."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hepfit.core.additive import Additive, Columns, SharedColumns, once, packed_once
from hepfit.core.arrays import as_floats
from hepfit.core.edge_search import FEW_EDGES, count_edges, levels_in_rows
from hepfit.core.float_keys import float32_below
from hepfit.core.numpy_speed import Packed, confine, packed, packed_counts
from hepfit.core.results import Floats


@dataclass(frozen=True)
class Thresholds:
    """Bins a column as rising cuts on it do, where edges would not: see ``levels``."""

    values: Floats


# The bins of each column, by its name: edges, or thresholds.
Grid = Mapping[str, Floats | Thresholds]
# A cell's key, and the columns and weights of its entries.
CellEntries = tuple[Any, Columns, Floats | None]


class OnGrid(Additive):
    """Entries that are NaN or infinite in a column with edges are in no cell, and are counted."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.shape = tuple(
            len(bins.values) + 2 if isinstance(bins, Thresholds) else len(bins) + 1
            for bins in grid.values()
        )
        self.nan = self.infinite = 0

    @property
    def _binning(self) -> Hashable:
        return tuple(
            (bins.values.tobytes(),) if isinstance(bins, Thresholds) else np.asarray(bins).tobytes()
            for bins in self.grid.values()
        )

    def cells(self, columns: Columns) -> NDArray[np.intp]:
        """Each entry's index in the flattened grid, or the number of cells if it is in none."""
        cell, nan, infinite = once(columns, self.grid, self._binning, partial(self._find, columns))
        self.nan += nan
        self.infinite += infinite
        return cell

    def _find(self, columns: Columns) -> tuple[NDArray[np.intp], int, int]:
        cell: Any = None
        undefined = []
        for (name, bins), size in zip(self.grid.items(), self.shape, strict=True):
            values = columns[name]
            values = (
                values if values.dtype == np.float32 else as_floats(values, "a histogram's values")
            )
            if isinstance(bins, Thresholds):
                index = levels(bins.values, values)
            else:
                what = "bin", np.asarray(bins).tobytes()
                index = once(columns, [name], what, partial(bin_index, bins, values))
                undefined += [] if np.isfinite(values).all() else [values]
            if cell is not None:
                cell = cell * size
                cell += index
            cell = index if cell is None else cell
        if not undefined:
            return np.asarray(cell), 0, 0
        lost = ~np.isfinite(undefined).all(axis=0)
        nan = int(np.count_nonzero(np.isnan(undefined).any(axis=0)))
        return np.where(lost, math.prod(self.shape), cell), nan, int(np.count_nonzero(lost)) - nan


class GridSums(OnGrid):
    """``sums[0]`` is Σw and ``sums[1]`` Σw², each with an axis per column, flow bins included."""

    ADDED: ClassVar[tuple[str, ...]] = ("sums", "nan", "infinite")

    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self.sums = np.zeros((2, *self.shape))

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        counts = weighted_counts(
            self.cells(columns), packed_once(columns, weight), self.sums[0].size + 1
        )
        self.sums += counts[:, :-1].reshape(self.sums.shape)

    @property
    def inside(self) -> Floats:
        """``sums`` without the underflow and overflow of the columns with edges."""
        flows = [not isinstance(bins, Thresholds) for bins in self.grid.values()]
        return self.sums[:, *(slice(1, -1) if has else slice(None) for has in flows)]


class PerCell(OnGrid):
    """An accumulator for each cell inside the edges: ``per_cell[i, j]``, with bins counted from 0.

    ``start`` makes one, or maps each cell to what makes its own. A subclass may ``split`` the
    entries in another way than by a grid.
    """

    ADDED: ClassVar[tuple[str, ...]] = ("filled", "nan", "infinite")

    def __init__(
        self, start: Callable[[], Any] | Mapping[Any, Callable[[], Any]], grid: Mapping[str, Floats]
    ) -> None:
        super().__init__(grid)
        self.start = start
        self.filled: dict[Any, Any] = {}

    def __getitem__(self, cell: Any) -> Any:
        """With one variable, a cell is a bin's number. One that got no entries is made empty."""
        if cell not in self.filled:
            self.filled[cell] = (self.start if callable(self.start) else self.start[cell])()
        return self.filled[cell]

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        for cell, own, weights in self.split(columns, weight):
            self[cell].fill(own, weights)

    def split(self, columns: Columns, weight: Floats | None) -> Iterator[CellEntries]:
        """The grid's own columns are not handed on."""
        cells = partial(self._sorted, self.cells(columns))
        order, stretches = once(columns, self.grid, ("order", self._binning), cells)
        names = [name for name in columns if name not in self.grid]

        def parts() -> list[Columns]:
            ordered = {name: columns[name].take(order) for name in names}
            own = ({name: ordered[name][rows] for name in names} for rows in stretches.values())
            return [SharedColumns(one, {}) for one in own]

        weight = None if weight is None else weight.take(order)
        found = once(columns, columns, ("parts", self._binning, *columns), parts)
        for (cell, rows), own in zip(stretches.items(), found, strict=True):
            yield cell, own, None if weight is None else weight[rows]

    def _sorted(self, cells: NDArray[np.intp]) -> tuple[NDArray[np.intp], dict[Any, slice]]:
        """The entries in the order of their cells, and the stretch that each cell has there."""
        size = math.prod(self.shape)
        order = np.argsort(cells.astype(np.min_scalar_type(size)), kind="stable")  # a radix sort
        counts = np.bincount(cells, minlength=size + 1)[:-1].reshape(self.shape)
        ends = np.cumsum(counts).reshape(self.shape)
        return order, {
            tuple(cell.tolist()) if cell[1:].size else cell.item(): slice(
                ends[*cell + 1] - counts[*cell + 1], ends[*cell + 1]
            )
            for cell in np.argwhere(counts[(slice(1, -1),) * counts.ndim])
        }


def bin_index(edges: Floats, values: NDArray[Any]) -> NDArray[np.intp]:
    """0 for underflow, 1 to n for the bins [low, high), n + 1 for overflow and NaN."""
    if len(edges) <= FEW_EDGES:
        return (len(edges) - count_edges(np.less, values, edges)).astype(np.intp)
    count = len(edges) - 1
    width = (edges[-1] - edges[0]) / count
    if not values.ndim or np.abs(edges - edges[0] - width * np.arange(count + 1)).max() > width / 4:
        return np.searchsorted(edges, values, side="right")
    # Arithmetic finds the nearest edge; the stated edge itself decides the side.
    origin, precision = float(edges[0] - width / 2), np.float64
    if values.dtype == np.float32 and 1e-30 < 1e-5 * np.abs(edges).max() < width < 1e25:
        # Rounded up, the edges have the same float32 numbers below them.
        precision, edges = values.dtype.type, np.asarray(-float32_below(-edges), values.dtype)
    with np.errstate(over="ignore"):
        position = np.subtract(values, origin, dtype=precision)
        position *= float(1 / width)
    confine(position, count)
    nearest: NDArray[np.intp] = position.astype(np.intp)
    nearest += ~(values < edges.take(nearest, out=position, mode="clip"))
    return nearest


def levels(thresholds: Floats, score: Floats) -> NDArray[np.intp]:
    """0 for NaN, and otherwise 1 + how many of the rising thresholds the score is above."""
    if len(thresholds) > FEW_EDGES:
        return levels_in_rows(thresholds[None], score)
    level = count_edges(np.greater, score, thresholds)
    level += (score == score).view(np.uint8)
    return level.astype(np.intp)


def weighted_counts(cell: NDArray[np.intp], weight: Floats | Packed | None, size: int) -> Floats:
    """Σw and Σw² per cell."""
    both: Any = weight if weight is None or weight.dtype.kind == "c" else packed(weight.real)
    sums = packed_counts(cell, both, size)
    return np.array([sums.real, sums.imag])
