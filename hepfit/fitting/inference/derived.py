"""Quantities that follow from the fitted parameters, with propagated errors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Rows
from hepfit.fitting.fit_records import Estimate, ShapeSummary
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.parameters import parsed
from hepfit.fitting.models import Model, Spectrum
from hepfit.fitting.models.parts import Part
from hepfit.fitting.models.spectrum_and_curve import NOTHING
from hepfit.fitting.options import WindowYield
from hepfit.fitting.shapes.template import Template

Derived = Mapping[str, str | WindowYield]
WindowYields = Mapping[str, WindowYield]
# What a part of a model, or a whole one, is called: its dataset, and its name within the model.
Parts = Mapping[str | None, tuple[str, str | None]]


def named_parts(part_names: Mapping[str, Sequence[str]], simultaneous: bool) -> Parts:
    parts: dict[str | None, tuple[str, str | None]] = {}
    for key, names in part_names.items():
        parts[key if simultaneous else None] = key, None
        parts |= {f"{key}.{name}" if simultaneous else name: (key, name) for name in names if name}
    return parts


def derived_mistakes(derived: Derived, names: Sequence[str], parts: Parts) -> Iterator[HepfitError]:
    known = list(names)
    for name, quantity in derived.items():
        key = ("derived", name)
        if name in known:
            yield HepfitError(f"'{name}' is already the name of a parameter", key=key)
        if isinstance(quantity, str):
            try:
                unknown = [used for used in parsed(quantity, key).names if used not in known]
            except HepfitError as error:
                yield error
                unknown = []
            for used in unknown:
                message = (
                    f"'{used}' is neither a parameter nor an earlier derived "
                    f"value{suggest(used, known)}"
                )
                yield HepfitError(message, key=key, subject=quantity)
        elif not parts:
            yield HepfitError("a yield in a window needs a fit to counts or events", key=key)
        elif quantity.of not in parts:
            hint = suggest(quantity.of or "", filter(None, parts))
            yield HepfitError(f"'of' must name a part of the model{hint}", key=(*key, "of"))
        known.append(name)


class Outside(NamedTuple):
    """Other results' numbers in derived formulas.

    ``covariance`` is among them and then the means of the fit's constraints, in their order.
    """

    values: Mapping[str, float] = {}
    covariance: Floats = np.zeros((0, 0))


def formula_values(
    derived: Derived, known: Mapping[str, float], values: Mapping[str, float]
) -> dict[str, float]:
    """The derived formulas for other ``values`` of the parameters. All else stays as ``known``."""
    found = {**known, **values}
    formulas = {name: text for name, text in derived.items() if isinstance(text, str)}
    for name, text in formulas.items():
        found[name] = float(parsed(text, ("derived", name))(found))
    return {name: found[name] for name in formulas}


def derived_values(
    found: Minimum, derived: Derived, parts: Parts, outside: Outside
) -> tuple[dict[str, Estimate], dict[str, Floats]]:
    """With their gradients by the free parameters."""
    if not derived:
        return {}, {}
    problem = found.problem

    def evaluate(
        values: Floats,
        added: Mapping[str, Floats] = NOTHING,
        others: Mapping[str, Any] = outside.values,
    ) -> Floats:
        known = {**others, **dict(zip(problem.parameters.names, values.T, strict=True))}
        for name, quantity in derived.items():
            if isinstance(quantity, str):
                result = parsed(quantity, ("derived", name))(known)
            else:
                key, part = parts[quantity.of]
                theta = values[:, problem.columns[key]]
                result = problem.terms[key].model.integral(theta, *quantity.window, part)
                result = result + added.get(name, 0.0)
            known[name] = np.broadcast_to(np.asarray(result, dtype=np.float64), len(values))
        return np.stack([known[name] for name in derived], axis=-1)

    values, errors = found.propagate(evaluate)
    windows = {name: q for name, q in derived.items() if isinstance(q, WindowYield)}
    _refuse_beyond_templates(found, windows, parts)
    if windows and found.valid and any(term.templates for term in problem.terms.values()):
        errors = _with_template_errors(found, evaluate, errors, windows, parts)
    gradients = _gradients(found, evaluate)
    if outside.values:
        errors = np.sqrt(
            np.maximum(errors**2 + _from_outside(found, evaluate, gradients, outside), 0)
        )
    estimates = dict(zip(derived, _estimates(values, errors), strict=True))
    return estimates, dict(zip(derived, gradients, strict=True))


def _gradients(found: Minimum, function: Callable[[Floats], Floats]) -> Floats:
    """Of a function of rows of all parameters, as (results, free parameters)."""
    steps = 1e-3 * np.diag(np.minimum(errors_of(found.root), found.problem.natural_scales(found.x)))
    ends = [np.clip(found.x + step, *found.problem.limits) for step in (steps, -steps)]
    above, below = (
        function(found.problem.parameters.expand(np.vstack([x, found.x])))[:-1] for x in ends
    )
    return np.asarray((above - below).T / np.diag(ends[0] - ends[1]))


def _from_outside(
    found: Minimum, evaluate: Callable[..., Floats], gradients: Floats, outside: Outside
) -> Floats:
    """The variance that other results' numbers add.

    One that is correlated with a constraint also moves the fitted parameters.
    """
    count = len(outside.values)
    sizes = 1e-3 * np.sqrt(np.diag(outside.covariance)[:count])
    rows, centre = np.tile(found.values, (count, 1)), np.array(list(outside.values.values()))
    above, below = (
        evaluate(rows, others=dict(zip(outside.values, (centre + step).T, strict=True)))
        for step in (np.diag(sizes), -np.diag(sizes))
    )
    direct = (above - below).T / np.where(sizes == 0, np.inf, 2 * sizes)
    jacobian = found.problem.constraint_residuals(found.x)[1]
    response = found.cost_root @ found.cost_root.T @ jacobian @ found.problem.whitening
    through = np.hstack([direct, 2 * gradients @ response])
    return np.asarray((through @ outside.covariance[:, :count] * direct).sum(-1))


def _refuse_beyond_templates(found: Minimum, windows: WindowYields, parts: Parts) -> None:
    for name, quantity in windows.items():
        key, chosen = parts[quantity.of]
        for part in found.problem.terms[key].model.parts:
            shape, counted = part.shape, chosen in (None, part.name)
            if counted and isinstance(shape, Template) and not shape.covers(*quantity.window):
                raise HepfitError(
                    f"the window of '{name}' reaches beyond the template, which covers "
                    f"{shape.edges[0]:g} to {shape.edges[-1]:g}",
                    key=("derived", name, "window"),
                )


def _with_template_errors(
    found: Minimum,
    evaluate: Callable[..., Floats],
    errors: Floats,
    windows: WindowYields,
    parts: Parts,
) -> Floats:
    """A template's bin acts on a window's yield directly, and through the fitted parameters.

    The propagated ``errors`` hold only the second way. That share is replaced by the sum of both.
    """
    problem, step = found.problem, 1e-3
    of_score = problem.template_shifts(found.x)
    moves = [-shifts.T @ found.cost_root @ found.cost_root.T for shifts in of_score.values()]
    direct = {key: np.zeros((len(windows), own.shape[-1])) for key, own in of_score.items()}
    for row, quantity in enumerate(windows.values()):
        key, chosen = parts[quantity.of]
        term, theta = problem.terms[key], found.values[problem.columns[key]]
        if term.templates and isinstance(model := term.model, Spectrum):
            for part, shifts in model.template_shifts(theta, np.array(quantity.window)).items():
                if chosen in (None, part):
                    direct[model.templates[part][0].identity][row] += shifts[:, 0]

    def variance(moves: Floats, direct: Any) -> Floats:
        above, below = (
            evaluate(
                problem.parameters.expand(found.x + size * moves),
                dict(zip(windows, size * direct, strict=True)),
            )
            for size in (step, -step)
        )
        return np.asarray((((above - below) / (2 * step)) ** 2).sum(0))

    none = np.zeros(len(windows))
    whole, through_fit = variance(found.root.T, none), variance(np.vstack(moves), none)
    both = variance(np.vstack(moves), np.hstack(list(direct.values())))
    from_data = errors**2 * np.clip(1 - through_fit / np.where(whole > 0, whole, 1), 0, 1)
    return np.where(both == through_fit, errors, np.sqrt(from_data + both))


def shape_summaries(found: Minimum, simultaneous: bool) -> dict[str, ShapeSummary]:
    summaries = {}
    for key, term in found.problem.terms.items():
        for part in term.model.parts if isinstance(term.model, Spectrum) else ():
            name = ".".join(filter(None, [key * simultaneous, part.name])) or "model"
            summaries[name] = _shape_summary(found, term.model, found.problem.columns[key], part)
    return summaries


def _shape_summary(found: Minimum, model: Model, columns: Rows, part: Part) -> ShapeSummary:
    def moments(values: Floats) -> Floats:
        return np.stack(model.moments(values[:, columns], part.name), axis=-1)

    of_shape = columns[part.at][part.has_yield :]
    mean, variance, fwhm = _estimates(*found.propagate(moments, of_shape))
    return ShapeSummary(mean=mean, variance=variance, fwhm=fwhm)


def _estimates(values: Floats, errors: Floats) -> list[Estimate]:
    return [Estimate(value=v, error=e) for v, e in zip(values, errors, strict=True)]
