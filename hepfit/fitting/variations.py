"""A fit under systematic variations: what each one changes, and the shifts that follow."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats, without_warnings_of
from hepfit.core.systematics import Systematic
from hepfit.fitting.fit_records import Estimate
from hepfit.fitting.fit_result import Fit, FitsAgainst, VariedFit
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.parameters import Parameters, all_names, parsed
from hepfit.fitting.models import Model
from hepfit.fitting.models.parts import Part
from hepfit.fitting.observations.whole_numbers import ROUNDED
from hepfit.fitting.options import FitOptions
from hepfit.fitting.patterns import matches

AnyOptions = TypeVar("AnyOptions", bound=FitOptions)
NEWTON_STEPS = 12
FIXED_KEYS = ("against", "variations", "blind")


def changed(stated: Mapping[str, Any], changes: Any) -> dict[str, Any]:
    """A fit's keys, with those of a variation in their place.

    Parameters, derived values and channels are changed by name, and None removes one.
    """
    if not isinstance(changes, Mapping) or not changes:
        raise HepfitError("a variation holds the keys to change, as in {range: [75, 105]}")
    found = dict(stated)
    for key, value in changes.items():
        own: Any = stated.get(key)
        if key in FIXED_KEYS:
            raise HepfitError(f"a variation cannot change '{key}'", key=(key,))
        if isinstance(own, Mapping) and isinstance(value, Mapping):
            if key == "channels":
                value = {n: changed(own[n], c) if c and n in own else c for n, c in value.items()}
            if key in ("parameters", "derived", "channels") or (
                key == "model" and _is_partial(own, value)
            ):
                value = {name: one for name, one in {**own, **value}.items() if one is not None}
        found[key] = value
    return found


def _is_partial(model: Mapping[str, Any], parts: Mapping[str, Any]) -> bool:
    """Whether a variation's model changes some of the parts, and so keeps the others."""
    is_subset = parts.keys() < model.keys() or None in parts.values()
    return is_subset and any(
        part is not model.get(n) and _differs(part, model.get(n)) for n, part in parts.items()
    )


def _differs(part: Any, other: Any) -> bool:
    return not (isinstance(part, str) and isinstance(other, str) and part == other)


def without_lost(
    options: AnyOptions, before: Collection[str], after: Collection[str]
) -> AnyOptions:
    """Without the settings and derived values about parameters that a varied model lacks."""
    gone = [name for name in before if name not in after]
    settings = {n: s for n, s in options.parameters.items() if not is_lost(n, gone, after)}
    gone += set(all_names(list(before), options.parameters)) - {
        *all_names(list(after), settings),
        *gone,
    }
    derived = {}
    for name, quantity in options.derived.items():
        is_formula = isinstance(quantity, str)
        uses = parsed(str(quantity), ("derived", name)).names if is_formula else []
        if set(gone) & {*uses, f"{getattr(quantity, 'of', '')}.yield"}:
            gone.append(name)
        else:
            derived[name] = quantity
    settings = {name: setting for name, setting in settings.items() if name not in gone}
    return options.model_copy(update={"parameters": settings, "derived": derived})


def is_lost(pattern: str, gone: Collection[str], left: Collection[str]) -> bool:
    return pattern in gone or bool(matches(pattern, gone) and not matches(pattern, left))


def with_variations(nominal: Fit, varied: Mapping[str, Fit]) -> Fit:
    """The fit with each variation's numbers, and the systematic errors that they add up to."""
    variations = {name: _varied(nominal, fit) for name, fit in varied.items()}
    fit = nominal.model_copy(update={"variations": variations})
    systematics = {
        name: Systematic.of(value, values) for name, (value, values) in fit.varied_values().items()
    }
    against = {
        key: _in_bins(own, {name: one.against[key] for name, one in varied.items()}, nominal)
        for key, own in nominal.against.items()
    }
    for name, one in varied.items():
        if moved := _moved(nominal, variations[name]):
            bins = {key: [f._converted or f for f in own.fits] for key, own in one.against.items()}
            one._converted = _with_estimates(one, moved, bins)
    fit._varied = dict(varied)
    return fit.model_copy(update={"systematics": systematics, "against": against})


def varied_fits(fit: Fit) -> Mapping[str, Fit]:
    """The fit under each variation. Of a loaded one, only the values and errors are varied."""
    for name in [name for name in fit.variations if name not in fit._varied]:
        own = fit.variations[name]
        bins = {key: [varied_fits(f)[name] for f in one.fits] for key, one in fit.against.items()}
        again = _with_estimates(fit, own.parameters | own.derived | _moved(fit, own), bins)
        update = {"valid": own.valid, "warnings": own.warnings}
        fit._varied[name] = again.model_copy(update=update)
    return fit._varied


def _moved(nominal: Fit, varied: VariedFit) -> dict[str, Estimate]:
    """The values that were converted to the nominal meaning, with the nominal errors."""
    known = nominal.estimates()
    return {
        name: Estimate(value=value, error=known[name].error)
        for name, value in varied.comparable.items()
        if value is not None and name in known
    }


def _with_estimates(
    fit: Fit, estimates: Mapping[str, Estimate], bins: Mapping[str, Sequence[Fit]]
) -> Fit:
    """With other values and errors at the same correlations, and other fits in its bins."""
    old, gradients = fit.estimates(), dict(fit.gradients)
    for name in (name for name in estimates if name in old and old[name].error > 0):
        own = gradients.get(name, np.array([name == free for free in fit.free], dtype=float))
        gradients[name] = own * (estimates[name].error / old[name].error)
    update = {
        kind: {
            name: one.model_copy(update=dict(estimates.get(name, {})))
            for name, one in getattr(fit, kind).items()
        }
        for kind in ("parameters", "derived")
    }
    against = {
        key: FitsAgainst.of(own.variables, bins[key], own.means, fit)
        for key, own in fit.against.items()
    }
    return fit.model_copy(update={**update, "gradients": gradients, "against": against})


def _in_bins(
    nominal: FitsAgainst, varied: Mapping[str, FitsAgainst], inclusive: Fit
) -> FitsAgainst:
    fits = [
        with_variations(fit, {name: own.fits[index] for name, own in varied.items()})
        for index, fit in enumerate(nominal.fits)
    ]
    return FitsAgainst.of(nominal.variables, fits, nominal.means, inclusive)


def _varied(nominal: Fit, fit: Fit) -> VariedFit:
    warnings = without_warnings_of(nominal, fit).warnings
    if nominal.valid and not fit.valid:
        warnings = ("the varied fit is invalid, so the systematic errors are undefined", *warnings)
    elif fit.valid and fit.pvalue < 1e-3 < nominal.pvalue / 10:
        warnings += (
            f"the varied fit is bad (p = {fit.pvalue:.2g}), so its shifts may be too large",
        )
    comparable: dict[str, float | None] = {}
    if nominal.valid and fit.valid and fit is not nominal:
        with np.errstate(all="ignore"):
            comparable = _comparable(nominal._live, fit)
        warnings += tuple(_false_shifts(nominal, fit, comparable))
    estimates = fit.estimates()
    return VariedFit(
        valid=fit.valid,
        chi2=fit.chi2,
        ndof=fit.ndof,
        pvalue=fit.pvalue,
        parameters={name: estimates[name] for name in fit.parameters},
        derived=fit.derived,
        comparable=comparable,
        warnings=warnings,
    )


def _false_shifts(nominal: Fit, fit: Fit, comparable: Mapping[str, float | None]) -> Iterator[str]:
    """Where a variation moves more than it is meant to."""
    for name, one in fit.parameters.items():
        before, converted = nominal.parameters.get(name), comparable.get(name, one.value)
        if before and (one.fixed or one.constraint):
            held, was = (p.constraint[0] if p.constraint else p.value for p in (one, before))
            factor = converted / one.value if converted and one.value else 1.0
            is_unfit = abs(held * factor - was) > abs(held - was) + 0.01 * abs(was)
            if is_unfit or (converted is None and held == was != 0):
                yield (
                    f"{name} is held at {held:.4g}, but means something else in this range or "
                    "model, so the shifts are too large: vary its setting too"
                )
    if len({any(note.startswith(ROUNDED) for note in one.notes) for one in (nominal, fit)}) > 1:
        yield (
            "the values are whole numbers only with or only without this variation, which alone "
            "can shift a position by ½: vary the model or the result instead"
        )


def _comparable(nominal: Minimum, fit: Fit) -> dict[str, float | None]:
    """Values that mean something else than in the nominal fit: converted, or else None.

    A yield counts what is in the fit range, so another range alone would shift it.
    """
    varied: Minimum = fit._live
    parameters, factors, unlike = varied.problem.parameters, dict[int, float](), []
    for key, term in varied.problem.terms.items():
        columns = varied.problem.columns[key]
        factors |= dict.fromkeys(columns.tolist(), 1.0)
        for part, there, model in _pairs(term.model, nominal, key):
            own, theta = columns[part.at], varied.values[columns]
            if part.has_yield and model.domain != term.model.domain:
                theta[part.at.start] = 1.0
                pieces = (
                    term.model.integral(theta, a, b, part.name) for a, b in model.domain.intervals
                )
                factors[own[0]] = float(sum(pieces))
            elif not part.has_yield:
                factors |= dict.fromkeys(own[part.linear].tolist(), part.factor / there.factor)
            if part.basis != there.basis:
                unlike += [parameters.names[column] for column in own[part.has_yield :]]
    values: dict[str, Any] = {}
    if not np.allclose(list(factors.values()), 1, rtol=1e-9, atol=0):
        usable = all(0 < factor < math.inf for factor in factors.values())
        rescaled = _rescaled(parameters, varied.x, factors) if usable else varied.values * np.nan
        values = dict(zip(parameters.names, rescaled, strict=True))
        values |= fit._formulas(values)
    estimates: Mapping[str, Estimate] = fit.estimates()
    moved = {n: float(v) for n, v in values.items() if not math.isclose(v, estimates[n].value)}
    return {**moved, **dict.fromkeys(unlike)}


def _rescaled(parameters: Parameters, x: Floats, factors: Mapping[int, float]) -> Floats:
    """All parameters, with those in these columns multiplied by these factors.

    Newton's method finds what they are tied to, such as the n and f of yields n·f and n·(1 − f).
    Where the ties do not allow the factors, it comes as near as they do.
    """
    settings = parameters.settings
    for column, factor in factors.items():
        if (own := settings[name := parameters.names[column]]).fixed and own.value:
            settings = {**settings, name: own.model_copy(update={"value": own.value * factor})}
    columns = list(factors)
    wanted = parameters.expand(x)[columns] * list(factors.values())
    parameters, sizes = replace(parameters, settings=settings), np.where(wanted, abs(wanted), 1.0)
    for _ in range(NEWTON_STEPS):
        slopes = parameters.chain(x)[:, columns] / sizes
        lacking = (wanted - parameters.expand(x)[columns]) / sizes
        if not np.isfinite(slopes.sum() + lacking.sum()):
            return parameters.expand(x * np.nan)
        lengths = np.where(slopes.any(-1), np.linalg.norm(slopes, axis=-1), np.inf)
        x = x + np.linalg.lstsq(slopes.T / lengths, lacking, None)[0] / lengths
    return parameters.expand(x)


def _pairs(model: Model, nominal: Minimum, key: str) -> Iterator[tuple[Part, Part, Model]]:
    """The parts of a varied model that the nominal has too: both, and the nominal model."""
    if term := nominal.problem.terms.get(key):
        there = dict(zip(term.model.part_names, term.model.parts, strict=True))
        yield from ((p, there[p.name], term.model) for p in model.parts if p.name in there)
