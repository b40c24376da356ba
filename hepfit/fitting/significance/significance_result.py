"""What a test for a signal reports."""

from typing import Literal

import numpy as np

from hepfit.core.results import Array, Result
from hepfit.core.tables import Cell, Curve, Export, Quantity, Table


class FitSignificance(Result):
    """The one-sided test of the parameter ``of`` against 0. ``z`` is negative for a deficit.

    ``z`` and ``pvalue`` are local: they belong to the largest excess, whose parameters are in
    ``at``. The global ones allow for the ``searched`` ranges. ``toy_error`` is the error of
    ``global_z`` from the finite number of toys. ``scan_z`` is the asymptotic local significance at
    each of the ``scan_values`` of the parameter ``scanned``, the peak's position.
    """

    of: str
    z: float
    pvalue: float
    global_z: float
    global_pvalue: float
    method: Literal["asymptotic", "toys"]
    toy_error: float = 0.0
    at: dict[str, float] = {}
    searched: dict[str, tuple[float, float]] = {}
    scanned: str | None = None
    scan_values: Array = np.zeros(0)
    scan_z: Array = np.zeros(0)

    def tables(self) -> list[Table]:
        tests = {"local": (self.z, self.pvalue), "global": (self.global_z, self.global_pvalue)}
        rows: list[list[Cell]] = [
            [name, round(z, 2), float(f"{pvalue:.3g}")] for name, (z, pvalue) in tests.items()
        ]
        note = "One-sided, from toys." if self.method == "toys" else "One-sided."
        if self.searched:
            places = (
                f"{name} = {self.at[name]:.5g} (searched from {low:.4g} to {high:.4g})"
                for name, (low, high) in self.searched.items()
            )
            note += f" The largest excess is at {' and '.join(places)}."
        return [Table(f"Significance of {self.of}", ["test", "z", "p-value"], rows, note)]

    def exports(self) -> list[Export]:
        from scipy.special import ndtr

        columns = {
            str(self.scanned): self.scan_values,
            "local z": self.scan_z,
            "local p-value": ndtr(-self.scan_z),
        }
        curve = Curve("local_pvalue", [Quantity(name, own) for name, own in columns.items()])
        return [curve] if self.scanned else []
