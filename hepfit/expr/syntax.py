"""Text to syntax tree."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import lark

from hepfit.errors import HepfitError

GRAMMAR = r"""
?start: either
?either: both | either OR both -> binary
?both: comparison | both AND comparison -> binary
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum (PLUS | MINUS) product -> binary
?product: unary | product TIMES unary -> binary
?unary: power | (MINUS | NOT) unary -> prefix
?power: atom | atom POWER unary -> binary
?atom: NUMBER -> number | NAME -> name | NAME "(" either ("," either)* ")" -> call | "(" either ")"
OR: "||"
AND: "&&"
NOT: "!"
COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/"
POWER: "**" | "^"
NAME: /[A-Za-z_][\w.]*/
%import common (NUMBER, WS)
%ignore WS
"""


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]


Node = Name | Number | Call


@lark.v_args(inline=True)
class _Builder(lark.Transformer[Any, Node]):
    def number(self, token: str) -> Node:
        return Number(float(token))

    def name(self, token: str) -> Node:
        return Name(str(token))

    def call(self, function: str, *arguments: Node) -> Node:
        return Call(str(function), arguments)

    def prefix(self, operator: str, operand: Node) -> Node:
        return Call("negative" if operator == "-" else "!", (operand,))

    def binary(self, left: Node, operator: str, right: Node) -> Node:
        return Call(str(operator), (left, right))


@cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, parser="lalr", transformer=_Builder())


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    try:
        tree: Any = _parser().parse(text)
    except lark.UnexpectedInput as error:
        raise HepfitError(f"cannot read '{text}' at column {error.column}", subject=text) from None
    return tree  # type: ignore[no-any-return]


def names_of(node: Node) -> list[str]:
    if isinstance(node, Call):
        return list(dict.fromkeys(name for part in node.arguments for name in names_of(part)))
    return [node.name] if isinstance(node, Name) else []
