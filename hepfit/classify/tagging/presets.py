"""The conventions of the ATLAS and CMS flavour-tagging groups."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Preset:
    truth: str
    flavours: dict[str, int]
    working_points: dict[str, dict[str, Any]]
    curves: dict[str, Any]
    labels: dict[str, str]


PRESETS = {
    "atlas": Preset(
        truth="HadronConeExclTruthLabelID",
        flavours={"b": 5, "c": 4, "light": 0, "tau": 15},
        working_points={f"eff{n}": {"efficiency": n / 100} for n in (60, 70, 77, 85)},
        curves={"kind": "rejection"},
        labels={"b": "$b$-jet", "c": "$c$-jet", "light": "light-jet", "tau": r"$\tau$-jet"},
    ),
    "cms": Preset(
        truth="Jet_hadronFlavour",
        flavours={"b": 5, "c": 4, "light": 0},
        working_points={
            name: {"mistag": rate, "of": "light", "label": name}
            for name, rate in {"L": 0.1, "M": 0.01, "T": 1e-3, "XT": 5e-4, "XXT": 1e-4}.items()
        },
        curves={"kind": "mistag"},
        labels={"b": "b jet", "c": "c jet", "light": "udsg jet"},
    ),
}

# What follows a tagger's name in the columns of its probabilities, where that is not _pCLASS.
PROBABILITY_SUFFIXES = {"light": "_pu"}
