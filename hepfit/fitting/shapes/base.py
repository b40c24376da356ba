"""What every shape provides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.shapes.quadrature import integrate

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))
_AROUND_PEAK = np.array([0.4, 1, 2, 4, 12, 50, 300, 3000])
_AROUND_PEAK = np.r_[-_AROUND_PEAK, 0, _AROUND_PEAK]

Starts = Sequence[Sequence[float]]
Limits = Mapping[str, tuple[float, float]]
Gradient = tuple[Floats, Sequence[Floats]]


@dataclass(frozen=True)
class Hint:
    """What the data look like, for choosing start values in `Shape.starts`.

    Attributes:
        position: The place of a bump that the rest of the model leaves unexplained.
        sigma: The width of that bump.
        first: The lowest x at which the data are not zero.
        last: The highest such x.
        height: The mean size of the data.
    """

    position: float
    sigma: float
    first: float
    last: float
    height: float


class Shape:
    """The base class for a shape of your own. hepfit normalises it and adds its ``yield``.

    A subclass sets ``parameters`` and defines `density` and `starts`; all else is optional.
    Keyword arguments of its ``__init__`` are the options that a model can set. Methods get the
    parameters in order, as arrays that broadcast against x, so use ``np.where`` and not ``if``.

    Args:
        low: The lower end of the fit range.
        high: Its upper end.

    Attributes:
        parameters: The names of the parameters.
        is_peak: Set this for a peak. Its first two parameters are then its position and its σ,
            unless it defines `peak`.
        span: The length of the fit range.

    Example:
        >>> class Logistic(hf.Shape):
        ...     parameters = ("mean", "scale")
        ...     is_peak = True
        ...
        ...     def density(self, x, mean, scale):
        ...         decay = np.exp(-np.abs(x - mean) / scale)
        ...         return decay / (1 + decay) ** 2
        ...
        ...     def starts(self, hint):
        ...         return [(hint.position, 0.6 * hint.sigma)]
        ...
        ...     def limits(self):
        ...         return {"scale": (0, self.span)}
        >>> fit = hf.fit(histogram, {"sig": Logistic, "bkg": "exponential"})
        >>> round(fit.parameters["sig.mean"].value, 1)
        91.2
    """

    parameters: tuple[str, ...] = ()
    is_peak = False
    # For a distribution of whole numbers: the data are then read as such.
    is_discrete = False
    # For one that takes milliseconds to evaluate: fewer starts are tried.
    is_costly = False
    has_yield = True
    linear: tuple[str, ...] = ()
    # What a reader of the fitted values must know about their meaning.
    note = ""
    # Parameters that are fixed at these values unless the user gives them a setting.
    held: Mapping[str, float] = MappingProxyType({})
    # A resolution smears the shape from this x on, also where that lies outside the fit range.
    lowest = -np.inf

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    @property
    def span(self) -> float:
        """The length of the fit range."""
        return self.high - self.low

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        """The shape itself, which need not be normalised.

        Args:
            x: Where to evaluate it.
            *parameters: In the order of ``parameters``.

        Returns:
            The shape at x, times any factor that does not depend on x.
        """
        raise NotImplementedError

    def starts(self, hint: Hint) -> Starts:
        """Start values for the fit.

        Args:
            hint: A `Hint` on what the data look like.

        Returns:
            Candidates, each with a value for every parameter. The best one starts the fit.
        """
        raise NotImplementedError

    def limits(self) -> Limits:
        """The default limits of the parameters.

        Returns:
            ``(low, high)`` by name, for those parameters that have limits.
        """
        return {}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        """The natural step size of each parameter.

        Args:
            *parameters: In the order of ``parameters``.

        Returns:
            For each parameter, a change that alters the shape markedly.
        """
        scales = [np.where(value == 0, 1.0, np.abs(value)) for value in parameters]
        if self.is_peak:
            scales[0] = self.peak(*parameters)[1] / FWHM_PER_SIGMA
        return scales

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        """Where a peak is and how wide, if its first two parameters are not its mean and σ.

        Args:
            *parameters: In the order of ``parameters``.

        Returns:
            The position and the approximate full width at half maximum.
        """
        return parameters[0], FWHM_PER_SIGMA * np.abs(parameters[1])

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        """Where the numerical integration must take care.

        Args:
            *parameters: In the order of ``parameters``.

        Returns:
            A list of arrays of x at which the shape has a kink, or changes quickly.
        """
        if not self.is_peak:
            return ()
        position, fwhm = self.peak(*parameters)
        return [around(position, fwhm)]

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        """The integrals over bins. Define this if they have a closed form.

        Args:
            edges: The edges of the bins.
            *parameters: In the order of ``parameters``.

        Returns:
            The integrals of `density` between neighbouring edges.
        """
        return integrate(self.density, edges, parameters, self.landmarks(*parameters))

    def density_gradient(self, x: Floats, /, *parameters: Floats) -> Gradient | None:
        """Exact derivatives of `density`, which make a fit faster.

        Args:
            x: Where to evaluate them.
            *parameters: In the order of ``parameters``.

        Returns:
            The density and a list of its derivatives; or None, for numerical ones.
        """
        return None

    def integrals_gradient(self, edges: Floats, /, *parameters: Floats) -> Gradient | None:
        """Exact derivatives of `integrals`, which make a fit faster.

        Args:
            edges: The edges of the bins.
            *parameters: In the order of ``parameters``.

        Returns:
            The integrals and a list of their derivatives; or None, for numerical ones.
        """
        return None

    def conventional(self, *parameters: float) -> Sequence[float]:
        """Choose between sets of parameters that give the same shape, such as ±σ.

        Args:
            *parameters: In the order of ``parameters``.

        Returns:
            The equivalent parameters that the fit should start from.
        """
        return parameters

    def switches(self) -> Sequence[Mapping[str, float]]:
        """For each feature that data may lack, such as a tail, the values that switch it off."""
        return ()

    def nested_widths(self) -> Sequence[int]:
        """The places among the parameters of the σ of Gaussians that add up to this peak."""
        return ()

    def twins(self, *parameters: float) -> Starts:
        """Quite different parameters, near which the shape may be almost the same."""
        return ()

    def handicap(self, *parameters: Floats) -> Floats | float:
        """By how much χ² must be lower for these parameters to be preferred to their twins."""
        return 0.0

    def check_bins(self, edges: Floats) -> None:
        """Raise a `HepfitError` if the shape cannot be fitted to a histogram with these edges."""

    def leaves(self, first: int = 0) -> "Iterator[tuple[Shape, slice]]":
        """The simple shapes that this one is made of, each with the place of its parameters."""
        yield self, slice(first, first + len(self.parameters))

    def as_curve(self, efficiency: bool) -> "Function | None":
        """What the shape means for x-y points, if not ``yield`` times its normalised density."""
        return None


class Function(Shape):
    """A shape that sets its own height, and is linear in the parameters named in ``linear``."""

    has_yield = False
    warnings: tuple[str, ...] = ()


def around(position: Floats, width: Floats) -> Floats:
    """Landmarks on both sides of a feature, ever further apart."""
    return np.asarray(position + width * _AROUND_PEAK)


def position_limits(shape: Shape) -> tuple[float, float]:
    """Wide enough for a peak of which only a tail lies in the range."""
    return shape.low - 10 * shape.span, shape.high + 10 * shape.span


def width_limits(shape: Shape) -> tuple[float, float]:
    return 1e-8 * shape.span, 100 * shape.span


def between_tails(z: Floats, tails: Floats, total: Floats | float = 1.0) -> Floats:
    """Integrals between edges z, from the area beyond each edge on the side away from z = 0.

    Differences of a cumulative distribution would lose the upper tail to rounding.
    """
    below = z < 0
    crossing = below[..., :-1] & ~below[..., 1:]
    return np.diff(np.where(below, tails, -tails), axis=-1) + np.where(crossing, total, 0.0)
