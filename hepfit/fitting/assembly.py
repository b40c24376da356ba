"""From observed data and options to a finished result."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.chaining import Borrowed
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.costs.xy_points import PointsCost
from hepfit.fitting.datasets import dataset_of
from hepfit.fitting.fit_records import Dataset, Estimate, Parameter, Regression, Statistic
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference import profile_likelihood, verdict
from hepfit.fitting.inference.channel_tests import channel_tests
from hepfit.fitting.inference.derived import (
    Outside,
    Parts,
    derived_values,
    formula_values,
    named_parts,
)
from hepfit.fitting.inference.goodness import headline_test, runs_pvalue
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.problem import Problem, of_shapes
from hepfit.fitting.minimise.refining import refined
from hepfit.fitting.minimise.restart import start_from
from hepfit.fitting.minimise.reweighing import reweighed
from hepfit.fitting.minimise.search import (
    minimise,
    minimise_from,
    rescaled_to_residuals,
    why_undefined,
)
from hepfit.fitting.models import Spectrum
from hepfit.fitting.observations.base import Observed
from hepfit.fitting.option_checks import flattened, option_mistakes
from hepfit.fitting.options import FitOptions, HistogramMethod

LENGTHS = re.compile(r"(\w+\.)*(mean|mpv|location|midpoint|endpoint|sigma\w*|width|scale|lifetime)")


def fit_observed(
    observed: Mapping[str, Observed],
    method: str,
    options: FitOptions,
    joint: Mapping[str, list[str]] | None,
    borrowed: Borrowed,
    like: Fit | None = None,
) -> Fit:
    """``joint`` holds each model's parameter names in a simultaneous fit."""
    terms = {key: one.term for key, one in observed.items()}
    names = joint or {key: list(term.model.names) for key, term in terms.items()}
    spectra = {key: t.model.part_names for key, t in terms.items() if isinstance(t.model, Spectrum)}
    parts = named_parts(spectra, joint is not None)
    for mistake in option_mistakes(flattened(names), parts, options, list(borrowed.named)):
        raise mistake
    problem = Problem.of(terms, names, options.parameters, borrowed.correlations())
    _refuse_too_few(problem)
    with np.errstate(all="ignore"):
        search = partial(_minimum_like, like=like) if like and like.valid else minimise
        found = refined(problem, search)
        if found is None:
            return Fit.failure(method, why_undefined(problem))
        found = reweighed(found)
        fit = _result(found, observed, method, options, parts, joint is not None, borrowed)
    fit._live = found
    known = borrowed.values() | {name: estimate.value for name, estimate in fit.derived.items()}
    fit._formulas = partial(formula_values, options.derived, known)
    return fit._warned(*borrowed.warnings(fit))


def _minimum_like(problem: Problem, like: Fit) -> Minimum | None:
    """From a similar fit's values, so that each part keeps its role; anew if that fits badly."""
    start = start_from(problem, {name: one.value for name, one in like.parameters.items()})
    if start is None or (near := minimise_from(problem, start[None])) is None:
        return minimise(problem)
    if (
        near.valid
        and headline_test(near.problem, near.x[None], near.at_limit[None]).pvalue[0] > 0.1
    ):
        return near
    if (fresh := minimise(problem)) is None or not fresh.valid:
        return near
    gain = near.cost - near.problem.cost(fresh.x[None])[0]
    return fresh if gain > (4 if near.valid else -1) else near


def _refuse_too_few(problem: Problem) -> None:
    terms = problem.terms.values()
    size = sum(len(term.x) if isinstance(term, EventsCost) else term.binned.size for term in terms)
    first, free = next(iter(terms)), len(problem.parameters.free)
    binned = "points" if problem.points else "usable bins"
    what = "events" if isinstance(first, EventsCost) else binned
    if size + problem.spare < 0:
        raise HepfitError(
            f"there are more free parameters ({free}) than {what} ({size}): "
            "fix some, or choose a simpler model"
        )
    if size + problem.spare == 0 and problem.points and problem.points.estimated:
        raise HepfitError(
            f"{size} points without errors are too few to estimate the errors of {free} free "
            "parameters: give yerr, or fix a parameter"
        )


def _result(
    found: Minimum,
    observed: Mapping[str, Observed],
    method: str,
    options: FitOptions,
    parts: Parts,
    simultaneous: bool,
    borrowed: Borrowed,
) -> Fit:
    found = rescaled_to_residuals(found)
    problem = found.problem
    datasets = {k: dataset_of(found, k, one.shown, options.sign) for k, one in observed.items()}
    pulls, residuals = (
        np.concatenate([getattr(one, field)[one.used > 0] for one in datasets.values()])
        for field in ("pulls", "residuals")
    )
    goodness = _goodness(found, pulls, options)
    covariance = found.root @ found.root.T
    errors = np.sqrt(np.diag(covariance))
    correlation = np.clip(covariance / np.outer(errors, errors), -1, 1)
    correlation = np.where(found.idle | found.idle[:, None], np.eye(len(errors)), correlation)

    warnings = [
        f"{key}: {text}" if simultaneous else text
        for key, one in observed.items()
        for text in (*one.warnings, *one.term.model.warnings)
    ]
    warnings += verdict.minimum_warnings(found, correlation)
    warnings += verdict.model_warnings(found, datasets)
    if goodness["ndof"] <= 0:
        advice = "" if problem.points else " after merging sparse bins; toys can still give one"
        warnings.append(f"there is no p-value, since ndof is {goodness['ndof']}{advice}")
    intervals, scanned = _scans(found, options, warnings)
    derived, gradients = derived_values(found, options.derived, parts, _outside(problem, borrowed))
    chain = dict(zip(problem.parameters.names, problem.parameters.chain(found.x).T, strict=True))
    warnings += [
        f"the derived value {name} is undefined at the fitted parameters"
        for name, estimate in derived.items()
        if not math.isfinite(estimate.value)
    ]
    notes = dict.fromkeys(
        note for one in observed.values() for note in (*one.notes, *one.term.model.notes)
    )
    return Fit(
        valid=found.valid,
        verdict=verdict.verdict(
            found, datasets.values(), goodness["pvalue"], goodness["runs_pvalue"]
        ),
        method=method,
        parameters=_parameters(found, intervals, _units(problem, datasets), borrowed),
        derived=derived,
        gradients={name: chain[name] for name in problem.parameters.ties} | gradients,
        confidence_level=options.confidence_level,
        channels=channel_tests(found) if len(observed) > 1 else {},
        free=tuple(problem.parameters.free_names),
        covariance=covariance,
        correlation=correlation,
        sign=options.sign,
        pulls=pulls,
        residuals=residuals,
        notes=tuple(notes),
        datasets=datasets,
        warnings=tuple(warnings),
        **goodness,
        **scanned,
    )


def _outside(problem: Problem, borrowed: Borrowed) -> Outside:
    names = [problem.parameters.free_names[index] for index in problem.constrained]
    numbers = [*borrowed.named.values(), *map(borrowed.constrained.get, names)]
    rows = [index for index, number in enumerate(numbers) if number]
    covariance = np.zeros((len(numbers), len(numbers)))
    covariance[np.ix_(rows, rows)] = borrowed.covariance(list(filter(None, numbers)))
    return Outside(borrowed.values(), covariance)


def _units(problem: Problem, datasets: Mapping[str, Dataset]) -> dict[int, str]:
    """The unit of x, for the positions and widths of shapes. A formula's names mean nothing."""
    return {
        int(column): datasets[key].unit
        for key, term in problem.terms.items()
        for name, column, known in zip(
            term.model.names, problem.columns[key], of_shapes(term.model), strict=True
        )
        if known and LENGTHS.fullmatch(name)
    }


def _parameters(
    found: Minimum, intervals: Mapping[str, Any], units: Mapping[int, str], borrowed: Borrowed
) -> dict[str, Parameter]:
    parameters = found.problem.parameters
    values, errors = found.values, np.zeros(len(parameters.names))
    if parameters.ties:
        errors = found.propagate(lambda values: values)[1]
    own = np.linalg.norm(found.root, axis=-1)
    errors[parameters.free] = np.where(found.undetermined, np.nan, own)
    at_limit = np.isin(np.arange(len(values)), parameters.free[found.at_limit])
    limits = np.where(np.isinf(parameters.limits), np.array(None), parameters.limits).tolist()
    totals = {
        int(found.problem.columns[key][column]): template.relative_error(term.model.domain.edges)
        for key, term in found.problem.terms.items()
        if term.templates and isinstance(term.model, Spectrum)
        for template, column in term.model.templates.values()
    }
    with_total = {i: math.hypot(errors[i], values[i] * own) for i, own in totals.items()}
    return {
        name: Parameter(
            value=values[index],
            error=errors[index],
            fixed=setting.fixed or index in parameters.free[found.idle],
            limits=limits[index],
            at_limit=bool(at_limit[index]),
            constraint=setting.constraint,
            tied=setting.tied,
            interval=intervals.get(name),
            unit=units.get(index, ""),
            error_with_total=None if setting.fixed else with_total.get(index),
            source=borrowed.taken[name].result if name in borrowed.taken else None,
        )
        for index, (name, setting) in enumerate(parameters.settings.items())
    }


def _goodness(found: Minimum, pulls: Floats, options: FitOptions) -> dict[str, Any]:
    problem, points = found.problem, found.problem.points
    terms = list(problem.terms.values())
    test = headline_test(problem, found.x[None], (found.at_limit | found.idle)[None])
    chi2, ndof, in_order = float(test.chi2[0]), int(test.ndof[0]), np.hstack(test.pulls)[0]
    plain = found.first_stage or found
    minimum = plain.cost + sum(term.offset for term in terms if isinstance(term, EventsCost))
    fields: dict[str, Any] = {"aic": minimum + 2 * plain.effective_size}
    if points:
        # With a covariance matrix, only the decorrelated residuals are independent.
        pulls = in_order * (1 if options.sign == "data-model" else -1)
        in_order = in_order[np.argsort(next(iter(points.x.values())), kind="stable")]
        fields |= {"test": "least squares", "regression": (regression := _regression(found))}
        if points.estimated:
            chi2 = minimum = regression.sse
            aic = points.size * np.log(chi2 / points.size) + 2 * (len(found.x) + 1)
            fields |= {"test": "none: χ² is the sum of squared residuals", "aic": aic}
    elif all(isinstance(term, CountsCost) and term.gaussian for term in terms):
        fields["test"] = "neyman"
    elif all(isinstance(term, PointsCost) for term in terms):
        fields["test"] = "least squares"
    else:
        merged = ndof - problem.spare < sum(len(term.binned.y) for term in terms)
        fields["test"] = "pearson, merged bins" if merged else "pearson"
    if all(isinstance(term, CountsCost) for term in terms):
        fields["statistics"] = _statistics(found)
    count = len(pulls)
    width = float(np.std(pulls, ddof=1)) if count > 1 else math.nan
    return fields | {
        "chi2": chi2,
        "ndof": ndof,
        "reduced_chi2": chi2 / ndof if ndof > 0 else math.nan,
        "pvalue": test.pvalue[0],
        "minimum": minimum,
        "pull_mean": Estimate(value=pulls.mean(), error=width / np.sqrt(count)),
        "pull_width": Estimate(value=width, error=width / np.sqrt(2 * (count - 1))),
        "runs_pvalue": runs_pvalue(in_order),
    }


def _statistics(found: Minimum) -> dict[str, Statistic]:
    statistics = {}
    for method in get_args(HistogramMethod):
        terms: list[Any] = list(found.problem.terms.values())
        terms = [replace(term, method=method) for term in terms]
        statistics[method] = Statistic(
            chi2=found.problem.with_terms(terms).cost(found.x[None])[0],
            ndof=sum(term.size for term in terms) + found.problem.spare,
        )
    return statistics


def _regression(found: Minimum) -> Regression:
    ((term, theta, _),) = found.problem.parts(found.x)
    y, ndof = term.binned.y, term.binned.size + found.problem.spare
    sse = np.sum((y - term.binned.expected(theta)) ** 2)
    unexplained = sse / np.sum((y - y.mean()) ** 2) if np.ptp(y) else math.nan
    per_dof = 1 / ndof if ndof > 0 else math.nan
    return Regression(
        sse=sse,
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * (len(y) - 1) * per_dof,
        sigma=np.sqrt(sse * per_dof),
    )


def _scans(
    found: Minimum, options: FitOptions, warnings: list[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The MINOS intervals, and the profiles and contours. What fails adds to ``warnings``."""
    if not found.valid:
        return {}, {}

    def chosen(option: bool | tuple[str, ...]) -> list[str]:
        free = np.array(found.problem.parameters.free_names, dtype=object)
        return list(free[~found.idle] if option is True else option or ())

    intervals = {
        name: profile_likelihood.minos_interval(found, name, options.confidence_level)
        for name in chosen(options.minos)
    }
    profiles = {name: profile_likelihood.profile(found, name) for name in chosen(options.profiles)}
    contours = tuple(profile_likelihood.contour(found, pair) for pair in options.contours)
    for name in (name for name, interval in intervals.items() if interval is None):
        warnings.append(f"MINOS found no interval for {name}: look at its profile")
    for name in (name for name, profile in profiles.items() if (profile.rise < -0.05).any()):
        warnings.append(f"the profile of {name} reaches a lower minimum: start the fit from there")
    for contour in (one for one in contours if one.levels != profile_likelihood.CONTOUR_LEVELS):
        warnings.append(f"a contour of {' and '.join(contour.parameters)} does not close")
    return intervals, {"profiles": profiles, "contours": contours}
