"""A sample as Python users hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from hepfit.core.errors import known_name
from hepfit.core.histogram import HistogramSums, bin_edges
from hepfit.data.members import added, members_of, shared_files, unknown_names, weighted
from hepfit.data.request import given, spectrum_request
from hepfit.data.sample_spec import SampleSpec

if TYPE_CHECKING:
    import boost_histogram as bh


@dataclass(frozen=True, eq=False)
class Sample(SampleSpec):
    """Events from files, or from arrays in memory. Nothing is read until a result needs it.

    Args:
        files: A path, a glob, a URL, a text file of them, or a list of those. Or the events
            themselves: a DataFrame, an Arrow table, an array of records or a dict of arrays.
        tree: The tree or HDF5 dataset. Needed only where a file has several.
        cut: An expression that every entry must pass.
        weight: An expression for each entry's weight.
        define: Names for expressions, such as ``{"ht": "sum(Jet_pt)"}``.
        friends: Names for files with more branches for the same entries, each as files or as
            ``{"files": ..., "tree": ...}``.
        delimiter: Between the cells of a text table: a character, ``"tab"`` or ``"space"``.
        decimal: The decimal mark of a text table.
        skip_rows: The number of lines above the header of a text table.
        header: Whether a text table's first row names its columns. If not, they are ``column1``,
            ``column2`` and so on.
        lines: The first and the last line of a text table in its file, counted from 1.
        on_bad_file: Whether a damaged or unreachable file is an error, or is left out.
        cross_section: In pb, to normalise a simulation.
        sum_of_weights: The Σw of the generated events: a number, or what each file stores, such as
            ``"Runs/genEventSumw"``. By default it is the sum of ``weight`` before the cut.
        corrections: Names for vectorised functions, or for keys such as ``{"file": ...}``. The
            sample's expressions can call them.
        blind: A condition whose entries are removed.
        variations: Names for changes of the sample, each ``{"define": {...}}`` or
            ``{"weight": ...}``.
        combine: Samples to add up, in place of ``files``.
        lumi: In 1/fb, by default 1. Combined samples with a ``cross_section`` are scaled to it.

    Example:
        >>> jets = hf.Sample("jets.root", weight="genWeight", cut="Jet_pt > 30")
        >>> events = {"pt": [25.0, 40.0, 90.0], "w": [1.0, 0.5, 2.0]}
        >>> hf.Sample(events, weight="w", cut="pt > 30").histogram("pt", bins=[0, 50, 100]).values()
        array([0.5, 2. ])
    """

    def histogram(
        self,
        value: str,
        *,
        bins: int | Sequence[float],
        range: Sequence[float] | None = None,
        cut: str | None = None,
        weight: str | None = None,
        label: str | None = None,
        unit: str = "",
        variation: str | None = None,
    ) -> "bh.Histogram[Any]":
        """Histogram an expression.

        Args:
            value: What to histogram.
            bins: A number of equal bins, or a list of edges.
            range: The span of equal bins.
            cut: Adds to the sample's cut.
            weight: Multiplies the sample's weight.
            label: The x axis; by default the expression.
            unit: The unit of the x axis.
            variation: One of the sample's variations, in place of the nominal sample.

        Returns:
            A boost-histogram with Σw and Σw² in each bin.

        Example:
            >>> muons = hf.Sample("dimuon.root")
            >>> muons.histogram("mass", bins=60, range=(60, 120), unit="GeV").sum().value
            20000.0
        """
        from hepfit.core.progress import progress_bars
        from hepfit.data.engine import Engine

        start = partial(HistogramSums, bin_edges(bins, range))
        request = spectrum_request(start, {"value": value}, given(cut), given(weight))
        members, parts, read = members_of("events", self), [], {}
        if variation is not None:
            known_name(variation, [name for one in members for name in one.variations], "variation")
        with progress_bars() as progress, Engine(progress=progress) as engine:
            meanings = {one: partial(engine.resolver, one.sample) for one in members}
            for error in unknown_names(self, meanings):
                raise error
            for member, meaning in meanings.items():
                fill = partial(engine.fill, member.sample, name=member.name)
                factor = (
                    member.factor(fill([])[1].sum_of_weights, None) if member.is_scaled else 1.0
                )
                own = weighted(member.request(request, meaning, variation), member, factor)
                found, read[member.name] = fill([own])
                parts += found
        filled = added(parts)
        counted = "Events" if filled.per_event else "Entries"
        histogram = filled.sums.freeze(value if label is None else label, unit, counted)
        warnings = [text for summary in read.values() for text in summary.warnings]
        warnings += [*shared_files(members, read), *filled.warnings, *histogram.warnings]
        histogram = histogram.model_copy(update={"warnings": tuple(warnings)})
        return histogram._announced().to_boost()  # type: ignore[no-any-return]
