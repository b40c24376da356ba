"""The options that every figure takes. Importing this loads no plotting library."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.section import Label, Section, Texts
from hepfit.plot.canvas.style import Colour, Experiment, Settings, checked_settings

Position = Literal[
    "upper right",
    "upper left",
    "upper center",
    "lower left",
    "lower right",
    "lower center",
    "center left",
    "center right",
    "beside",
]
LineStyle = Literal["solid", "dashed", "dotted", "dashdot", "none", "-", "--", ":", "-."]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Size = Annotated[float, Field(gt=0, le=100)]
Inches = Annotated[float, Field(ge=2, le=40)]


def _rising(ends: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    if ends[0] is not None and ends[1] is not None and ends[0] >= ends[1]:
        raise HepfitError("a range goes from low to high")
    return ends


def _checked_marker(marker: str) -> str:
    from matplotlib.markers import MarkerStyle

    if marker not in MarkerStyle.markers:
        raise HepfitError(f"'{marker}' is no marker: try o, s, ^, v, D, x, + or none")
    return marker


Range = Annotated[tuple[Finite | None, Finite | None], AfterValidator(_rising)]


class LegendOptions(Section):
    position: Position | None = None
    """Where it stands; by default where it takes the least room from the data."""
    columns: Annotated[int, Field(ge=1, le=20)] | None = None
    """The number of columns."""
    order: Texts = Field(default_factory=list)
    """The curves that come first."""
    texts: dict[str, Label] = Field(default_factory=dict)
    """Other texts for curves, classes and parameters. An empty one leaves a curve's entry out."""
    title: Label = ""
    """A line above the entries."""
    font_size: Size | None = None
    """In points."""


class CurveOptions(Section):
    colour: Colour | None = None
    """The colour of its line, markers and band."""
    line: LineStyle | None = None
    """The style of its line."""
    width: Size | None = None
    """The width of its line or bars, in points."""
    marker: Annotated[str, AfterValidator(_checked_marker)] | None = None
    """One of matplotlib's markers: o, s, ^, v, D, x, + and so on."""


class Guide(Section):
    x: Finite | None = None
    """A vertical line."""
    y: Finite | None = None
    """A horizontal line."""
    ratio: Finite | None = None
    """A horizontal line in the lower panels."""
    label: Label = ""
    """Written along the line."""
    colour: Colour = "dimgrey"
    """The line's colour."""
    line: LineStyle = "dashed"
    """The line's style."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if [self.x, self.y, self.ratio].count(None) != 2:
            raise HepfitError("a guide line takes one of x, y and ratio")
        return self


class FigureOptions(Section):
    """What is not stated is left to the figure."""

    x_range: Range | None = None
    """The ends of the x axis; null leaves one end to the figure."""
    y_range: Range | None = None
    """The ends of the y axis."""
    z_range: Range | None = None
    """The ends of the colour bar."""
    ratio_range: Range | list[Range | None] | None = None
    """The ends of the lower panels, or a list with a range for each."""
    log_x: bool | None = None
    """A logarithmic x axis."""
    log_y: bool | None = None
    """A logarithmic y axis."""
    log_z: bool | None = None
    """A logarithmic colour bar."""
    log_ratio: bool | list[bool | None] | None = None
    """Logarithmic lower panels, or a list with a choice for each."""
    x_label: Label | None = None
    """The title of the x axis."""
    y_label: Label | None = None
    """The title of the y axis."""
    z_label: Label | None = None
    """The title of the colour bar."""
    ratio_label: Label | list[Label | None] | None = None
    """The title of the lower panels, or a list with one for each."""
    counted: Label | None = None
    """Replaces Events in a title such as Events / 2 GeV."""
    size: tuple[Inches, Inches] | None = None
    """The width and height, in inches."""
    experiment: Experiment = None
    """In place of ``style.experiment``."""
    label: Label = ""
    """In place of ``style.label``."""
    text: Label = ""
    """In place of ``style.text``."""
    com: Finite | None = None
    """In place of ``style.com``."""
    lumi: Finite | None = None
    """In place of ``style.lumi``."""
    rc: Annotated[Settings, AfterValidator(checked_settings)] = Field(default_factory=dict)
    """matplotlib's settings, on top of ``style.rc``."""
    legend: Annotated[
        LegendOptions | None,
        BeforeValidator(
            lambda value: ({} if value else None) if isinstance(value, bool) else value,
            json_schema_input_type=LegendOptions | bool,
        ),
    ] = LegendOptions()
    """The legend's place, order and texts; false leaves it out."""
    show: Texts = Field(default_factory=list)
    """The only curves to draw."""
    hide: Texts = Field(default_factory=list)
    """Curves to leave out."""
    curves: dict[str, CurveOptions] = Field(default_factory=dict)
    """The look of curves, by name."""
    box: bool | Texts | None = None
    """Whether to show the statistics box; for a fit also the parameters to list in it."""
    box_position: Position | None = None
    """Where the statistics box stands."""
    guides: Annotated[list[Guide], Field(max_length=100)] = Field(default_factory=list)
    """Straight lines to guide the eye."""


STYLE_KEYS = ("experiment", "label", "text", "com", "lumi")


def merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Later options win, key by key inside ``legend``, ``curves`` and ``rc`` too."""
    both = dict(earlier)
    for key, value in later.items():
        are_mappings = isinstance(value, Mapping) and isinstance(both.get(key), Mapping)
        both[key] = merged(both[key], value) if are_mappings else value
    return both


def option_paths(stated: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    """Each thing asked for that a figure may be unable to do, such as ("hide", "Deep")."""
    for key, value in stated.items():
        if key in ("show", "hide", "order"):
            yield from ((key, name) for name in value)
        elif key == "guides":
            yield from (
                (key, axis) for line in value for axis in ("x", "y", "ratio") if axis in line
            )
        elif key in ("legend", "texts") and isinstance(value, Mapping):
            inner = option_paths(value) if key == "legend" else ((name,) for name in value)
            yield from ((key, *path) for path in inner)
        elif key == "curves":
            yield from ((key, name, look) for name in value for look in value[name])
        elif key not in (*STYLE_KEYS, "rc") and (value is not None or key == "legend"):
            yield (key,)


def bare_texts(legend: Any) -> dict[str, str]:
    """The part of a ``legend`` keyword that gives texts by name, as short for ``texts``."""
    items = legend.items() if isinstance(legend, Mapping) else ()
    return {
        key: value
        for key, value in items
        if isinstance(value, str) and key != "title"
        if not difflib.get_close_matches(value, get_args(Position), cutoff=0.85)
    }


def checked(keywords: Mapping[str, Any]) -> FigureOptions:
    """From Python's keywords. A config's mistakes are found along with its others."""
    try:
        return FigureOptions.model_validate(keywords)
    except ValidationError as error:
        first = error.errors()[0]
    path = [part for part in first["loc"] if isinstance(part, str) and "[" not in part]
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        sections: dict[str, type[Section]] = {"legend": LegendOptions, "curves": CurveOptions}
        known = (sections | {"guides": Guide}).get(path[0], FigureOptions).model_fields
        message = f"no such option{suggest(path[-1], known)}"
    raise HepfitError(f"{'.'.join(path)}: {message}")
