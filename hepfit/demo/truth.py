"""The toy taggers, and their true efficiencies.

A tagger sees each jet as a point in a plane, drawn from a unit Gaussian around its flavour's
centre. Better taggers, and jets near 100 GeV, have the centres further apart. ``Jet_btagNAME`` is
a sigmoid of the first coordinate, so its efficiency is an error function.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import logit, ndtr

from hepfit.core.results import Floats

TAGGERS = {"Baseline": 0.85, "Deep": 1.0, "Graph": 1.13}
FLAVOURS = {"b": 5, "c": 4, "light": 0, "tau": 15}
CENTRES = {"b": (3.3, 0.0), "c": (1.4, 1.2), "light": (0.0, 0.0), "tau": (1.0, -1.4)}
SIGMOID_SLOPE, SIGMOID_CENTRE = 1.8, 2.0
# pT is LOWEST_PT plus an exponential, in GeV.
LOWEST_PT, TTBAR_SLOPE, ZPRIME_SLOPE = 20.0, 55.0, 400.0


def separation(tagger: str, pt: ArrayLike) -> Floats:
    return np.asarray(TAGGERS[tagger] * (1.05 - 0.07 * np.log(np.divide(pt, 100)) ** 2).clip(0.3))


def efficiency(tagger: str, flavour: str, threshold: float, pt: ArrayLike | None = None) -> float:
    """P(Jet_btagNAME > threshold), averaged over ``pt``: by default, the spectrum of jets.root."""
    if pt is None:
        pt = LOWEST_PT - TTBAR_SLOPE * np.log((np.arange(20_000) + 0.5) / 20_000)
    cut = logit(threshold) / SIGMOID_SLOPE + SIGMOID_CENTRE
    return float(np.mean(ndtr(CENTRES[flavour][0] * separation(tagger, pt) - cut)))


def rejection(tagger: str, flavour: str, b_efficiency: float, pt: ArrayLike | None = None) -> float:
    """The true rejection of a flavour at a b efficiency."""
    threshold = brentq(lambda t: efficiency(tagger, "b", t, pt) - b_efficiency, 1e-9, 1 - 1e-9)
    return 1 / efficiency(tagger, flavour, threshold, pt)
