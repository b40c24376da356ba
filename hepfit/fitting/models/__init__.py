"""Models: sums of shapes, formulas and functions, bound to a fit range."""

from hepfit.fitting.models.domain import Domain
from hepfit.fitting.models.model import Model
from hepfit.fitting.models.spectrum_and_curve import CurveModel, Spectrum, parameter_names
from hepfit.fitting.models.starts import Start
from hepfit.fitting.shapes.catalogue import shape_names

__all__ = ["CurveModel", "Domain", "Model", "Spectrum", "Start", "parameter_names", "shape_names"]
