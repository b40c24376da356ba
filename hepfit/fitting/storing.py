"""A fit's models and data as plain values, and its cost built again from those."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hepfit.core.event_pairs import PairCovariance
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm, Given
from hepfit.fitting.costs.counts import CountsCost, Pairs
from hepfit.fitting.costs.efficiency import EfficiencyCost
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.costs.xy_points import PointsCost
from hepfit.fitting.fit_records import Dataset, StoredChannel
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models import Domain, Spectrum
from hepfit.fitting.observations.base import SelectedBins
from hepfit.fitting.observations.channels import observe
from hepfit.fitting.observations.histograms import counts_term
from hepfit.fitting.options import ParameterOptions, Region
from hepfit.fitting.sweights import overlaps_of

if TYPE_CHECKING:
    from hepfit.fitting.fit_result import Fit

# In a stored model, these keys stand for what is kept among the arrays.
HISTOGRAM, ARRAY = "stored histogram", "stored array"


class _IsCode(Exception):
    """A model holds a Python function or class."""


def stored_channel(
    found: Minimum, key: str, model: Any, given: Given, shown: Dataset
) -> StoredChannel | None:
    """None for a model that holds code. The data come from the cost, which has nothing blinded."""
    term, arrays = found.problem.terms[key], dict[str, Floats]()
    try:
        spec = _plain(model, arrays)
    except _IsCode:
        return None
    data: dict[str, Any]
    if isinstance(term, EventsCost):
        data = {"shown": _histogram(term.shown), "fine": _histogram(term.fine), "scale": term.scale}
        data |= {"weighted": term.weight is not None, "overlaps": overlaps_of(found, key)}
    elif isinstance(term, CountsCost):
        data = {"histogram": _histogram(term), "method": term.method}
        data["pairs"] = term.pairs.covariance._asdict() if term.pairs else None
    elif isinstance(term, EfficiencyCost):
        both = term.passed_variance + term.failed_variance
        sums = {"passed": (term.y, term.passed_variance), "total": (term.total, both)}
        data = {name: _filled(shown.edges, shown.used > 0, *own) for name, own in sums.items()}
    else:
        assert isinstance(term, PointsCost)
        data = {"x": term.x, "y": term.y, "estimated": term.estimated}
        if term.cholesky is None:
            data |= {"yerr": np.array([term.down, term.up]), "xerr": term.x_errors or None}
        else:
            data["covariance"] = term.cholesky @ term.cholesky.T
    domain, names = term.model.domain, found.problem.parameters.names
    return StoredChannel(
        model=spec,
        data=_plain(data, arrays),
        arrays=arrays,
        ends=(domain.low, *domain.ends, domain.high),
        given=dict(given),
        names=tuple(names[column] for column in found.problem.columns[key]),
    )


def _histogram(term: CountsCost) -> Histogram:
    return _filled(term.edges, term.used, term.y, term.variances)


def _filled(edges: Any, used: Any, values: Floats, variances: Floats) -> Histogram:
    sums = np.zeros((2, len(used)))
    sums[:, used] = values, variances
    return Histogram(edges=edges, values=sums[0], variances=sums[1])


def _plain(value: Any, arrays: dict[str, Floats]) -> Any:
    """As JSON, with its arrays put aside."""

    def aside(array: Any) -> str:
        arrays[name := str(len(arrays))] = np.asarray(array, dtype=np.float64)
        return name

    if value is None or isinstance(value, str | int | float | np.generic):
        return value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Mapping):
        return {str(name): _plain(item, arrays) for name, item in value.items()}
    if hasattr(value, "variances") or (isinstance(value, tuple) and np.ndim(value[:1]) == 2):
        own = as_histogram(value)
        sums = {name: getattr(own, name) for name in ("edges", "values", "variances")}
        return {HISTOGRAM: _plain(sums | {"pairs": own.pairs and dict(own.pairs)}, arrays)}
    if callable(value):
        raise _IsCode
    return {ARRAY: aside(value)}


def _rebuilt(value: Any, arrays: Mapping[str, Floats]) -> Any:
    if not isinstance(value, Mapping):
        return value
    if HISTOGRAM in value:
        return Histogram(**_rebuilt(value[HISTOGRAM], arrays))
    if ARRAY in value:
        return arrays[value[ARRAY]]
    return {name: _rebuilt(item, arrays) for name, item in value.items()}


def stored_overlaps(stored: StoredChannel) -> Floats | None:
    """Those that were summed over the events, which are not kept themselves."""
    found: Floats | None = _rebuilt(stored.data.get("overlaps"), stored.arrays)
    return found


def restored(fit: "Fit") -> Minimum:
    """Good for evaluating the model and drawing toys. An unbinned fit's events are not in it."""
    settings = {
        name: ParameterOptions(tied=one.tied)
        if one.tied
        else ParameterOptions.model_construct(
            value=one.value,
            fixed=name not in fit.free,
            limits=one.limits,
            constraint=one.constraint,
        )
        for name, one in fit.parameters.items()
    }
    terms = {key: _term(stored) for key, stored in fit.stored.items()}
    names = {key: list(stored.names) for key, stored in fit.stored.items()}
    correlations = {(a, b): value for a, b, value in fit.constraint_correlations}
    problem = Problem.of(terms, names, settings, correlations)
    order = [fit.free.index(name) for name in problem.parameters.free_names]
    free = [fit.parameters[name] for name in problem.parameters.free_names]
    x, at_limit = (
        np.array([one.value for one in free]),
        np.array([one.at_limit for one in free], bool),
    )
    covariance = fit.covariance.reshape(len(x), len(x))[np.ix_(order, order)]
    errors = np.sqrt(np.diag(covariance))
    with np.errstate(all="ignore"):
        sizes, vectors = np.linalg.eigh(np.nan_to_num(covariance / np.outer(errors, errors)))
        root = errors[:, None] * vectors * np.sqrt(np.abs(sizes))
        problem = problem.with_terms([term.reweighed(theta) for term, theta, _ in problem.parts(x)])
    idle = np.array([one.fixed for one in free], bool)
    flags: dict[str, Any] = {
        "at_limit": at_limit,
        "undetermined": np.zeros_like(idle),
        "idle": idle,
    }
    return Minimum(problem, x, np.nan, root, root, len(x), fit.valid, True, **flags)


def _term(stored: StoredChannel) -> CostTerm:
    data, model = (_rebuilt(value, stored.arrays) for value in (stored.data, stored.model))
    gaps = [(low, high) for low, high in np.reshape(stored.ends, (-1, 2)).tolist() if low < high]
    region = Region(range=(stored.ends[0], stored.ends[-1]), exclude=tuple(gaps))
    if "shown" in data:
        spectrum = Spectrum(
            model, Domain.of(stored.ends[0], stored.ends[-1], gaps), given=stored.given
        )
        shown, fine = (
            counts_term(spectrum, SelectedBins.of(one.edges, region), one.values, one.variances)
            for one in (data["shown"], data["fine"])
        )
        none = np.zeros(0)
        weight = none if data["weighted"] else None
        return EventsCost(
            model=spectrum, x=none, weight=weight, scale=data["scale"], shown=shown, fine=fine
        )
    estimated, pairs = data.pop("estimated", False), data.pop("pairs", None)
    limits = {} if len(data.get("x", ())) > 1 else dict(region)
    term = observe({**data, **limits, "model": model}, stored.given).term
    if pairs and isinstance(term, CountsCost):
        return replace(term, pairs=Pairs(PairCovariance(**pairs), term.variances))
    return replace(term, estimated=estimated) if isinstance(term, PointsCost) else term
