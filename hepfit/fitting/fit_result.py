"""What a fit reports, also in bins and under variations."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from hepfit.core.arrays import as_floats, flat_arrays
from hepfit.core.errors import HepfitError, HepfitWarning, known_name
from hepfit.core.results import Array, BulkArray, Floats, Result
from hepfit.core.systematics import Systematic
from hepfit.core.tables import Export, Table
from hepfit.core.variable import Axis
from hepfit.fitting.against_summary import bin_names, exports_of, gathered, points_of, tables_of
from hepfit.fitting.evaluation import channel_and_part, evaluated
from hepfit.fitting.fit_records import (
    ONE_SIGMA,
    ChannelTest,
    Contour,
    Dataset,
    Estimate,
    Parameter,
    Profile,
    Regression,
    ShapeSummary,
    Sign,
    Statistic,
    StoredChannel,
    ValuesInBins,
)
from hepfit.fitting.fit_tables import fit_tables
from hepfit.fitting.independence import dependence_warning
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.significance.significance_result import FitSignificance
from hepfit.fitting.storing import restored, stored_overlaps
from hepfit.fitting.sweights import SWeights, are_whole, shape_variations
from hepfit.fitting.toy_result import ToyStudy

UNDEFINED = Estimate(value=math.nan, error=math.nan)


class VariedFit(Result):
    """A fit's numbers under one systematic variation.

    ``comparable`` has those that mean something else than in the nominal fit, converted to its
    meaning: a yield to the nominal range. It has None for one that cannot be compared.
    """

    valid: bool
    chi2: float
    ndof: int
    pvalue: float
    parameters: dict[str, Estimate]
    derived: dict[str, Estimate]
    comparable: dict[str, float | None] = {}

    def _compared(self, name: str) -> float | None:
        if not self.valid:
            return math.nan
        found = self.parameters.get(name) or self.derived.get(name)
        return self.comparable.get(name, found.value) if found else None

    def tables(self) -> list[Table]:
        rows = [(name, one.cell()) for name, one in (self.parameters | self.derived).items()]
        return [Table("Parameters", ["parameter", "value"], rows)]


class FitsAgainst(Result):
    """The same fit in each bin of one or two variables. Arrays have an axis for each variable.

    Attributes:
        variables: Each variable's edges, label and unit.
        edges: The edges of the first variable.
        means: Each variable's mean in each bin, or the bin's centre where that is unknown.
        valid: Whether each bin's fit is valid. Other bins hold NaN in all arrays.
        pvalues: Each bin's p-value.
        parameters: Each parameter's ``values`` and ``errors``, and under variations its systematic
            errors ``down`` and ``up``.
        derived: The same for the derived values.
        fits: Each bin's own `Fit`, with the last variable changing fastest.
    """

    variables: dict[str, Axis]
    edges: Array
    means: dict[str, Array]
    valid: tuple[bool, ...] | tuple[tuple[bool, ...], ...]
    pvalues: Array
    parameters: dict[str, ValuesInBins]
    derived: dict[str, ValuesInBins]
    fits: tuple["Fit", ...]

    @classmethod
    def of(
        cls,
        variables: Mapping[str, Axis],
        fits: Sequence["Fit"],
        means: Mapping[str, Floats],
        inclusive: "Fit",
    ) -> Self:
        return cls(fits=tuple(fits), **gathered(variables, fits, means, inclusive))

    def points(self, name: str) -> dict[str, Any]:
        """A parameter or derived value in the valid bins, as points for another fit.

        Args:
            name: The parameter or derived value.

        Returns:
            Keywords for ``fit_points``: ``x`` (the variable's mean in each bin, or a dict of both
            variables), ``y``, ``yerr`` (the statistical error), and the labels of the axes.

        Example:
            >>> eta = {"value": "Muon_eta[0]", "bins": [-2.5, -0.5, 0.5, 2.5]}
            >>> fit = hf.run("dimuon.yaml", set={"fits.z.against.eta": eta}).fits["z"]
            >>> hf.fit_points(model="a + b*x", **fit.against["eta"].points("sig.mean")).ndof
            1
        """
        return points_of(self, name)

    def bin_names(self) -> list[str]:
        """Each bin in words, in the order of ``fits``."""
        return bin_names(self.variables)

    def tables(self) -> list[Table]:
        return tables_of(self)

    def exports(self) -> list[Export]:
        return exports_of(self)


class Fit(Result):
    """A fitted model, and how well it describes the data.

    Attributes:
        valid: Whether the minimum and its errors can be used. A wrong model can have a valid fit.
        verdict: One sentence on how well the model describes the data.
        method: How it was fitted.
        test: The goodness-of-fit test that gave ``chi2``, ``ndof`` and ``pvalue``.
        chi2: The statistic of that test.
        ndof: Its degrees of freedom.
        reduced_chi2: χ² / ndof.
        pvalue: The chance of so large a χ² if the model is right.
        minimum: The minimised χ² or −2 ln L.
        aic: Akaike's information criterion, for comparing models. Lower is better.
        statistics: The Poisson, Neyman and Pearson χ² of a histogram, with no bins merged.
        regression: For points: ``sse``, ``r2``, ``adjusted_r2`` and the residual ``sigma``.
        parameters: Each `Parameter` by name.
        derived: Each derived quantity's ``value`` and ``error``.
        shapes: Each part's ``mean``, ``variance`` and ``fwhm`` over the fit range.
        free: The names of the free parameters.
        covariance: Their covariance matrix, in the order of ``free``.
        correlation: Their correlation matrix, in the same order.
        gradients: The derivatives of tied and derived values by the free parameters.
        sign: Whether pulls and residuals are data − model or model − data.
        pulls: One for each bin or point that was fitted.
        residuals: One for each bin or point that was fitted.
        pull_mean: The mean of the pulls, which should be 0.
        pull_width: Their standard deviation, which should be near 1.
        runs_pvalue: From a test of whether the signs of the pulls come in random order.
        notes: What a reader must know about the meaning of the parameters.
        datasets: The data and the curve as plots draw them: by channel, or else under ``"data"``.
        channels: In a simultaneous fit, each channel's ``chi2``, ``ndof`` and ``pvalue``.
        confidence_level: That of the MINOS intervals.
        profiles: For each scanned parameter, the ``rise`` of −2 ln L at its ``values``.
        contours: The confidence regions of pairs of parameters.
        toys: The `ToyStudy`, if a config asked for one.
        significance: The test for a signal, if that was asked for: see `FitSignificance`.
        against: For each set of bins, the fit in each of them: see `FitsAgainst`.
        variations: The fit's numbers under each systematic variation.
        systematics: Each parameter's total systematic error, ``down`` and ``up``.
        constraint_correlations: The correlations of constraints that come from one other fit.
        stored: What rebuilds the model of a loaded fit. It is empty if the model is Python code.
        plot: The keywords of ``hf.plot.fit`` that a config asked for.
    """

    valid: bool
    verdict: str
    method: str
    test: str = ""
    chi2: float = math.nan
    ndof: int = 0
    reduced_chi2: float = math.nan
    pvalue: float = math.nan
    minimum: float = math.nan
    aic: float = math.nan
    statistics: dict[str, Statistic] = {}
    regression: Regression | None = None
    parameters: dict[str, Parameter] = {}
    derived: dict[str, Estimate] = {}
    shapes: dict[str, ShapeSummary] = {}
    free: tuple[str, ...] = ()
    covariance: Array = np.zeros(0)
    correlation: Array = np.zeros(0)
    sign: Sign = "data-model"
    pulls: Array = np.zeros(0)
    residuals: Array = np.zeros(0)
    pull_mean: Estimate = UNDEFINED
    pull_width: Estimate = UNDEFINED
    runs_pvalue: float = math.nan
    notes: tuple[str, ...] = ()
    datasets: dict[str, Dataset] = {}
    profiles: dict[str, Profile] = {}
    contours: tuple[Contour, ...] = ()
    toys: ToyStudy | None = None
    significance: FitSignificance | None = None
    confidence_level: float = ONE_SIGMA
    gradients: dict[str, BulkArray] = {}
    channels: dict[str, ChannelTest] = {}
    against: dict[str, FitsAgainst] = {}
    variations: dict[str, VariedFit] = {}
    systematics: dict[str, Systematic] = {}
    # What gives a loaded fit its model back. It is empty if a model is Python code.
    stored: dict[str, StoredChannel] = {}
    constraint_correlations: tuple[tuple[str, str, float], ...] = ()
    # How a config asked for the plot: keyword arguments of hepfit.plot.fit.
    plot: dict[str, Any] = {}

    # The cost and its minimum, for toys and comparisons. Not stored.
    _live: Any = PrivateAttr(default=None)
    _restored: Any = PrivateAttr(default=None)
    # Gives the derived formulas for other values of the parameters. Not stored.
    _formulas: Any = PrivateAttr(default=None)
    # The whole fit under each variation, for fits that build on this one. Not stored.
    _varied: dict[str, Any] = PrivateAttr(default_factory=dict)
    # Of such a varied fit: itself with its yields over the nominal range, if that is another.
    _converted: Any = PrivateAttr(default=None)

    @classmethod
    def failure(cls, method: str, reason: str) -> Self:
        """A fit that gave no numbers at all."""
        verdict = f"The fit failed: {reason}"
        return cls(valid=False, method=method, verdict=verdict, warnings=(reason,))

    def evaluate(self, x: Any, of: str | None = None, *, error: bool = False) -> Any:
        """The fitted model at x. It works on a loaded fit too.

        Args:
            x: A number or an array, or a dict of those for a curve in several variables.
            of: A part of the model; by default all of it. In a simultaneous fit, ``CHANNEL`` or
                ``CHANNEL.PART``.
            error: Whether to give the 1σ error too, propagated linearly from the covariance.

        Returns:
            Values in the shape of ``x``, or with ``error`` the pair (values, errors). For a
            spectrum they are entries per unit of x.

        Example:
            >>> background, error = fit.evaluate([80, 90, 100], of="bkg", error=True)
            >>> background.round()
            array([79., 50., 32.])
        """
        return evaluated(self._minimum(), x, of, error)

    def sweights(
        self, values: Any, channel: str | None = None, *, check: Any = None
    ) -> dict[str, Floats]:
        """Each entry's sWeight for each part of the model (Pivk and Le Diberder, NIM A 555, 356).

        Weighted by one of them, any other variable shows the distribution of that part alone. That
        holds if the variable is independent of the fitted one within each part. An entry's own
        weight multiplies its sWeight.

        Args:
            values: The fitted variable of the entries. Those outside the fit range get 0.
            channel: Which channel of a simultaneous fit.
            check: The variable that will be weighted, or a dict of several. A warning says if one
                depends on the fitted variable.

        Returns:
            A flat array of weights for each part.

        Example:
            >>> fit = run.fits["z"]
            >>> eta = events["Muon_eta"].array()[:, 0].to_numpy()
            >>> weights = fit.sweights(mass, check=eta)
            >>> signal, edges = np.histogram(eta, bins=10, weights=weights["sig"])
        """
        key = channel_and_part(self._minimum(), channel)[0]
        weights = self._sweights(key)
        others = check if isinstance(check, Mapping) else {"the variable to check": check}
        arrays = flat_arrays(**{"the values": values, **others})
        x = as_floats(arrays.pop("the values"), "the values")
        texts = [dependence_warning(weights, x, as_floats(v, n), n) for n, v in arrays.items()]
        if (factor := shape_variations(self._minimum(), key, weights)[1]) > 1.1:
            texts.append(
                "the fitted shapes are so uncertain that errors from these sWeights can be "
                f"{factor:.2f} times too small: fix the shapes, or use sweight_variations"
            )
        for text in filter(None, texts):
            warnings.warn(text, HepfitWarning, stacklevel=2)
        return weights.by_part(x)

    def sweight_variations(
        self, values: Any, channel: str | None = None
    ) -> dict[str, dict[str, Floats]]:
        """sWeights that are varied by the errors of the fitted shapes, which Σw² leaves out.

        Args:
            values: The fitted variable of the entries.
            channel: Which channel of a simultaneous fit.

        Returns:
            For each variation, what ``sweights`` gives. A result's shifts under them add in
            quadrature to its error. There are none where the shapes' errors do not matter.

        Example:
            >>> varied = fit.sweight_variations(mass)
            >>> variations = {name: {"weight": weights["sig"]} for name, weights in varied.items()}

            Give these as ``variations`` to the `fit_unbinned` that uses the sWeights.
        """
        x = as_floats(flat_arrays(values=values)["values"], "the values")
        varied = self._varied_sweights(channel_and_part(self._minimum(), channel)[0])
        return {name: weights.by_part(x) for name, weights in varied.items()}

    def _sweights(self, key: str) -> SWeights:
        if not self.valid:
            raise HepfitError("sWeights need a valid fit")
        overlaps = stored_overlaps(self.stored[key]) if self.stored else None
        found = self._minimum()
        return SWeights.of(found, key, are_whole(found, key, self.notes), overlaps)

    def _varied_sweights(self, key: str) -> dict[str, SWeights]:
        weights = self._sweights(key)
        matrices = shape_variations(self._minimum(), key, weights)[0]
        return {f"shapes_{i + 1}": replace(weights, matrix=own) for i, own in enumerate(matrices)}

    def _minimum(self) -> Minimum:
        """The cost and its minimum: as they were fitted, or built from what was stored."""
        if self._live is None and self._restored is None:
            if not self.parameters:
                raise HepfitError(f"there is no fitted model. {self.verdict}")
            if not self.stored:
                raise HepfitError(
                    "this loaded fit does not hold its model, because that is Python code or the "
                    "fit was stored by an earlier hepfit: fit again"
                )
            self._restored = restored(self)
        found: Minimum = self._live or self._restored
        return found

    def estimates(self) -> dict[str, Estimate]:
        """The parameters and the derived values together.

        Returns:
            A dict by name, in which each has its ``value`` and ``error``.

        Example:
            >>> round(fit.estimates()["sig.mean"].value, 1)
            91.2
        """
        own = {name: Estimate(value=p.value, error=p.error) for name, p in self.parameters.items()}
        return own | self.derived

    def covariance_of(self, names: Sequence[str]) -> Floats:
        """The covariance of any parameters and derived values, tied and fixed ones too.

        Args:
            names: The parameters and derived values.

        Returns:
            A matrix in the order of ``names``.

        Example:
            >>> fit.covariance_of(["sig.yield", "bkg.yield"]).shape
            (2, 2)
        """
        estimates = self.estimates()
        errors = [estimates[known_name(name, estimates, "parameter")].error for name in names]
        rows = [
            self.gradients.get(name, np.equal(self.free, name) * 1.0 if self.free else ())
            for name in names
        ]
        gradients = np.reshape(rows, (len(names), len(self.free)))
        matrix = gradients @ self.covariance.reshape(len(self.free), len(self.free)) @ gradients.T
        np.fill_diagonal(matrix, np.square(errors))
        return np.asarray(matrix)

    def varied_values(self) -> dict[str, tuple[float, dict[str, float]]]:
        """Each number that a variation can be compared in: its value, and that under each."""
        found = {}
        for name, estimate in self.estimates().items() if self.valid else ():
            values = {key: one._compared(name) for key, one in self.variations.items()}
            if known := {key: value for key, value in values.items() if value is not None}:
                found[name] = estimate.value, known
        return found

    def tables(self) -> list[Table]:
        return fit_tables(self)

    def exports(self) -> list[Export]:
        return (
            (self.significance.exports() if self.significance else [])
            + [
                replace(export, name=f"against_{name}_{export.name}")
                for name, fits in self.against.items()
                for export in fits.exports()
            ]
            + [
                export
                for name, dataset in self.datasets.items()
                for export in dataset.exports(f"{name}_" if len(self.datasets) > 1 else "")
            ]
        )
