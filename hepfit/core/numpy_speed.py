"""Ways around two slow spots of NumPy: fresh memory, and binary searches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

# Up to here, comparing with each edge beats a search, whose branches cannot be predicted.
FEW_EDGES = 32


def keep_freed_memory() -> None:
    """Spare temporary arrays the page faults of fresh memory.

    glibc hands freed blocks back to the system, unless it has once freed a larger one.
    """
    np.empty(16 * 2**20, dtype=np.uint8)


def count_edges(holds: np.ufunc, values: NDArray[Any], edges: Floats) -> NDArray[np.intp]:
    """For each value, the number of ``FEW_EDGES`` or fewer for which holds(value, edge)."""
    values = np.asarray(values, dtype=np.float64)
    count = np.zeros(values.shape, dtype=np.uint8)
    for edge in edges:
        count += holds(values, edge).view(np.uint8)
    return count.astype(np.intp)
