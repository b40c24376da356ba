"""``hepfit.confusion``: a confusion matrix from arrays."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from hepfit.classify.metrics.confusion_matrix import Claims, Confusion
from hepfit.classify.scores.class_labels import (
    Codes,
    encode,
    label_name,
    required_signal,
    signal_among,
)
from hepfit.core.arrays import as_floats, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.grid import weighted_counts


def confusion(
    actual: Any,
    predicted: Any,
    weight: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    signal: Any = None,
    threshold: float | None = None,
    beta: float = 1,
) -> Confusion:
    """The confusion matrix of true against predicted labels, and its metrics.

    Args:
        actual: The true labels: integers, booleans or strings.
        predicted: The predicted labels, or scores if there is a ``threshold``.
        weight: A weight for each entry. It may be negative.
        labels: The classes in the order wanted. By default they are sorted.
        signal: The signal class, or a list of classes to take together against the rest. Among
            0 and 1 it is 1 by default.
        threshold: Entries whose score is above this are predicted to be signal.
        beta: The β of Fβ. Above 1, the sensitivity counts more than the precision.

    Returns:
        A `Confusion`. Its rows are the predicted classes: the transpose of scikit-learn's matrix.

    Example:
        >>> matrix = hf.confusion(is_b, score, threshold=0.5)
        >>> round(matrix.accuracy, 2), round(matrix.precision, 2)
        (0.94, 0.96)
    """
    if actual is None or predicted is None:
        raise HepfitError("a confusion matrix needs both actual and predicted")
    flat = flat_arrays(actual=actual, predicted=predicted, weight=weight)
    weights = finite_weights(flat.pop("weight", None))
    scores = None if threshold is None else as_floats(flat.pop("predicted"), "predicted")
    names, codes = encode(flat, labels)
    if names in (["0"], ["1"]):
        names, codes = encode(flat, (0, 1))
    notes = []
    if len(codes) == 2 and not np.isin(np.unique(codes[1]), codes[0]).any():
        notes.append(f"no predicted label is among the actual ones: {', '.join(names[:12])}")
    if isinstance(signal, list | tuple | set | np.ndarray):
        members = {known_name(label_name(label), names, "class") for label in signal}
        names, codes = _against_the_rest(names, codes, members)
        signal = names[1]
    if threshold is None or scores is None:
        signal = signal_among(names, signal)
    else:
        if math.isnan(threshold := float(as_floats(threshold, "threshold"))):
            raise HepfitError("the threshold is NaN")
        signal = required_signal(names, signal)
        if len(names) > 2:
            names, codes = _against_the_rest(names, codes, {signal})
        codes.append(np.where(scores > threshold, names.index(signal), 1 - names.index(signal)))
        if nan := np.count_nonzero(np.isnan(scores)):
            notes.append(f"{nan} scores are NaN; they fail the cut")
    size = len(names)
    sums = weighted_counts(codes[1] * size + codes[0], weights, size**2)
    claims = Claims.exclusive(sums.reshape(2, size, size))
    return Confusion.of(names, claims, signal, beta, threshold, notes)._announced()


def _against_the_rest(
    names: list[str], codes: list[Codes], members: set[str]
) -> tuple[list[str], list[Codes]]:
    if not 0 < len(members) < len(names):
        raise HepfitError(f"signal must be some, but not all, of {', '.join(names)}")
    inside = np.array([name in members for name in names], dtype=np.intp)
    sides = ["+".join(name for name in names if (name in members) == side) for side in (0, 1)]
    rest = sides[0] if len(names) - len(members) <= 2 else f"not {sides[1]}"
    return [rest, sides[1]], [inside[own] for own in codes]
