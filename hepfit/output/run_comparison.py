"""Two runs side by side: each table cell and histogram that moved, and by how many σ."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hepfit.analysis.inputs import may_share_events
from hepfit.analysis.run_result import Run
from hepfit.config.document import dotted, from_python
from hepfit.core.results import Record, Result
from hepfit.core.tables import Binned, Cell, Limit, Measurement, Table, format_cell
from hepfit.output.table_rows import naming_columns

# Less than this is the rounding of sums taken in another order.
_SAME = 1e-10
SHARED_EVENTS = (
    "No shift is given in σ where both runs may have read the same events: their errors are then "
    "correlated, and a difference well within them can still be significant."
)


class Change(Record):
    """``sigmas`` is (second − first) / √(σ₁² + σ₂²), with each error on the side of the other.

    It is None for a result that the two runs may have made from the same events.
    """

    result: str
    quantity: str
    first: str
    second: str
    difference: float | None = None
    sigmas: float | None = None


class RunComparison(Result):
    """What differs between two runs.

    Attributes:
        changes: Each number that moved: its ``result`` and ``quantity``, the ``first`` and the
            ``second`` value as text, their ``difference``, and that in ``sigmas``.
        settings: The differences of the configs and the inputs, in the same form.
        unchanged: The results that are the same in both runs.
        sharing_events: The results that moved and have an input file in common. Their shifts are
            not given in σ, since their errors are correlated.
    """

    changes: tuple[Change, ...]
    settings: tuple[Change, ...]
    unchanged: tuple[str, ...]
    sharing_events: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        notes = []
        if any(item.sigmas is not None for item in self.changes):
            notes.append(
                "A shift in σ takes the two runs as independent: they have no file in common."
            )
        if self.sharing_events:
            notes.append(f"{SHARED_EVENTS} This holds for {', '.join(self.sharing_events)}.")
        if self.unchanged:
            notes.append(f"The same in every table and histogram: {', '.join(self.unchanged)}")
        tables = [moved_table(self.changes, "\n".join(notes))]
        if settings := [(item.quantity, item.first, item.second) for item in self.settings]:
            tables.append(Table("Config and inputs", ["key", "first", "second"], settings))
        return tables


def moved_table(changes: Sequence[Change], note: str = "") -> Table:
    """Without the column of σ if it would be empty."""
    rows = [
        (
            *(item.result, item.quantity, item.first, item.second),
            None if item.difference is None else float(f"{item.difference:.3g}"),
            None if item.sigmas is None else round(item.sigmas, 2),
        )
        for item in changes
    ]
    columns = ["result", "quantity", "first", "second", "difference", "in σ"]
    end = None if any(item.sigmas is not None for item in changes) else -1
    title = "Moved" if rows else "Nothing moved"
    return Table(title, columns[:end], [row[:end] for row in rows], note)


def compared(first: Run, second: Run) -> RunComparison:
    changes, unchanged, sharing = [], [], []
    for title, old, new in _paired(results_of(first), results_of(second)):
        if old is None or new is None:
            found = [_change(title, "", *("present" if one else "absent" for one in (old, new)))]
        else:
            cells = _paired(*_cells_of(old, new)), _binned_cells(old, new)
            found = [
                _change(title, quantity, a, b)
                for pairs in cells
                for quantity, a, b in pairs
                if not _is_same(a, b)
            ]
        sources = (run.provenance.source_of(title) for run in (first, second))
        has_sigmas = any(item.sigmas is not None for item in found)
        if has_sigmas and may_share_events(*(one.files_behind(title) for one in sources)):
            found = [item.model_copy(update={"sigmas": None}) for item in found]
            sharing.append(title)
        changes += found
        unchanged += [] if found else [title]
    stated = _paired(_settings_of(first), _settings_of(second))
    return RunComparison(
        changes=tuple(changes),
        settings=tuple(_change("", key, a, b) for key, a, b in stated if a != b),
        unchanged=tuple(unchanged),
        sharing_events=tuple(sharing),
    )


def _paired(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((key, first.get(key), second.get(key)) for key in {**first, **second})


def results_of(run: Run) -> dict[str, Result]:
    return {f"{block}.{name}": result for block, name, result in run.entries(samples=True)}


def _settings_of(run: Run) -> dict[str, str]:
    source = run.provenance
    settings = {
        dotted(path): str(node.plain())
        for path, node in from_python(source.config).walk()
        if not isinstance(node.value, dict) and not any(isinstance(key, int) for key in path)
    }
    settings |= {f"size of {file.path}": str(file.size) for file in source.files}
    settings |= {f"version of {name}": version for name, version in source.versions.items()}
    return settings | ({"--max-entries": str(source.max_entries)} if source.max_entries else {})


def _cells_of(first: Result, second: Result) -> list[dict[str, Cell]]:
    """Each result's cells, under names made of their table, row and column."""
    cells: list[dict[str, Cell]] = [{}, {}]
    titled = [{table.title: table for table in result.tables()} for result in (first, second)]
    for title, *tables in _paired(*titled):
        width = max(naming_columns(table) for table in tables if table)
        for table, found in zip(tables, cells, strict=True):
            for row in table.rows if table else ():
                name = ", ".join(filter(None, map(format_cell, row[:width])))
                for column, cell in zip(table.columns[width:], row[width:], strict=True):
                    key = ": ".join(filter(None, (title, name, column))).removesuffix(": value")
                    while key in found:
                        key += "′"
                    found[key] = cell
    return cells


def _binned_cells(first: Result, second: Result) -> Iterator[tuple[str, Cell, Cell]]:
    """Of each histogram with the same bins in both, the bin that moved by the most σ."""
    named = [{e.name: e for e in r.exports() if isinstance(e, Binned)} for r in (first, second)]
    for name, old, new in _paired(*named):
        if old is None or new is None:
            continue
        edges = [[axis.values.tolist() for axis in binned.axes] for binned in (old, new)]
        if edges[0] != edges[1]:
            yield f"{name} bin edges".strip(), "", "changed"
            continue
        (a, a_variance), (b, b_variance) = old.contents(flow=False), new.contents(flow=False)
        with np.errstate(all="ignore"):
            shifts = np.nan_to_num(np.abs(b - a) / np.sqrt(a_variance + b_variance))
        at = np.unravel_index(shifts.argmax(), shifts.shape)
        spans = (f"{e[i]:g} to {e[i + 1]:g}" for e, i in zip(edges[0], at, strict=True))
        yield (
            f"{name} bin that moved most, of {a.size}: {', '.join(spans)}".strip(),
            Measurement(a[at], math.sqrt(a_variance[at])),
            Measurement(b[at], math.sqrt(b_variance[at])),
        )


def _numbers(cell: Cell) -> list[float]:
    if isinstance(cell, Measurement):
        return [cell.value, *cell.errors]
    if isinstance(cell, Limit):
        return [math.nan, cell.value]
    return [] if isinstance(cell, str | bool | None) else [cell]


def _is_same(a: Cell, b: Cell) -> bool:
    first, second = _numbers(a), _numbers(b)
    if not first or len(first) != len(second):
        return format_cell(a) == format_cell(b)
    return bool(np.allclose(first, second, rtol=_SAME, atol=0, equal_nan=True))


def _change(result: str, quantity: str, a: Cell, b: Cell) -> Change:
    change = Change(result=result, quantity=quantity, first=format_cell(a), second=format_cell(b))
    difference = sigmas = None
    first, second = _numbers(a), _numbers(b)
    if first and second and math.isfinite(shift := float(second[0]) - float(first[0])):
        difference = shift
        if isinstance(a, Measurement) and isinstance(b, Measurement):
            error = math.hypot(a.errors[shift > 0], b.errors[shift <= 0])
            sigmas = shift / error if 0 < error < math.inf else None
    return change.model_copy(update={"difference": difference, "sigmas": sigmas})
