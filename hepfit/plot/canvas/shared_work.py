"""Work that matplotlib would do again for every figure and every format."""

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any

import matplotlib as mpl
from fontTools import subset  # type: ignore[import-untyped]  # it comes with matplotlib
from matplotlib.axes import Axes
from matplotlib.backends import _backend_pdf_ps
from matplotlib.mathtext import MathTextParser
from matplotlib.patches import StepPatch
from matplotlib.text import Text

_known: dict[Hashable, Any] = {}
_MOST_KNOWN = 20_000


@contextmanager
def shared_work(fonts: Hashable) -> Iterator[None]:
    """Inside, a text is typeset once for all figures with the same ``fonts`` settings."""
    if len(_known) > _MOST_KNOWN:
        _known.clear()

    def remembered(key_of: Callable[..., Hashable], method: Callable[..., Any]) -> Any:
        def call(*args: Any, **keywords: Any) -> Any:
            if (key := (fonts, key_of(*args, **keywords))) not in _known:
                _known[key] = method(*args, **keywords)
            return _known[key]

        return call

    changes: list[tuple[Any, str, Callable[..., Any]]] = [
        (MathTextParser, "parse", partial(remembered, _formula_key)),
        (Text, "_get_layout", partial(remembered, _text_key)),
        (subset, "load_font", _without_shaping_rules),
        (_backend_pdf_ps, "get_glyphs_subset", _cut_once),
        (_backend_pdf_ps, "font_as_file", _written_once),
        (Axes, "_update_patch_limits", _with_straight_steps),
    ]
    with ExitStack() as undo:
        for owner, name, changed in changes:
            if original := getattr(owner, name, None):
                undo.callback(setattr, owner, name, original)
                setattr(owner, name, changed(original))
        # A figure's objects all live until it is saved: looking for garbage is in vain.
        if gc.isenabled():
            undo.callback(gc.enable)
            gc.disable()
        yield


def _formula_key(parser: Any, text: str, dpi: float = 72, prop: Any = None, **more: Any) -> Any:
    is_usual = more.get("antialiased") in (None, mpl.rcParams["text.antialiased"])
    return tuple(vars(parser).values()), text, dpi, prop and prop.copy(), is_usual


def _text_key(text: Any, renderer: Any) -> Any:
    return (
        type(renderer),
        text.get_figure(root=True).dpi,
        text.get_text(),
        text.get_fontproperties().copy(),
        text.get_rotation(),
        text.get_rotation_mode(),
        text.get_horizontalalignment(),
        text.get_verticalalignment(),
        text.get_parse_math(),
    )


def _without_shaping_rules(load_font: Callable[..., Any]) -> Any:
    """A PDF holds text that is already shaped, and cutting these tables down to size is slow."""

    def load(*args: Any, **keywords: Any) -> Any:
        font = load_font(*args, **keywords)
        for table in {"GSUB", "GPOS", "GDEF", "MATH", "kern"}.intersection(font.keys()):
            del font[table]
        return font

    return load


def _cut_once(cut: Callable[..., Any]) -> Any:
    """Figures of one kind have the same letters, so their PDFs can hold the same font."""

    def cut_once(file: Any, glyphs: Any) -> Any:
        # Before version 3.11, matplotlib gives them as a text.
        glyphs = glyphs if isinstance(glyphs, str) else frozenset(glyphs)
        return nullcontext(_cut_font(cut, file, glyphs))

    return cut_once


@lru_cache(maxsize=32)
def _cut_font(cut: Callable[..., Any], file: Any, glyphs: Hashable) -> Any:
    with cut(file, glyphs) as result:
        font = getattr(result, "font", result)
        font.as_file = _backend_pdf_ps.font_as_file(font)  # while the font's own file is open
    return result


def _written_once(write: Callable[..., Any]) -> Any:
    return lambda font: getattr(font, "as_file", None) or write(font)


def _with_straight_steps(update_limits: Callable[..., None]) -> Any:
    """matplotlib looks for the extremes of each step as if it were a curve."""

    def update(ax: Axes, patch: Any) -> None:
        if isinstance(patch, StepPatch) and patch.get_data_transform() is ax.transData:
            ax.update_datalim(patch.get_path().vertices)
        else:
            update_limits(ax, patch)

    return update
