"""The expression language of cuts, values, weights and formulas. Nothing here calls ``eval``."""

from hepfit.expr.column import Column
from hepfit.expr.formula import Formula
from hepfit.expr.scope import Scope
from hepfit.expr.selection import Selection
from hepfit.expr.syntax import enclosed, quoted, redefined

__all__ = ["Column", "Formula", "Scope", "Selection", "enclosed", "quoted", "redefined"]
