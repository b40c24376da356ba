"""matplotlib's settings for a style, and figures that keep them."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from hepfit.plot.canvas.style import COLOURS, Style, StyleLike, as_style

# An experiment's sheet gives the ticks and label positions. Sizes are the same for all, so
# that one layout serves every style.
_SIZES: dict[str, Any] = {
    "figure.figsize": (8.0, 6.4),
    "figure.dpi": 100,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.dpi": 130,
    "savefig.bbox": "standard",
    "savefig.transparent": False,
    "font.size": 16,
    "axes.labelsize": 18,
    "axes.titlesize": 16,
    "axes.labelpad": 5,
    "axes.linewidth": 1.2,
    "axes.grid": False,
    "axes.axisbelow": False,
    "axes.autolimit_mode": "data",
    "axes.xmargin": 0.05,
    "axes.ymargin": 0.05,
    "axes.unicode_minus": True,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.min_exponent": 0,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "legend.fontsize": 14,
    "legend.title_fontsize": 14,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
    "lines.linewidth": 2,
    "lines.markersize": 5,
    "lines.markeredgewidth": 1,
    "patch.linewidth": 1,
    "errorbar.capsize": 0,
    # Hinting joins the dot of a subscript i to its stem.
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,
    "svg.hashsalt": "hepfit",
} | {
    f"{axis}tick.{key}": value
    for axis in "xy"
    for key, value in [
        ("labelsize", 16),
        ("major.size", 9),
        ("minor.size", 4.5),
        ("major.width", 1.1),
        ("minor.width", 0.9),
        ("major.pad", 6),
        ("minor.pad", 6),
    ]
}

_FONT_SIZES = [key for key in _SIZES if key.endswith(("labelsize", "titlesize", "fontsize"))]
_FACES = {"rm": "", "sf": "", "cal": ":italic", "it": ":italic", "bf": ":bold"}

# matplotlib's settings belong to the process, so one thread at a time may change them.
_lock = threading.RLock()
_detached = ContextVar("detached", default=False)
_users_settings: ContextVar[dict[Any, Any]] = ContextVar("users_settings")


@cache
def _settings(experiment: str | None) -> dict[Any, Any]:
    import mplhep
    from matplotlib.font_manager import get_font_names

    name = {"LHCb": "LHCb2", None: "ROOT"}.get(experiment, experiment)
    sheet: Any = mpl.RcParams(mpl.rcParamsDefault | getattr(mplhep.style, str(name)) | _SIZES)
    # Fonts that come with the libraries, so that a plot looks the same on every machine.
    installed = get_font_names()
    shipped = "STIXGeneral" if experiment == "LHCb" else "TeX Gyre Heros"
    font = shipped if shipped in installed else "DejaVu Sans"
    sheet["font.family"] = [font, "DejaVu Sans"]
    sheet["mathtext.fontset"], sheet["mathtext.default"] = "custom", "it"
    sheet["mathtext.fallback"] = "stix" if experiment == "LHCb" else "stixsans"
    sheet.update({f"mathtext.{face}": font + variant for face, variant in _FACES.items()})
    return _of_looks(sheet)


def _of_looks(settings: Mapping[Any, Any]) -> dict[Any, Any]:
    ignored = ("backend", "interactive")
    return {key: settings[key] for key in settings if not key.startswith(ignored)}


def _stated(rc: Mapping[str, Any]) -> dict[Any, Any]:
    """The user's settings. Other sizes follow a font size, and formulas follow a font."""
    stated: Any = mpl.RcParams(_of_looks(rc))
    following: dict[str, Any] = {}
    if "font.size" in stated:
        factor = stated["font.size"] / _SIZES["font.size"]
        following |= {key: _SIZES[key] * factor for key in _FONT_SIZES}
    if stated.get("axes.grid"):
        following["axes.axisbelow"] = "line"
    if "font.family" in stated:
        font = stated["font.family"][0].replace("-", r"\-")
        following |= {f"mathtext.{face}": font + variant for face, variant in _FACES.items()}
    return following | dict(stated)


def _current(keys: Iterable[Any]) -> dict[Any, Any]:
    return {key: mpl.rcParams[key] for key in keys}


@contextmanager
def _set(settings: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    """Gives the settings from before.

    Not rc_context: it would also undo the interactive mode that a notebook's first figure sets.
    """
    with _lock:
        before = _current(settings)
        try:
            _update(settings)
            yield before
        finally:
            _update(before)


def _update(settings: Mapping[Any, Any]) -> None:
    now = _current(settings)
    mpl.rcParams.update({key: value for key, value in settings.items() if now[key] != value})


class StyledFigure(Figure):
    """Keeps its style when it is drawn later: matplotlib reads rcParams only then."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings: Any = _current(_settings(None))

    def own_settings(self) -> AbstractContextManager[Any]:
        return _set(self._settings)

    def draw(self, renderer: Any) -> None:
        with self.own_settings():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with self.own_settings():
            return super().get_tightbbox(*args, **kwargs)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with self.own_settings():
            super().savefig(*args, **kwargs)


@contextmanager
def styled(style: StyleLike, detached: bool = False) -> Iterator[Style]:
    """Build a plot inside this. ``detached`` figures stay unknown to pyplot."""
    style = as_style(style)
    with _lock:
        settings = _settings(style.experiment) | _stated(style.rc)
    with _set(settings) as before:
        detaching = _detached.set(detached or _detached.get())
        keeping = _users_settings.set(_users_settings.get(before))
        try:
            yield style
        finally:
            _detached.reset(detaching)
            _users_settings.reset(keeping)


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    """An empty figure in the current style."""
    if _detached.get():
        # Text that is measured for the layout need not be measured again for the picture.
        dpi: Any = mpl.rcParams["savefig.dpi"]
        figure = StyledFigure(size, None if dpi == "figure" else dpi, layout="constrained")
        FigureCanvasAgg(figure)  # or each text would be measured by a new renderer
        return figure
    from matplotlib import pyplot

    return pyplot.figure(FigureClass=StyledFigure, figsize=size, layout="constrained")


def use_own_settings(style: Style) -> None:
    """Inside ``styled``: draw in the user's rcParams after all, as on the user's axes."""
    _update(_users_settings.get() | _stated(style.rc))


def is_detached() -> bool:
    return _detached.get()


def discard(figure: Figure) -> None:
    """So that a notebook does not show a figure whose call failed."""
    if not _detached.get():
        from matplotlib import pyplot

        pyplot.close(figure)
