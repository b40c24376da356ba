"""What a test for a signal reports."""

from typing import Literal

import numpy as np

from hepfit.core.results import Array, Result
from hepfit.core.tables import Cell, Curve, Export, Quantity, Table


class FitSignificance(Result):
    """The one-sided test of a signal against none.

    Attributes:
        of: The parameter that was tested against 0.
        z: The local significance of the largest excess, in σ. It is negative for a deficit.
        pvalue: The local p-value.
        global_z: The significance after the look-elsewhere effect in the ``searched`` ranges.
        global_pvalue: The global p-value.
        method: Whether the p-values are ``"asymptotic"`` or from ``"toys"``.
        toy_error: The error of ``global_z`` from the finite number of toys.
        at: The signal's parameters at the largest excess.
        searched: The range that was searched, for each of those parameters.
        scanned: The name of the peak's position, if that was searched.
        scan_values: The positions that were scanned.
        scan_z: The asymptotic local significance at each of them.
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
