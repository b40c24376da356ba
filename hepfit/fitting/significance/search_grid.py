"""The positions and widths at which a peak is looked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.minimise.idle import widths_of
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models.parts import Part, columns
from hepfit.fitting.shapes.base import FWHM_PER_SIGMA

# Steps this fine lose under 0.2% of z each.
STEPS_PER_SIGMA, WIDTH_FACTOR = 4, 1.3
MOST_POINTS = 6000
# The widths without limits, as shares of the range; and the least that bins can tell apart.
NARROWEST, WIDEST, NARROWEST_IN_BINS = 1 / 200, 1 / 6, 0.3


@dataclass(frozen=True)
class SearchGrid:
    """``rows`` of free parameters, and the ``ranges`` of those that are searched, by their index.

    ``unsearched`` parameters might move the signal too, but belong to no known peak.
    """

    rows: Floats
    ranges: dict[int, tuple[float, float]]
    position: int | None
    unsearched: Mask


def search_grid(problem: Problem, x: Floats, own: Mask) -> SearchGrid:
    """``own`` parameters have no effect without the signal. Those of a tail keep their values."""
    chain = problem.parameters.chain(x) * own[:, None]
    peaks = [
        (term, part, problem.columns[key])
        for key, term in problem.terms.items()
        for part in term.model.parts
        if part.shape.is_peak and chain[:, problem.columns[key][part.at]].any()
    ]
    if not peaks:
        return SearchGrid(x[None], {}, None, own)
    known = np.any([chain[:, at[part.at]].any(-1) for _, part, at in peaks], axis=0)
    term, part, at = peaks[0]
    leaves = [(shape, at[place]) for shape, place in part.leaves()]
    domain, bin_width = term.model.domain, _bin_width(term.rough)
    place, ranges, rows = leaves[0][1][0], {}, x[None]
    position = int(np.abs(chain[:, place]).argmax()) if chain[:, place].any() else None

    is_width = chain[:, np.concatenate([c[widths_of(s)] for s, c in leaves if s.is_peak])].any(-1)
    if (is_width := is_width & (chain[:, place] == 0)).any():
        lead = int(np.where(is_width, np.abs(x), -1).argmax())
        unit = float(np.abs(chain[lead]).max())
        ranges[lead] = _widths(problem, lead, (domain.high - domain.low) / unit, bin_width / unit)
        count = np.ceil(np.log(ranges[lead][1] / ranges[lead][0]) / np.log(WIDTH_FACTOR))
        widths = np.geomspace(*ranges[lead], int(count) + 1)[:, None]
        rows = np.clip(np.where(is_width, widths * np.nan_to_num(x / x[lead]), x), *problem.limits)
        rows[:, lead] = widths[:, 0]
    if position is not None:
        ends = np.array([domain.low, domain.high]) - problem.parameters.expand(x)[place]
        low, high = np.sort(x[position] + ends / chain[position, place])
        limits = problem.parameters.limits[problem.parameters.free[position]]
        low, high = np.clip([low, high], *limits).tolist()
        ranges[position] = low, high
        rows = np.repeat(rows[:, None], 200, 1)
        rows[..., position] = np.linspace(low, high, 200)
        rows = _along(problem, rows, position, part, at, bin_width)
        centres = problem.parameters.expand(rows)[:, place]
        if not (inside := domain.contains(centres)).any():
            raise HepfitError("the limits of the peak's position keep it out of the fitted region")
        rows = rows[inside]
    return SearchGrid(rows, dict(sorted(ranges.items())), position, own & ~known)


def _bin_width(term: Any) -> float:
    if isinstance(term, CountsCost):
        return float(np.diff(term.edges)[term.used].min())
    return float((term.model.domain.high - term.model.domain.low) / term.size)


def _widths(problem: Problem, index: int, span: float, bin_width: float) -> tuple[float, float]:
    parameters = problem.parameters
    low, high = parameters.settings[parameters.free_names[index]].bounds
    high = high if np.isfinite(high) else max(WIDEST * span, 2 * low)
    low = max(low if low > 0 else NARROWEST * span, NARROWEST_IN_BINS * bin_width)
    return min(low, high), high


def _along(
    problem: Problem, lines: Floats, position: int, part: Part, at: Any, bin_width: float
) -> Floats:
    """For each line of evenly spaced positions, rows whose steps follow the peak's width."""
    theta = problem.parameters.expand(lines)[..., at[part.at]]
    centres, fwhm = np.broadcast_arrays(*part.shape.peak(*columns(theta)[part.has_yield :]))
    sigmas = np.fmax(fwhm[:, 1:, 0] / FWHM_PER_SIGMA, bin_width / 2)
    distances = np.cumsum(np.abs(np.diff(centres[..., 0])) / sigmas, axis=-1)
    if (density := min(STEPS_PER_SIGMA, MOST_POINTS / distances[:, -1].sum())) < 1.5:
        raise HepfitError(
            f"the search covers over {MOST_POINTS / 1.5:.0f} peak widths: "
            "give limits to the peak's position or width"
        )
    found = []
    for line, distance in zip(lines, distances, strict=True):
        steps = np.linspace(0, distance[-1], int(density * distance[-1]) + 2)
        found.append(np.tile(line[0], (len(steps), 1)))
        found[-1][:, position] = np.interp(steps, np.r_[0, distance], line[:, position])
    return np.concatenate(found)
