from contextlib import closing
from itertools import pairwise
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.data.sources import sources_of


@pytest.fixture(scope="session")
def written_by_root():
    return Path(__file__).parent / "files"


def as_lists(column):
    items = column.values.tolist()
    if column.present is not None:
        items = [item if there else None for item, there in zip(items, column.present, strict=True)]
    for offsets in reversed(column.offsets):
        assert offsets.dtype == np.int64
        assert (offsets[0], offsets[-1]) == (0, len(items))
        items = [items[start:stop] for start, stop in pairwise(offsets)]
    assert column.values.dtype.isnative
    return items


@pytest.fixture(scope="session")
def read():
    """A branch of a sample as nested lists, read in pieces of ``step`` entries."""

    def call(files, name, step=None, **options):
        items = []
        for source in sources_of(hf.Sample(files, **options))[0]:
            with closing(source.open()) as reader:
                assert reader.has(name), reader.branches()
                empty = reader.read([name], 0, 0)[name]
                assert as_lists(empty) == []
                for start in range(0, reader.entries, step or reader.entries or 1):
                    stop = min(start + (step or reader.entries), reader.entries)
                    column = reader.read([name], start, stop)[name]
                    assert len(column.offsets) == len(empty.offsets)
                    assert column.values.dtype.kind == empty.values.dtype.kind
                    items += as_lists(column)
        return items

    return call


@pytest.fixture(scope="session")
def write_root():
    """Writes the arrays as a TTree or an RNTuple, in ``parts`` baskets or clusters."""

    def call(path, arrays, kind="ttree", name="t", parts=1, **options):
        arrays = ak.Array(arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "w+b") as stream, uproot.recreate(stream, **options) as file:
            if kind == "ttree":
                tree = file.mktree(name, {key: arrays[key].type.content for key in arrays.fields})
            else:
                tree = file.mkrntuple(name, arrays.layout.form)
            edges = np.linspace(0, len(arrays), parts + 1).astype(int) if len(arrays) else []
            for start, stop in pairwise(edges):
                part = ak.to_packed(arrays[start:stop])
                tree.extend({key: part[key] for key in part.fields} if kind == "ttree" else part)
        return path

    return call
