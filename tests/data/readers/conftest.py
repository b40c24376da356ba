from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

import hepfit as hf
from hepfit.data.engine.sources import sources_of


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
