"""Evaluating expressions on one chunk of events."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hepfit.core.additive import SharedColumns
from hepfit.core.arrays import largest_size
from hepfit.core.errors import HepfitError, suggest
from hepfit.expr.calls import Calls, ExternalFunction
from hepfit.expr.column import Column, Offsets, all_present, common_offsets, same_offsets
from hepfit.expr.definitions import UNDER, Resolver
from hepfit.expr.functions import is_text, truth, widen
from hepfit.expr.nodes import Node, called_in, in_order, names_of
from hepfit.expr.operations import operate
from hepfit.expr.reach import Reach, Reached, TopDown
from hepfit.expr.selection import ChosenRows, Parents, Selection
from hepfit.expr.syntax import blaming, shortened


@dataclass
class _Chosen:
    """The entries of the latest selection, with the work on them that the next one may share."""

    key: object
    rows: ChosenRows
    absent: int
    gathered: dict[tuple[Node, bool], NDArray[Any]] = field(default_factory=dict)
    done: dict[Hashable, Any] = field(default_factory=dict)


class _Weighed(NamedTuple):
    """``kept`` are the chosen entries that have a weight. ``selection`` has no columns."""

    weights: tuple[str, ...]
    kept: _Chosen
    selection: Selection


class Scope:
    """The branches of ``entries`` (entry numbers in their file), and all derived from them.

    Intermediate values are kept only if ``planned``, every expression to come with its repeats,
    uses them again. Selections with the same cuts share their work if they follow one another.
    ``functions`` are the corrections, which see only the entries that reach them.
    """

    def __init__(
        self,
        branches: Mapping[str, Column],
        entries: range,
        define: Mapping[str, str],
        planned: Iterable[str] = (),
        functions: Mapping[str, ExternalFunction] | None = None,
    ) -> None:
        self._functions = functions or {}
        self._resolve = Resolver(define, frozenset(branches).__contains__, self._functions)
        roots = [self._resolve(text) for text in planned]
        uses = Counter([*roots, *(part for node in in_order(roots) for part in node.arguments)])
        self._shared = {node for node, count in uses.items() if count > 1}
        self.move_to(branches, entries)

    def move_to(self, branches: Mapping[str, Column], entries: range) -> None:
        """Go on to other entries of the same branches, without resolving the expressions again."""
        self._branches, self._entries = branches, entries
        self._known: dict[Node, Column] = {}
        self._passing: dict[tuple[str, ...], Column] = {(): Column(np.asarray(True))}
        self._parents = Parents()
        self._chosen: _Chosen | None = None
        self._weighed: _Weighed | None = None
        self._calls = Calls(len(entries))
        self._reaches: dict[tuple[str, ...], Reach] = {(): Reach.everything(len(entries))}

    def evaluate(self, text: str, after: tuple[str, ...] = ()) -> Column:
        """An expression's values, in the narrowest type that holds them. A constant has no axis.

        Where the conditions ``after`` fail, what depends on a correction may be absent.
        """
        root = self._resolve(text)
        if not root.has_calls:
            if known := self._known.get(root):
                return known
            with blaming(text), np.errstate(all="ignore"):
                return self._plain(root)
        reach = self._reach(after)
        with blaming(text), np.errstate(all="ignore"):
            try:
                return TopDown(self._plain, self._call)(root, reach.with_entries(reach.entries))
            except RecursionError:
                raise HepfitError("too many operations are nested around a correction") from None

    def calls_own_code(self, text: str) -> bool:
        """Whether an expression calls a function of the user's own."""
        return any(self._functions[one].gives is None for one in called_in([self._resolve(text)]))

    def terms(self, cut: str) -> tuple[str, ...]:
        """A cut's top-level conditions, as written."""
        return self._resolve.terms(cut)

    def condition(self, text: str, after: tuple[str, ...] = ()) -> Column:
        column = self.evaluate(text, after)
        with blaming(text):
            if column.values.dtype.kind == "f" and self._resolve(text).operation in ("*", "/"):
                raise HepfitError(
                    "ROOT would use this cut as a weight: give the factor as 'weight', "
                    "or compare the product with != 0"
                )
            return Column(truth(column.values), column.offsets, column.present)

    def weight(self, texts: Sequence[str], after: tuple[str, ...] = ()) -> Column:
        """The product of one or more weights."""
        return self._product(texts, {text: self.evaluate(text, after) for text in texts})

    def _product(self, texts: Sequence[str], factors: Mapping[str, Column]) -> Column:
        for text, factor in factors.items():
            if is_text(factor.values):
                raise HepfitError(f"the weight {shortened(text)} is text", subject=text)
        self._common(factors)
        product = factors[texts[0]]
        with np.errstate(all="ignore"):
            for text in texts[1:]:
                product = operate("*", [operate("float", [product]), factors[text]])
        return product

    def events_passing(self, terms: Sequence[str]) -> NDArray[np.bool_]:
        """The events that pass all ``terms``, or have an object that does."""
        passing = self._pass(tuple(terms))
        mask = passing.values if passing.present is None else passing.values & passing.present
        if passing.offsets:
            mask = operate("any", [Column(mask, passing.offsets)]).values
        return np.broadcast_to(mask, len(self._entries))

    def select(
        self,
        columns: Mapping[str, str],
        cuts: Sequence[str],
        weights: Sequence[str],
        narrow: bool = False,
        for_objects: Sequence[str] = (),
    ) -> Selection:
        """Broadcast everything together, and keep what passes every cut. Weights multiply.

        With ``narrow``, columns keep a type such as float32 that holds their values exactly.
        The columns ``for_objects`` have a value for every event, and are given only for objects.
        """
        terms = tuple(term for cut in cuts for term in self.terms(cut))
        wanted, columns = columns, {k: v for k, v in columns.items() if k not in for_objects}
        values = {text: self.evaluate(text, terms) for text in columns.values()}
        passing = self._pass(terms)
        factors = {text: self.evaluate(text, terms) for text in weights}
        offsets = self._common({" && ".join(cuts): passing, **values, **factors})
        if offsets:
            values |= {wanted[label]: self.evaluate(wanted[label]) for label in for_objects}
            columns = wanted
        lacking = {text: column for text, column in values.items() if column.present is not None}
        key = (terms, frozenset(lacking), len(offsets))
        chosen = self._chosen
        if not (
            chosen and chosen.key == key and all(map(same_offsets, chosen.rows.offsets, offsets))
        ):
            self._chosen = self._weighed = None  # frees their arrays first
            rows = ChosenRows(offsets, len(self._entries), passing, self._parents)
            absent = sum(map(rows.keep_present, (passing, *lacking.values())))
            chosen = self._chosen = _Chosen(key, rows, absent)
        if not self._weighed or self._weighed.weights != tuple(weights):
            self._weighed = None  # so that the next weights get memory that is still cached
            self._weighed = self._weigh(chosen, tuple(weights), factors)
        _, kept, selection = self._weighed
        gathered = {
            label: self._gather(kept, text, values[text], narrow) for label, text in columns.items()
        }
        comes_again = all(self._resolve(text) in self._shared for text in values)
        return replace(selection, columns=SharedColumns(gathered, kept.done if comes_again else {}))

    def _plain(self, root: Node) -> Column:
        steps = in_order([root], self._known)
        uses = Counter(part for node in steps for part in node.arguments)
        for node in steps:
            self._known[node] = self._compute(node)
            for part in node.arguments:
                uses[part] -= 1
                if not uses[part] and part not in self._shared:
                    del self._known[part]
        return self._known[root] if root in self._shared else self._known.pop(root)

    def _call(self, node: Node, arguments: list[Column], reached: Reached) -> Column:
        name = str(node.arguments[0].value)
        shown = name.partition(UNDER)[0]
        return self._calls(node, shown, self._functions[name], arguments[1:], reached)

    def _reach(self, terms: tuple[str, ...]) -> Reach:
        for count in range(1, len(terms) + 1):
            if terms[:count] not in self._reaches:
                before = self._reaches[terms[: count - 1]]
                self._reaches[terms[:count]] = before.after_cut(self._pass(terms[:count]))
        return self._reaches[terms]

    def _compute(self, node: Node) -> Column:
        if node.operation == "constant":
            return Column(np.asarray(node.value))
        if node.operation == "entry":
            return Column(np.arange(self._entries.start, self._entries.stop))
        if node.operation != "name":
            return operate(node.operation, [self._known[part] for part in node.arguments])
        if (branch := str(node.value)) not in self._branches:
            raise HepfitError(f"no branch '{branch}'{suggest(branch, self._branches)}")
        return self._branches[branch]

    def _common(self, columns: Mapping[str, Column]) -> Offsets:
        """The nesting that the columns share, or an error that names two that differ."""
        deepest = max(columns, key=lambda text: len(columns[text].offsets))
        for text, column in columns.items():
            try:
                common_offsets([columns[deepest], column])
            except HepfitError as error:
                message = f"{shortened(deepest)} with {shortened(text)}: {error}"
                raise HepfitError(message, subject=text) from None
        return columns[deepest].offsets

    def _pass(self, terms: tuple[str, ...]) -> Column:
        """True where no term fails; absent where one of them cannot be judged."""
        known = len(terms)
        while terms[:known] not in self._passing:
            known -= 1
        passing = self._passing[terms[:known]]
        for count in range(known + 1, len(terms) + 1):
            text = terms[count - 1]
            term = self.condition(text, terms[: count - 1])
            offsets = self._common({" && ".join(terms[: count - 1]): passing, text: term})
            passing, term = passing.spread(offsets), term.spread(offsets)
            possible = term.values if term.present is None else term.values | ~term.present
            if count > 1:
                possible = np.asarray(possible & passing.values)
            passing = Column(possible, offsets, all_present([passing.present, term.present]))
            self._passing[terms[:count]] = passing
        return passing

    def _weigh(
        self, chosen: _Chosen, weights: tuple[str, ...], factors: Mapping[str, Column]
    ) -> _Weighed:
        rows = copy(chosen.rows)
        if not weights:
            selection = Selection({}, None, not rows.offsets, absent=chosen.absent)
            return _Weighed(weights, chosen, selection)
        product = self._product(weights, factors)
        absent = chosen.absent + rows.keep_present(product)
        weight = rows.gather(product.values.astype(np.float64, copy=False), len(product.offsets))
        bad_weights, largest = 0, largest_size(weight)
        if not np.isfinite(largest):
            finite = np.isfinite(weight)
            bad_weights, weight = rows.keep(finite), weight[finite]
            largest = largest_size(weight)
        weight.flags.writeable = False
        kept = _Chosen(None, rows, absent) if bad_weights or absent > chosen.absent else chosen
        selection = Selection({}, weight, not rows.offsets, bad_weights, absent, largest)
        return _Weighed(weights, kept, selection)

    def _gather(self, chosen: _Chosen, text: str, column: Column, narrow: bool) -> NDArray[Any]:
        node = self._resolve(text)
        values = chosen.gathered.get((node, narrow))
        if values is None:
            values = chosen.rows.gather(column.values, len(column.offsets))
            values = values if narrow else widen(values)
            values.flags.writeable = False
            if node in self._shared:
                chosen.gathered[node, narrow] = values
        return values


def fixed_number(text: str, functions: Mapping[str, ExternalFunction]) -> float:
    """The value of an expression without branches, such as a threshold from a correction's file."""
    root = Resolver({}, lambda _: False, functions)(text)
    with blaming(text):
        if names := names_of(root):
            raise HepfitError(f"a fixed number is needed here, but '{names[0]}' is a name")
        if awaited := [name for name in called_in([root]) if not functions[name].evaluate]:
            raise HepfitError(
                f"this value is needed before the run starts, but '{awaited[0]}' is not known "
                "until later"
            )
        value = Scope({}, range(0), {}, (), functions).evaluate(text).values
        if value.ndim or is_text(value):
            raise HepfitError("a fixed number is needed here")
    return float(value)
