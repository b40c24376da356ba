"""Every bin's fit on one sheet."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes

from hepfit.core.errors import HepfitError
from hepfit.core.results import all_keys
from hepfit.fitting.against_summary import BAD_PVALUE, bins_per_sheet, page_count
from hepfit.fitting.fit_result import Fit
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.figure import new_figure
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.numbers import chi2_text
from hepfit.plot.fits.against_figure import bin_texts, bins_of
from hepfit.plot.fits.fit_bins import is_all_templates
from hepfit.plot.fits.fit_figure import draw_model
from hepfit.plot.fits.fit_marks import draw_data, frame, shade_windows

WARNING_COLOUR = "#c1272d"


class OnSheet(NamedTuple):
    """A fit, lines of text on it, and plain words on what is wrong with it."""

    fit: Fit
    lines: Sequence[str]
    alarms: Sequence[str]


@plot_function
def fit_sheet(
    canvas: Canvas,
    fit: Fit,
    /,
    *,
    against: str | None = None,
    page: int = 1,
    log_y: bool = False,
    legend: Mapping[str, str] | None = None,
) -> None:
    """The fit in each bin of a variable, side by side. Invalid and bad ones have a red frame.

    Args:
        fit: A fit with ``against``.
        against: Which set of bins. By default the first.
        page: A sheet holds 24 panels. Further bins are on the next pages.
        log_y: Logarithmic y axes.
        legend: Texts for ``"data"``, ``"fit"``, the model's parts and the channels.

    Example:
        >>> hf.plot.fit_sheet(binned)
    """
    bins = bins_of(fit, against)
    entries = [
        OnSheet(one, lines, [] if one.valid else ["Invalid fit" if one.datasets else "Not fitted"])
        for one, lines in zip(bins.fits, bin_texts(bins.variables), strict=True)
    ]
    draw_sheet(canvas, entries, page, log_y, legend or {})


def draw_sheet(
    canvas: Canvas,
    entries: Sequence[OnSheet],
    page: int,
    log_y: bool,
    texts: Mapping[str, str],
) -> None:
    """A simultaneous fit's channels stand next to each other."""
    fits = [entry.fit for entry in entries]
    if not 1 <= page <= (pages := page_count(fits)):
        raise HepfitError(f"there is no page {page}: the fits fill {pages}")
    names, size = all_keys(fit.datasets for fit in fits), bins_per_sheet(fits)
    panels = [(one, name) for one in entries[(page - 1) * size : page * size] for name in names]
    axes = _grid(canvas, len(panels), len(names))
    finishing, has_legend = [], False
    for ax, ((fit, about, alarms), name) in zip(axes, panels, strict=False):
        lines, handles = list(about), list[Any]()
        lines += [safe(texts.get(name, name))] * (len(names) > 1)
        test = fit.channels.get(name, fit)
        if data := fit.datasets.get(name):
            handles = [draw_data(ax, data, safe(texts.get("data", "Data")), log_y)]
            handles += draw_model(
                ax, data, {"fit": "Fit", **texts}, False, is_all_templates(data)
            ) + shade_windows(ax, data)
            frame([ax], data, False, log_y)
        else:
            ax.tick_params(which="both", length=0, labelbottom=False, labelleft=False)
            ax.plot([], [])
        lines += chi2_text(test.chi2, test.ndof, test.pvalue) if fit.valid and test.ndof > 0 else []
        lines += [rf"$\mathbf{{{text.replace(' ', '~')}}}$" for text in alarms]
        if alarms or test.pvalue < BAD_PVALUE:
            ax.spines[:].set(color=WARNING_COLOUR, linewidth=2.5)
        finishing.append((ax, [] if has_legend else handles, lines))
        has_legend |= bool(handles)
    for ax, handles, lines in finishing:
        canvas.finish(ax, legend=handles, box=lines)


def _grid(canvas: Canvas, count: int, together: int) -> list[Axes]:
    if not canvas.is_own:
        return canvas.panels(0)
    columns = together * math.ceil(min(math.sqrt(count), 4) / together)
    rows = math.ceil(count / columns)
    width, height = mpl.rcParams["figure.figsize"]
    scale = 0.8 if count > 1 else 1
    canvas.figure = new_figure((scale * width * columns, scale * height * rows))
    canvas.axes = [canvas.figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    return canvas.axes
