"""Histograms as TH1D and TH2D, and curves as TGraph."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hepfit.core.tables import Binned, Curve
from hepfit.core.unique_names import UniqueNames
from hepfit.output.export.content import Content, named_exports

FILE = "histograms.root"
# ROOT then chooses the range itself. uproot would set one that suits only a linear axis.
_UNSET = -1111.0


def write_root(contents: Sequence[Content], folder: Path) -> None:
    import uproot

    objects = {name: _histogram(binned) for name, binned in named_exports(contents, Binned)}
    curves = dict(named_exports(contents, Curve))
    names = UniqueNames([*objects, *curves], length=200)
    for name, curve in curves.items():
        objects |= _graphs(name, curve, names)
    # In memory, uproot's many small writes are quick, and a full disk is one plain OSError.
    buffer = _KeptOpen()
    with uproot.recreate(buffer, compression=None) as file:
        file.update(objects)
    (folder / FILE).write_bytes(buffer.getvalue())


class _KeptOpen(io.BytesIO):
    name = FILE

    def close(self) -> None:
        """Leave the content readable after uproot has closed its file."""


def _histogram(binned: Binned) -> Any:
    import boost_histogram as bh
    import uproot

    axes = [bh.axis.Variable(edges) for edges in binned.finite_edges()]
    for axis, quantity in zip(axes, binned.axes, strict=True):
        axis.label = _as_tlatex(quantity.heading)
    histogram: Any = bh.Histogram(*axes, storage=bh.storage.Weight())
    view = histogram.view(flow=True)
    view.value, view.variance = binned.finite_contents()
    histogram.title = _as_tlatex(binned.label)
    written = base = uproot.to_writable(histogram)
    while "fTsumw2" not in base.members:
        base = base.bases[0]
    # uproot takes every weight for 1. ROOT's errors of the mean and width come from these two.
    sumw, sumw2 = view.value.sum(), view.variance.sum()
    base.members["fTsumw2"] = float(np.sum(histogram.variances()))
    base.members["fEntries"] = float(sumw / sumw2 * sumw if sumw2 else abs(sumw))
    return written


def _graphs(name: str, curve: Curve, names: UniqueNames) -> Iterator[tuple[str, Any]]:
    """One graph for each column after x, and two for its band: uproot writes no error bars."""
    import uproot

    x, *others = curve.columns
    for index, y in enumerate(others):
        axes = {"xAxisLabel": _as_tlatex(x.heading), "yAxisLabel": _as_tlatex(y.heading)}
        stem = names.new(name, y.label) if index else name
        lines = {stem: y.values}
        if y.band is not None:
            lines |= {names.new(stem, "low"): y.band[0], names.new(stem, "high"): y.band[1]}
        lines |= {names.new(stem, key): values for key, values in y.variations.items()}
        for key, values in lines.items():
            if (defined := np.isfinite(x.values) & np.isfinite(values)).any():
                points = {"x": x.values[defined], "y": values[defined]}
                yield key, uproot.as_TGraph(points, minY=_UNSET, maxY=_UNSET, **axes)


def _as_tlatex(label: str) -> str:
    r"""``$m_{\mu\mu}$`` as ROOT writes it: ``m_{#mu#mu}``."""

    def translated(math: re.Match[str]) -> str:
        braced = re.sub(r"([_^])(\\[A-Za-z]+(?:\{[^{}]*\})?|\w)", r"\1{\2}", math[1])
        return re.sub(r"\\(?:mathrm|text)\{([^{}]*)\}", r"\1", braced).replace("\\", "#")

    return re.sub(r"(?<!\w)\$([^$]+)\$", translated, label)
