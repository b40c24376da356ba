"""Start values from the data.

Parts join the model one by one, backgrounds first. Each offers candidates, a peak at each of the
bumps left unexplained so far; yields and other linear parameters are solved for; and the few best
combinations are improved by damped Gauss-Newton steps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.models.background_starts import RoughFit, has_formula
from hepfit.fitting.models.custom import Custom, Feature
from hepfit.fitting.models.model import Model
from hepfit.fitting.models.parts import Part
from hepfit.fitting.models.search_targets import SearchTarget
from hepfit.fitting.shapes.base import FWHM_PER_SIGMA, Hint, Limits
from hepfit.fitting.shapes.composite import Composite

_BUMPS, _KEPT = 3, 3


@dataclass(frozen=True)
class Start:
    """Parameter values, and roughly the error of each when the others are held."""

    values: Floats
    steps: Floats


def find_starts(
    model: Model, target: SearchTarget, given: Mapping[str, float], limits: Limits
) -> list[Start]:
    """Best first. The ``given`` values are kept, and all others lie within their limits."""
    with np.errstate(all="ignore"):
        search = _Search(model, target, given, limits)
        return [Start(theta, search.steps(theta)) for theta in search.run()]


def _place(part: Part) -> int:
    """The index of a peak's position."""
    return part.at.start + part.has_yield


def _features(part: Part) -> list[Feature]:
    core, _ = next(part.leaves())
    return core.features if isinstance(core, Custom) else []


def _best(found: list[tuple[float, Floats]]) -> Floats:
    return min(found, key=lambda pair: pair[0])[1]


class _Search(RoughFit):
    def run(self) -> list[Floats]:
        if not self.free.any():
            return [self.given]
        order = sorted(self.model.parts, key=self._rank)
        best = [np.where(self.free, 0.0, self.given)]
        for count, part in enumerate(order, start=1):
            parts = order[:count]
            tries = [
                self._revisit(parts, theta, hint)
                for previous in best[:2]
                for hint in self._hints(parts, previous)
                for theta in self._choose(parts, part, previous, hint)
            ]
            if part.shape.is_costly:
                costs = self._cost(parts, np.array(tries))
                promising = costs <= 2 * costs.min() + 10 * self.target.unit(costs.min())
                tries = [tries[i] for i in np.argsort(costs)[: min(promising.sum(), _KEPT) or 1]]
            found = [self._improve(parts, theta) for theta in tries]
            found += self._exchanges(parts, _best(found)) + self._relocations(parts, _best(found))
            best = self._distinct(found, _KEPT if count == len(order) or part.shape.is_peak else 1)
        return [self._in_order(theta) for theta in best]

    def _rank(self, part: Part) -> int:
        """A peak whose position is known claims its bump before the others look for theirs."""
        if part.shape.is_peak:
            return 3 if self.free[_place(part)] else 2
        return int(bool(_features(part)))

    def _hints(self, parts: Sequence[Part], theta: Floats) -> list[Hint]:
        """Where the last of the parts might have its peak."""
        *others, part = parts
        target, domain = self.target, self.model.domain
        span = domain.high - domain.low
        custom = has_formula(part)
        if not (part.shape.is_peak or _features(part)):
            return [target.hint(domain.low + span / 2, span / 4)]
        free = self._free_in(others)
        expected, jacobian = self._gradient(others, theta, np.where(free, np.nan, 0.0))
        sign = int(target.positive)
        if part.has_yield and (self.given[part.at.start] < 0 or self.high[part.at.start] <= 0):
            sign = -1
        hints = target.bumps(expected, jacobian[free], 1 if custom else _BUMPS, sign)
        if custom:
            # It may hold a background of its own, or the background may be yet to come.
            return list(dict.fromkeys([*hints, *target.bumps(*target.smooth(), 1, sign)]))
        if not self.free[place := _place(part)]:
            sigmas = hints[0].sigma, span / 50, span / 8
            return [target.hint(self.given[place], sigma) for sigma in sigmas]
        # The user's limits may rule out the bumps that stand out most.
        low, high = self.low[place], self.high[place]
        if low > domain.low or high < domain.high:
            hints += target.bumps(expected, jacobian[free], 1, sign, (low, high))
        return hints

    def _choose(self, parts: Sequence[Part], part: Part, theta: Floats, hint: Hint) -> Floats:
        """The best of a part's candidates, with the other parts' shapes as they are."""
        offered = np.array(part.shape.starts(hint), dtype=np.float64)
        if offered.ndim != 2 or offered.shape[1] != len(part.shape.parameters):
            raise HepfitError(f"{part.label}.starts must list tuples, of one value per parameter")
        table = np.tile(theta, (len(offered), 1))
        table[:, _place(part) : part.at.stop] = offered
        table, costs = self._solve_linear(parts, np.unique(self._allowed(table), axis=0))
        table = table[np.argsort(costs, kind="stable")]
        if not has_formula(part):
            return table[: 2 if isinstance(part.shape, Composite) else 1]
        # Until its background is right, a formula gains more by bending its peak into one.
        on_bump = (table[:, part.at] == hint.position).any(axis=1)
        return np.concatenate([table[on_bump][:2], table[~on_bump][:3]])

    def _relocations(self, parts: Sequence[Part], theta: Floats) -> list[tuple[float, Floats]]:
        """Each peak in the newest part, if that is a formula, tries the bump that is left over."""
        part, found = parts[-1], []
        features = _features(part)
        for _ in features if len(features) > 1 else ():
            expected, jacobian = self._gradient(parts, theta, 1.0 * self.model.linear)
            (hint,) = self.target.bumps(expected, jacobian, 1, int(self.target.positive))
            table = np.tile(theta, (len(features), 1))
            for row, feature in zip(table, features, strict=True):
                feature.put(row[_place(part) :], hint.position, hint.sigma)
            table, _ = self._solve_linear(parts, self._allowed(table))
            found += [self._improve(parts, row) for row in table]
            theta = _best(found)
        return found

    def _exchanges(self, parts: Sequence[Part], theta: Floats) -> list[tuple[float, Floats]]:
        """The newest peak may suit a bump that another kind of peak has taken, and conversely."""
        *others, last = parts
        found = []
        for other in others:
            alike = (
                other.label == last.label and self.free[other.at].all() and self.free[last.at].all()
            )
            if self._rank(other) == self._rank(last) == 3 and not alike:
                peaks, swapped = {peak.part: peak for peak in self.model.peaks(theta)}, theta
                for part, peak in (other, peaks[last.name]), (last, peaks[other.name]):
                    hint = self.target.hint(peak.position, peak.fwhm / FWHM_PER_SIGMA)
                    swapped = self._choose(parts, part, swapped, hint)[0]
                found.append(self._improve(parts, swapped))
        return found

    def _revisit(self, parts: Sequence[Part], theta: Floats, hint: Hint) -> Floats:
        """Backgrounds choose again: on their own they may have bent to follow the new peak."""
        for part in parts[:-1]:
            if self._rank(part) == 0 and (self.free & ~self.model.linear)[part.at].any():
                rivals = np.array([theta, self._choose(parts, part, theta, hint)[0]])
                theta = rivals[np.argmin(self._cost(parts, rivals))]
        return theta

    def _distinct(self, found: list[tuple[float, Floats]], count: int) -> list[Floats]:
        kept: list[Floats] = []
        for _, theta in sorted(found, key=lambda pair: pair[0]):
            near = 0.1 * self.model.steps(theta)
            if not any((np.abs(theta - other) <= near).all() for other in kept):
                kept.append(theta)
        return kept[:count]

    def _in_order(self, theta: Floats) -> Floats:
        """Peaks that nothing else tells apart take their places from left to right."""
        alike: dict[tuple[str, bytes], list[Part]] = {}
        for part in self.model.parts:
            if part.shape.is_peak:
                stated = np.stack([self.given, self.low, self.high])[:, part.at].tobytes()
                alike.setdefault((part.label, stated), []).append(part)
        ordered = theta.copy()
        for parts in alike.values():
            by_place = sorted(parts, key=lambda part: theta[_place(part)])
            for part, source in zip(parts, by_place, strict=True):
                ordered[part.at] = theta[source.at]
        for part in self.model.parts:
            usual, own = ordered.copy(), slice(_place(part), part.at.stop)
            usual[own] = part.shape.conventional(*usual[own])
            kept = self.free & (usual >= self.low) & (usual <= self.high)
            if kept[usual != ordered].all():
                ordered = usual
        return ordered
