"""Histograms, profiles, efficiencies, graphs and matrices stored in files, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.histogram import Histogram, as_histogram, bin_edges, th1_holds_whole_numbers
from hepfit.core.results import Floats
from hepfit.data.readers import ReadOptions, size_of
from hepfit.data.readers.opening import format_of, with_stream

Outcome = TypeVar("Outcome")
DownAndUp = tuple[Floats, Floats]  # down, up

_READABLE = ("TH1", "TH2", "TProfile", "TEfficiency", "TGraph", "TMatrix", "RooHist")


@dataclass(frozen=True)
class StoredPoints:
    """Errors that are all zero are None. Points made from bins sit at their centres."""

    x: Floats
    y: Floats
    xerr: DownAndUp | None = None
    yerr: DownAndUp | None = None
    label: str = ""
    y_label: str = ""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class StoredEfficiency:
    passed: Histogram
    total: Histogram


def stored_histogram(path: str, name: str) -> Histogram:
    """A TH1, with its underflow and overflow."""
    return read_object(path, name, histogram_from)


def stored_points(path: str, name: str) -> StoredPoints:
    """A TGraph with or without errors, a TProfile, or the bins of a TH1."""
    return read_object(path, name, _points)


def stored_efficiency(path: str, name: str) -> StoredEfficiency:
    """The two histograms of a TEfficiency."""
    return read_object(path, name, _efficiency)


def stored_matrix(path: str, name: str | None = None) -> Floats:
    """A TH2 as [x bin, y bin], a TMatrix, or, without ``name``, a text table of numbers."""
    if name is not None:
        return read_object(path, name, _matrix)
    from hepfit.data.readers.text_table import TextReader

    def load(stream: IO[bytes]) -> Floats:
        if format_of(stream, path) != "text":
            raise HepfitError(f"name the matrix in {path} with 'object'", key=("file",))
        table = TextReader(stream, path, ReadOptions())
        columns = [
            column.values for column in table.read(table.branches(), 0, table.entries).values()
        ]
        if any(column.dtype.kind not in "iuf" for column in columns):
            raise HepfitError(f"{path} must hold only numbers", key=("file",))
        return np.column_stack(columns).astype(np.float64)

    return with_stream(path, load)


def stored_bins(path: str, name: str) -> tuple[list[Floats], Floats, Floats]:
    """The edges of each axis of a TH1 or TH2, and its contents and errors."""
    return read_object(path, name, _bins)


def size_on_disk(path: str) -> int:
    return with_stream(path, size_of)


def read_object(path: str, name: str, convert: Callable[[Any], Outcome]) -> Outcome:
    return read_objects(path, [name], convert)[0]


def read_objects(path: str, names: list[str], convert: Callable[[Any], Outcome]) -> list[Outcome]:
    """What ``convert`` makes of uproot's objects. It gets None for a tree or an unknown class."""
    from hepfit.data.readers.root_file import key_in, open_root

    def converted(directory: Any, name: str) -> Outcome:
        if (key := key_in(directory, name)) is None:
            near = suggest(name, directory.keys(cycle=False))
            raise HepfitError(f"{path} has no '{name}'{near}", key=("object",))
        try:
            return convert(key.get() if key.fClassName.startswith(_READABLE) else None)
        except HepfitError as error:
            message = f"'{name}' in {path} is a {key.fClassName}: {error}"
            raise HepfitError(message, key=("object",)) from None

    def load(stream: IO[bytes]) -> list[Outcome]:
        if format_of(stream, path) != "ROOT":
            raise HepfitError(f"{path} is not a ROOT file", key=("file",))
        with open_root(stream, path) as directory:
            return [converted(directory, name) for name in names]

    return with_stream(path, load)


def _is(stored: Any, *prefixes: str) -> bool:
    return stored is not None and str(stored.classname).startswith(prefixes)


def _edges(axis: Any) -> Floats:
    if len(listed := axis.member("fXbins")):
        return np.asarray(listed, dtype=np.float64)
    return bin_edges(axis.member("fNbins"), (axis.member("fXmin"), axis.member("fXmax")))


def _title(histogram: Any, axis: str) -> str:
    return "" if histogram is None else str(histogram.member(axis).member("fTitle"))


def _buffered_entries(stored: Any) -> int:
    """How many entries were written before ROOT had put them into the bins."""
    buffer = stored.member("fBuffer", none_if_missing=True)
    return max(int(buffer[0]), 0) if buffer is not None and len(buffer) else 0


def refuse_buffered(stored: Any) -> None:
    """For profiles and histograms of several dimensions, whose buffers are not read."""
    if waiting := _buffered_entries(stored):
        raise HepfitError(
            f"its {waiting} entries are still in its buffer; call BufferEmpty(1) before writing it"
        )


def histogram_from(stored: Any) -> Histogram:
    if not _is(stored, "TH1"):
        uses = {"TEfficiency": "efficiency", "TProfile": "points", "TGraph": "points"}
        hints = [f"; give it to a fit's '{key}'" for kind, key in uses.items() if _is(stored, kind)]
        raise HepfitError("a one-dimensional histogram is needed" + "".join(hints))
    axis, warnings = stored.member("fXaxis"), []
    values = np.asarray(stored.values(flow=True), dtype=np.float64)
    variances = np.asarray(stored.member("fSumw2"), dtype=np.float64)
    waiting, has_range = _buffered_entries(stored), axis.member("fXmin") < axis.member("fXmax")
    edges = _edges(axis) if has_range or not waiting else np.empty(0)
    if waiting:
        weight, x = np.reshape(stored.member("fBuffer")[1 : 1 + 2 * waiting], (-1, 2)).T
        if not has_range:
            edges = np.histogram_bin_edges(x[np.isfinite(x)], len(values) - 2)
            edges[-1] = np.nextafter(edges[-1], np.inf)
            warnings.append("ROOT had not yet chosen a range: the bins span the entries")
        # The buffer holds every entry: ROOT, too, fills the bins anew from it.
        bins = np.searchsorted(edges, x, side="right")
        sums = [np.bincount(bins, w, len(values)) for w in (weight, weight**2)]
        values, variances = np.array(sums, dtype=np.float64)
    if not len(variances):
        variances = np.abs(values)
        if not np.array_equal(values, np.round(variances), equal_nan=True):
            warnings.append(
                "the stored bins are not whole counts and have no Σw²: "
                "their errors are taken as √|content|, as ROOT does, which may be far off"
            )
    checked = as_histogram((values[1:-1], edges, variances[1:-1]))
    return checked.model_copy(
        update={
            "underflow": float(values[0]),
            "overflow": float(values[-1]),
            "underflow_variance": float(variances[0]),
            "overflow_variance": float(variances[-1]),
            "label": _title(stored, "fXaxis"),
            "counted": "Entries",
            "whole_numbers": not waiting and th1_holds_whole_numbers(stored),
            "warnings": tuple(warnings),
        }
    )


def _efficiency(stored: Any) -> StoredEfficiency:
    if not _is(stored, "TEfficiency") or not _is(stored.member("fTotalHistogram"), "TH1"):
        raise HepfitError("a one-dimensional TEfficiency is needed")
    passed, total = (stored.member(f"f{part}Histogram") for part in ("Passed", "Total"))
    return StoredEfficiency(histogram_from(passed), histogram_from(total))


def _points(stored: Any) -> StoredPoints:
    if _is(stored, "TH1") or (_is(stored, "TProfile") and len(stored.axes) == 1):
        return _binned_points(stored)
    if not _is(stored, "TGraph", "RooHist") or _is(stored, "TGraph2D", "TGraphMulti"):
        hint = "; give it to a fit's 'efficiency'" if _is(stored, "TEfficiency") else ""
        raise HepfitError(
            f"a TGraph, TGraphErrors, TGraphAsymmErrors, TProfile or TH1 is needed{hint}"
        )

    def array(member: str) -> Floats:
        return np.asarray(stored.member(member), dtype=np.float64)

    def errors(member: str) -> DownAndUp | None:
        sides = (member, member) if stored.has_member(member) else (f"{member}low", f"{member}high")
        if not stored.has_member(sides[0]):
            return None
        down, up = map(array, sides)
        return (down, up) if down.any() or up.any() else None

    # Until a graph is drawn, its axis titles are part of its own: "title;x;y".
    _, label, y_label = [*str(stored.member("fTitle")).split(";"), "", ""][:3]
    frame = stored.member("fHistogram")
    label, y_label = _title(frame, "fXaxis") or label, _title(frame, "fYaxis") or y_label
    return StoredPoints(array("fX"), array("fY"), errors("fEX"), errors("fEY"), label, y_label)


def _binned_points(stored: Any) -> StoredPoints:
    """Bins without an error are left out, as in ROOT's fits."""
    warnings: tuple[str, ...] = ()
    if _is(stored, "TProfile"):
        refuse_buffered(stored)
        # Option "s" draws the spread, but a fit needs the error of the mean.
        mode = {2: "i", 3: "g"}.get(stored.member("fErrorMode"), "")
        y, error = stored.values(), stored.errors(error_mode=mode)
        is_filled = np.asarray(stored.member("fBinEntries"))[1:-1] != 0
        edges = _edges(stored.member("fXaxis"))
    else:
        histogram = histogram_from(stored)
        y, error, warnings = histogram.values, np.sqrt(histogram.variances), histogram.warnings
        edges, is_filled = histogram.edges, np.ones(len(y), dtype=bool)
    kept = is_filled & (error > 0)
    if lost := np.count_nonzero(is_filled & ~kept):
        warnings += (f"{lost} stored bins have no error and are left out",)
    x, labels = (edges[:-1] + edges[1:]) / 2, (_title(stored, "fXaxis"), _title(stored, "fYaxis"))
    return StoredPoints(x[kept], y[kept], None, (error[kept], error[kept]), *labels, warnings)


def _bins(stored: Any) -> tuple[list[Floats], Floats, Floats]:
    if not _is(stored, "TH1", "TH2") or _is(stored, "TH2Poly"):
        raise HepfitError("a TH1 or TH2 is needed")
    if _is(stored, "TH1"):
        histogram = histogram_from(stored)
        return [histogram.edges], histogram.values, np.sqrt(histogram.variances)
    refuse_buffered(stored)
    edges = [_edges(axis) for axis in stored.axes]
    return edges, np.asarray(stored.values(), np.float64), np.asarray(stored.errors(), np.float64)


def _matrix(stored: Any) -> Floats:
    if _is(stored, "TH2") and not _is(stored, "TH2Poly"):
        refuse_buffered(stored)
        return np.asarray(stored.values(), dtype=np.float64)
    if not _is(stored, "TMatrixT<", "TMatrixTSym<"):
        raise HepfitError("a TH2, TMatrixD or TMatrixDSym is needed")
    rows, elements = stored.member("fNrows"), np.asarray(stored.member("fElements"), np.float64)
    if _is(stored, "TMatrixT<"):
        return elements.reshape(rows, stored.member("fNcols"))
    matrix, (row, column) = np.empty((rows, rows)), np.triu_indices(rows)
    matrix[row, column] = matrix[column, row] = elements  # only the upper triangle is stored
    return matrix
