"""Users' class labels (integers, booleans or strings) as names and indices."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError, known_name

Codes = NDArray[np.intp]
MAX_LABELS = 1000

# The pairs in which the second is the signal without saying.
_USUAL_PAIRS = (("0", "1"), ("-1", "1"), ("background", "signal"))


def label_name(label: Any) -> str:
    """1, 1.0 and True are the same label."""
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, Real) and math.isfinite(label) and label == math.floor(label):
        return str(math.floor(label))
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def encode(
    arrays: dict[str, NDArray[Any]], labels: Iterable[Any] | None = None
) -> tuple[list[str], list[Codes]]:
    """The names of the labels, sorted unless ``labels`` orders them, and each array's indices."""
    found = {name: _distinct(array, name) for name, array in arrays.items()}
    if labels is None:
        values = [value for distinct, _ in found.values() for value in distinct]
        labels = sorted(values, key=lambda value: (not isinstance(value, Real), value))
        names = list(dict.fromkeys(map(label_name, labels)))
    elif len(set(names := [label_name(label) for label in labels])) < len(names):
        raise HepfitError(f"labels lists a class twice: {', '.join(names)}")
    index = {label: position for position, label in enumerate(names)}
    codes = []
    for name, (distinct, inverse) in found.items():
        own = np.array([index.get(label_name(value), -1) for value in distinct])[inverse]
        if (unknown := own < 0).any():
            example = label_name(distinct[inverse[unknown][0]])
            raise HepfitError(
                f"{unknown.sum()} entries of {name} have a label such as "
                f"'{example}' that is not among {', '.join(names)}"
            )
        codes.append(own)
    return names, codes


def signal_among(names: Sequence[str], signal: Any) -> str | None:
    """The stated signal, or else the one that goes without saying."""
    if signal is not None:
        return known_name(label_name(signal), names, "class")
    return next((pair[1] for pair in _USUAL_PAIRS if set(names) == set(pair)), None)


def required_signal(names: Sequence[str], signal: Any) -> str:
    if len(names) < 2:
        raise HepfitError(f"actual holds only the class '{names[0]}'; two are needed")
    if (found := signal_among(names, signal)) is None:
        raise HepfitError(f"say with signal= which class the score selects: {', '.join(names)}")
    return found


def _distinct(array: NDArray[Any], name: str) -> tuple[list[Any], Codes]:
    if not len(array):
        raise HepfitError(f"{name} is empty")
    if array.dtype == object:
        seen: dict[Any, int] = {}
        inverse = np.array([seen.setdefault(value, len(seen)) for value in array])
        distinct = list(seen)
    else:
        values, inverse = np.unique(array, return_inverse=True)
        distinct = values[: MAX_LABELS + 1].tolist()
    absent = [i for i, value in enumerate(distinct) if _is_absent(value)]
    if absent:
        count = np.isin(inverse, absent).sum()
        raise HepfitError(f"{count} of the {len(array)} entries of {name} have no label (NaN)")
    if fractional := [v for v in distinct if isinstance(v, float) and not v.is_integer()]:
        hint = "; if it holds scores, give a threshold" if name == "predicted" else ""
        raise HepfitError(f"{name} must be integers or strings, not {fractional[0]:g}{hint}")
    if len(distinct) > MAX_LABELS:
        raise HepfitError(f"{name} has more than {MAX_LABELS} different labels")
    return distinct, inverse


def _is_absent(value: Any) -> bool:
    return not isinstance(value, str | bytes | Real | np.bool_) or value != value
