"""A figure's curves by name: which are shown, how they look, and their entries in the legend.

A plot function names what it draws with matplotlib's ``gid``: a name, or a tuple where a curve
has several, such as its score and its background. Without one, an entry of the legend goes by its
text, and anything else belongs to the one curve that has its colour.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection
from matplotlib.colors import to_hex, to_rgba
from matplotlib.container import Container
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.wishes import Wishes


@dataclass(frozen=True)
class _Part:
    artist: Any
    names: tuple[str | None, ...]


def pieces(handle: Any) -> list[Any]:
    """The artists behind a legend's handle."""
    return handle.get_children() if isinstance(handle, Container) else [handle]


def drawn_on(ax: Axes) -> list[Any]:
    return [*ax.lines, *ax.patches, *ax.collections, *ax.texts]


def attached(ax: Axes, handle: Any) -> Any:
    """A stand-in handle becomes an empty part of the axes, so that ``ax.legend()`` finds it."""
    if isinstance(handle, Container) or handle.axes is not None:
        return handle
    if isinstance(handle, Patch):
        empty = Rectangle((math.nan, math.nan), 0, 0, gid=handle.get_gid())
        empty.update_from(handle)
        handle = empty
    handle.set_in_layout(False)
    return ax.add_artist(handle)


class Curves:
    """The named ones among ``artists``, and the legend's ``handles``."""

    def __init__(self, artists: Iterable[Any], handles: Sequence[Any], wishes: Wishes) -> None:
        self.handles, self._wishes = list(handles), wishes
        names = {artist: artist.get_gid() for artist in artists}
        # A curve also answers to its text in the legend.
        self._by_text: dict[str, str] = {}
        for handle in handles:
            text = _split(handle.get_label())[0]
            name = next(filter(None, (piece.get_gid() for piece in pieces(handle))), text)
            names |= dict.fromkeys(pieces(handle), name)
            self._by_text.setdefault(text, next(filter(None, _as_tuple(name)), text))
        _name_by_colour(names)
        self._parts = [_Part(artist, _as_tuple(name)) for artist, name in names.items() if name]
        for part in self._parts:
            part.artist.set_gid(None)  # an SVG file needs its ids to differ
            wishes.names |= dict.fromkeys(filter(None, part.names))

    def apply(self) -> bool:
        """Restyle, hide, rename and reorder. Returns whether anything is hidden."""
        options = self._wishes.options
        for name, look in self._wishes.stated.get("curves", {}).items():
            artists = [part.artist for part in self._named(name)]
            for key, value in look.items() if artists else ():
                if value is None or restyle(artists, key, value):
                    self._wishes.grant("curves", name, key)
                else:
                    self._wishes.refuse(f"'{name}' is drawn without a {key}", "curves", name, key)
        hidden = self._hidden()
        kept = []
        for handle in self.handles:
            if hidden.isdisjoint(pieces(handle)):
                kept.append(handle)
            else:
                handle.set_label("_hidden")
        for artist in hidden:
            artist.remove()
        self.handles = kept
        if options.legend:
            self._reword(options.legend.texts)
            self._reorder(options.legend.order)
        return bool(hidden)

    def _named(self, name: str) -> list[_Part]:
        meant = self._meant(name)
        return [part for part in self._parts if meant in part.names]

    def _meant(self, name: str) -> str:
        is_own = any(name in part.names for part in self._parts)
        return name if is_own else self._by_text.get(safe(name), name)

    def _hidden(self) -> set[Any]:
        """``show`` chooses among names of the same place: some scores, but all backgrounds."""
        options, hidden = self._wishes.options, set()
        for key in ("show", "hide"):
            for name in filter(self._named, getattr(options, key)):
                self._wishes.grant(key, name)
        show, hide = ({*map(self._meant, names)} for names in (options.show, options.hide))
        places = {at for part in self._parts for at, own in enumerate(part.names) if own in show}
        for part in self._parts:
            others = [own for at, own in enumerate(part.names) if own and at in places]
            if hide.intersection(part.names) or not show.issuperset(others):
                hidden.add(part.artist)
        return hidden

    def _entries(self, name: str) -> Iterator[Any]:
        """A curve's band is a third name: it follows the curve's look, but has its own entry."""
        meant = self._meant(name)
        artists = {part.artist for part in self._named(name) if part.names[2:] in ((), (meant,))}
        return (handle for handle in self.handles if not artists.isdisjoint(pieces(handle)))

    def _reword(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            if self._named(name):
                self._wishes.grant("legend", "texts", name)
            for handle in list(self._entries(name)):
                if text and "legend" in self._wishes.owned and safe(text) in handle.get_label():
                    continue  # the plot function has worded it
                handle.set_label(safe(text) + _split(handle.get_label())[1] if text else "_empty")
        self.handles = [handle for handle in self.handles if handle.get_label() != "_empty"]

    def _reorder(self, order: Sequence[str]) -> None:
        for name in filter(self._named, order):
            self._wishes.grant("legend", "order", name)
        first = [handle for name in order for handle in self._entries(name)]
        self.handles = list({id(handle): handle for handle in [*first, *self.handles]}.values())


def colour_of(artist: Any) -> str | None:
    """Without its transparency; None for black, grey and colour maps, which mark no curve."""
    if isinstance(artist, Collection):
        if artist.get_array() is not None:
            return None
        own: list[Any] = [*artist.get_facecolor(), *artist.get_edgecolor()]
    elif isinstance(artist, Patch):
        own = [artist.get_facecolor(), artist.get_edgecolor()]
    else:
        own = [artist.get_color()]
    tinted = (rgba for rgba in map(to_rgba, own) if rgba[3] and len(set(rgba[:3])) > 1)
    return next(map(to_hex, tinted), None)


def swap_colours(artists: Iterable[Any], changes: Mapping[str, Any]) -> None:
    for artist in dict.fromkeys(artists) if changes else ():
        if (colour := colour_of(artist)) and colour in changes:
            _recolour(artist, changes[colour])


def _name_by_colour(names: dict[Any, Any]) -> None:
    colours = {artist: colour_of(artist) for artist in names}
    owners: dict[str | None, set[str | None]] = {}
    for artist, name in names.items():
        if name and colours[artist]:
            owners.setdefault(colours[artist], set()).add(_as_tuple(name)[0])
    for artist, name in names.items():
        if not name and len(owner := owners.get(colours[artist], set())) == 1:
            (names[artist],) = owner


def _as_tuple(name: Any) -> tuple[str | None, ...]:
    return name if isinstance(name, tuple) else (name,)


def _split(label: str) -> tuple[str, str]:
    """A legend's text, and the numbers that follow it: "Deep" and ": AUC = 0.9"."""
    text, colon, numbers = label.partition(": ")
    return text, colon + numbers


def restyle(artists: Sequence[Any], key: str, value: Any) -> bool:
    """Change one key of a curve's look. Returns whether the curve has such a thing."""
    if key == "colour":
        for artist in artists:
            _recolour(artist, value)
        return True
    lines = [artist for artist in artists if isinstance(artist, Line2D)]
    marked = [line for line in lines if line.get_marker() in Line2D.filled_markers]
    strokes = [line for line in lines if line.get_linestyle() != "None"]
    outlines = [item for item in artists if isinstance(item, Patch) and item.get_linewidth()]
    bars = [artist for artist in artists if isinstance(artist, LineCollection)]
    stroked = {artist.axes for artist in (*strokes, *outlines)}
    changed: list[Any] = {
        # Points are joined in each panel where the curve has no line of its own.
        "line": [*strokes, *outlines, *(line for line in marked if line.axes not in stroked)],
        "width": [*strokes, *outlines, *bars] or marked,
        "marker": marked or lines,
    }[key]
    for artist in changed:
        artist.set(**{{"line": "linestyle", "width": "linewidth"}.get(key, key): value})
        if key == "marker":
            # A white rim would hide a marker that is only strokes.
            artist.set_markeredgecolor(artist.get_color())
            if not marked and len(artist.get_xdata()) > 40:
                artist.set_markevery(0.06)
    return bool(changed)


def _recolour(artist: Any, colour: str) -> None:
    """What is white or clear stays so, and what is faint stays faint."""

    def like(old: Any) -> Any:
        *rgb, alpha = to_rgba(old)
        return old if alpha == 0 or rgb == [1, 1, 1] else to_rgba(colour, alpha)

    if isinstance(artist, Line2D):
        face, edge = artist.get_markerfacecolor(), artist.get_markeredgecolor()
        artist.set(color=colour, mfc=like(face), mec=like(edge))
    elif isinstance(artist, Patch):
        artist.set(fc=like(artist.get_facecolor()), ec=like(artist.get_edgecolor()))
    elif isinstance(artist, Collection) and artist.get_array() is None:
        faces, edges = (
            [*map(like, own)] for own in (artist.get_facecolor(), artist.get_edgecolor())
        )
        artist.set(facecolor=faces or "none", edgecolor=edges or "none")
    elif isinstance(artist, Collection):
        artist.set_edgecolor(colour)
    else:
        artist.set_color(colour)
