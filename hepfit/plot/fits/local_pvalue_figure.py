"""The local p-value of a peak against its position."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

from hepfit.core.errors import HepfitError
from hepfit.fitting.fit_result import Fit
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.symbols import symbols

# From 38σ on, a p-value is too small for a float.
_MOST_SIGMAS = 35


@plot_function
def local_pvalue(canvas: Canvas, fit: Fit, /, *, legend: Mapping[str, str] | None = None) -> None:
    """Draw the one-sided local p-value against the position of a peak.

    Args:
        fit: A fit with a ``significance``, in which the peak's position is free.
        legend: Another text for the position's parameter, by its name.

    Example:
        >>> hf.plot.local_pvalue(search)
    """
    if not (test := fit.significance) or not test.scanned:
        raise HepfitError("the fit has no scan: give significance= a peak whose position is free")
    main = canvas.panel()
    z = np.minimum(np.r_[test.scan_z, test.z], _MOST_SIGMAS)
    by_toys = test.method == "toys"
    label = "Observed, asymptotic" if by_toys else "Observed"
    handles = main.plot(test.scan_values, ndtr(-z[:-1]), c="k", label=label)
    label = "Largest excess" + ", from toys" * by_toys
    handles += main.plot(test.at[test.scanned], ndtr(-z[-1]), "o", c=COLOURS[0], label=label)
    deepest = np.clip(1.08 * np.nanmax(z), 3.3, _MOST_SIGMAS + 2)
    step = next(step for step in (1, 2, 5) if deepest < 8 * step)
    for sigmas in range(step, int(deepest) + 1, step):
        main.axhline(ndtr(-sigmas), c="0.5", lw=0.8, ls=":")
        place: dict[str, Any] = {
            "xycoords": main.get_yaxis_transform(),
            "textcoords": "offset points",
            "annotation_clip": True,
        }
        main.annotate(f"{sigmas}σ", (1, ndtr(-sigmas)), (5, 0), va="center", c="0.35", **place)
    parameter, data = fit.parameters[test.scanned], next(iter(fit.datasets.values()))
    text = symbols(fit.parameters, legend)[test.scanned]
    if data.label and parameter.unit and test.scanned not in (legend or {}):
        text = safe(data.label)
    main.set_xlabel(f"{text} [{safe(parameter.unit)}]" if parameter.unit else text)
    main.set(yscale="log", ylabel="Local p-value", xlim=test.searched[test.scanned])
    main.set_ylim(ndtr(-deepest), 1.5)
    found = {"Local": test.z, "Global": test.global_z}
    box = [f"{name}: {value:z.1f}σ".replace("-", "−") for name, value in found.items()]
    canvas.finish(main, legend=handles, box=box)
