"""Several models on the same data: AIC, and tests between those that contain one another."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.costs.xy_points import PointsCost
from hepfit.fitting.fit_records import Estimate
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.comparison_result import ComparedFit, FitComparison, NestedTest
from hepfit.fitting.inference.goodness import chi2_pvalue
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.search import minimise, minimise_from
from hepfit.fitting.shapes.template import Template
from hepfit.fitting.significance.signal_test import two_sided_global

# A model contains another if it can follow that one's fitted curve to this χ².
CONTAINED = 1e-3
GLOBAL = "global likelihood ratio"
# A model is preferred for a floating peak only if that has this global p-value or less.
PEAK_PVALUE = 0.05


def compare(fits: Mapping[str, Fit]) -> FitComparison:
    if not isinstance(fits, Mapping) or not all(isinstance(fit, Fit) for fit in fits.values()):
        raise HepfitError("give the fits to compare as {name: fit}")
    if len(fits) < 2:
        raise HepfitError("a comparison needs at least two fits")
    fits = {str(name): fit for name, fit in fits.items()}
    finished = {name: fit for name, fit in fits.items() if fit.datasets}
    refuse_other_data(finished)
    valid = {name: fit for name, fit in fits.items() if fit.valid}
    lowest = min((fit.aic for fit in valid.values()), default=math.nan)
    warnings: list[str] = []
    live = {name: fit for name, fit in valid.items() if fit._live is not None}
    if len(live) < len(valid):
        warnings.append(
            "a nested test cannot be made on fits that were loaded from a folder: fit them again"
        )
    if len({frozenset(_side_data(fit._live)) for fit in live.values()}) > 1:
        warnings.append(
            "the fits differ in their constraints or templates, which count as data, so their AICs "
            "are not strictly comparable"
        )
    with np.errstate(all="ignore"):
        nested = {name: _nested_test(name, live, warnings) for name in live}
    # The AIC does not know in how many places a floating peak could have been found.
    chance = [n for n, t in nested.items() if t and t.test == GLOBAL and t.pvalue > PEAK_PVALUE]
    preferred = min(
        valid.keys() - chance, key=lambda n: (valid[n].aic, list(valid).index(n)), default=None
    )
    return FitComparison(
        models={
            name: ComparedFit(
                valid=fit.valid,
                n_free=len(fit.free),
                chi2=fit.chi2,
                ndof=fit.ndof,
                pvalue=fit.pvalue,
                aic=fit.aic,
                delta_aic=fit.aic - lowest,
                nested=nested.get(name),
            )
            for name, fit in fits.items()
        },
        preferred=preferred,
        shared=_shared(valid),
        datasets={name: next(iter(fit.datasets.values())) for name, fit in finished.items()},
        warnings=tuple(warnings),
    )


def _shared(fits: Mapping[str, Fit]) -> dict[str, dict[str, Estimate]]:
    found: dict[str, dict[str, Estimate]] = {}
    for key, fit in fits.items():
        for name, estimate in fit.estimates().items():
            found.setdefault(name, {})[key] = estimate
    return {
        name: own
        for name, own in found.items()
        if len(own) > 1 and any(estimate.error for estimate in own.values())
    }


def refuse_other_data(fits: Mapping[str, Fit]) -> None:
    def data(fit: Fit) -> Any:
        columns = [np.r_[d.y[d.used > 0], d.y_high[d.used > 0]] for d in fit.datasets.values()]
        return np.concatenate(columns)

    for (first, one), (second, other) in zip(fits.items(), list(fits.items())[1:], strict=False):
        if one.method != other.method:
            raise HepfitError(
                f"'{first}' and '{second}' cannot be compared: "
                f"their methods are {one.method} and {other.method}"
            )
        same = np.array_equal(data(one), data(other))
        if same and one._live is not None and other._live is not None:
            same = np.array_equal(_unseen(one._live), _unseen(other._live))
        if not same:
            raise HepfitError(
                f"'{first}' and '{second}' cannot be compared: "
                "their errors, data, bins or ranges differ"
            )


def _unseen(found: Minimum) -> Floats:
    """What enters a cost but does not show in the plotted values and their errors."""
    term = next(iter(found.problem.terms.values()))
    if isinstance(term, EventsCost):
        return np.concatenate([term.model.domain.edges, term.identity])
    if not isinstance(term, PointsCost):
        return np.zeros(0)
    below = np.zeros(0) if term.cholesky is None else np.tril(term.cholesky, -1)
    return np.concatenate([below[below != 0], *term.x_errors.values()])


def _side_data(found: Minimum) -> Iterator[Hashable]:
    """The measurements that a cost holds beside the data."""
    yield from _constraints(found).values()
    for term in found.problem.terms.values():
        shapes = [part.shape for part in term.model.parts]
        yield from (shape.values.tobytes() for shape in shapes if isinstance(shape, Template))


def _nested_test(name: str, fits: Mapping[str, Fit], warnings: list[str]) -> NestedTest | None:
    """Against the largest of the simpler models that this one contains."""
    fit = fits[name]
    simpler = [other for other in fits if len(fits[other].free) < len(fit.free)]
    for other in sorted(simpler, key=lambda other: -len(fits[other].free)):
        if (imitation := _imitation(_plain(fit), _plain(fits[other]))) is None:
            continue
        # A peak without entries has no position: its error then dwarfs the one from the data.
        vague = errors_of(imitation.cost_root) > 30 * errors_of(_plain(fit).cost_root)
        test, added = _test(other, fit, fits[other]), _added_yield(fit, fits[other], imitation)
        if (
            added
            and test.test != "F"
            and (pvalue := two_sided_global(fit._live, added, test.statistic)) is not None
        ):
            test = test.model_copy(update={"test": GLOBAL, "pvalue": pvalue})
            warnings.append(
                f"Wilks' theorem fails for the floating peak of '{name}', so its test against "
                f"'{other}' includes the look-elsewhere effect, for peaks and dips alike: see "
                "also `significance`"
            )
        elif not imitation.valid or imitation.at_limit.any() or vague.any():
            warnings.append(
                f"'{other}' is '{name}' with a parameter at its limit or undefined, so Wilks' "
                "theorem fails and the p-value of their test is only a guide"
            )
        if fit.minimum > fits[other].minimum + 0.01:
            warnings.append(
                f"'{name}' fits worse than '{other}', which it contains, so it has missed its "
                "minimum: give start values"
            )
        if added and fit.parameters[added].value < 0:
            warnings.append(
                f"{added} is negative in '{name}'. The test against '{other}' is two-sided, so a "
                "small p-value means a deficit here: `significance` is the one-sided test"
            )
        return test
    return None


def _added_yield(large: Fit, small: Fit, imitation: Minimum) -> str | None:
    """The yield of the one part that the larger model adds, if it frees nothing else."""
    extra = len(large.free) - len(small.free)
    for name in (name for name in large.free if name.endswith(".yield") and name not in small.free):
        own = sum(one.startswith(name.removesuffix("yield")) for one in large.free)
        position = large.free.index(name)
        if own == extra and abs(imitation.x[position]) < 0.2 * abs(large.parameters[name].value):
            return name
    return None


def _plain(fit: Fit) -> Minimum:
    found: Minimum = fit._live
    return found.first_stage or found


def _imitation(large: Minimum, small: Minimum) -> Minimum | None:
    """The larger model fitted to the curve of the smaller one, if it can follow it."""
    terms: list[Any] = []
    pairs = zip(large.problem.terms.values(), small.problem.parts(small.x), strict=True)
    for own, (other, theta, _) in pairs:
        term, expected = own.binned, other.binned.expected(theta)
        if isinstance(term, PointsCost):
            term = replace(term, estimated=False)
        elif isinstance(term, CountsCost) and term.method != "neyman":
            expected = np.maximum(expected, 0)
            term = replace(term, variances=expected * term.test_scale)
        terms.append(replace(term, y=expected))
    # Constraints are data too: they must be the same, and are moved to the smaller model's values.
    mine, theirs = (_constraints(found) for found in (large, small))
    if mine != theirs:
        return None
    values = dict(zip(small.problem.parameters.free_names, small.x, strict=True))
    problem = replace(large.problem.with_terms(terms), means=np.array([values[n] for n in mine]))
    found = minimise_from(problem, large.x[None])
    if found is None or found.cost > CONTAINED:
        found = minimise(problem)
    return found if found is not None and found.cost <= CONTAINED else None


def _constraints(found: Minimum) -> dict[str, tuple[float, float]]:
    settings = found.problem.parameters.settings
    return {name: setting.constraint for name, setting in settings.items() if setting.constraint}


def _test(against: str, large: Fit, small: Fit) -> NestedTest:
    from scipy.special import fdtrc

    extra = len(large.free) - len(small.free)
    gain = np.float64(max(small.minimum - large.minimum, 0.0))
    points = large._live.problem.points
    if points and points.estimated:
        statistic = gain / extra / (large.minimum / large.ndof)
        pvalue = fdtrc(extra, large.ndof, statistic)
        return NestedTest(against=against, test="F", statistic=statistic, ndof=extra, pvalue=pvalue)
    # With weights, the ratio's expectation is the gain in effective parameters.
    effective = _plain(large).effective_size - _plain(small).effective_size
    statistic = gain * extra / np.clip(effective, extra / 100, None)
    return NestedTest(
        against=against,
        test="likelihood ratio",
        statistic=statistic,
        ndof=extra,
        pvalue=float(chi2_pvalue(statistic, extra)),
    )
