"""The one-sided likelihood-ratio test for a signal, with the look-elsewhere effect.

Cowan, Cranmer, Gross and Vitells, EPJC 71 (2011) 1554; Gross and Vitells, EPJC 70 (2010) 525.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.refining import resolving
from hepfit.fitting.minimise.start_rows import positions
from hepfit.fitting.options import SignificanceOptions
from hepfit.fitting.significance.excess_search import ExcessSearch
from hepfit.fitting.significance.significance_result import FitSignificance
from hepfit.fitting.significance.tilted_toys import (
    Tail,
    can_be_counted,
    counted_tail,
    gaussian_tail,
)

# Toys are fitted where a peak sits on fewer effective entries than this, up to that significance.
FEW_ENTRIES, MOST_FOR_TOYS = 10, 8.0
FITTED_TOYS, GAUSSIAN_TOYS = 1000, 2000
# A valid fit's peak beyond this significance widens a search that would not reach it.
UNDOUBTED = 5.0


def significance_of(found: Minimum, name: str, options: SignificanceOptions) -> FitSignificance:
    from scipy.special import ndtr

    names = found.problem.parameters.free_names
    if found.problem.points and found.problem.points.estimated:
        raise HepfitError("a significance needs points with errors")
    search = _search_for(name, found)
    if search is None or not search.directions.any():
        undefined: dict[str, Any] = dict.fromkeys(
            ("z", "pvalue", "global_z", "global_pvalue"), math.nan
        )
        fault = "can mimic" if search else "is undefined without"
        why = f"there is no significance, since the rest of the model {fault} {name}"
        return FitSignificance(of=name, method="asymptotic", warnings=(why,), **undefined)
    search = replace(search, exact=resolving(search.exact, search.grid.rows))
    search, x, z = _largest_excess(search, found)
    here, grid = search.at(x), search.grid
    warnings = list(_warnings(search, found, x, z))

    is_few = FEW_ENTRIES * max(here.skewness[0], np.quantile(search.skewness, 0.8)) ** 2 > 1
    is_counted = can_be_counted(search) and z < MOST_FOR_TOYS and (is_few or bool(options.toys))
    if is_few and not is_counted and 1 < z < MOST_FOR_TOYS:
        warnings.append(
            "there are few entries under the peak, and toys cannot be drawn for this kind of "
            "data, so the significance is approximate"
        )
    rng = np.random.default_rng(options.seed)
    n = options.toys or (FITTED_TOYS if is_counted else GAUSSIAN_TOYS)
    local = overall = counted_tail(here, z, n, rng) if is_counted else Tail(z, 0.0)
    if grid.unsearched.any():
        overall = Tail(math.nan, math.nan)
    elif grid.ranges:
        overall = (counted_tail if is_counted else gaussian_tail)(search, z, n, rng)
    if not overall.error < 0.2 and not grid.unsearched.any() and z > 0:
        warnings.append(f"{n} toys are too few for this significance: ask for more")
    global_z = float(np.minimum(overall.z, local.z))
    scan: dict[str, Any] = {}
    if grid.position is not None:
        values, scan_z = search.scan()
        scan = {"scanned": names[grid.position], "scan_values": values, "scan_z": scan_z}
    return FitSignificance(
        of=name,
        z=local.z,
        pvalue=ndtr(-local.z),
        global_z=global_z,
        global_pvalue=ndtr(-global_z),
        method="toys" if is_counted else "asymptotic",
        toy_error=overall.error,
        at={names[index]: x[index] for index in (search.signal, *grid.ranges)},
        searched={names[index]: ends for index, ends in grid.ranges.items()},
        warnings=tuple(warnings),
        **scan,
    )


def two_sided_global(found: Minimum, name: str, statistic: float) -> float | None:
    """The chance of so large a likelihood ratio from a peak or dip anywhere. None for no search."""
    from scipy.special import ndtr

    try:
        search = _search_for(name, found)
    except HepfitError:  # too wide a search
        return None
    if search is None or not search.grid.ranges or search.grid.unsearched.any():
        return None
    rng = np.random.default_rng(0)
    either = ndtr(-gaussian_tail(search, math.sqrt(statistic), GAUSSIAN_TOYS, rng).z)
    return float(either * (2 - either))


def _search_for(name: str, found: Minimum) -> ExcessSearch | None:
    terms = [
        term.with_all_fine_bins() if isinstance(term, EventsCost) else term
        for term in found.problem.terms.values()
    ]
    found = replace(found, problem=found.problem.with_terms(terms))
    return ExcessSearch.of(found, found.problem.parameters.free_names.index(name))


def _largest_excess(search: ExcessSearch, found: Minimum) -> tuple[ExcessSearch, Floats, float]:
    """Its parameters and z. The fit's own minimum is one of the candidates."""
    exact, ranges = search.exact, search.grid.ranges
    null, starts = search.null_costs(exact), list(search.candidates(search.problem, 3))
    rows, z = search.fitted(exact, np.concatenate(starts), null, roam=True)
    own, own_z = search.fitted(exact, found.x[None], null, roam=False)
    reached = {
        i: (min(low, found.x[i]), max(high, found.x[i])) for i, (low, high) in ranges.items()
    }
    if reached == ranges or (found.valid and own_z[0] > UNDOUBTED):
        rows, z = np.r_[rows, own], np.r_[z, own_z]
    best = int(np.nan_to_num(z, nan=-np.inf).argmax())
    if best == len(starts):
        search = (
            replace(search, grid=replace(search.grid, ranges=reached))
            if reached != ranges
            else search
        )
    return search, rows[best], float(z[best])


def _warnings(search: ExcessSearch, found: Minimum, x: Floats, z: float) -> Iterator[str]:
    parameters = found.problem.parameters
    names, index = np.array(parameters.free_names), search.grid.position
    if search.grid.unsearched.any():
        yield (
            f"there is no global significance, since {', '.join(names[search.grid.unsearched])} "
            "cannot be searched: use a peak of the catalogue, or fix the signal's shape"
        )
    if index is not None and z > 0:
        reach = found.problem.natural_scales(x)[index]
        reach = reach if np.isfinite(reach) else errors_of(found.root)[index]
        if abs(x[index] - found.x[index]) > 2 * reach:
            yield (
                f"the significance is that of the largest excess, at {names[index]} = "
                f"{x[index]:.5g}, and not of the fitted peak: give {names[index]} limits to choose"
            )
    for index in found.problem.constrained:
        constraint = parameters.settings[names[index]].constraint
        is_loose = constraint and constraint[1] > found.problem.natural_scales(x)[index]
        if is_loose and parameters.free[index] in positions(found.problem):
            yield (
                f"the constraint on {names[index]} is wider than the peak, and the significance "
                "does not allow for that freedom: give it limits instead"
            )
