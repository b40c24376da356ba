"""Which of the options stated for a figure have been used, and why the others could not be."""

from collections.abc import Iterable, Mapping
from typing import Any

from hepfit.core.errors import suggest
from hepfit.plot.canvas.options import FigureOptions, option_paths

_LACKING = {
    "ratio": "the figure has no lower panel",
    "z": "the figure has no colour bar",
    "box": "the figure has no statistics box",
    "legend": "the figure has no legend",
    "counted": "the y axis counts nothing per bin: use y_label",
    "size": "the axes are yours, and so is the size of their figure",
}


class Wishes:
    """The ``options``, and the ``stated`` ones among them as plain values.

    ``owned`` are the plot function's own keywords, and ``others`` those that it does not take.
    """

    def __init__(
        self, options: FigureOptions, owned: Iterable[str] = (), others: Iterable[str] = ()
    ) -> None:
        self.options, self.owned = options, set(owned)
        self.stated: Mapping[str, Any] = options.model_dump(exclude_unset=True)
        self.names: dict[str, None] = {}
        self._open = dict.fromkeys([*option_paths(self.stated), *((key,) for key in others)], "")

    def grant(self, *path: str) -> None:
        self._open.pop(path, None)

    def refuse(self, reason: str, *path: str) -> None:
        if path in self._open:
            self._open[path] = reason

    def withhold(self, reason: str, **given: Any) -> None:
        """Those of the plot function's own keywords that were given are of no use this time."""
        self._open |= {(key,): reason for key, value in given.items() if value is not None}

    def unused(self) -> dict[str, str]:
        """The reason for each, by its dotted path."""
        return {".".join(path): reason or self._why(path) for path, reason in self._open.items()}

    def _why(self, path: tuple[str, ...]) -> str:
        if path[0] in ("show", "hide", "curves") or len(path) == 3:
            name = path[2] if path[0] == "legend" else path[1]
            return f"the figure has no curve '{name}'{suggest(name, self.names)}"
        words = "_".join(path).split("_")
        reasons = (_LACKING[word] for word in words if word in _LACKING)
        return next(reasons, "this kind of figure does not take it")
