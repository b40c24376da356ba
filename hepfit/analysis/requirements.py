"""The ``require`` block: conditions on a run's numbers, named by their paths in results.json."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hepfit.config.annotations import Expected
from hepfit.core.errors import HepfitError, suggest
from hepfit.core.result_paths import number_at, path_parts
from hepfit.core.results import Record
from hepfit.core.tables import Table, format_cell
from hepfit.expr import Formula


class Requirement(Record):
    """A condition, and the numbers that it was judged on. An undefined number fails it."""

    condition: str
    passed: bool
    values: dict[str, float]
    problem: str = ""

    @property
    def evidence(self) -> str:
        found = (f"{name} = {format_cell(value)}" for name, value in self.values.items())
        return self.problem or ", ".join(found)


def requirements_table(requirements: Sequence[Requirement]) -> Table:
    rows = [
        ("passed" if item.passed else "FAILED", item.condition, item.evidence)
        for item in requirements
    ]
    return Table("Requirements", ["outcome", "condition", "found"], rows)


def judge(condition: str, run: Record) -> Requirement:
    formula = Formula(condition)
    try:
        values = {name: number_at(name, run) for name in formula.names}
    except HepfitError as error:
        return Requirement(condition=condition, passed=False, values={}, problem=str(error))
    passed = not any(map(math.isnan, values.values())) and bool(formula(values))
    return Requirement(condition=condition, passed=passed, values=values)


def entries_named(condition: str, entries: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Which of these (block, name) pairs the condition speaks of."""
    names = Formula(condition).names
    return {
        entry for entry in entries if any(name.startswith(f"{'.'.join(entry)}.") for name in names)
    }


def mistakes_in(condition: str, outline: Mapping[str, Any], run: type[Record]) -> Iterator[str]:
    """What can be told without results, from the ``outline`` of their names."""
    try:
        formula = Formula(condition)
        outcome = np.asarray(formula(dict.fromkeys(formula.names, 1.0)))
    except HepfitError as error:
        yield str(error)
        return
    problems = {name: _path_problem(path_parts(name), outline, run) for name in formula.names}
    yield from (f"{name}: {problem}" for name, problem in problems.items() if problem)
    is_flag = formula.names == [condition.strip().strip("`")] and _may_be_flag(condition, run)
    if not formula.names or not (outcome.dtype == bool or is_flag or any(problems.values())):
        yield "a requirement compares a result with something, as in 'fits.z.pvalue > 0.01'"


def _may_be_flag(condition: str, run: type[Record]) -> bool:
    expected = Expected.of(run).at((*path_parts(condition.strip().strip("`")),))
    return expected.allows(bool) or not expected.options


def _path_problem(parts: list[str], outline: Mapping[str, Any], run: type[Record]) -> str | None:
    block, rest = parts[0], parts[1:]
    blocks = [name for name in run.model_fields if Expected.of(run).at((name, "")).fields()]
    if block not in blocks:
        return f"no results called '{block}'{suggest(block, blocks)}"
    return _problem_below(Expected.of(run).below(block), rest, outline.get(block, {}), block)


def _problem_below(expected: Expected, parts: list[str], stated: Any, key: str) -> str | None:
    """``stated`` is what the outline has at the same path."""
    fields = expected.fields()
    if not parts:
        return f"is not a number{suggest('', fields)}" if fields else None
    if parts[0] in fields:
        names = stated.get(parts[0]) if stated else None
        return _problem_below(expected.below(parts[0]), parts[1:], names, parts[0])
    if fields:
        return f"'{key}' has no '{parts[0]}'{suggest(parts[0], fields)}"
    if not (item := expected.below("")).options:
        return None
    # A name may hold dots, so each way to split the path is tried.
    splits = [(".".join(parts[:end]), parts[end:]) for end in range(1, len(parts) + 1)]
    if isinstance(stated, Mapping):
        if not (splits := [(name, rest) for name, rest in splits if name in stated]):
            meant = ".".join(parts[: max((name.count(".") for name in stated), default=0) + 1])
            return f"{key} has no '{meant}'{suggest(meant, stated)}"
    else:
        stated = {}
    problems = [_problem_below(item, rest, stated.get(name), name) for name, rest in splits]
    # The split that leaves just the last part explains a misspelt field best.
    return problems[max(len(problems) - 2, 0)] if all(problems) else None
