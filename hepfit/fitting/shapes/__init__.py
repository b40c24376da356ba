"""The catalogue of shapes, and the base class through which other packages add theirs."""

from hepfit.fitting.shapes.base import Hint, Shape

__all__ = ["Hint", "Shape"]
