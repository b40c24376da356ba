"""Text to nodes. Forms that ROOT and Python would read differently are refused here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple

import lark
import numpy as np

from hepfit.errors import HepfitError
from hepfit.expr.functions import COMPARISONS
from hepfit.expr.nodes import Node, call, combine, constant, in_order, name
from hepfit.expr.vocabulary import function_call, is_in, power

MAX_LENGTH = 100_000

GRAMMAR = r"""
?start: choice
?choice: either
    | either "?" choice ":" choice -> c_choice
    | either "if" either "else" choice -> python_choice
!?either: both | either ("||" | "or") both -> binary
!?both: negation | both ("&&" | "and") negation -> binary
!?negation: comparison | "not" negation -> prefix
!?comparison: bit_or
    | bit_or (("<" | "<=" | ">" | ">=" | "==" | "!=") bit_or)+ -> compare
    | bit_or "not"? "in" bit_or -> member
!?bit_or: bit_and | bit_or "|" bit_and -> binary
!?bit_and: shift | bit_and "&" shift -> binary
!?shift: sum | shift ("<<" | ">>") sum -> binary
!?sum: product | sum ("+" | "-") product -> binary
!?product: unary | product ("*" | "/" | "//" | "%") unary -> binary
!?unary: power | ("-" | "+" | "!" | "~") unary -> prefix
!?power: atom | atom ("**" | "^") unary -> binary
?atom: NUMBER -> number
    | TEXT -> text
    | NAME -> name
    | ENCLOSED -> enclosed
    | NAME "(" (argument ("," argument)*)? ")" -> function
    | "(" choice ")" -> group
    | "(" choice ("," choice)+ ")" -> values
    | "[" choice ("," choice)* "]" -> values
    | atom "[" "]" -> group
    | atom "[" _events? choice "]" -> item
    | atom "[" _events? [choice] ":" [choice] "]" -> slice
_events: ":" ","
?argument: choice | NAME "=" choice -> keyword
NUMBER: /0[xX][0-9a-fA-F]+[uUlL]*|0[bB][01]+|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[fuUlL]*/
ENCLOSED: /⟦[^⟦⟧]*⟧/
TEXT: /"[^"]*"|'[^']*'/
NAME: /(@?[^\W\d]\w*\$?|`[^`]+`)((\.|::)(\w+|`[^`]+`))*/
%ignore /\s+/
"""
_KEYWORDS = ("and", "or", "not", "in", "if", "else")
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
_HINTS = {
    "=": "write == to compare",
    "`": "a backtick is not closed",
    **dict.fromkeys("\"'", "a quotation mark is not closed"),
    **dict.fromkeys("−–“”‘’≤≥×", "type the plain ASCII sign"),
    ":": "put a name with a colon in `backticks`, and give one expression at a time",
    ",": "give one expression at a time, with a point as the decimal mark",
}


class _Part(NamedTuple):
    """A node, with its outermost operator as written: none if it is in brackets."""

    node: Node
    form: str = ""


def _is_number(node: Node) -> bool:
    return node.operation == "constant" and type(node.value) in (int, float)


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
        return _Part(name(token.replace("`", "")))

    def enclosed(self, token: str) -> _Part:
        return _Part(call("enclosed", token[1:-1]))

    def group(self, inner: _Part) -> _Part:
        return _Part(inner.node)

    def values(self, *parts: _Part) -> _Part:
        return _Part(call("list", *(part.node for part in parts)))

    def keyword(self, word: str, value: _Part) -> _Part:
        if word != "axis" or value.node not in (constant(1), constant(-1)):
            raise HepfitError("arguments have no names; only axis=1 and axis=-1 are taken")
        return _Part(value.node, "axis")

    def function(self, written: str, *parts: _Part) -> _Part:
        arguments = [part.node for part in parts if part.form != "axis"]
        if len(arguments) < len(parts):
            arguments = [call("one_level", node) for node in arguments]
        return _Part(function_call(str(written), arguments))

    def item(self, values: _Part, index: _Part) -> _Part:
        from_end = _is_number(index.node) and float(index.node.value) < 0
        return _Part(call("item_from_end" if from_end else "item", values.node, index.node))

    def slice(self, values: _Part, start: _Part | None, stop: _Part | None) -> _Part:
        limits = (start.node if start else constant(0), stop.node if stop else constant(2**62))
        if not all(_is_number(node) and isinstance(node.value, int) for node in limits):
            raise HepfitError("the limits of a slice must be whole numbers, as in Jet_pt[:2]")
        return _Part(call("slice", values.node, *limits))

    def c_choice(self, condition: _Part, chosen: _Part, other: _Part) -> _Part:
        return _Part(call("where", condition.node, chosen.node, other.node))

    def python_choice(self, chosen: _Part, condition: _Part, other: _Part) -> _Part:
        return self.c_choice(condition, chosen, other)

    def prefix(self, token: str, operand: _Part) -> _Part:
        operator, node = str(token), operand.node
        if operator == "-" and _is_number(node) and abs(value := node.value) <= 2**63:  # type: ignore[arg-type]
            return _Part(constant(-value), operand.form)  # type: ignore[operator]
        if operator == "-":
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
            flipped = [
                call("complement", *n.arguments) if n.operation == "~" else n for n in (a, b)
            ]
            a, b = flipped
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

    def member(self, item: _Part, *rest: Any) -> _Part:
        _check_operands((item,))
        found = is_in(item.node, rest[-1].node)
        return _Part(call("!", found) if rest[0] == "not" else found)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, parser="lalr", transformer=_Builder(), maybe_placeholders=True)


def shortened(text: str) -> str:
    """An expression as a message shows it."""
    text = " ".join(text.replace("⟦", "(").replace("⟧", ")").split())
    return f"'{text}'" if len(text) <= 120 else f"'{text[:117]}...'"


@contextmanager
def blaming(text: str) -> Iterator[None]:
    """Name ``text`` in any error that names no expression yet."""
    try:
        yield
    except HepfitError as error:
        if error.subject is not None:
            raise
        raise HepfitError(f"in {shortened(text)}: {error}", subject=text) from None


def _unreadable(text: str, error: lark.UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        unclosed = any(text.count(left) > text.count(right) for left, right in ("()", "[]"))
        return "a bracket is not closed" if unclosed else "it ends too early"
    position = error.pos_in_stream or 0
    found = text[position] if token is None else str(token)[:30]
    hint = _HINTS.get(found)
    if token is not None and token.type in ("NAME", "NUMBER"):
        hint = "an operator is missing, or a name with spaces needs `backticks`"
    return f"unexpected '{found}' at column {position + 1}{f'; {hint}' if hint else ''}"


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    with blaming(text):
        if not text.strip():
            raise HepfitError("the expression is empty")
        if len(text) > MAX_LENGTH:
            raise HepfitError(f"an expression may have at most {MAX_LENGTH:,} characters")
        try:
            part: Any = _parser().parse(text)
        except lark.UnexpectedInput as error:
            raise HepfitError(_unreadable(text, error)) from None
        root: Node = part.node
        if any(node.operation == "list" for node in in_order([root])):
            raise HepfitError(
                "a list can only follow 'in'; give parameters names, as in a*x + b, "
                "and write decimals with a point"
            )
    return root


def enclosed(text: str) -> str:
    """``text`` as a part of a larger expression over a sample, meaning just what it means alone.

    Unlike round brackets, this holds for a lone name such as ``time (s)`` too, and mistakes are
    reported in ``text`` itself.
    """
    return f"({text})" if "⟦" in text or "⟧" in text else f"⟦{text}⟧"


def quoted(column: str) -> str:
    """A column's name as an expression must spell it."""
    plain = re.fullmatch(r"[^\W\d]\w*(\.\w+)*", column) and column not in _KEYWORDS
    return column if plain else f"`{column}`"


@lru_cache(maxsize=256)
def terms_of(text: str) -> tuple[str, ...]:
    """The conditions that a valid cut joins with "and" at its top level, as they are written."""
    if parse(text).operation != "&&":
        return (text.strip(),)
    tokens = list(_parser().lex(text))
    depths = np.cumsum([(token in ("(", "[")) - (token in (")", "]")) for token in tokens])
    inside = [index for index, token in enumerate(tokens) if token not in ("(", ")", "[", "]")]
    around = int(depths[inside[0] : inside[-1] + 1].min())  # brackets around the whole cut
    level = [token for token, depth in zip(tokens, depths, strict=True) if depth == around]
    joints = [token for token in level if token in ("&&", "and")]
    joints = joints or [token for token in level if token == "&"]
    starts = [tokens[around].start_pos, *(token.end_pos for token in joints)]
    stops = [*(token.start_pos for token in joints), tokens[-1 - around].end_pos]
    terms = tuple(text[start:stop].strip() for start, stop in zip(starts, stops, strict=True))
    try:
        joined = parse(terms[0])
        for term in terms[1:]:
            joined = call("&&", joined, parse(term))
    except HepfitError:
        return (text.strip(),)
    return terms if joined is parse(text) else (text.strip(),)
