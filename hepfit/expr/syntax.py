"""Expressions as text: parsing, quoting, splitting, and naming them in errors."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import lark
import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.expr.grammar import parser
from hepfit.expr.nodes import Node, call, in_order

MAX_LENGTH = 100_000

Redefinitions = tuple[tuple[str, str], ...]

_REDEFINED = re.compile("⟦§(.*?)⟧")
_KEYWORDS = ("and", "or", "not", "in", "if", "else")
_HINTS = {
    "=": "write == to compare",
    "`": "a backtick is not closed",
    **dict.fromkeys("\"'", "a quotation mark is not closed"),
    **dict.fromkeys("−–“”‘’≤≥×", "type the plain ASCII sign"),
    ";": "remove it",
    "\\": "a line break needs no backslash",
    ":": "put a name with a colon in `backticks`, and give one expression at a time",
    ",": "give one expression at a time, with a point as the decimal mark",
}
# What other languages write, wherever in the text the parser then stops.
_HABITS = {
    r"\((float|double|int|bool|[A-Z]\w+_t)\)\s*[\w(]": "write a cast as float(x); a / b needs none",
    r"\(\*\w+\)\[": "write x[0] for (*x)[0]",
    r"/\*|//\s*\w+ +\w": "remove the comment",
    r"\b(AND|OR|NOT)\b": "write and, or and not in lower case",
    r"=>|=<": "write >= and <=",
}


def shortened(text: str) -> str:
    """An expression as a message shows it."""
    text = _REDEFINED.sub(lambda found: json.loads(found[1])[0], text)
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
    for pattern, advice in _HABITS.items():
        hint = advice if re.search(pattern, text) else hint
    return f"unexpected '{found}' at column {position + 1}{f'; {hint}' if hint else ''}"


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    with blaming(text):
        if not text.strip():
            raise HepfitError("the expression is empty")
        if len(text) > MAX_LENGTH:
            raise HepfitError(f"an expression may have at most {MAX_LENGTH:,} characters")
        try:
            part: Any = parser().parse(text)
        except lark.UnexpectedInput as error:
            raise HepfitError(_unreadable(text, error)) from None
        root: Node = part.node
        if any(node.operation == "list" for node in in_order([root])):
            raise HepfitError(
                "a list can only follow 'in', and a parameter such as [0] only stands in a fit's "
                "model; write decimals with a point"
            )
    return root


def enclosed(text: str) -> str:
    """``text`` as a part of a larger expression over a sample, meaning just what it means alone.

    Unlike round brackets, this holds for a lone name such as ``time (s)`` too, and mistakes are
    reported in ``text`` itself.
    """
    return f"({text})" if "⟦" in text or "⟧" in text else f"⟦{text}⟧"


def redefined(text: str, names: Sequence[tuple[str, str]]) -> str:
    """``text`` with other meanings for some names, also where it reaches them through others.

    Of two meanings for a name the later holds. Within its own, a name keeps the one it had before.
    """
    return f"⟦§{json.dumps([text, list(names)])}⟧" if names else text


def unpacked(inside: str) -> tuple[str, Redefinitions]:
    """The text and the names, from between the brackets of ``enclosed`` or ``redefined``."""
    text, names = json.loads(inside[1:]) if inside.startswith('§["') else (inside, ())
    return text, tuple(map(tuple, names))


def quoted(column: str) -> str:
    """A column's name as an expression must spell it."""
    plain = re.fullmatch(r"[^\W\d]\w*(\.\w+)*", column) and column not in _KEYWORDS
    return column if plain else f"`{column}`"


@lru_cache(maxsize=256)
def terms_of(text: str) -> tuple[str, ...]:
    """The conditions that a valid cut joins with "and" at its top level, as they are written."""
    if parse(text).operation != "&&":
        return (text.strip(),)
    tokens = list(parser().lex(text))
    steps = [(token[0] in "([") - (token[0] in ")]") for token in tokens]
    depths, inside = np.cumsum(steps), [index for index, step in enumerate(steps) if not step]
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


def number(value: float) -> str:
    """A number as an expression, infinite ones too."""
    return repr(float(value)).replace("inf", "(1/0)")
