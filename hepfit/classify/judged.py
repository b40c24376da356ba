"""The fields of a classifier that hold its metrics, scans and split, each by score."""

from pydantic import Field

from hepfit.classify.calibration import Calibration
from hepfit.classify.matrix import Confusions
from hepfit.classify.scan import ThresholdScan
from hepfit.classify.significance import SignificanceScan
from hepfit.classify.split import Split
from hepfit.results import Record


class Judged(Record):
    confusion: dict[str, Confusions] = Field(default_factory=dict)
    best: dict[str, Confusions] = Field(default_factory=dict)
    scan: dict[str, ThresholdScan] = Field(default_factory=dict)
    significance: dict[str, SignificanceScan] = Field(default_factory=dict)
    calibration: dict[str, Calibration] = Field(default_factory=dict)
    split: dict[str, Split] = Field(default_factory=dict)
