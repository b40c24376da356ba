"""Writing toy events as a TTree."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot


def write_tree(path: Path, tree: str, branches: dict[str, Any]) -> None:
    types = {name: ak.Array(array).type.content for name, array in branches.items()}
    with uproot.recreate(path, compression=uproot.ZSTD(1)) as file:
        file.mktree(tree, types).extend(branches)


def single(columns: dict[str, Any]) -> dict[str, Any]:
    return {k: v.astype(np.float32) if v.dtype == np.float64 else v for k, v in columns.items()}
