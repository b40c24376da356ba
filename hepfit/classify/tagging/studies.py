"""The fields of a classifier's result that hold its tagging studies."""

from pydantic import Field

from hepfit.classify.tagging.against import Against
from hepfit.classify.tagging.fractions import FractionScan
from hepfit.classify.tagging.maps import EfficiencyMaps
from hepfit.classify.tagging.pairs import ScorePair
from hepfit.classify.tagging.probabilities import Probabilities
from hepfit.classify.tagging.pseudo_continuous import PseudoContinuous
from hepfit.classify.tagging.sculpting import Sculpting
from hepfit.results import Result


class TaggingStudies(Result):
    """Each is named as the key that asks for it."""

    pseudo_continuous: PseudoContinuous | None = None
    score_pairs: dict[str, ScorePair] = Field(default_factory=dict)
    against: dict[str, Against] = Field(default_factory=dict)
    fraction_scans: dict[str, FractionScan] = Field(default_factory=dict)
    efficiency_maps: dict[str, EfficiencyMaps] = Field(default_factory=dict)
    sculpting: dict[str, Sculpting] = Field(default_factory=dict)
    probabilities: dict[str, Probabilities] = Field(default_factory=dict)
