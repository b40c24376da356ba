"""Tag and probe: a signal over a background, fitted in the passing and the failing entries."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, known_name
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.fitting.against import fit_like
from hepfit.fitting.chaining import Results
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.models.spec import terms_of
from hepfit.fitting.models.spectrum_and_curve import parameter_names
from hepfit.fitting.option_checks import flattened, joint_names
from hepfit.fitting.options import ParameterOptions
from hepfit.fitting.patterns import matches
from hepfit.fitting.scale_factors.pass_fail import (
    CATEGORIES,
    EFFICIENCY,
    Categories,
    Outcome,
    effective_entries,
    options_with,
    outcome_of,
    tied_yields,
)
from hepfit.fitting.task import FitTask

SIMULATION = "simulation"  # as a shape's name
# A category with fewer effective entries in simulation takes the shape of both together.
LEAST_FOR_A_SHAPE = 200


@dataclass(frozen=True)
class TagAndProbe:
    """``shared`` is None for the signal's whole shape. ``fail_model`` replaces parts by name."""

    model: Mapping[str, Any]
    signal: str
    fail_model: Mapping[str, Any] = field(default_factory=dict)
    shared: Sequence[str] | None = None
    parameters: Mapping[str, ParameterOptions] = field(default_factory=dict)
    results: Results = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, model: Any, signal: str | None, **keys: Any) -> "TagAndProbe":
        """The signal is by default the first part. A model of one part is all signal."""
        if not terms_of(model)[0].name:
            model = {signal or "sig": model}
        signal = known_name(signal or next(iter(model)), model, "part of the model", ("signal",))
        return cls(model, signal, **{key: one for key, one in keys.items() if one is not None})

    @property
    def takes_simulated_shape(self) -> bool:
        parts = (*self.model.values(), *self.fail_model.values())
        return any(map(_is_simulated, parts))

    def measure(
        self, data: Categories, simulation: Categories | None, like: Fit | None, scan: bool
    ) -> Outcome:
        """``like`` is the inclusive fit, for a fit in a bin to start from."""
        filled, models = data.filled(), self.models(simulation)
        if not filled:
            raise HepfitError("there are no entries in the range of the fit")
        channels = {key: {"histogram": one, "model": models[key]} for key, one in filled.items()}
        own = tied_yields(self.signal, EFFICIENCY, list(filled))
        for key in filled:
            yields = (
                f"{key}.{name}" for name in parameter_names(models[key]) if name.endswith(".yield")
            )
            own = {name: {"limits": (0, None)} for name in yields} | own
        passed, both = (max(one.values.sum(), 0) for one in (data.passed, data.both()))
        own[f"{self.signal}.total"] = {"value": max(both / 2, 1e-9), "limits": (0, None)}
        if len(filled) > 1:
            start = np.clip(passed / both, 0.05, 0.95) if both else 0.5
            own[EFFICIENCY] = {"value": start, "limits": (0, 1)}
        gone = tuple(
            name for key in CATEGORIES if key not in filled for name in (f"{key}.", EFFICIENCY)
        )
        stated = {name: one for name, one in self.parameters.items() if not name.startswith(gone)}
        task = FitTask(
            channels,
            options_with(own, stated, scan),
            self.shared_names(models),
            self.results,
            is_brief=True,
        )
        return outcome_of(fit_like(task, like), self.signal, data)

    def parameter_names(self, classes: Collection[str]) -> list[str]:
        stand_in = as_histogram(([1], [0, 1]))
        models = self.models(Categories(stand_in, stand_in) if classes else None)
        own = {key: parameter_names(model) for key, model in models.items()}
        if f"{self.signal}.yield" not in own["pass"] or f"{self.signal}.yield" not in own["fail"]:
            raise HepfitError("the signal must be a shape with a yield", key=("model", self.signal))
        joint = joint_names(own, self.shared_names(models))
        return [EFFICIENCY, f"{self.signal}.total", *flattened(joint)]

    def shared_names(self, models: Mapping[str, Any]) -> Sequence[str]:
        if self.shared is not None:
            return self.shared
        passed, failed = (parameter_names(models[key]) for key in CATEGORIES)
        return list(matches(f"{self.signal}.*", (name for name in passed if name in failed)))

    def models(self, simulation: Categories | None) -> dict[str, dict[str, Any]]:
        """Each category's model, with simulation's own shape where that is asked for."""
        models = dict(zip(CATEGORIES, (self.model, {**self.model, **self.fail_model}), strict=True))
        shapes: list[Histogram | None] = [None, None]
        if self.takes_simulated_shape:
            if simulation is None:
                raise HepfitError("the shape 'simulation' needs a simulation", key=("model",))
            shapes = [
                one if effective_entries(one) >= LEAST_FOR_A_SHAPE else simulation.both()
                for one in simulation
            ]
        return {
            key: {
                name: _with_shape(part, shape) for name, part in model.items() if part is not None
            }
            for (key, model), shape in zip(models.items(), shapes, strict=True)
        }


def _is_simulated(part: Any) -> bool:
    shape = part.get("shape") if isinstance(part, Mapping) else part
    return isinstance(shape, str) and shape == SIMULATION


def _with_shape(part: Any, shape: Histogram | None) -> Any:
    if not _is_simulated(part):
        return part
    return {**part, "shape": shape} if isinstance(part, Mapping) else shape
