"""A score from class probabilities, as an expression."""

from collections.abc import Mapping
from typing import Literal

from hepfit.core.errors import HepfitError, suggest
from hepfit.expr import enclosed

# Added above and below, as ATLAS does, so that a probability of 0 gives a finite score.
EPSILON = 1e-10


def discriminant(
    probabilities: Mapping[str, str],
    signal: str,
    fractions: Mapping[str, float],
    form: Literal["log", "ratio"] = "log",
) -> str:
    """ln(p_signal / Σ f p), or p_signal / (p_signal + Σ f p), summed over the backgrounds.

    The one background without a fraction gets 1 − Σf. A ratio with no fractions has all f = 1.
    """
    backgrounds = [name for name in probabilities if name != signal]
    if signal not in probabilities or not backgrounds:
        message = f"probabilities needs the signal '{signal}' and at least one background"
        raise HepfitError(message, key=("probabilities",))
    for name in fractions.keys() - backgrounds:
        message = (
            f"'{name}' is not one of the backgrounds that have a "
            f"probability{suggest(name, backgrounds)}"
        )
        raise HepfitError(message, key=("fractions", name))
    rest = [name for name in backgrounds if name not in fractions]
    left = 1 - sum(fractions.values())
    if min([left + 1e-12, *fractions.values()]) < 0 or (not rest and left > 1e-9):
        message = "fractions must be 0 or more, and sum to 1 with the remaining background's"
        raise HepfitError(message, key=("fractions",))
    if len(rest) > 1 and (fractions or form == "log"):
        message = f"give fractions for all but one of {', '.join(rest)}: that one takes the rest"
        raise HepfitError(message, key=("fractions",))
    shares = {**fractions, **dict.fromkeys(rest, max(left, 0.0))}
    mixture = " + ".join(f"{f!r} * {enclosed(probabilities[name])}" for name, f in shares.items())
    own = enclosed(probabilities[signal])
    if form == "ratio":
        return f"{own} / ({own} + {mixture})"
    return f"log(({own} + {EPSILON}) / ({mixture} + {EPSILON}))"
