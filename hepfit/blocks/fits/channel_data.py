"""One channel's data and templates: for all entries, and in each bin of ``against``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hepfit.blocks.context import Context, Steps, result_of
from hepfit.blocks.fits import inputs
from hepfit.blocks.fits.entry import Against, Channel
from hepfit.blocks.fits.fillings import Filling, in_cells, sums_in
from hepfit.blocks.fits.inputs import ChannelInput
from hepfit.blocks.fits.needs import templates_in, with_templates
from hepfit.core.errors import HepfitError
from hepfit.core.grid import PerCell
from hepfit.core.histogram import Histogram
from hepfit.data.request import Filled, Request
from hepfit.fitting.against import Cell
from hepfit.fitting.fit_records import Window

# What is filled: a role such as "passed", or a template's name after this word.
TEMPLATE = "template "
# A role, and the name of a set of bins or None for all entries.
Key = tuple[str, str | None]


class ChannelData:
    """Made before the pass, which fills its ``reads``. After ``complete`` it gives channels."""

    def __init__(
        self,
        part: Channel,
        against: Mapping[str, Against],
        edges: Mapping[str, Any],
        context: Context,
        wanted: tuple[Window, ...] = (),
    ) -> None:
        """``edges`` are those of the histograms that the entry names.

        An unbinned fit keeps the events in the ``wanted`` windows, however many there are.
        """
        self.part, self.warnings = part, list[str]()
        self.reads: dict[Key, tuple[str, Request]] = {}
        self._fillings: dict[str, Filling] = {}
        self._waits: dict[str, str] = {}
        self._filled: Mapping[Key, Filled] = {}
        self._inclusive: dict[str, Any] = {}
        self._fixed: dict[str, Any] = {}
        self.add(inputs.stored_input(part, context))
        self._plan(edges, context, wanted)
        self._data = [role for role in self._fillings if not role.startswith(TEMPLATE)]
        self.reads = {
            (role, None): own[:2] for role, own in self._fillings.items() if role not in self._waits
        }
        if against and (not self._data or "covariance" in self._fixed):
            message = (
                "`against` needs data that are read from a sample, and that have no covariance "
                "matrix"
            )
            raise HepfitError(message, key=("against",))
        for name, bins in against.items():
            for role in self._data if bins.templates == "inclusive" else self._fillings:
                self.reads[role, name] = in_cells(self._fillings[role], bins.named(name))

    def _plan(self, edges: Mapping[str, Any], context: Context, kept: tuple[Window, ...]) -> None:
        """A histogram is waited for if it has the bins that the fit asks for, or else filled."""
        part, own = self.part, None
        wanted = {}
        for role, name in part.histograms.items():
            wanted[role] = name, (own := inputs.own_edges(part, edges[name]))
        if part.histogram and part.method == "unbinned":
            name, own = wanted.pop("histogram")[0], None
            self._fillings["events"] = inputs.events_filling(
                part, inputs.own_edges(part, edges[name]), context, kept
            )
        elif part.points and part.points.sample:
            self._fillings["points"] = inputs.points_filling(part.points, context)
        for name, _ in templates_in(part.model):
            finer = (
                edges[name] if own is None or part.bins is None else np.union1d(edges[name], own)
            )
            wanted[TEMPLATE + name] = name, finer
        for role, (name, bins) in wanted.items():
            source = context.config.histograms[name]
            if source.sample is not None:
                self._fillings[role] = inputs.histogram_filling(source, bins, context)
            if source.sample is None or np.isin(bins, edges[name]).all():
                self._waits[role] = name
        if part.bins is not None and "events" not in self._fillings:
            self._fixed["bins"] = part.bins if own is None else own

    def add(self, found: ChannelInput) -> None:
        """Input that is the same in every bin."""
        self._fixed |= found.arguments
        self.warnings += found.warnings

    def complete(self, filled: Mapping[Key, Filled]) -> Steps[None]:
        self._filled = filled
        for role, name in self._waits.items():
            self._inclusive[role] = yield from result_of("histograms", name)
        for (role, bins), own in filled.items():
            if bins is None:
                found = self._inclusive[role] = self._fillings[role].finish(own.sums, own.per_event)
                self.warnings += (*own.warnings, *found.warnings)
        for (role, bins), own in filled.items():
            if bins is not None and role == self._data[-1]:
                self.warnings += self._cautions(role, bins, own)

    def _cautions(self, role: str, bins: str, filled: Filled) -> list[str]:
        whole = self._inclusive[role]
        counted = whole.counted if isinstance(whole, Histogram) else whole.arguments["y_label"]
        undefined = filled.sums.nan + filled.sums.infinite + filled.absent
        cautions = [f"{undefined} entries have no value of '{bins}' and are in none of its bins"]
        repeated = (
            f"'{bins}' has a value for each object but the fitted quantity has one for each event, "
            "so events count several times and the errors in its bins are too small: take one "
            "object, as in Muon_pt[0]"
        )
        return cautions * bool(undefined) + [repeated] * (
            counted == "Events" and not filled.per_event
        )

    def cells(self, bins: str) -> PerCell:
        """The data's accumulators in a set of bins."""
        found: PerCell = self._filled[self._data[-1], bins].sums
        return found

    def channel(self, bins: str | None = None, cell: Cell = ()) -> dict[str, Any]:
        """The data and the model: for all entries, or for one cell of a set of bins."""
        found = dict(self._inclusive)
        for (role, name), filled in self._filled.items():
            if bins is not None and name == bins:
                filling = self._fillings[role]
                # No entry need pass, and an empty template is refused with its name.
                sums = sums_in(filled.sums, cell, may_be_empty=role != self._data[-1])
                found[role] = filling.finish(sums, filled.per_event)
        part = self.part
        channel = part.model_dump(include={"range", "exclude", "blind"})
        templates = {}
        for role, own in found.items():
            if role.startswith(TEMPLATE):
                templates[role.removeprefix(TEMPLATE)] = own
            else:
                channel |= own.arguments if isinstance(own, ChannelInput) else {role: own}
        channel |= self._fixed | {"model": with_templates(part.model, templates)}
        if "histogram" in channel:
            channel["method"] = part.method
        return channel | part.model_dump(include={"label", "unit", "y_label"}, exclude_none=True)
