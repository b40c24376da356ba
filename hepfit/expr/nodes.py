"""The parts of a parsed expression. Equal parts are one object, so each is computed once."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from hepfit.core.errors import HepfitError

MAX_DEPTH = 1_000
MAX_OPERATIONS = 20_000

Value = bool | int | float | str


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation on ``arguments``, or a leaf: a ``name`` or a ``constant`` with its ``value``.

    The operation "call" runs a correction, whose name is its first argument.
    """

    operation: str
    arguments: tuple["Node", ...]
    value: Value
    depth: int
    has_calls: bool


_NODES: WeakValueDictionary[object, Node] = WeakValueDictionary()


def _node(operation: str, arguments: tuple[Node, ...], value: Value) -> Node:
    depth = 1 + max((part.depth for part in arguments), default=0)
    if depth > MAX_DEPTH:
        raise HepfitError(f"operations are nested or chained more than {MAX_DEPTH:,} deep")
    # repr keeps 1, 1.0 and True apart. A node keeps its arguments, and so their ids, alive.
    key = (operation, tuple(map(id, arguments)), repr(value))
    has_calls = operation == "call" or any(part.has_calls for part in arguments)
    return _NODES.setdefault(key, Node(operation, arguments, value, depth, has_calls))


def name(text: str) -> Node:
    return _node("name", (), text)


def constant(value: Value) -> Node:
    return _node("constant", (), value)


def call(operation: str, *arguments: Node | Value) -> Node:
    parts = (part if isinstance(part, Node) else constant(part) for part in arguments)
    return _node(operation, tuple(parts), "")


def combine(operation: str, parts: list[Node]) -> Node:
    """``parts`` joined by an associative operation, in a tree of the least depth."""
    if len(parts) == 1:
        return parts[0]
    half = (len(parts) + 1) // 2
    return call(operation, combine(operation, parts[:half]), combine(operation, parts[half:]))


def in_order(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Each distinct node once, after its arguments, without entering those ``known``."""
    ordered: dict[Node, None] = {}
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, entered = stack.pop()
        if entered:
            ordered[node] = None
        elif node not in ordered and node not in known:
            stack.append((node, True))
            stack += [(part, False) for part in reversed(node.arguments)]
    return list(ordered)


def rewrite(root: Node, change: Callable[[Node], Node]) -> Node:
    """Pass every node through ``change``, from the leaves up."""
    changed: dict[Node, Node] = {}
    for node in in_order([root]):
        parts = tuple(changed[part] for part in node.arguments)
        changed[node] = change(node if parts == node.arguments else call(node.operation, *parts))
    if len(in_order([changed[root]])) > MAX_OPERATIONS:
        raise HepfitError(f"there are more than {MAX_OPERATIONS:,} operations")
    return changed[root]


def names_of(root: Node) -> list[str]:
    """The names in an expression, in order of appearance."""
    return [str(node.value) for node in in_order([root]) if node.operation == "name"]


def called_in(roots: Iterable[Node]) -> list[str]:
    """The names of the corrections that these expressions call."""
    calls = (node for node in in_order(roots) if node.operation == "call")
    return list(dict.fromkeys(str(node.arguments[0].value) for node in calls))
