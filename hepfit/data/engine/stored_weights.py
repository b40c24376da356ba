"""The Σw before any selection that a file stores."""

import math
from contextlib import closing
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.data.engine.sources import Source
from hepfit.data.file_contents import contents_of
from hepfit.data.readers import ReadOptions, catching_mistakes
from hepfit.data.readers.opening import FileReader
from hepfit.data.stored_objects import histogram_from, read_object


def stored_weights(source: Source, name: str) -> float:
    """``TREE/BRANCH`` summed over its entries, or ``HISTOGRAM/BIN``, by label or number from 1."""
    holder, _, part = name.rpartition("/")
    with catching_mistakes() as caught:
        if not holder or not part or source.memory:
            raise HepfitError(
                f"expected a number, or a file's TREE/BRANCH or HISTOGRAM/BIN: {name}"
            )
        if not math.isfinite(total := _stored_in(source.path, holder, part)):
            raise HepfitError(f"{name} in {source.path} is {total}")
        return total
    raise HepfitError(str(caught[0]), key=("sum_of_weights",))


def _stored_in(path: str, holder: str, part: str) -> float:
    kinds = {item.name: item.kind for item in contents_of(path)}
    if kinds.get(holder, "").startswith("TH1"):
        return read_object(path, holder, lambda stored: _bin(stored, part))
    if None in kinds:
        raise HepfitError(f"{path} is a single table, with no '{holder}'")
    with closing(FileReader(path, ReadOptions(holder))) as reader:
        if not reader.has(part):
            near = suggest(part, reader.branches())
            raise HepfitError(f"'{holder}' in {path} has no branch '{part}'{near}")
        column = reader.read([part], 0, reader.entries)[part]
    if column.offsets or column.values.dtype.kind not in "iuf":
        raise HepfitError(f"'{holder}/{part}' in {path} must hold one number for each entry")
    return float(column.values.sum(dtype=np.float64))


def _bin(stored: Any, part: str) -> float:
    values = histogram_from(stored).values
    bins = {str(number): number for number in range(1, len(values) + 1)}
    # A label's identifier is the number of its bin. A label such as "1" wins over bin 1.
    labels = stored.member("fXaxis").member("fLabels") or ()
    bins |= {str(label): label.member("@fUniqueID") for label in labels}
    if part not in bins:
        raise HepfitError(f"it has no bin '{part}'{suggest(part, bins)}")
    return float(values[bins[part] - 1])
