"""The keys of a scale factor."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hepfit.blocks.fits.entry import AgainstBlock, Varying
from hepfit.blocks.true_classes import ClassOrCut
from hepfit.config.sections import Expression, Texts
from hepfit.core.errors import HepfitError
from hepfit.core.variable import Variable
from hepfit.fitting.options import Names, ParameterOptions


class ScaleFactorEntry(Variable, Varying):
    """``value``, ``bins`` and ``range`` give the spectrum that is fitted."""

    data: str
    """The sample of the data."""
    simulation: str | None = None
    """The simulated sample. Tag and probe without one gives the efficiency in data."""
    passed: Expression | dict[str, Expression] | None = None
    """The selection whose efficiency is measured, or several by name."""
    classifier: str | None = None
    """In place of passed: a classifier, whose working points are the selections."""
    score: str | None = None
    """One of the classifier's scores. May be left out where it has only one."""
    working_points: Texts | None = None
    """Some of the classifier's working points; by default all."""
    cut: Expression | None = None
    """Adds to the cuts of data and simulation."""
    weight: Expression | None = None
    """Multiplies the simulation's weights."""
    model: str | dict[str, Any] | None = None
    """For tag and probe: the parts, as in a fit. The shape 'simulation' is the simulation's own."""
    fail_model: dict[str, Any] | None = None
    """The parts that are different among the failing entries."""
    shared: Names | None = None
    """What passing and failing entries have in common; by default the signal's whole shape."""
    preset: Literal["atlas", "cms"] | None = None
    """For templates: split the simulation by flavour."""
    classes: dict[str, ClassOrCut] | None = None
    """For templates: the classes of the simulation, each a cut, a sample, or both."""
    truth: Expression | None = None
    """For tag and probe, which simulated entries are signal: they are counted, and not fitted.
    With a preset, the flavour label, where it is not the usual column."""
    signal: str | None = None
    """The part or class whose efficiency is measured; by default the first."""
    parameters: dict[str, ParameterOptions] = Field(default_factory=dict)
    """Settings, as in a fit. With templates, the other classes each have a CLASS.scale_factor."""
    against: AgainstBlock = Field(default_factory=dict)
    """Also measure in the bins of a variable, or of two 'variables'."""

    @property
    def sources(self) -> list[str]:
        """The fits that parameters come from."""
        return list(dict.fromkeys(one.source for one in self.parameters.values() if one.source))

    @model_validator(mode="after")
    def _has_one_method(self) -> Self:
        if (self.passed is None) == (self.classifier is None) or self.passed == {}:
            raise HepfitError("give the selection as passed, or else as a classifier")
        has_templates = self.classes is not None or self.preset is not None
        if has_templates == (self.model is not None):
            raise HepfitError("give a model for tag and probe, or else classes or a preset")
        needs = {
            "score": "classifier",
            "working_points": "classifier",
            "fail_model": "model",
            "shared": "model",
            "weight": "simulation",
            "truth": "simulation",
            "classes": "simulation",
            "preset": "simulation",
        }
        for key, other in needs.items():
            if getattr(self, key) is not None and getattr(self, other) is None:
                raise HepfitError(
                    f"{key} can only be used with {other}, which is not given", key=(key,)
                )
        return self
