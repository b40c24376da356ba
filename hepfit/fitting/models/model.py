"""What spectra and curves have in common: a sum of parts, and its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.results import Floats
from hepfit.fitting.models.domain import Domain
from hepfit.fitting.models.parts import OverBins, Part, Where, at_points
from hepfit.fitting.models.shape_moments import moments


@dataclass(frozen=True)
class PeakSummary:
    """Where a part peaks, and its approximate full width at half maximum."""

    part: str
    position: float
    fwhm: float


class Model:
    """A sum of parts. ``theta`` has the shape (..., P), in the order of ``names``.

    Leading axes are a batch of parameter vectors. What is undefined is NaN, without a warning.
    ``notes`` say how the user's words were read; ``warnings``, where that was a guess.
    """

    def __init__(
        self, parts: Sequence[Part], domain: Domain, notes: Sequence[str], warnings: Sequence[str]
    ) -> None:
        self.parts, self.domain = tuple(parts), domain
        self.notes, self.warnings = tuple(notes), tuple(warnings)
        self.names = tuple(name for part in parts for name in part.names)
        # Fixed at these values unless the user gives them a setting.
        self.held = {name: value for part in parts for name, value in part.held.items()}
        self.part_names = tuple(part.name for part in parts)
        self.is_yield = np.isin(self.names, [part.names[0] for part in parts if part.has_yield])
        self.limits: Floats = np.concatenate([part.limits for part in parts])
        self.linear = np.concatenate([part.linear for part in parts])
        self.description = " + ".join(part.label for part in parts)

    def values(self, theta: Floats, x: Any) -> Floats:
        """The model at x: an array, or a dict of arrays for several variables."""
        return evaluate(self.parts, at_points(x), theta)

    def part_values(self, theta: Floats, x: Any) -> dict[str, Floats]:
        """`values` of each part."""
        return self._each(at_points(x), theta)

    def gradient(self, theta: Floats, x: Any, steps: Floats | None = None) -> tuple[Floats, Floats]:
        """`values`, and their derivatives, of shape (..., P, n)."""
        return gradient(self.parts, at_points(x), theta, steps)

    def steps(self, theta: Floats) -> Floats:
        """For each parameter, a change that alters the model markedly."""
        theta = np.asarray(theta, dtype=np.float64)
        with np.errstate(all="ignore"):
            return np.concatenate([part.scales(theta[..., part.at]) for part in self.parts], -1)

    def peaks(self, theta: Floats) -> list[PeakSummary]:
        """The parts that are peaks, for one parameter vector."""
        theta = np.asarray(theta, dtype=np.float64)
        peaks = []
        for part in self.parts:
            if part.shape.is_peak:
                with np.errstate(all="ignore"):
                    position, fwhm = part.shape.peak(*part.shape_parameters(theta[part.at]))
                peaks.append(
                    PeakSummary(part.name, np.asarray(position).item(), np.asarray(fwhm).item())
                )
        return peaks

    def integral(self, theta: Floats, low: float, high: float, part: str | None = None) -> Floats:
        """The yield of a part, or of all, from low to high, whatever is excluded from the fit."""
        if not (np.isfinite([low, high]).all() and low < high):
            raise HepfitError(
                f"a window must be finite and go from low to high, not [{low:g}, {high:g}]"
            )
        window = OverBins(np.array([low, high]), self.domain)
        return evaluate(self._chosen(part), window, theta)[..., 0]

    def moments(self, theta: Floats, part: str | None = None) -> tuple[Floats, Floats, Floats]:
        """Mean, variance and FWHM of a part, or of all, over the range with its excluded windows.

        The FWHM is NaN unless the curve falls to half its maximum on both sides, inside the range.
        """
        theta, parts = np.asarray(theta, dtype=np.float64), self._chosen(part)
        first, is_alone = parts[0], len(parts) == 1 and parts[0].has_yield

        def summarise(row: Floats) -> Floats:
            def density(x: Floats) -> Floats:
                if is_alone:  # neither its yield nor its normalisation matters
                    own = first.shape.density(x.ravel(), *first.shape_parameters(row[first.at]))
                    return np.broadcast_to(own, x.size).reshape(x.shape)
                return evaluate(parts, at_points(x.ravel()), row).reshape(x.shape)

            marks = [m for p in parts for m in p.shape.landmarks(*p.shape_parameters(row[p.at]))]
            return np.array(moments(density, self.domain.low, self.domain.high, marks))

        with np.errstate(all="ignore"):
            mean, variance, fwhm = np.moveaxis(np.apply_along_axis(summarise, -1, theta), -1, 0)
        return mean, variance, fwhm

    def _chosen(self, name: str | None) -> Sequence[Part]:
        if name is None:
            return self.parts
        if name not in self.part_names:
            raise HepfitError(
                f"the model has no part '{name}'{suggest(name, filter(None, self.part_names))}"
            )
        return [self.parts[self.part_names.index(name)]]

    def _each(self, where: Where, theta: Floats) -> dict[str, Floats]:
        return {part.name: evaluate([part], where, theta) for part in self.parts}


def evaluate(parts: Sequence[Part], where: Where, theta: Floats) -> Floats:
    """The sum of the parts, of shape (..., n)."""
    theta = np.asarray(theta, dtype=np.float64)
    total = np.zeros((*theta.shape[:-1], where.size))
    with np.errstate(all="ignore"):
        for part in parts:
            total += part.evaluate(where, theta[..., part.at])
    return total


def gradient(
    parts: Sequence[Part], where: Where, theta: Floats, steps: Floats | None
) -> tuple[Floats, Floats]:
    """The sum of the parts, and its derivatives, of shape (..., P, n)."""
    theta = np.asarray(theta, dtype=np.float64)
    total = np.zeros((*theta.shape[:-1], where.size))
    jacobian = np.zeros((*theta.shape, where.size))
    with np.errstate(all="ignore"):
        for part in parts:
            own = None if steps is None else np.asarray(steps)[..., part.at]
            total += part.gradient(where, theta[..., part.at], own, jacobian[..., part.at, :])
    return total, jacobian
