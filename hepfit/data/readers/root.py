"""TTrees and RNTuples."""

import os
from collections.abc import Sequence
from typing import Any

import awkward as ak
import numpy as np
import uproot

from hepfit.errors import HepfitError, suggest
from hepfit.expr import Column


class RootReader:
    def __init__(self, path: str, tree: str | None) -> None:
        try:
            self._file = uproot.open({path: None}, array_cache=None)
        except (OSError, ValueError) as error:
            raise HepfitError(f"cannot open {path}: {error}") from error
        trees = self._file.keys(cycle=False, filter_classname=["TTree", "TNtuple*", "*RNTuple"])
        if tree is None and len(trees) == 1:
            tree = trees[0]
        if tree not in trees:
            raise HepfitError(
                f"{path} has no tree '{tree}'{suggest(str(tree), trees)}", key=("tree",)
            )
        self._tree = self._file[tree]
        self.entries = int(self._tree.num_entries)
        self.size = os.path.getsize(path)

    def has(self, branch: str) -> bool:
        return branch in self._tree

    def branches(self) -> list[str]:
        return list(self._tree.keys())

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        if isinstance(self._tree, uproot.TTree) and branches:
            return list(self._tree.common_entry_offsets(filter_name=list(branches)))
        return [0, self.entries]

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        return {
            name: _column(self._tree[name].array(entry_start=start, entry_stop=stop))
            for name in branches
        }

    def close(self) -> None:
        self._file.close()


def _column(array: Any) -> Column:
    offsets = []
    while array.ndim > 1:
        offsets.append(np.r_[0, np.cumsum(ak.to_numpy(ak.num(array)))])
        array = ak.flatten(array)
    return Column(ak.to_numpy(array), tuple(offsets))
