"""A fit's parameters: which are free, fixed, tied or constrained, and within what limits."""

import graphlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.core.results import Floats
from hepfit.expr import Formula
from hepfit.fitting.costs.base import Rows
from hepfit.fitting.options import ParameterOptions

Settings = Mapping[str, ParameterOptions]


def parsed(text: str, key: KeyPath) -> Formula:
    try:
        formula = Formula(text)
        formula.names  # noqa: B018
    except HepfitError as error:
        raise HepfitError(str(error), key=key, subject=text) from error
    return formula


def all_names(model_names: Sequence[str], settings: Settings) -> list[str]:
    """The models' parameters, and those that a tie brings in (they must be listed too)."""
    ties = _ties(settings)
    in_ties = {name for formula in ties.values() for name in formula.names}
    return list(dict.fromkeys([*model_names, *(name for name in settings if name in in_ties)]))


def setting_mistakes(model_names: Sequence[str], settings: Settings) -> Iterator[HepfitError]:
    """All that is wrong with the settings, which needs no data to see."""
    try:
        names = all_names(model_names, settings)
        _tie_order(_ties(settings))
    except HepfitError as error:
        yield error
        return
    for name, setting in settings.items():
        key = ("parameters", name)
        if name not in names:
            message = f"the model has no parameter '{name}'{suggest(name, model_names)}"
            yield HepfitError(message, key=key)
        elif name not in model_names and setting.tied is None and _start(setting) is None:
            yield HepfitError(f"'{name}' appears only in a tie, so it needs a value", key=key)
    for name, formula in _ties(settings).items():
        for unknown in (used for used in formula.names if used not in names):
            yield HepfitError(
                f"'{name}' is tied to '{unknown}', which is neither in the model nor listed under "
                f"parameters{suggest(unknown, names)}",
                key=("parameters", name, "tied"),
            )


def _ties(settings: Settings) -> dict[str, Formula]:
    return {
        name: parsed(setting.tied, ("parameters", name, "tied"))
        for name, setting in settings.items()
        if setting.tied is not None
    }


def _tie_order(ties: Mapping[str, Formula]) -> list[str]:
    sorter = graphlib.TopologicalSorter({name: tie.names for name, tie in ties.items()})
    try:
        return [name for name in sorter.static_order() if name in ties]
    except graphlib.CycleError as error:
        cycle = error.args[1]
        message = f"parameters are tied in a circle: {' → '.join(cycle)}"
        raise HepfitError(message, key=("parameters", cycle[0], "tied")) from error


def _start(setting: ParameterOptions) -> float | None:
    return setting.constraint[0] if setting.value is None and setting.constraint else setting.value


def given_values(settings: Settings) -> dict[str, float]:
    """The values that the user started, fixed or constrained."""
    return {name: start for name, s in settings.items() if (start := _start(s)) is not None}


@dataclass(frozen=True)
class Parameters:
    """Maps rows of free parameters to rows of all parameters."""

    names: tuple[str, ...]
    settings: Settings
    limits: Floats
    free: Rows
    ties: Mapping[str, Formula]

    @classmethod
    def of(cls, defaults: Mapping[str, tuple[float, float]], settings: Settings) -> Self:
        """From the models' parameters with their default limits, and the user's settings."""
        names = all_names(list(defaults), settings)
        complete = {name: settings.get(name, ParameterOptions()) for name in names}
        for name, default in defaults.items():
            _refuse_negative(name, default, complete[name])
        limits = [_limits(defaults.get(name, (-np.inf, np.inf)), complete[name]) for name in names]
        free = [i for i, s in enumerate(complete.values()) if not s.fixed and s.tied is None]
        ties = _ties(settings)
        return cls(
            names=tuple(names),
            settings=complete,
            limits=np.array(limits).reshape(-1, 2),
            free=np.array(free, dtype=np.intp),
            ties={name: ties[name] for name in _tie_order(ties)},
        )

    @property
    def free_names(self) -> list[str]:
        return [self.names[index] for index in self.free]

    def expand(self, free: Floats) -> Floats:
        values = np.empty((*free.shape[:-1], len(self.names)))
        values[...] = [setting.value or 0.0 for setting in self.settings.values()]
        values[..., self.free] = free
        columns = dict(zip(self.names, np.moveaxis(values, -1, 0), strict=True))
        for name, formula in self.ties.items():
            columns[name] = values[..., self.names.index(name)] = formula(columns)
        return values

    def chain(self, free: Floats) -> Floats:
        """∂(all parameters)/∂(free ones), as (free, all), or (rows, free, all) with ties."""
        selection = np.eye(len(self.names))[self.free]
        if not self.ties:
            return selection
        steps = 1e-6 * np.where(free == 0, 1e-6, np.abs(free))
        tied = [name in self.ties for name in self.names]
        slopes, settled = np.zeros(()), ~np.array(tied)
        # In mean + shift, a step that suits a small shift is lost in the rounding of the sum.
        for step in (steps, 1e3 * steps, 1e6 * steps, 1e9 * steps):
            shifts = step[..., None] * np.eye(len(self.free))
            above, below = (self.expand(free[..., None, :] + shift) for shift in (shifts, -shifts))
            change = above - below
            usable = ~settled & (np.isfinite(change) | (step is steps))
            slopes = np.where(usable, change / (2 * step[..., None]), slopes)
            settled = settled | ~(np.abs(change) <= 1e-10 * np.abs(above))
        return np.where(tied, slopes, selection)


def _refuse_negative(name: str, default: tuple[float, float], setting: ParameterOptions) -> None:
    """No shape is defined there. Other programs mirror a Crystal Ball by the sign of alpha."""
    start = _start(setting)
    if setting.limits is not None:
        negative = setting.bounds[1] <= 0
    else:
        negative = start is not None and (start < 0 or (start == 0 < default[0] and setting.fixed))
    if negative and default[0] >= 0:
        hint = "; for a tail on the high side, use {shape: crystal_ball, tail: high}"
        message = f"{name} must be positive{hint if name.endswith('alpha') else ''}"
        raise HepfitError(message, key=("parameters", name))


def _limits(default: tuple[float, float], setting: ParameterOptions) -> tuple[float, float]:
    if setting.limits is not None:
        return setting.bounds
    start = _start(setting)
    # A value that the user gave outranks a limit that they did not.
    low = -np.inf if start is not None and start < default[0] else default[0]
    return low, np.inf if start is not None and start > default[1] else default[1]
