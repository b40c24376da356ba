"""What the user's axes already hold, so that a second plot joins the first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepfit.plot.canvas.curves import colour_of, drawn_on, pieces
from hepfit.plot.canvas.style import COLOURS

_ATTRIBUTE = "_hepfit_finished"


@dataclass
class Finished:
    """``ylim`` is the range that the data need, and ``grown`` that with room for the blocks."""

    handles: list[Any]
    box: list[str]
    ylim: tuple[float, float]
    grown: tuple[float, float] | None = None
    blocks: list[Any] = field(default_factory=list)


class EarlierPlot:
    def __init__(self, ax: Axes) -> None:
        self._ax, self.artists = ax, drawn_on(ax)
        self._finished: Finished | None = getattr(ax, _ATTRIBUTE, None) if self.artists else None
        self._limits = {"x": ax.get_xlim(), "y": ax.get_ylim()} if ax.has_data() else {}
        if self._finished and self._limits.get("y") == self._finished.grown:
            self._limits["y"] = self._finished.ylim

    @staticmethod
    def remember(ax: Axes, handles: Iterable[Any], box: Iterable[str]) -> Finished:
        setattr(ax, _ATTRIBUTE, finished := Finished(list(handles), list(box), ax.get_ylim()))
        return finished

    def keep_in_view(self) -> None:
        for name, before in self._limits.items():
            now = getattr(self._ax, f"get_{name}lim")()
            ends = np.array([*before, *now])
            ends = ends[(ends > 0) | (getattr(self._ax, f"get_{name}scale")() != "log")]
            both = [ends.min(), ends.max()][:: 1 if now[0] < now[1] else -1]
            self._ax.set(**{f"{name}lim": both})

    def joined(self, handles: Sequence[Any], box: Sequence[str]) -> tuple[list[Any], list[str]]:
        """Both plots' entries and lines, for blocks that replace the earlier ones."""
        old = set(self.artists)
        labelled = self._ax.get_legend_handles_labels()[0]
        before = [handle for handle in labelled if not old.isdisjoint(pieces(handle))]
        if finished := self._finished:
            order = {id(handle): place for place, handle in enumerate(finished.handles)}
            before.sort(key=lambda handle: order.get(id(handle), len(order)))
            box = [*finished.box, *(line for line in box if line not in finished.box)]
            for block in finished.blocks:
                if block.axes is not None:
                    block.remove()
        listed = set(map(_entry, before))
        for handle in handles:
            if _entry(handle) in listed:
                handle.set_label("_repeated")
        return [*before, *(h for h in handles if h.get_label() != "_repeated")], list(box)

    def free_colours(self, artists: Iterable[Any]) -> dict[str, str]:
        """Others for those of the palette's colours that the earlier plot has taken."""
        taken, used = (set(map(colour_of, group)) for group in (self.artists, artists))
        free = [colour for colour in COLOURS if colour not in taken | used]
        return dict(zip((c for c in COLOURS if c in taken & used), free, strict=False))


def _entry(handle: Any) -> tuple[str, str | None]:
    return handle.get_label(), colour_of(pieces(handle)[0])
