"""The data of one channel of a ``fits`` entry, under the keywords of the fitting functions."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context, Steps, result_of, stored_file
from hepfit.blocks.fits.entry import Channel, EfficiencyEntry, PointsEntry, StoredMatrix
from hepfit.blocks.fits.fillings import Filling
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.core.errors import HepfitError, under
from hepfit.core.histogram import Histogram, HistogramSums, bin_edges
from hepfit.core.results import Floats
from hepfit.data.request import KeptColumns, Request, given, spectrum_request
from hepfit.data.stored_objects import (
    stored_efficiency,
    stored_histogram,
    stored_matrix,
    stored_points,
)
from hepfit.fitting.fit_records import Window
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.observations.event_sums import EventSums
from hepfit.fitting.observations.events import breaks_of
from hepfit.fitting.options import Region


class ChannelInput(NamedTuple):
    arguments: dict[str, Any]
    warnings: tuple[str, ...] = ()


def edges_of(entry: HistogramEntry, context: Context) -> Floats | None:
    """A histogram's edges before it is filled; None if its own entry has a mistake to report."""
    try:
        if entry.file is not None and entry.object is not None:
            return stored_histogram(stored_file(entry.file, context), entry.object).edges
        return bin_edges(entry.bins or 0, entry.range)
    except HepfitError:
        return None


def own_edges(part: Channel, edges: Floats) -> Floats:
    """The bins that a fit asks for, given those of its histogram."""
    if part.bins is None:
        return edges
    own = bin_edges(part.bins, edges[[0, -1]].tolist() if isinstance(part.bins, int) else None)
    if own[0] < edges[0] or own[-1] > edges[-1]:
        message = f"the bins must lie within the histogram's range, {edges[0]:g} to {edges[-1]:g}"
        raise HepfitError(message, key=("bins",))
    return own


def histogram_filling(source: HistogramEntry, edges: Floats, context: Context) -> Filling:
    """An entry of the histograms block, filled anew in these bins."""
    axis, blind = source.variable.axis(), blind_windows(source.origin, context.config)

    def finish(sums: HistogramSums, per_event: bool) -> Histogram:
        histogram = sums.freeze(axis.label, axis.unit, "Events" if per_event else "Entries")
        return histogram.model_copy(update={"blind": blind})

    start, columns = partial(HistogramSums, edges), {"value": str(source.value)}
    request = spectrum_request(start, columns, given(source.cut), given(source.weight))
    return Filling(str(source.sample), request, finish, (edges[0], edges[-1]))


def events_filling(
    part: Channel, edges: Floats, context: Context, wanted: tuple[Window, ...]
) -> Filling:
    """What a histogram's entry selects, unbinned. Its bins serve the plot and the test.

    However many events there are, those in the ``wanted`` windows are kept.
    """
    source = context.config.histograms[str(part.histogram)]
    if source.sample is None or source.value is None:
        message = f"'{part.histogram}' is a stored histogram: it has no events to fit unbinned"
        raise HepfitError(message, key=("method",))
    whole = float(edges[0]), float(edges[-1])
    low, high = part.range or whole
    if low < whole[0] or high > whole[1]:
        message = f"the range must lie within that of the histogram, {whole[0]:g} to {whole[1]:g}"
        raise HepfitError(message, key=("range",))
    blind, slack = blind_windows(source.origin, context.config), 1e-6 * np.diff(edges).min()
    region = Region(range=(low, high), exclude=part.exclude, blind=(*blind, *part.blind))

    def finish(sums: EventSums, per_event: bool) -> ChannelInput:
        arguments = {
            "values": sums,
            "range": (low, high),
            "bins": np.r_[low, edges[(edges > low + slack) & (edges < high - slack)], high],
            "blind": region.blind,
            "label": source.value if source.label is None else source.label,
            "unit": source.unit,
            "y_label": "Events" if per_event else "Entries",
        }
        return ChannelInput(arguments, (f"{sums.nan} NaN values are left out",) if sums.nan else ())

    # All of the histogram's bins: moving the fit's range to other edges then reads nothing again.
    start = partial(EventSums, breaks_of(edges, region), wanted)
    columns = {"values": source.value}
    request = spectrum_request(start, columns, given(source.cut), given(source.weight))
    return Filling(source.sample, request, finish, (low, high))


def points_filling(entry: PointsEntry, context: Context) -> Filling:
    wanted = entry.model_dump(include={"x", "y", "xerr", "yerr"}, exclude_none=True)
    parts = {
        name: dict(enumerate(value)) if isinstance(value, tuple) else value
        for name, value in wanted.items()
    }
    columns = {
        f"{name} {part}".strip(): text
        for name, value in parts.items()
        for part, text in (value if isinstance(value, dict) else {"": value}).items()
    }

    def finish(sums: KeptColumns, per_event: bool) -> ChannelInput:
        arrays = sums.arrays()
        arguments: dict[str, Any] = {"y_label": entry.y}
        for name, value in wanted.items():
            if isinstance(value, str):
                arguments[name] = arrays[name]
            else:
                found = {part: arrays[f"{name} {part}"] for part in parts[name]}
                arguments[name] = found if isinstance(value, dict) else tuple(found.values())
        arguments["label"] = next(iter(entry.x.values())) if isinstance(entry.x, dict) else entry.x
        is_weighted = context.config.samples[str(entry.sample)].weight is not None
        unused = "the sample's weight is not used: points are weighted by their errors alone"
        return ChannelInput(arguments, (unused,) * is_weighted)

    request = Request(KeptColumns, columns, given(entry.cut), use_sample_weight=False)
    return Filling(str(entry.sample), request, finish)


def stored_input(part: Channel, context: Context) -> ChannelInput:
    """What comes from files other than a sample's. It is read at once, so that a check reads it."""
    source: PointsEntry | EfficiencyEntry | None = part.points or part.efficiency
    if source is None:
        return ChannelInput({})
    found = ChannelInput({"blind": (*blind_windows(source.origin, context.config), *part.blind)})
    with under("points" if part.points else "efficiency"):
        if source.file is not None:
            where = stored_file(source.file, context), str(source.object)
            stored = stored_points(*where) if part.points else stored_efficiency(*where)
            names = (
                ("x", "y", "xerr", "yerr", "label", "y_label")
                if part.points
                else ("passed", "total")
            )
            arguments = {name: getattr(stored, name) for name in names}
            found = ChannelInput(found.arguments | arguments, getattr(stored, "warnings", ()))
        if part.points and part.points.covariance is not None:
            with under("covariance"):
                found.arguments.update(
                    covariance=_matrix(part.points.covariance, context), yerr=None
                )
    return found


def _matrix(stated: StoredMatrix | list[list[float]], context: Context) -> Floats:
    if isinstance(stated, StoredMatrix):
        return stored_matrix(stored_file(stated.file, context), stated.object)
    if {len(row) for row in stated} != {len(stated)}:
        raise HepfitError("the covariance matrix is not square")
    return np.array(stated)


def fitted_points(entry: PointsEntry) -> Steps[ChannelInput | str]:
    """A parameter in the bins of another fit; or else why there are no points."""
    fit: Fit = yield from result_of("fits", str(entry.fit))
    bins = (fit._converted or fit).against[entry.against or next(iter(fit.against))]
    try:
        arguments = bins.points(str(entry.parameter))
    except HepfitError as error:
        why = fit.warnings[0] if not fit.parameters else error
        return f"its points come from '{entry.fit}', where {why}"
    lost = len(bins.fits) - len(arguments["y"])
    left_out = (
        f"{lost} bins of '{entry.fit}' give no point: {entry.parameter} is not measured there"
    )
    return ChannelInput(arguments, (left_out,) * bool(lost))
