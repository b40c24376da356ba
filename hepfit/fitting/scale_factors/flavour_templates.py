"""Templates: simulation gives each class's shape in the passing and in the failing entries."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram
from hepfit.fitting.chaining import Results
from hepfit.fitting.options import ParameterOptions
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

# Two templates of this many effective entries are alike if a test of their shapes gives a larger p.
LEAST_TO_COMPARE, ALIKE = 30, 1e-3
# With fewer effective entries in a signal's template, the efficiency is off by several errors.
LEAST_SIGNAL = 30


@dataclass(frozen=True)
class FlavourTemplates:
    """Each class has a ``total``. The signal has an efficiency, the others a ``scale_factor``."""

    signal: str
    parameters: Mapping[str, ParameterOptions] = field(default_factory=dict)
    results: Results = field(default_factory=dict, repr=False)

    def parameter_names(self, classes: Collection[str]) -> list[str]:
        for name in (name for name in classes if not name.isidentifier()):
            raise HepfitError("a class's name must be one word", key=("classes", name))
        factors = [f"{name}.scale_factor" for name in classes if name != self.signal]
        return [EFFICIENCY, *factors, *(f"{name}.total" for name in classes)]

    def measure(self, data: Categories, classes: Mapping[str, Categories], scan: bool) -> Outcome:
        if not (filled := data.filled()):
            raise HepfitError("there are no entries in the range of the fit")
        templates = {
            key: {name: own[place] for name, own in classes.items() if own[place].values.sum() > 0}
            for place, key in enumerate(CATEGORIES)
            if key in filled
        }
        for key, shapes in templates.items():
            if self.signal not in shapes:
                raise HepfitError(
                    f"no simulated entries of '{self.signal}' {key}, so there is no template for "
                    "those"
                )
            if (count := effective_entries(shapes[self.signal])) < LEAST_SIGNAL:
                raise HepfitError(
                    f"only {int(count)} effective simulated entries of '{self.signal}' {key}, and "
                    f"a template needs {LEAST_SIGNAL}"
                )
        own = dict(self._settings(data, classes, templates))
        # A class may be missing from one bin, or from one of its categories.
        gone = {f"{name}.{key}" for name in classes for key in ("total", "scale_factor")} - set(own)
        gone |= {EFFICIENCY} - set(own)
        options = options_with(
            own, {n: s for n, s in self.parameters.items() if n not in gone}, scan
        )
        for key, shapes in templates.items():
            for name in shapes.keys() - {self.signal}:
                setting = options.parameters.get(f"{name}.scale_factor", ParameterOptions())
                is_free = not (setting.fixed or setting.constraint or setting.tied)
                is_told_apart = not is_free and any(
                    name in other and not _are_alike(other[self.signal], other[name])
                    for other in templates.values()
                )
                if not is_told_apart and _are_alike(shapes[self.signal], shapes[name]):
                    raise HepfitError(
                        f"the templates of '{self.signal}' and '{name}' that {key} are too alike "
                        f"to separate: fit another variable, or constrain {name}.scale_factor"
                    )
        channels = {key: {"histogram": filled[key], "model": templates[key]} for key in filled}
        return outcome_of(
            FitTask(channels, options, (), self.results, is_brief=True).run(), self.signal, data
        )

    def _settings(
        self,
        data: Categories,
        classes: Mapping[str, Categories],
        templates: Mapping[str, Mapping[str, Histogram]],
    ) -> Iterator[tuple[str, Any]]:
        simulated = sum(one.values.sum() for own in templates.values() for one in own.values())
        scale = max(data.both().values.sum(), 0) / simulated
        for name, own in classes.items():
            if not (present := [key for key in templates if name in templates[key]]):
                continue
            total = sum(templates[key][name].values.sum() for key in present)
            share = float(own.passed.values.sum() / total)
            yield f"{name}.total", {"value": scale * total, "limits": (0, None)}
            if name == self.signal:
                free, efficiency = (EFFICIENCY, {"value": share, "limits": (0, 1)}), EFFICIENCY
            else:
                free = (
                    f"{name}.scale_factor",
                    {"value": 1.0, "limits": (0, 1 / share) if share else None},
                )
                efficiency = f"{share!r} * {name}.scale_factor"
            yield from tied_yields(name, efficiency, present).items()
            if len(present) > 1:
                yield free


def _are_alike(one: Histogram, other: Histogram) -> bool:
    """Whether two shapes differ by no more than their own fluctuations."""
    from scipy.special import chdtrc

    totals = np.array([own.values.sum() for own in (one, other)])
    entries = totals**2 / [own.variances.sum() for own in (one, other)]
    shapes = np.array([one.values, other.values]) / totals[:, None]
    common = entries @ shapes / entries.sum()
    used = common > 0
    chi2 = np.sum(np.diff(shapes, axis=0)[0, used] ** 2 / common[used]) / np.sum(1 / entries)
    return entries.min() >= LEAST_TO_COMPARE and not chdtrc(used.sum() - 1, chi2) <= ALIKE
