"""Colours for named things: those stated, then the usual ones."""

from collections.abc import Mapping
from itertools import cycle

from hepfit.plot.canvas.style import COLOURS as COLOURS

FLAVOUR_COLOURS = {"b": "#1f77b4", "c": "#ff7f0e", "light": "#2ca02c", "tau": "#7c5295"}
LINE_STYLES = ("-", "--", ":", "-.")


def colours(stated: Mapping[str, str | None]) -> dict[str, str]:
    """The stated colours, and the palette's for the rest."""
    free = cycle([colour for colour in COLOURS if colour not in stated.values()] or COLOURS)
    return {name: colour or next(free) for name, colour in stated.items()}


def flavour_colours(stated: Mapping[str, str | None]) -> dict[str, str]:
    """As ``colours``, but classes that are all flavours get their usual ones."""
    usual = FLAVOUR_COLOURS if stated.keys() <= {*FLAVOUR_COLOURS, "other"} else {}
    return colours({name: colour or usual.get(name) for name, colour in stated.items()})
