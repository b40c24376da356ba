"""``against`` in Python: arrays and histograms of several axes, divided into bins of variables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hepfit.core.arrays import as_floats, flat_arrays
from hepfit.core.errors import HepfitError, known_name, under
from hepfit.core.grid import GridSums
from hepfit.core.histogram import Histogram, bin_edges, edges_of_axis
from hepfit.core.variable import Axis, Variable
from hepfit.fitting.against import Cell, Cells, shape_of
from hepfit.fitting.observations.channels import Channel, kind_of
from hepfit.fitting.options import by_name
from hepfit.fitting.task import FitTask


def sliced(task: FitTask, against: Any) -> tuple[FitTask, dict[str, Cells]]:
    """The inclusive task, and its data in the bins of each set of variables."""
    kinds = {kind_of(channel) for channel in task.channels.values()}
    with under("against"):
        if kinds == {("values",)} and isinstance(against, Mapping):
            return task, {name: _events(task, name, own) for name, own in by_name(against).items()}
        if kinds <= {("histogram",), ("passed", "total")} and not isinstance(against, Mapping):
            return _histograms(task, [against] if isinstance(against, str | int) else against)
        raise HepfitError(
            "`against` takes {name: {'value': array, 'bins': ...}} for events, or the names or "
            "numbers of one or two further axes of histograms"
        )


def _events(task: FitTask, name: str, stated: Any) -> Cells:
    variables = stated.get("variables", {name: stated}) if isinstance(stated, Mapping) else {}
    if len(variables) not in (1, 2) or not all(isinstance(v, Mapping) for v in variables.values()):
        raise HepfitError(f"give '{name}' as one variable, or as {{'variables': ...}} with two")
    axes = {key: _axis(key, own) for key, own in variables.items()}
    grid = GridSums({key: axis.edges for key, axis in axes.items()})
    entries = {}
    for channel, data in task.channels.items():
        own = {f"against {key}": _for(channel, one["value"]) for key, one in variables.items()}
        arrays = flat_arrays(values=data["values"], weight=data.get("weight"), **own)
        columns = {key: as_floats(arrays.pop(f"against {key}"), key) for key in variables}
        entries[channel] = arrays, columns, grid.cells(columns)

    def rows(channel: str, cell: Cell) -> Any:
        return entries[channel][2] == np.ravel_multi_index(tuple(np.add(cell, 1)), grid.shape)

    def data_in(cell: Cell) -> dict[str, Channel]:
        return {
            channel: {key: array[rows(channel, cell)] for key, array in arrays.items()}
            for channel, (arrays, _, _) in entries.items()
        }

    sums = np.zeros((1 + len(axes), np.prod(grid.shape) + 1))
    for channel, (arrays, columns, cells) in entries.items():
        low, high = task.channels[channel].get("range") or (-np.inf, np.inf)
        weight = arrays.get("weight", 1.0) * ((arrays["values"] >= low) & (arrays["values"] < high))
        for total, column in zip(sums, [np.ones(1), *columns.values()], strict=True):
            total += np.bincount(cells, weight * np.nan_to_num(column), len(total))
    inside = sums[:, :-1].reshape(-1, *grid.shape)[:, *[slice(1, -1)] * len(axes)]
    with np.errstate(all="ignore"):
        return Cells(axes, data_in, dict(zip(axes, inside[1:] / inside[0], strict=True)))


def _for(channel: str, value: Any) -> Any:
    """A variable's array for a channel. Those of a simultaneous fit each have their own."""
    if not isinstance(value, Mapping):
        return value
    return value[known_name(channel, value, "array for the channel")]


def _axis(name: str, stated: Mapping[str, Any]) -> Axis:
    for key in stated:
        known_name(key, Variable.model_fields, f"setting of '{name}' called")
    if not {"value", "bins"} <= stated.keys():
        raise HepfitError(f"'{name}' needs 'value', an array, and 'bins'")
    edges = bin_edges(stated["bins"], stated.get("range"))
    return Axis(edges=edges, label=stated.get("label", name), unit=stated.get("unit", ""))


def _histograms(task: FitTask, chosen: Sequence[str | int]) -> tuple[FitTask, dict[str, Cells]]:
    split = {
        (channel, key): _Split(data[key], chosen)
        for channel, data in task.channels.items()
        for key in kind_of(data)
    }
    first, *others = split.values()
    if any(other.variables != first.variables for other in others):
        raise HepfitError("the histograms differ in the axes that they are fitted against")
    shape_of(first.variables)

    def data_in(cell: Cell | None) -> dict[str, Channel]:
        return {
            channel: {key: split[channel, key].histogram(cell) for key in kind_of(data)}
            for channel, data in task.channels.items()
        }

    return task.with_data(data_in(None)), {
        "_".join(first.variables): Cells(first.variables, data_in)
    }


class _Split:
    """A UHI histogram: the ``chosen`` axes are the variables, and the other one is fitted."""

    def __init__(self, source: Any, chosen: Sequence[str | int]) -> None:
        count = len(getattr(source, "axes", "x"))
        if len(chosen) not in (1, 2) or count != len(chosen) + 1:
            raise HepfitError(
                "a fit against one or two axes needs a histogram with one axis more than those; "
                f"this one has {count}"
            )
        if source.kind != "COUNT" or source.variances() is None:
            raise HepfitError("the histogram must hold counts with their Σw², as storage=Weight()")
        names = [getattr(axis, "name", "") or f"axis_{i}" for i, axis in enumerate(source.axes)]
        places = [
            one if one in range(count) else names.index(known_name(str(one), names, "axis"))
            for one in chosen
        ]
        order: Any = [*dict.fromkeys([*places, *range(count)])]
        if len(set(places)) < len(places):
            raise HepfitError("the same axis is named twice")
        *axes, self._fitted = (_stored_axis(source.axes[i], names[i]) for i in order)
        self._is_whole = edges_of_axis(source.axes[order[-1]])[1]
        self.variables = dict(zip((names[i] for i in order), axes, strict=False))
        self._sums: Any = np.array(
            [np.transpose(a, order) for a in (source.values(), source.variances())]
        )

    def histogram(self, cell: Cell | None) -> Histogram:
        """Of one cell, or of all together."""
        flat = self._sums.reshape(2, -1, self._sums.shape[-1])
        values, variances = flat.sum(1) if cell is None else self._sums[:, *cell]
        fields: dict[str, Any] = dict(self._fitted) | {"whole_numbers": self._is_whole}
        return Histogram(values=values, variances=variances, **fields)


def _stored_axis(axis: Any, name: str) -> Axis:
    edges = edges_of_axis(axis)[0]
    label = axis.member("fTitle") if hasattr(axis, "member") else getattr(axis, "label", "")
    return Axis(edges=edges, label=label or name, unit=getattr(axis, "unit", ""))
