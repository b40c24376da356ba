"""The Σw before any selection that a sample states, or that its files store."""

import math
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import numpy as np

from hepfit.data.readers import BadFileError
from hepfit.data.readers.opening import FileReader, Options
from hepfit.data.sample import Sample
from hepfit.data.stored import read_object
from hepfit.errors import HepfitError, suggest


def stated_sum_of_weights(sample: Sample, paths: Iterable[str]) -> float | None:
    """The sample's ``sum_of_weights`` for these of its files; None if it states none.

    ``TREE/BRANCH`` is summed over the tree's entries. ``HISTOGRAM/BIN`` is one bin, by its label
    or by its number from 1.
    """
    if not isinstance(sample.sum_of_weights, str):
        return sample.sum_of_weights
    holder, _, part = sample.sum_of_weights.rpartition("/")
    try:
        if not holder or not part:
            raise HepfitError(f"expected a number, TREE/BRANCH or HISTOGRAM/BIN, not '{part}'")
        total = math.fsum(_stored_in(path, holder, part) for path in paths)
    except BadFileError:
        raise
    except HepfitError as error:
        raise HepfitError(str(error), key=("sum_of_weights",)) from None
    if not 0 < total < math.inf:
        message = f"{sample.sum_of_weights} adds up to {total:g}, which cannot normalise a sample"
        raise HepfitError(message, key=("sum_of_weights",))
    return total


def _stored_in(path: str, holder: str, part: str) -> float:
    if (content := read_object(path, holder, lambda stored: _bin(stored, part))) is not None:
        return content
    with closing(FileReader(path, Options(holder))) as reader:
        if not reader.has(part):
            near = suggest(part, reader.branches())
            raise HepfitError(f"'{holder}' in {path} has no branch '{part}'{near}")
        column = reader.read([part], 0, reader.entries)[part]
    if column.offsets or column.values.dtype.kind not in "iuf":
        raise HepfitError(f"'{holder}/{part}' in {path} must hold one number for each entry")
    return float(column.values.sum(dtype=np.float64))


def _bin(stored: Any, part: str) -> float | None:
    """None if the object is no histogram."""
    if stored is None or not stored.classname.startswith("TH1"):
        return None
    values = stored.values()
    bins = {str(number): number for number in range(1, len(values) + 1)}
    # A label's identifier is the number of its bin.
    labels = stored.member("fXaxis").member("fLabels") or ()
    bins = {str(label): label.member("@fUniqueID") for label in labels} | bins
    if part not in bins:
        raise HepfitError(f"it has no bin '{part}'{suggest(part, bins)}")
    return float(values[bins[part] - 1])
