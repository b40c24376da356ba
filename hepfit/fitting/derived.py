"""Quantities that follow from the fitted parameters, with propagated errors."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hepfit.errors import HepfitError, suggest
from hepfit.fitting.costs.base import Rows
from hepfit.fitting.minimum import Minimum
from hepfit.fitting.models import Model, Spectrum
from hepfit.fitting.models.parts import Part
from hepfit.fitting.options import WindowYield
from hepfit.fitting.parameters import parsed
from hepfit.fitting.records import Estimate, ShapeSummary
from hepfit.results import Floats

Derived = Mapping[str, str | WindowYield]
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
                message = f"'{used}' is no parameter or earlier derived value{suggest(used, known)}"
                yield HepfitError(message, key=key, subject=quantity)
        elif not parts:
            yield HepfitError("a yield in a window needs a fit to counts or events", key=key)
        elif quantity.of not in parts:
            hint = suggest(quantity.of or "", filter(None, parts))
            yield HepfitError(f"'of' must name a part of the model{hint}", key=(*key, "of"))
        known.append(name)


def derived_values(found: Minimum, derived: Derived, parts: Parts) -> dict[str, Estimate]:
    problem = found.problem

    def evaluate(values: Floats) -> Floats:
        known = dict(zip(problem.parameters.names, values.T, strict=True))
        for name, quantity in derived.items():
            if isinstance(quantity, str):
                result = parsed(quantity, ("derived", name))(known)
            else:
                key, part = parts[quantity.of]
                theta = values[:, problem.columns[key]]
                result = problem.terms[key].model.integral(theta, *quantity.window, part)
            known[name] = np.broadcast_to(np.asarray(result, dtype=np.float64), len(values))
        return np.stack([known[name] for name in derived], axis=-1)

    return (
        dict(zip(derived, _estimates(*found.propagate(evaluate)), strict=True)) if derived else {}
    )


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
