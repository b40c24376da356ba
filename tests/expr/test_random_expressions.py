"""Random expressions, each built together with a plain Python function of one event.

In an event a value is a number, a list of numbers, or None for one that does not exist.
"""

import math
import operator
import random
import re
import string
from typing import NamedTuple

import numpy as np
import pytest

from hepfit.core.errors import HepfitError
from hepfit.expr import Column, Formula, Scope
from hepfit.expr.calls import ExternalFunction
from hepfit.expr.functions import widen

N_EVENTS = 25
BRANCHES = {
    "": {"real": {"met": "f4", "rho": "f8"}, "int": {"run": "u4", "q": "i1"}, "bool": {"hlt": "?"}},
    "J": {"real": {"J_pt": "f4", "J_eta": "f8"}, "int": {"J_id": "u1"}, "bool": {"J_ok": "?"}},
    "M": {"real": {"M_pt": "f4"}, "int": {"M_jet": "i2"}, "bool": {"M_ok": "?"}},
}


def make_events(seed):
    rng = np.random.default_rng(seed)
    columns, events = {}, [{} for _ in range(N_EVENTS)]
    for collection, kinds in BRANCHES.items():
        offsets = np.r_[0, np.cumsum(rng.poisson(rng.choice([0.05, 1, 2.5]), N_EVENTS))]
        size = offsets[-1] if collection else N_EVENTS
        for name, dtype in (item for branches in kinds.values() for item in branches.items()):
            values = {
                "f": rng.integers(-20, 21, size) / 10,
                "u": rng.choice([0, 1, 2, 3, 200], size),
                "i": rng.choice([-100, -1, 0, 1, 2, 100], size),
                "b": rng.random(size) < 0.5,
            }[np.dtype(dtype).kind].astype(dtype)
            columns[name] = Column(values, (offsets.copy(),) if collection else ())
            plain = values.tolist()
            for i, event in enumerate(events):
                event[name] = plain[offsets[i] : offsets[i + 1]] if collection else plain[i]
    return columns, events


class Expression(NamedTuple):
    text: str
    of: object  # event -> value


def each(function, *values):
    lists = [value for value in values if isinstance(value, list)]
    if not lists:
        return function(*values)
    rows = [value if isinstance(value, list) else [value] * len(lists[0]) for value in values]
    return [function(*row) for row in zip(*rows, strict=True)]


def strict(function):
    return lambda *values: None if None in values else function(*values)


def divide(a, b):
    return a / b if b else math.nan if a == 0 or a != a else math.inf * a * math.copysign(1, b)


def extreme(choose):
    return lambda *values: math.nan if any(v != v for v in values) else choose(values)


def item(values, index):
    return None if index is None or not 0 <= index < len(values) else values[index]


def kept(values, mask):
    return [v if m else None for v, m in zip(values, mask, strict=True) if m or m is None]


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def join(self, templates, function, *parts):
        text = self.random.choice(templates.split(";")).format(*(part.text for part in parts))
        return Expression(f"({text})", lambda event: function(*(part.of(event) for part in parts)))

    def elementwise(self, templates, function, kinds, level, depth):
        """One of the arguments is at ``level``; the others may be per event, or constant."""
        main = self.random.randrange(len(kinds))
        parts = [
            self.make(kind, level if i == main else self.random.choice([level, "", None]), depth)
            for i, kind in enumerate(kinds)
        ]
        return self.join(templates, lambda *values: each(function, *values), *parts)

    def make(self, kind, level, depth):
        choose = self.random.choice
        if level is None:
            value = choose({"real": [0.1, -0.3, 1.5], "int": [0, 1, 2, -1], "bool": [True]}[kind])
            return Expression(f"({value})", lambda event: value)
        if depth == 0:
            name = choose(list(BRANCHES[level][kind]))
            return Expression(choose([name, f"`{name}`"]), operator.itemgetter(name))
        if self.random.random() < 0.35:
            return self.structural(kind, level, depth - 1)
        number = choose(["real", "int"])
        options = [
            (
                "{} ? {} : {};where({}, {}, {});{1} if {0} else {2}",
                self.where,
                ["bool", kind, kind],
            ),
            ("Alt$({}, {});alt({}, {})", lambda a, b: b if a is None else a, [kind, kind]),
        ]
        if kind == "bool":
            options += [
                ("{} < {};{1} > {0}", strict(operator.lt), ["real", number]),
                ("{} >= {};{1} <= {0}", strict(operator.ge), [number, "real"]),
                ("{} == {}", strict(operator.eq), [number, number]),
                ("{} != {}", strict(operator.ne), [number, "int"]),
                ("-1 < {} <= 0.1", strict(lambda a: -1 < a <= 0.1), ["real"]),
                ("{} in [1, 2];np.isin({}, (1, 2))", strict(lambda a: a in (1, 2)), ["int"]),
                ("{} && {};{} and {}", lambda a, b: a and b, ["bool", "bool"]),
                ("{} || {};{} or {}", lambda a, b: None if a is None else a or b, ["bool"] * 2),
                ("!{};not {};~{}", strict(operator.not_), ["bool"]),
                ("({} & 0x2) != 0", strict(lambda a: a & 2 != 0), ["int"]),
                ("{} % 2 == 0", strict(lambda a: a % 2 == 0), ["int"]),
            ]
        else:
            other = choose([kind, "int", "bool"])
            options += [
                ("{} + {}", strict(operator.add), [kind, other]),
                ("{} - {}", strict(operator.sub), [other, kind]),
                ("{} * {}", strict(operator.mul), [kind, other]),
                ("-{}", strict(operator.neg), [kind]),
                ("abs({});TMath::Abs({});std::fabs({});np.abs({})", strict(abs), [kind]),
                ("max({}, {});np.maximum({}, {})", strict(extreme(max)), [kind, kind]),
            ]
        if kind == "real":
            options += [
                ("{} / ({} + 0.25)", strict(lambda a, b: divide(a, b + 0.25)), [number, number]),
                ("{}^2;{}**2;pow({}, 2)", strict(lambda a: float(a) * a), [number]),
                ("sqrt({})", strict(lambda a: math.sqrt(a) if a >= 0 else math.nan), [number]),
            ]
        if kind == "int":
            options += [
                ("{} + {}", strict(operator.add), ["bool", "bool"]),
                ("{} >> 1", strict(lambda a: a >> 1), ["int"]),
                ("{} | {}", strict(operator.or_), ["int", "int"]),
                ("mod({}, 3)", strict(lambda a: a % 3), ["int"]),
                ("{} // 3", strict(lambda a: a // 3), ["int"]),
            ]
        return self.elementwise(*choose(options), level, depth - 1)

    @staticmethod
    def where(condition, a, b):
        return None if condition is None else a if condition else b

    def structural(self, kind, level, depth):
        choose = self.random.choice
        collection = choose("JM")
        values = self.make(kind, collection, depth)
        if self.random.random() < 0.5:
            values = self.join("{}[{}]", kept, values, self.make("bool", collection, depth))
        if self.random.random() < 0.2:
            values = self.join("{}[1:-1];{}[:, 1:-1]", lambda v: v[1:-1], values)
        if level or self.random.random() < 0.3:
            index = self.make("int", level, depth)
            return self.join("{}[{}]", lambda v, i: each(lambda j: item(v, j), i), values, index)
        options = [("{}[0]", lambda v: item(v, 0)), ("{}[-2]", lambda v: item(v, len(v) - 2))]
        reductions = [("any({})", any), ("all({})", all)]
        if kind != "bool":
            reductions = [
                ("max({});np.max({})", lambda v: extreme(max)(*v) if v else None),
                ("Min$({})", lambda v: extreme(min)(*v) if v else 0),
            ]
        if kind == "int":  # the order of a float sum is not promised
            reductions += [("sum({});Sum$({})", sum), ("len({});Length$({})", len)]
            reductions += [("count({} > 0)", lambda v: sum(x > 0 for x in v))]
        options += [(text, lambda v, f=f: None if None in v else f(v)) for text, f in reductions]
        return self.join(*choose(options), values)


def expected_selection(events, value, cut, weight):
    rows = []
    for event in events:
        found = each(lambda *row: row, value.of(event), cut.of(event), weight.of(event))
        rows += found if isinstance(found, list) else [found]
    undecided = [row for row in rows if row[1] is None or row[1]]
    present = [row for row in undecided if None not in row]
    good = [row for row in present if math.isfinite(row[2])]
    return good, len(undecided) - len(present), len(present) - len(good)


@pytest.mark.parametrize("seed", range(20))
def test_random_expressions_match_a_loop_over_events(seed):
    columns, events = make_events(seed)
    maker = Maker(seed)
    choose = maker.random.choice
    trials = []
    for _ in range(25):
        levels = ["", choose("JM")]
        cut, weight = maker.make("bool", choose(levels), 3), maker.make("real", choose(levels), 1)
        cut = Expression(f"{cut.text} == 1", cut.of)  # one term, so that what is absent is plain
        for _ in range(2):
            value = maker.make(choose(["real", "int", "bool"]), choose(levels), choose(range(5)))
            trials.append((value, cut, weight))
    scope = Scope(columns, range(N_EVENTS), {}, [part.text for one in trials for part in one])
    for value, cut, weight in trials:
        rows, absent, bad_weights = expected_selection(events, value, cut, weight)
        selection = scope.select({"v": value.text}, [cut.text], [weight.text])
        message = f"{value.text} where {cut.text} weighted by {weight.text}"
        np.testing.assert_array_equal(selection.columns["v"], [row[0] for row in rows], message)
        np.testing.assert_array_equal(selection.weight, [row[2] for row in rows], message)
        assert (selection.absent, selection.bad_weights) == (absent, bad_weights), message


@pytest.mark.parametrize("seed", range(12))
def test_a_correction_changes_nothing_by_skipping_what_does_not_reach_it(seed):
    columns, _ = make_events(seed)
    maker = Maker(seed)
    choose = maker.random.choice
    kinds = {name: widen(column.values).dtype.type for name, column in columns.items()}
    functions = {
        f"same_{name}": ExternalFunction(None, lambda x: x, kind) for name, kind in kinds.items()
    }

    def wrapped(text):
        names = rf"`?\b({'|'.join(columns)})\b`?"
        return re.sub(names, lambda found: choose([found[0], f"same_{found[1]}({found[1]})"]), text)

    plain, calling = (Scope(columns, range(N_EVENTS), {}, (), own) for own in ({}, functions))
    for _ in range(20):
        levels = ["", choose("JM")]
        cuts = [maker.make("bool", choose(levels), depth).text for depth in (1, 2)]
        for used in (cuts[:1], cuts):
            value, weight = (maker.make("real", choose(levels), depth).text for depth in (3, 1))
            texts = [{"v": wrapped(value)}, list(map(wrapped, used)), [wrapped(weight)]]
            wanted, found = plain.select({"v": value}, used, [weight]), calling.select(*texts)
            np.testing.assert_array_equal(found.columns["v"], wanted.columns["v"], str(texts))
            np.testing.assert_array_equal(found.weight, wanted.weight, str(texts))


WORDS = """&& || ** << >> == // if else not in and :: [] [:] [0] [-1] [J_ok] [:,0] .size() ⟦ ⟧
    1e999 0x 0xFFFFFFFFFFFFFFFF 9223372036854775808 -9223372036854775808 1.5f 08 nan 'b' π ٣ ²
    sum( argmax( index( int( round( mass( gamma( prod( mean( len( Entry$ ,axis=1 J_pt M_pt"""
PIECES = [*string.punctuation, *WORDS.split(), "\0", "\n"]


@pytest.mark.parametrize("seed", range(8))
def test_a_mutated_expression_gives_a_result_or_a_named_error(seed):
    columns, _ = make_events(seed)
    offsets = columns["J_pt"].offsets
    inner = np.r_[0, np.cumsum(np.arange(offsets[0][-1]) % 3)]
    columns["label"] = Column(np.array(["b", "c", "", "light", "b"] * 5))
    columns["tags"] = Column(np.full(offsets[0][-1], "x", np.dtypes.StringDType()), offsets)
    columns["nested"] = Column(np.arange(inner[-1]), (*offsets, inner))
    columns["big"] = Column(np.full(N_EVENTS, 2**64 - 1, np.uint64), (), columns["hlt"].values)
    maker = Maker(seed)
    rng = maker.random
    outcomes = set()
    for _ in range(400):
        text = maker.make(rng.choice(["real", "int", "bool"]), rng.choice(["", "J"]), 2).text
        for _ in range(rng.randint(1, 2)):
            if rng.random() < 0.5:
                old = rng.choice([name for name in columns if name in text] or ["q"])
                text = text.replace(old, rng.choice([*columns, *columns, *PIECES]), 1)
            else:
                start = rng.randrange(len(text))
                text = text[:start] + rng.choice(["", *PIECES]) + text[start + rng.randint(0, 3) :]
        scope = Scope(columns, range(N_EVENTS), {})
        for attempt in (
            lambda: scope.select({"v": text}, [], []),  # noqa: B023
            lambda: scope.select({}, [text], [text]),  # noqa: B023
            lambda: Formula(text)(dict.fromkeys(columns, np.arange(3.0)) | {"label": "b"}),  # noqa: B023
        ):
            try:
                attempt()
                outcomes.add("result")
            except HepfitError as error:
                outcomes.add("error" if error.subject is not None else f"unnamed: {error}")
    assert outcomes == {"result", "error"}
