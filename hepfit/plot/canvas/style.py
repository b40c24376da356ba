"""What the user states about the look of plots. Importing this loads no plotting library."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from hepfit.core.errors import HepfitError, suggest, under
from hepfit.core.results import Record

# From Petroff's colour-blind-safe sequence (arXiv:2107.02270).
COLOURS = ("#3f90da", "#bd1f01", "#ffa90e", "#832db6", "#717581", "#a96b59", "#e76300", "#92dadd")
# In a style sheet, a # outside double quotes starts a comment.
_SETTING = re.compile(r'\s*([^#:]+?)\s*:\s*(?:"([^"]*)"|((?:[^#"]|"[^"]*")*?))\s*(?:#.*)?')


def _any_case(name: Any) -> Any:
    spelling = {"LHCB": "LHCb", "NONE": None}
    return spelling.get(name.upper(), name.upper()) if isinstance(name, str) else name


def _dotted(settings: Any) -> Any:
    """``--set style.rc.font.size=14`` gives nested keys."""

    def flat(prefix: str, nested: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, value in nested.items():
            is_nested = isinstance(value, Mapping)
            yield from flat(f"{prefix}{key}.", value) if is_nested else [(f"{prefix}{key}", value)]

    return dict(flat("", settings)) if isinstance(settings, Mapping) else settings


def _checked_colour(colour: str) -> str:
    from matplotlib.colors import is_color_like

    if not is_color_like(colour):
        raise HepfitError(f"'{colour}' is no colour: try red or '#1f77b4'")
    return colour


def checked_settings(settings: dict[str, Any]) -> dict[str, Any]:
    for name, value in settings.items():
        from matplotlib import RcParams

        if name not in RcParams.validate:
            advice = suggest(name, RcParams.validate)
            raise HepfitError(f"matplotlib has no setting '{name}'{advice}")
        try:
            RcParams.validate[name](value)
        except (ValueError, TypeError) as error:
            raise HepfitError(f"{name} cannot be {value!r}: {error}") from None
    return settings


Colour = Annotated[str, AfterValidator(_checked_colour)]
Experiment = Annotated[
    Literal["ATLAS", "CMS", "LHCb", "ALICE", "DUNE"] | None, BeforeValidator(_any_case)
]
Settings = Annotated[dict[str, Any], BeforeValidator(_dotted)]


class Style(Record):
    """Nothing appears on a plot that is not stated here."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    experiment: Experiment = None
    """The experiment whose style and name the plots get."""
    label: str = ""
    """Follows the experiment's name: Preliminary, Simulation, Open Data."""
    com: float | None = None
    """The centre-of-mass energy, in TeV."""
    lumi: float | None = None
    """The integrated luminosity, in 1/fb."""
    text: str = ""
    """More lines under the label: the process, the selection."""
    formats: tuple[Literal["png", "pdf", "svg"], ...] = ("png", "pdf")
    """The files that a run writes for each plot."""
    sheet: Annotated[
        str | None, BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)
    ] = None
    """A matplotlib style sheet (a .mplstyle file), on top of the experiment's."""
    rc: Annotated[Settings, AfterValidator(checked_settings)] = Field(default_factory=dict)
    """matplotlib's settings (rcParams), on top of the sheet's."""

    def __hash__(self) -> int:
        return hash((self.experiment, self.label, self.text))

    def resolved(self, folder: Path = Path()) -> Self:
        """With the sheet's settings in ``rc``, so that a stored run needs no file."""
        if self.sheet is None:
            return self
        with under("sheet"):
            path = folder / os.path.expanduser(os.path.expandvars(self.sheet))
            settings = checked_settings(_read_sheet(path))
        return self.model_copy(update={"sheet": None, "rc": settings | self.rc})


StyleLike = Style | dict[str, Any] | str | None


def as_style(style: StyleLike) -> Style:
    """From an experiment's name, or from the keys of the ``style`` block."""
    keys = {"experiment": style} if isinstance(style, str) else style or {}
    return Style.model_validate(keys).resolved()


def _read_sheet(path: Path) -> dict[str, Any]:
    """As text, which a run can store. matplotlib's reader gives objects, and skips wrong keys."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise HepfitError(f"cannot read the style sheet: {error}") from None
    settings = {}
    for number, line in enumerate(lines, 1):
        if found := _SETTING.fullmatch(line):
            settings[found[1]] = found[2] or found[3]
        elif line.partition("#")[0].strip():
            raise HepfitError(f"line {number} of {path.name} is not 'key: value'")
    return settings
