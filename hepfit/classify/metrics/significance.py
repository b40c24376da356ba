"""The expected significance of a counting experiment, against the threshold."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from pydantic import ConfigDict, model_validator

from hepfit.classify.metrics.threshold_scan import Band, outline
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.intervals import efficiency_variance
from hepfit.core.results import BulkArray, Floats, Record, Result
from hepfit.core.tables import Cell, Curve, Exact, Export, Measurement, Quantity, Table

FORMULAS = {"s_over_sqrt_b": "S/√B", "s_over_sqrt_s_plus_b": "S/√(S+B)", "asimov": "Asimov"}


class Yields(Record):
    """The counting experiment whose significance is scanned."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    signal_yield: float | None = None
    """The signal expected before the cut on the score. By default its sum of weights."""
    background_yield: float | dict[str, float] | None = None
    """The same for all backgrounds together, or for each by name."""
    background_uncertainty: float = 0.0
    """The relative uncertainty on the background, in the Asimov significance: 0.1 is 10%."""
    min_background: float = 1.0
    """Thresholds that leave a smaller background yield are not considered."""
    min_entries: float = 10.0
    """Thresholds that leave fewer effective background entries, (Σw)²/Σw², are not considered."""

    @model_validator(mode="after")
    def _check(self) -> "Yields":
        for key, given in self:
            for value in given.values() if isinstance(given, dict) else [given]:
                if value is not None and not 0 <= value < math.inf:
                    raise HepfitError(f"{key} must be 0 or more, not {value:g}", key=(key,))
        if self.signal_yield == 0:
            raise HepfitError("signal_yield must be more than 0", key=("signal_yield",))
        return self

    def check_names(self, backgrounds: Sequence[str]) -> None:
        for name in self.background_yield if isinstance(self.background_yield, dict) else ():
            known_name(name, backgrounds, "background", ("background_yield", name))

    def unstated(self, signal: str, backgrounds: Sequence[str]) -> list[str]:
        """The classes whose sums of weights serve as their yields."""
        given = {} if self.background_yield is None else self.background_yield
        rest = [name for name in backgrounds if isinstance(given, dict) and name not in given]
        return [signal, *rest] if self.signal_yield is None else rest


class Optimum(Record):
    """The highest significance, with the error from the samples' size, and the yields there."""

    threshold: float
    significance: float
    error: float
    signal: float
    background: float
    efficiency: float


class SignificanceScan(Result):
    """The expected significance against the threshold.

    Attributes:
        thresholds: The thresholds that leave enough background.
        signal: The signal yield at each of them.
        background: The background yield at each of them.
        significances: The ``values`` and band of ``s_over_sqrt_b``, ``s_over_sqrt_s_plus_b`` and
            ``asimov``.
        best: For each formula, the highest ``significance``, its ``error`` and its ``threshold``.
        yields: The yields and limits that were given.
        label: The score's name on plots.
        range: The span of thresholds that plots show.
    """

    yields: Yields
    best: dict[str, Optimum]
    label: str
    range: tuple[float, float]
    thresholds: BulkArray
    signal: BulkArray
    background: BulkArray
    significances: dict[str, Band]

    def title(self, formula: str) -> str:
        share = self.yields.background_uncertainty
        uncertain = f", {100 * share:g}% on B" if share and formula == "asimov" else ""
        return FORMULAS[formula] + uncertain

    def tables(self) -> list[Table]:
        rows: list[Sequence[Cell]] = [
            (
                self.title(name),
                Measurement(best.significance, best.error),
                Exact(best.threshold),
                *(float(f"{x:.4g}") for x in (best.signal, best.background, best.efficiency)),
            )
            for name, best in self.best.items()
        ]
        columns = ["formula", "highest", "threshold", "S", "B", "signal efficiency"]
        note = (
            f"Among thresholds that leave B ≥ {self.yields.min_background:g} and "
            f"{self.yields.min_entries:g} effective background entries."
        )
        return [Table("Significance", columns, rows, note)]

    def exports(self) -> list[Export]:
        bands = [band.quantity(self.title(name)) for name, band in self.significances.items()]
        yields = Quantity("S", self.signal), Quantity("B", self.background)
        return [Curve("", [Quantity("threshold", self.thresholds), *bands[::-1], *yields])]


def asimov(s: Floats, b: Floats, uncertainty: float = 0) -> Floats:
    """The median discovery significance, with a background known to a relative uncertainty.

    Cowan, Cranmer, Gross and Vitells, EPJ C 71 (2011) 1554, with the background taken from a
    Poisson control measurement.
    """
    share = uncertainty**2
    if share:
        half = (s + b) * np.log1p(s / (b + (s + b) * share * b))
        half -= np.log1p(share * s / (1 + share * b)) / share
    else:
        half = (s + b) * np.log1p(s / b) - s
    return np.asarray(np.sqrt(2 * half.clip(0)))


def significance(
    bins: ScoreBins,
    signal: str,
    backgrounds: Sequence[str],
    yields: Yields,
    label: str = "",
    range: tuple[float, float] | None = None,
) -> SignificanceScan:
    s, s_variance, _ = _expected(bins, signal, yields.signal_yield)
    b, b_variance, b_squares = _background(bins, backgrounds, yields.background_yield)
    slack = 1 - 1e-9
    enough = (b >= slack * yields.min_background) & (b**2 >= slack * yields.min_entries * b_squares)
    cuts = np.flatnonzero(enough & (b > 0) & (s > 0))
    if not len(cuts):
        raise HepfitError(
            f"no threshold leaves some signal, a background of {yields.min_background:g} "
            f"(min_background) and {yields.min_entries:g} effective entries of it (min_entries); "
            f"the loosest leaves a background of {b[0]:.4g}"
        )
    s, s_variance, b, b_variance = (array[cuts] for array in (s, s_variance, b, b_variance))
    formulas: list[Callable[[Floats, Floats], Floats]] = [
        lambda s, b: s / np.sqrt(b),
        lambda s, b: s / np.sqrt(s + b),
        partial(asimov, uncertainty=yields.background_uncertainty),
    ]
    curves, best, floored, step = {}, {}, [], 1e-4
    thresholds, efficiency = bins.thresholds[cuts], bins.efficiency(signal)
    for name, formula in zip(FORMULAS, formulas, strict=True):
        z = formula(s, b)
        by_s = (formula(s * (1 + step), b) - formula(s * (1 - step), b)) / (2 * step * s)
        by_b = (formula(s, b * (1 + step)) - formula(s, b * (1 - step))) / (2 * step * b)
        error = np.sqrt(by_s**2 * s_variance + by_b**2 * b_variance)
        top = int(z.argmax())
        curves[name] = z, error, top
        best[name] = Optimum(
            threshold=bins.threshold(int(cuts[top])),
            significance=z[top],
            error=error[top],
            signal=s[top],
            background=b[top],
            efficiency=efficiency[cuts[top]],
        )
        if b[top] <= 1.2 * b[-1] and efficiency[cuts[-1] + 1] > 0:
            floored.append(FORMULAS[name])
    span = range or bins.display_range()
    kept = np.isin(cuts, outline(bins, [signal, *backgrounds], span))
    kept[[-1, *(top for _, _, top in curves.values())]] = True
    warnings = []
    if 0 < len(unstated := yields.unstated(signal, backgrounds)) <= len(backgrounds):
        sums = ", ".join(f"{bins.total(name)[0]:.4g} for {name}" for name in unstated)
        warnings.append(
            f"only some yields are given, so sums of weights are used for the others: {sums}"
        )
    if floored:
        formula_names = " and ".join(floored)
        warnings.append(
            f"the best threshold for {formula_names} is the tightest that min_background and "
            "min_entries allow"
        )
    return SignificanceScan(
        yields=yields,
        best=best,
        label=label,
        range=span,
        thresholds=thresholds[kept],
        signal=s[kept],
        background=b[kept],
        significances={
            name: Band(values=z[kept], interval=np.array([z - error, z + error])[:, kept])
            for name, (z, error, _) in curves.items()
        },
        warnings=tuple(warnings),
    )


def _expected(bins: ScoreBins, name: str, given: float | None) -> Floats:
    """The yield that passes each cut, its variance, and its Σw²."""
    (sumw, sumw2), total = bins.passed(name), bins.total(name)
    if given is None:
        return np.array([sumw, sumw2, sumw2])
    scale = given / total[0]
    variance = given**2 * efficiency_variance(sumw, sumw2, *total)
    return np.array([scale * sumw, variance, scale**2 * sumw2])


def _background(
    bins: ScoreBins, names: Sequence[str], given: float | Mapping[str, float] | None
) -> Floats:
    if not isinstance(given, Mapping):
        return _expected(bins.grouped({"all": names}), "all", given)
    if absent := [name for name, value in given.items() if value and name not in names]:
        raise HepfitError(f"background '{absent[0]}' has a yield, but no entries")
    return np.asarray(np.sum([_expected(bins, name, given.get(name)) for name in names], axis=0))
