"""The grammar. Forms that ROOT and Python would read differently are refused here."""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise, product
from typing import Any, NamedTuple

import lark
import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.expr.functions import COMPARISONS
from hepfit.expr.nodes import Node, call, combine, constant, name
from hepfit.expr.operations import SUBSCRIPTS
from hepfit.expr.vocabulary import LIBRARY, function_call, is_in, power

# Few rules, with alternatives folded into terminals: the parser is built in every process.
GRAMMAR = r"""
?choice: either
    | either "?" choice ":" choice -> c_choice
    | either "if" either "else" choice -> python_choice
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> prefix
?comparison: bit_or | bit_or (COMPARE bit_or)+ -> compare | bit_or IN bit_or -> member
!?bit_or: bit_and | bit_or "|" bit_and -> binary
!?bit_and: shift | bit_and "&" shift -> binary
?shift: sum | shift SHIFT sum -> binary
?sum: product | sum SIGN product -> binary
?product: unary | product TIMES unary -> binary
?unary: atom | atom POWER unary -> binary | (SIGN | INVERT) unary -> prefix
?atom: NUMBER -> number | TEXT -> text | NAME -> name | ENCLOSED -> enclosed
    | NAME "(" arguments ")" -> function
    | "(" arguments ")" -> group
    | "[" arguments "]" -> values
    | atom MEMBER "(" arguments ")" -> method
    | atom MEMBER -> field
    | atom INDEX limit (":" limit)? "]" -> item
arguments: (argument ("," argument)*)?
?argument: choice | NAME "=" choice -> keyword
limit: choice?
OR: /\|\||or\b/
AND: /&&|and\b/
NOT.2: /not\b(?![.$:])/
IN: /(not\s+)?in\b/
COMPARE: /[<>=!]=|<(?!<)|>(?!>)/
SHIFT: "<<" | ">>"
SIGN: "+" | "-"
TIMES: /\*(?!\*)|\/\/?|%/
POWER: "**" | "^"
INVERT: "!" | "~"
MEMBER.2: /(\.|->)[^\W\d]\w*/
INDEX: /\[(\s*:\s*,)?/
NUMBER: /0[xX][0-9a-fA-F]+[uUlL]*|0[bB][01]+|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[fuUlL]*/
ENCLOSED: /⟦[^⟦⟧]*⟧/
TEXT: /"[^"]*"|'[^']*'/
NAME: /(@?[^\W\d]\w*\$?|`[^`]+`)((\.|::)(\w+|`[^`]+`))*/
%ignore /\s+/
"""
_SIZES = ("size", "GetEntries", "GetEntriesFast")
_OPERATIONS = {"and": "&&", "or": "||", "not": "!"}
_CONDITIONS = (*COMPARISONS, "&&", "||", "!", "~", "bool", "any", "all", "isnan", "isfinite")
# Neighbouring operators that TTree::Draw groups unlike Python.
_DISPUTED = {
    *product(["^"], ["^", "**"]),
    ("**", "^"),
    *product(["%"], ["*", "/", "//", "%"]),
    *product(["<<", ">>"], ["<<", ">>", "+", "-"]),
    ("<<", "<"),
    (">>", ">"),
    *product(["+", "-"], ["<<", ">>"]),
}


class _Part(NamedTuple):
    """A node, with its outermost operator as written: none if it is in brackets.

    After subscripts the form is "[]", and ``looped`` counts the empty ones, as in ROOT's m[][0].
    """

    node: Node
    form: str = ""
    looped: int = 0


def _is_number(node: Node) -> bool:
    return node.operation == "constant" and type(node.value) in (int, float)


def _slice_limit(node: Node | None, default: int) -> Node:
    if node is None:
        return constant(default)
    if node.operation != "constant" or type(node.value) is not int or abs(node.value) > 2**62:
        raise HepfitError("the limits of a slice must be whole numbers, as in Jet_pt[:2]")
    return node


def _inside(owner: Node, member: Callable[[str], Node]) -> Node:
    """Jet[0].PT is Jet.PT[0], since objects are stored member by member."""
    if owner.operation in SUBSCRIPTS:
        return call(owner.operation, _inside(owner.arguments[0], member), *owner.arguments[1:])
    if owner.operation != "name":
        raise HepfitError(
            "only a stored object has members and methods, as in Jet[0].PT or p4.Pt()"
        )
    return member(str(owner.value))


def _comparison(operator: str, left: Node, right: Node) -> Node:
    if operator in ("==", "!=") and left.operation == "%" and right is constant(0):
        left = call("remainder_size", *left.arguments)  # whether it is zero, all agree
    return call(operator, left, right)


def _check_grouping(before: str, operator: str, after: str) -> None:
    """``before`` and ``after`` are the operators, outside brackets, in the two operands."""
    for first, second in ((before, operator), (operator, after)):
        if (first, second) in _DISPUTED:
            raise HepfitError(
                f"ROOT and Python group a {first} b {second} c differently: add brackets"
            )


def _check_operands(operands: tuple[_Part, ...]) -> None:
    if any(part.form in ("&", "|") for part in operands):
        raise HepfitError(
            "ROOT and Python group & and | differently beside a comparison: "
            "write (a > 1) & (b < 2), a > 1 && b < 2, or (flags & 4) != 0"
        )
    if operands[0].form == "!":
        raise HepfitError("! before a comparison is ambiguous: write !(a > b) or (!a) > b")


@lark.v_args(inline=True)
class _Builder(lark.Transformer[Any, _Part]):
    def number(self, token: str) -> _Part:
        digits = token.lower().rstrip("ul")
        if re.fullmatch(r"0[0-9]+", digits):
            raise HepfitError(f"C reads {token} as octal: write it without the leading 0")
        if re.fullmatch(r"0x\w+|0b\w+|[0-9]{1,20}", digits):
            if (value := int(digits, 0)) < 2**64:
                return _Part(constant(value))
            if not digits.isdigit():
                raise HepfitError(f"{token[:30]} has more than 64 bits")
        number = float(digits.rstrip("ful"))
        with np.errstate(over="ignore"):
            return _Part(constant(float(np.float32(number)) if "f" in digits else number))

    def text(self, token: str) -> _Part:
        return _Part(constant(token[1:-1]))

    def name(self, token: str) -> _Part:
        if token in ("Entry$", "LocalEntry$"):
            return _Part(call("entry"))
        if token == "Iteration$":
            raise HepfitError("for Iteration$ name the collection: write index(Jet_pt)")
        return _Part(name(token.removeprefix("@").replace("`", "")))

    def enclosed(self, token: str) -> _Part:
        return _Part(call("enclosed", token[1:-1]))

    def arguments(self, *parts: _Part) -> Any:
        return parts

    def group(self, parts: tuple[_Part, ...]) -> _Part:
        listed = self.values(parts)
        return _Part(parts[0].node) if len(parts) == 1 else listed

    def values(self, parts: tuple[_Part, ...]) -> _Part:
        if not parts or any(part.form == "axis" for part in parts):
            raise HepfitError("these brackets need an expression inside")
        return _Part(call("list", *(part.node for part in parts)))

    def keyword(self, word: str, value: _Part) -> _Part:
        if word != "axis" or value.node not in (constant(1), constant(-1)):
            raise HepfitError("arguments have no names; only axis=1 and axis=-1 are taken")
        return _Part(value.node, "axis")

    def function(self, written: str, parts: tuple[_Part, ...]) -> _Part:
        owner, _, last = written.rpartition(".")
        if owner and not LIBRARY.fullmatch(f"{owner}.") and (last in ("at", "isin") or not parts):
            return self.method(self.name(owner), last, parts)
        arguments = [part.node for part in parts if part.form != "axis"]
        if len(arguments) < len(parts):
            arguments = [call("one_level", node) for node in arguments]
        return _Part(function_call(str(written), arguments))

    def method(self, owner: _Part, token: str, parts: tuple[_Part, ...]) -> _Part:
        method = token.lstrip(".->")
        if parts or (method in _SIZES and owner.node.operation != "name"):
            arguments = [owner.node, *(part.node for part in parts)]
            if method not in ("at", "isin", *_SIZES):
                raise HepfitError(f"only methods without arguments can be used, not {method}(...)")
            return _Part(function_call("size" if method in _SIZES else method, arguments))
        if method == "P4":  # Delphes's objects are their own four-vectors
            return owner
        method = "size" if method in _SIZES else method
        return owner._replace(node=_inside(owner.node, lambda text: call("method", text, method)))

    def field(self, owner: _Part, token: str) -> _Part:
        member = token.lstrip(".->")
        return owner._replace(node=_inside(owner.node, lambda text: name(f"{text}.{member}")))

    def limit(self, part: _Part | None = None) -> Any:
        return part and part.node

    def item(self, values: _Part, _: str, *limits: Node | None) -> _Part:
        if len(limits) == 2:
            return _Part(call("slice", values.node, *map(_slice_limit, limits, (0, 2**62))))
        if (index := limits[0]) is None:  # ROOT's Jet_pt[]
            return _Part(values.node, looped=values.looped + 1)
        if index.operation == "constant" and isinstance(index.value, str):
            raise HepfitError(f'write the name alone, without a table and ["..."]: {index.value}')
        from_end = _is_number(index) and float(index.value) < 0
        operation, node = "item_from_end" if from_end else "item", values.node
        if values.looped:
            return _Part(
                call(f"inner_{operation}", node, index, values.looped), "[]", values.looped
            )
        if values.form == "[]" and node.operation == "item" and index.operation not in _CONDITIONS:
            node = call("item_before_another", *node.arguments)
        return _Part(call(operation, node, index), "[]")

    def c_choice(self, condition: _Part, chosen: _Part, other: _Part) -> _Part:
        return _Part(call("where", condition.node, chosen.node, other.node))

    def python_choice(self, chosen: _Part, condition: _Part, other: _Part) -> _Part:
        return self.c_choice(condition, chosen, other)

    def prefix(self, token: str, operand: _Part) -> _Part:
        operator, node = str(token), operand.node
        if operator == "-":
            if _is_number(node) and not isinstance(node.value, str) and node.value <= 2**63:
                return _Part(constant(-node.value), operand.form)
            return _Part(call("negative", node), operand.form)
        if operator == "+":
            return operand
        return _Part(call(_OPERATIONS.get(operator, operator), node), operator)

    def binary(self, left: _Part, token: str, right: _Part) -> _Part:
        operator = _OPERATIONS.get(token, str(token))
        a, b = left.node, right.node
        _check_grouping(left.form, operator, right.form)
        if operator in ("**", "^"):
            return _Part(power(a, b, "pow" if operator == "**" else "^"), operator)
        if operator == "&" and (a.operation == "~") != (b.operation == "~"):
            # Only here may ~ flip the bits of a number: flags & ~4.
            a, b = (call("complement", *n.arguments) if n.operation == "~" else n for n in (a, b))
        elif operator in ("&", "|") and a.operation in _CONDITIONS and b.operation in _CONDITIONS:
            return _Part(call(operator * 2, a, b), operator)
        return _Part(call(operator, a, b), operator)

    def compare(self, *parts: Any) -> _Part:
        operands, operators = parts[::2], [str(token) for token in parts[1::2]]
        _check_operands(operands)
        _check_grouping(operands[0].form, operators[0], "")
        if len(operators) > 1 and {operator[0] for operator in operators} not in ({"<"}, {">"}):
            raise HepfitError(
                "only comparisons in one direction chain, as in 1 < a <= 3: join these with &&"
            )
        pairs = zip(operators, pairwise(operands), strict=True)
        return _Part(combine("&&", [_comparison(sign, a.node, b.node) for sign, (a, b) in pairs]))

    def member(self, item: _Part, operator: str, choices: _Part) -> _Part:
        _check_operands((item,))
        found = is_in(item.node, choices.node)
        return _Part(found if operator == "in" else call("!", found))


@cache
def parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, start="choice", parser="lalr", transformer=_Builder())
