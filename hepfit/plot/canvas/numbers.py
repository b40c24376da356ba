"""Numbers as they read on a plot."""

import math
import re

import numpy as np

from hepfit.core.results import Floats
from hepfit.core.tables import Cell, format_cell
from hepfit.plot.canvas.labels import safe

_POWER = re.compile(r"e([+-]?\d+)")
_ASYMMETRIC = re.compile(r" \+([\d.]+) −([\d.]+)")


def typeset(cell: Cell) -> str:
    """As in a table, with true minus signs, powers of ten, and unequal errors stacked."""
    text = _POWER.sub(
        lambda found: rf"×$\mathregular{{10^{{{int(found[1])}}}}}$", format_cell(cell)
    )
    text = _ASYMMETRIC.sub(r"$\\mathregular{\\,{}^{+\1}_{−\2}}$", text)
    return text.replace("-", "−")


def rounded(number: float, digits: int) -> str:
    """To so many significant digits, with a power of ten from a million on."""
    if 1e6 <= abs(number) < math.inf:
        return typeset(f"{number:.{min(digits, 6)}g}")
    return typeset(float(f"{number:.{digits}g}"))


def per_bin(counted: str, width: float | None, unit: str) -> str:
    """A y label such as "Events / 0.5 GeV"; without a width, for counts divided by theirs."""
    if width is None:
        return f"{safe(counted)} / {safe(unit) or 'bin width'}"
    return f"{safe(counted)} / {rounded(width, 3)} {safe(unit)}".strip()


def pvalue_text(pvalue: float, name: str = "p") -> str:
    """Two digits of a p-value, or three where it is suspiciously near 1."""
    if pvalue < 1e-300:
        return f"{name} < {typeset(1e-300)}".replace("1×", "")
    if pvalue > 0.99:
        return f"{name} > 0.999" if pvalue > 0.999 else f"{name} = {pvalue:.3f}"
    return f"{name} = {typeset(f'{pvalue:#.2g}')}"


def chi2_text(chi2: float, ndof: float, pvalue: float) -> list[str]:
    """The lines of a statistics box on a χ² test: as many as are defined."""
    if not math.isfinite(chi2):
        return []
    size = f"{chi2:.1f}" if chi2 < 1e6 else rounded(chi2, 4)
    lines = [rf"$\chi^2$/ndof = {size}/{round(ndof, 1):.9g}"]
    return lines if math.isnan(pvalue) else [*lines, pvalue_text(pvalue, "p-value")]


def count_axis(edges: Floats, unit: str, counted: str = "Events") -> tuple[Floats, str]:
    """The factor on each bin's count, and the y label that goes with it."""
    widths = np.diff(edges)
    if np.allclose(widths, widths[0], rtol=1e-6, atol=0):
        return np.ones_like(widths), per_bin(counted, widths[0], unit)
    return 1 / widths, per_bin(counted, None, unit)
