"""The expression language of cuts, values, weights and formulas. Nothing here calls ``eval``."""

from hepfit.expr.column import Column
from hepfit.expr.formula import Formula
from hepfit.expr.scope import Scope, Selection, names_in

__all__ = ["Column", "Formula", "Scope", "Selection", "names_in"]
