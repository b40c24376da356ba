"""What the user states about the look of plots. Importing this loads no plotting library."""

from typing import Any, Literal

from pydantic import ConfigDict, field_validator

from hepfit.core.results import Record

# From Petroff's colour-blind-safe sequence (arXiv:2107.02270).
COLOURS = ("#3f90da", "#bd1f01", "#ffa90e", "#832db6", "#717581", "#a96b59", "#e76300", "#92dadd")


class Style(Record):
    """Nothing appears on a plot that is not stated here."""

    model_config = ConfigDict(use_attribute_docstrings=True, coerce_numbers_to_str=True)

    experiment: Literal["ATLAS", "CMS", "LHCb", "ALICE", "DUNE"] | None = None
    """Whose style and name to use."""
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

    @field_validator("experiment", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        spelling = {"LHCB": "LHCb", "NONE": None}
        return spelling.get(name.upper(), name.upper()) if isinstance(name, str) else name


StyleLike = Style | dict[str, Any] | str | None


def as_style(style: StyleLike) -> Style:
    """From an experiment's name, or from the keys of the ``style`` block."""
    return Style.model_validate({"experiment": style} if isinstance(style, str) else style or {})
