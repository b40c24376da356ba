"""What the names in an expression mean: definitions first, then branches, then constants."""

import re
from collections.abc import Callable, Collection, Mapping
from copy import copy
from functools import partial

from hepfit.core.errors import HepfitError
from hepfit.expr.methods import expanded
from hepfit.expr.nodes import Node, call, constant, name, names_of, rewrite
from hepfit.expr.syntax import Redefinitions, blaming, parse, redefined, terms_of, unpacked
from hepfit.expr.vocabulary import CONSTANTS, unknown_function

MAX_NESTED_DEFINITIONS = 100
UNDER = " under "  # between a correction's name and a variation, in the name of its varied form


class Resolver:
    """Turns expressions into nodes whose only names are branches, existing or not.

    ``mentions`` holds each text met on the way, inner ones first, with the branches that it names.
    ``functions`` are the names of the corrections; if it is None, any call may stand.
    """

    def __init__(
        self,
        define: Mapping[str, str],
        has_branch: Callable[[str], bool],
        functions: Collection[str] | None = None,
    ) -> None:
        self._define, self.has_branch, self._functions = define, has_branch, functions
        self.mentions: dict[str, list[str]] = {}
        self._expressions: dict[str, Node] = {}
        self._defined: dict[str, Node] = {}
        self._terms: dict[str, tuple[str, ...]] = {}
        self._entered: list[str] = []
        self._redefined: Redefinitions = ()
        self._family: dict[Redefinitions, Resolver] = {self._redefined: self}

    def __call__(self, text: str) -> Node:
        if text not in self._expressions:
            self._expressions[text] = self._resolve(text)
        return self._expressions[text]

    def terms(self, cut: str) -> tuple[str, ...]:
        """A cut's top-level conditions."""
        if cut not in self._terms:
            self._terms[cut] = (cut.strip(),) if self._is_lone_name(cut) else terms_of(cut)
        return self._terms[cut]

    def varied_calls(self, variation: str | None) -> Redefinitions:
        """What makes each call go to its correction's form under a variation, if it has one."""
        varied = (one for one in self._functions or () if one.partition(UNDER)[2] == variation)
        return tuple((f"call {one.partition(UNDER)[0]}(", one) for one in varied)

    def definition(self, defined: str) -> Node:
        if defined not in self._defined:
            if defined in self._entered:
                circle = [*self._entered[self._entered.index(defined) :], defined]
                message = f"definitions refer to each other in a circle: {' -> '.join(circle)}"
                raise HepfitError(message, subject=self._define[defined])
            if len(self._entered) >= MAX_NESTED_DEFINITIONS:
                raise HepfitError(f"definitions nest more than {MAX_NESTED_DEFINITIONS} deep")
            self._entered.append(defined)
            try:
                self._defined[defined] = self._resolve(self._define[defined])
            finally:
                self._entered.pop()
        return self._defined[defined]

    def _with(self, names: Redefinitions) -> "Resolver":
        if names not in self._family:
            other = self._family[names] = copy(self)
            other._redefined, other._expressions, other._defined, other._entered = names, {}, {}, []
            other._terms = {}
        return self._family[names]

    def _is_lone_name(self, text: str) -> bool:
        """A column's whole name needs no quoting, whatever it holds. A number stays a number."""
        text = text.strip()
        number = re.fullmatch(r"[-+.0-9]*", text)
        return not number and (
            text in self._define or text in dict(self._redefined) or self.has_branch(text)
        )

    def _resolve(self, text: str) -> Node:
        root = name(text.strip()) if self._is_lone_name(text) else parse(text)
        with blaming(text):
            root = rewrite(root, partial(expanded, is_known=self._is_lone_name))
            resolved = rewrite(root, self._meaning)
        branches = [word for word in names_of(root) if self._meaning(name(word)) is name(word)]
        self.mentions.setdefault(redefined(text, self._redefined), []).extend(branches)
        return resolved

    def _meaning(self, node: Node) -> Node:
        if node.operation == "enclosed":
            text, names = unpacked(str(node.arguments[0].value))
            return self._with(self._redefined + names)._resolve(text)
        if node.operation == "call":
            written, *arguments = node.arguments
            function = dict(self._redefined).get(f"call {written.value}(", str(written.value))
            if self._functions is not None and function not in self._functions:
                raise unknown_function(function, self._functions)
            return call("call", function, *arguments)
        if node.operation != "name":
            return node
        word = str(node.value)
        for index, (changed, text) in reversed(list(enumerate(self._redefined))):
            if changed == word:
                return self._with(self._redefined[:index] + self._redefined[index + 1 :])(text)
        # In its own definition a branch's name is the branch: pt: pt / 1000.
        if word in self._define and not (self._entered[-1:] == [word] and self.has_branch(word)):
            return self.definition(word)
        if word in CONSTANTS and not self.has_branch(word):
            return constant(CONSTANTS[word])
        return node
