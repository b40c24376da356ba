"""A scale factor: inclusive, in bins, and for several selections."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from hepfit.core.results import Array, Result
from hepfit.core.tables import Export, Table
from hepfit.core.variable import Axis
from hepfit.fitting.against_summary import BAD_PVALUE, bin_names
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.scale_factors import scale_factor_tables
from hepfit.fitting.scale_factors.measured import UNMEASURED, Measured, MeasuredInBins
from hepfit.fitting.scale_factors.pass_fail import Outcome

ROLES = ("data", "simulation", "ratio")


class ScaleFactorsAgainst(Result):
    """A scale factor in each bin of one or two ``variables``; ``edges`` are those of the first.

    ``bins`` has each bin's whole result, with the last variable running fastest. ``pvalues`` are
    those of the fits to the data.
    """

    variables: dict[str, Axis]
    edges: Array
    valid: list[bool] | list[list[bool]]
    pvalues: Array
    data: MeasuredInBins
    simulation: MeasuredInBins | None = None
    ratio: MeasuredInBins | None = None
    bins: tuple["ScaleFactor", ...]

    @classmethod
    def of(cls, variables: Mapping[str, Axis], bins: Sequence["ScaleFactor"]) -> Self:
        shape = tuple(len(axis.centres) for axis in variables.values())
        roles = {
            role: MeasuredInBins.of([getattr(one, role) for one in bins], shape)
            for role in ROLES
            if getattr(bins[0], role)
        }
        return cls(
            variables=dict(variables),
            edges=next(iter(variables.values())).edges,
            valid=np.reshape([one.valid for one in bins], shape).tolist(),
            pvalues=np.reshape([one.pvalue for one in bins], shape),
            bins=tuple(bins),
            warnings=tuple(
                f"{name}: {one.status}"
                for name, one in zip(bin_names(variables), bins, strict=True)
                if not one.valid or one.pvalue < BAD_PVALUE / len(bins)
            ),
            **roles,
        )


class ScaleFactor(Result):
    """A selection's efficiency in data and in simulation, and their ratio.

    Attributes:
        valid: Whether the measurement can be used. If not, the ratio is NaN.
        status: Empty if all is well; otherwise it says what is wrong.
        signal: The part or class whose efficiency was measured.
        data: The efficiency in data, with ``value``, ``error``, ``interval`` and ``systematic``.
        simulation: The efficiency in simulation, or None if there is no simulation.
        ratio: The scale factor, data over simulation.
        fits: The fits that were made, under ``"data"`` and ``"simulation"``.
        against: The same numbers as arrays, for each set of bins by its name.
        selection: The selection's name, which is a key of the correctionlib file.
        flavour: The signal's truth label, which is such a key too, if there is one.
    """

    valid: bool
    status: str = ""
    signal: str
    data: Measured
    simulation: Measured | None = None
    ratio: Measured | None = None
    fits: dict[str, Fit] = {}
    against: dict[str, ScaleFactorsAgainst] = {}
    selection: str = "passed"
    flavour: int | None = None

    @classmethod
    def of(cls, found: Mapping[str, Outcome], signal: str, is_inclusive: bool) -> Self:
        efficiencies: dict[str, Any] = {role: one.efficiency for role, one in found.items()}
        fits = {role: one.fit for role, one in found.items() if one.fit is not None}
        troubles = [f"{role}: {one.trouble}" for role, one in found.items() if one.trouble]
        ends = {
            role: f"nothing {'fails' if one.value else 'passes'}"
            for role, one in efficiencies.items()
            if one.value in (0, 1) and not (role in fits and len(fits[role].datasets) > 1)
        }
        remarks = [f"{text} in {role}" for role, text in ends.items()]
        if ends.get("simulation") == "nothing passes" or (is_inclusive and len(ends) == 2):
            troubles, remarks = [*troubles, f"{' and '.join(remarks)}: check the selection"], []
        remarks += [
            f"{role} fits badly (p = {fit.pvalue:.2g})"
            for role, fit in fits.items()
            if fit.valid and fit.pvalue < BAD_PVALUE
        ]
        if simulation := efficiencies.get("simulation"):
            efficiencies["ratio"] = (
                UNMEASURED if troubles else efficiencies["data"].over(simulation)
            )
        return cls(
            valid=not troubles,
            status=f"failed: {'; '.join(troubles)}" if troubles else "; ".join(remarks),
            signal=signal,
            fits=fits,
            warnings=(*troubles, *remarks) if is_inclusive else (),
            **efficiencies,
        )

    @property
    def pvalue(self) -> float:
        """Of the fit to the data."""
        fit = self.fits.get("data")
        return fit.pvalue if fit and fit.valid else math.nan

    def with_variations(self, varied: Mapping[str, "ScaleFactor"]) -> Self:
        """Where a variation fails, the systematic error is unknown, and so the result fails."""
        update: dict[str, Any] = {
            role: own.with_variations({v: getattr(one, role).value for v, one in varied.items()})
            for role in ROLES
            if (own := getattr(self, role))
        }
        failed = {name: one for name, one in varied.items() if self.valid and not one.valid}
        if failed:
            name, first = next(iter(failed.items()))
            status = f"failed under variation '{name}'{first.status.removeprefix('failed')}"
            update |= {"valid": False, "status": status, "warnings": (*self.warnings, status)}
            update["ratio"] = self.ratio and UNMEASURED
        update["against"] = {
            key: ScaleFactorsAgainst.of(
                own.variables,
                [
                    one.with_variations(
                        {v: other.against[key].bins[i] for v, other in varied.items()}
                    )
                    for i, one in enumerate(own.bins)
                ],
            )
            for key, own in self.against.items()
        }
        return self.model_copy(update=update)

    def by_selection(self) -> dict[str, "ScaleFactor"]:
        return {self.selection: self}

    def tables(self) -> list[Table]:
        return scale_factor_tables.tables_of(self.by_selection())

    def exports(self) -> list[Export]:
        return scale_factor_tables.exports_of(self.by_selection())


class ScaleFactors(Result):
    """A scale factor for each of several ``selections``."""

    selections: dict[str, ScaleFactor]

    @property
    def valid(self) -> bool:
        return all(one.valid for one in self.selections.values())

    def with_variations(self, varied: Mapping[str, "ScaleFactors"]) -> Self:
        joined = {
            name: one.with_variations({v: other.selections[name] for v, other in varied.items()})
            for name, one in self.selections.items()
        }
        return self.model_copy(update={"selections": joined})

    def by_selection(self) -> dict[str, ScaleFactor]:
        return self.selections

    def tables(self) -> list[Table]:
        return scale_factor_tables.tables_of(self.selections)

    def exports(self) -> list[Export]:
        return scale_factor_tables.exports_of(self.selections)
