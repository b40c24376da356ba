"""The keys of a classifier that ask for the studies of a tagging group."""

from typing import Annotated, Self

from pydantic import Field, FiniteFloat, model_validator

from hepfit.blocks.regressions.entry import Variable
from hepfit.config.sections import Section
from hepfit.core.errors import HepfitError

MAX_SCAN_VALUES = 200
MAX_PAIR_POINTS = 10

Fraction = Annotated[float, Field(ge=0, le=1)]


class Choice(Section):
    scores: list[str] | None = Field(None, min_length=1)
    """The scores to study; by default all."""
    working_points: list[str] | None = Field(None, min_length=1)
    """The working points to study; by default all."""


class AgainstEntry(Choice, Variable):
    flat: bool = True
    """Also find each working point anew in every bin: flat efficiency, or flat rejection."""


class MapEntry(Choice):
    variables: dict[str, Variable] = Field(min_length=2, max_length=2)
    """The two axes, by the names that they get in the correctionlib file."""


class SculptingEntry(Choice, Variable):
    classes: list[str] | None = Field(None, min_length=1)
    """The classes whose spectra are shown; by default every background."""


class FractionScanEntry(Section):
    working_point: str
    """The efficiency or mistag rate that is held as the fraction varies."""
    values: list[Fraction] | None = Field(None, min_length=2, max_length=MAX_SCAN_VALUES)
    """The fractions to try; by default 21 from 0 to all that the other fractions leave."""
    scores: list[str] | None = Field(None, min_length=1)
    """The scores to scan; by default all that have this fraction."""


class PairPointEntry(Section):
    threshold: dict[str, FiniteFloat] | None = None
    """A threshold for each of the two scores."""
    mistag: dict[str, Fraction] | None = Field(None, min_length=1)
    """The most to let through of each background, while keeping as much signal as can be."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.threshold is None) == (self.mistag is None):
            raise HepfitError("give one of threshold and mistag")
        return self


class ScorePairEntry(Section):
    scores: tuple[str, str]
    """The scores on the x and y axes, such as CvL and CvB."""
    working_points: dict[str, PairPointEntry] = Field(
        default_factory=dict, max_length=MAX_PAIR_POINTS
    )
    """Cuts on both scores."""


class TaggingKeys(Section):
    against: dict[str, AgainstEntry] = Field(default_factory=dict)
    """Variables in whose bins the working points are measured."""
    efficiency_maps: dict[str, MapEntry] = Field(default_factory=dict)
    """Efficiencies in two variables, also as ROOT histograms and for correctionlib."""
    fraction_scans: dict[str, FractionScanEntry] = Field(default_factory=dict)
    """Scans of a discriminant's fraction, each under the name of its class (f_c is `c`)."""
    sculpting: dict[str, SculptingEntry] = Field(default_factory=dict)
    """Variables, such as the jet mass, whose spectra are compared before and after a cut."""
    score_pairs: dict[str, ScorePairEntry] = Field(default_factory=dict)
    """Two scores that are cut on together."""
    pseudo_continuous: bool | list[str] = False
    """Each class's share between successive working points: all of them, or those listed."""
    probability_distributions: bool = False
    """The distributions of the probabilities that the scores are made of."""


class CurveSource(Section):
    """A class's efficiency against a variable, as the input of a fit."""

    classifier: str
    """An entry of the classifiers block."""
    against: str | None = None
    """One of its variables. May be left out where there is only one."""
    score: str | None = None
    """May be left out where there is only one."""
    working_point: str | None = None
    """May be left out where there is only one."""
    of: str | None = None
    """The class; by default the signal."""
    flat: bool = False
    """With the working point found anew in each bin: fitted as points, and not as counts."""
