"""A scale factor's entry with its method resolved, and the entries that each histogram takes."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from hepfit.blocks.context import Context, Steps
from hepfit.blocks.scale_factors.entry import ScaleFactorEntry
from hepfit.blocks.true_classes import ClassEntry, SelectionKeys, TrueClasses, resolved_classes
from hepfit.classify.tagging.presets import PRESETS
from hepfit.core.errors import HepfitError, known_name, under
from hepfit.core.results import Floats
from hepfit.data.members import members_of
from hepfit.data.request import Request, given
from hepfit.expr import enclosed
from hepfit.expr.nodes import names_of
from hepfit.fitting.minimise.parameters import setting_mistakes
from hepfit.fitting.patterns import spelled_out
from hepfit.fitting.scale_factors.flavour_templates import FlavourTemplates
from hepfit.fitting.scale_factors.tag_and_probe import TagAndProbe
from hepfit.fitting.variations import is_lost

DATA = None  # among the simulation's classes
OTHER = "other"
# For smearing, a simulated shape has finer bins than the fit, and goes on beyond them.
FINER, MARGIN = 4, 0.25


class ScaleFactorSetup:
    """``sources`` has a sample and a request without columns for the data and for each class."""

    def __init__(self, entry: ScaleFactorEntry, context: Context) -> None:
        self.entry, self._context, self.axis = entry, context, entry.axis()
        for key in ("data", "simulation"):
            if (name := getattr(entry, key)) is not None:
                known_name(name, context.config.samples, "sample", (key,))
        self.variables = {name: own.named(name) for name, own in entry.against.items()}
        self.axes = {}
        for name, own in entry.against.items():
            with under("against", name):
                self.axes[name] = own.axes(name)
                if own.templates is not None:
                    raise HepfitError(
                        "a scale factor always fills its templates in each bin, so `templates` "
                        "cannot be set",
                        key=("templates",),
                    )
        self.method: TagAndProbe | FlavourTemplates
        self.flavour: int | None = None
        if entry.model is None:
            classes = resolved_classes(entry.classes, entry.preset, entry.truth)
            signal = known_name(entry.signal or next(iter(classes)), classes, "class", ("signal",))
            self.method = FlavourTemplates(signal, entry.parameters)
            usual = PRESETS[entry.preset or "atlas"].flavours
            self.flavour = usual.get(signal, list(classes).index(signal))
            # What is in no class is in the data all the same.
            if cuts := [
                enclosed(own.cut or "1")
                for own in classes.values()
                if own.sample in (None, entry.simulation)
            ]:
                classes = classes | {
                    OTHER: classes.get(OTHER, ClassEntry(cut=f"!({' || '.join(cuts)})"))
                }
        else:
            keys = {key: getattr(entry, key) for key in ("fail_model", "shared", "parameters")}
            self.method = TagAndProbe.of(entry.model, entry.signal, **keys)
            classes = {self.method.signal: ClassEntry(cut=entry.truth)} if entry.simulation else {}
        self._settle_parameters(self.method.parameter_names(classes))
        selection = SelectionKeys(sample=entry.simulation, cut=entry.cut, weight=entry.weight)
        self._classes = TrueClasses(selection, classes)
        self.sources: dict[str | None, tuple[str, Request]] = {
            DATA: (entry.data, Request(None, {}, given(entry.cut))),
            **{name: self._classes.request(None, name, None, {}) for name in classes},
        }

    def _settle_parameters(self, names: list[str]) -> None:
        """A variation drops the settings of the parameters that its own model lacks."""
        gone = [name for name in self._context.from_nominal("names", names) if name not in names]
        stated = {n: s for n, s in self.entry.parameters.items() if not is_lost(n, gone, names)}
        settings = spelled_out(stated, names)
        for mistake in setting_mistakes(names, settings):
            raise mistake
        self.method = replace(self.method, parameters=stated)

    def overlaps(self) -> Steps[list[str]]:
        return self._classes.overlaps()

    def edges(self, source: str | None) -> Floats:
        edges = self.axis.edges
        if source is DATA or not (
            isinstance(self.method, TagAndProbe) and self.method.takes_simulated_shape
        ):
            return edges
        count = len(edges) - 1
        fine = np.interp(np.arange(count * FINER + 1) / FINER, np.arange(count + 1), edges)
        steps = np.arange(1, int(MARGIN * count * FINER) + 1)
        before, after = (
            fine[end] + steps * (fine[end] - fine[near]) for end, near in ((0, 1), (-1, -2))
        )
        return np.concatenate([before[::-1], fine, after])

    def refuse_truth_in_data(self, selections: Iterable[str]) -> None:
        """The engine would only say that a branch is missing."""
        entry = self.entry
        values = (one.value for variables in self.variables.values() for one in variables.values())
        texts = given(entry.cut, entry.value, *selections, *values)
        for text in texts if entry.simulation else ():
            in_data, in_simulation = (
                self._lacking(name, text) for name in (entry.data, str(entry.simulation))
            )
            if only := sorted(in_data - in_simulation):
                raise HepfitError(
                    f"'{only[0]}' is in the simulation but not in the data, '{entry.data}': a "
                    "condition on the truth goes under truth or classes",
                    subject=text,
                )

    def _lacking(self, sample: str, text: str) -> set[str]:
        """The names that an expression needs and a sample lacks. Other mistakes are found later."""
        try:
            member = members_of(sample, self._context.samples[sample])[0]
            resolver = partial(self._context.engine.resolver, member.sample)
            meant = member.request(Request(None, {"any": text}), resolver).columns["any"]
            return {name for name in names_of(resolver()(meant)) if not resolver().has_branch(name)}
        except HepfitError:
            return set()
