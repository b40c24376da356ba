"""Filling data and simulation for a stack."""

from dataclasses import replace
from functools import partial

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context, Steps, below, read, together
from hepfit.blocks.origins import Origin
from hepfit.blocks.stacks.entry import StackEntry
from hepfit.blocks.stacks.normalisation import Normalisation
from hepfit.blocks.true_classes import ClassEntry, class_looks, resolved_classes
from hepfit.classify.tagging.stack_result import Stack, StackPart, Stacks, summed
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.event_pairs import EventPairs
from hepfit.core.histogram import Histogram, HistogramSums
from hepfit.core.variable import Axis, Variable
from hepfit.data.members import members_of
from hepfit.data.request import Request, given, spectrum_request
from hepfit.expr import enclosed
from hepfit.expr.syntax import shortened

OTHER = "other"
DATA = ("data", "", "")  # keys are (what, part, member)


def stacks_steps(entry: StackEntry, context: Context) -> Steps[Stack | Stacks]:
    _check_samples(entry, context)
    normalisation = Normalisation.of(entry, context)
    classes = _parts(entry, normalisation)
    stack = partial(_stack, entry, context, classes, normalisation)
    if entry.variables is None:
        return (yield from stack(entry.variable))
    parts = [below(stack(one), "variables", name) for name, one in entry.variables.items()]
    return Stacks(variables=dict(zip(entry.variables, (yield from together(parts)), strict=True)))


def _stack(
    entry: StackEntry,
    context: Context,
    classes: dict[str, ClassEntry],
    normalisation: Normalisation,
    variable: Variable,
) -> Steps[Stack]:
    if entry.data and blind_windows(
        Origin(entry.data, (variable.value,), entry.cut), context.config
    ):
        raise HepfitError("a fit blinds these data, and a stack would show them", key=("data",))
    axis = variable.axis()
    filled = yield from read(_requests(entry, classes, normalisation, variable.value, axis))
    if len({part.per_event for part in filled.values()}) > 1:
        raise HepfitError(
            "the data and the simulation would count different things, events and objects: "
            "classes and weights per object need a value or a cut per object"
        )
    per_event = next(iter(filled.values())).per_event
    counted = "Events" if per_event else "Jets" if entry.preset else "Entries"
    found = {key: part.sums.freeze(axis.label, axis.unit, counted) for key, part in filled.items()}
    for key in [key for key in found if key[0] == "twice"]:
        if found.pop(key).variances.any():
            message = f"some entries of '{key[2]}' are in two classes, and would be stacked twice"
            raise HepfitError(message, key=("classes",))
    wholes = {key[2]: found.pop(key) for key in list(found) if key[0] == "whole"}
    warnings = [
        f"{key[2] or entry.data}: {text}"
        for key, histogram in found.items()
        for text in filled[key].warnings + histogram.warnings
    ]
    factors = {
        member.name: normalisation.factor(
            member, filled["other", OTHER, member.name].sum_of_weights
        )
        for members in normalisation.members.values()
        for member in members
    }

    def total(place: int, name: str) -> Histogram:
        keys = [key for key in found if key != DATA and key[place] == name]
        like = next(iter(found.values()))
        return summed(like, [found[key] for key in keys], [factors[key[2]] for key in keys])

    parts, looks = {}, class_looks({OTHER: ClassEntry()} | classes, entry.preset)
    for name in dict.fromkeys([*classes, OTHER]):
        if np.any((histogram := total(1, name)).variances):
            parts[name] = StackPart(**dict(looks[name]), histogram=histogram)
        elif name in classes:
            warnings.append(f"'{name}' has no entries inside the bins, and is left out")
    if entry.data and normalisation.to == "lumi" and context.engine.max_entries is not None:
        warnings.append("max_entries may leave out data, while the simulation keeps the full lumi")
    warnings += _blinded_on_one_side(entry, context, normalisation)
    data = found[DATA].model_copy(update={"warnings": ()}) if entry.data else None
    samples = {name: total(2, name) for name in factors}
    for name, whole in wholes.items():
        pairs = EventPairs.summed([whole.pairs], [factors[name]])
        samples[name] = samples[name].model_copy(update={"pairs": pairs})
    stack = Stack.of(data, parts, samples, to_data=normalisation.to == "data")
    return stack.model_copy(
        update={
            "normalise": normalisation.to,
            "lumi": normalisation.lumi,
            "log_y": entry.log_y,
            "fold": entry.fold,
            "warnings": (*dict.fromkeys(warnings), *stack.warnings),
        }
    )


def _blinded_on_one_side(
    entry: StackEntry, context: Context, normalisation: Normalisation
) -> list[str]:
    data = members_of(entry.data, context.samples[entry.data]) if entry.data else []
    simulation = [one for own in normalisation.members.values() for one in own]
    return [
        f"the data are blinded where {shortened(condition)}, and the simulation is not. Unless the "
        "cut excludes those entries, the comparison is wrong: give the simulation the same blind"
        for member in data
        for condition in member.blind
        if not all(condition in one.blind for one in simulation)
    ]


def _requests(
    entry: StackEntry,
    classes: dict[str, ClassEntry],
    normalisation: Normalisation,
    value: str,
    axis: Axis,
) -> dict[tuple[str, str, str], tuple[str, Request]]:
    """Each member of a combined sample is filled apart, since the χ² needs its own statistics."""
    start = partial(HistogramSums, axis.edges)
    columns = {"value": _folded(value, axis, entry.fold)}
    requests = (
        {DATA: (entry.data, spectrum_request(start, columns, given(entry.cut)))}
        if entry.data
        else {}
    )
    for sample, member in ((s, m) for s, own in normalisation.members.items() for m in own):
        own = {n: part for n, part in classes.items() if part.sample in (None, sample, member.name)}
        wanted = {("part", name): (one.cut, entry.weight, one.weight) for name, one in own.items()}
        # What is in no class must still be drawn, and what is in two must not be drawn twice.
        count = " + ".join(f"({enclosed(part.cut or '1')} != 0)" for part in own.values()) or "0"
        wanted["other", OTHER] = f"{count} == 0", entry.weight, None
        wanted["twice", ""] = f"{count} > 1", None, None
        if any(part.cut for part in own.values()):
            # The jets of one event are in several parts, and fluctuate together.
            weighted = [(part.cut or "1", part.weight) for part in own.values() if part.weight]
            weight = " * ".join(f"({enclosed(cut)} ? {enclosed(w)} : 1)" for cut, w in weighted)
            wanted["whole", ""] = f"{count} >= 0", entry.weight, weight or None
        for key, (cut, *weights) in wanted.items():
            cuts = given(entry.cut, cut)
            request = replace(
                spectrum_request(start, columns, cuts, given(*weights)), member=member.name
            )
            requests[*key, member.name] = sample, request
    return requests


def _folded(value: str, axis: Axis, fold: str | None) -> str:
    """The entries are moved, not the sums, so that those of one event still count together."""
    x, (first, last) = enclosed(value), axis.centres[[0, -1]].tolist()
    if fold in ("overflow", "both"):
        value = f"{x} > {last!r} ? {last!r} : {x}"
    if fold in ("underflow", "both"):
        value = f"{x} < {first!r} ? {first!r} : {enclosed(value)}"
    return value


def _check_samples(entry: StackEntry, context: Context) -> None:
    known, seen = context.config.samples, set()
    if entry.data is not None:
        known_name(entry.data, known, "sample", ("data",))
    for index, name in enumerate(entry.simulation):
        known_name(name, known, "sample", ("simulation", index))
        for member in members_of(name, context.samples[name]):
            if member.name in seen:
                raise HepfitError(f"'{member.name}' is listed twice", key=("simulation", index))
            seen.add(member.name)


def _parts(entry: StackEntry, normalisation: Normalisation) -> dict[str, ClassEntry]:
    if entry.classes is None and entry.preset is None and entry.truth is None:
        return {name: ClassEntry(sample=name) for name in entry.simulation}
    classes = resolved_classes(entry.classes, entry.preset, entry.truth)
    samples = [
        *entry.simulation,
        *(one.name for own in normalisation.members.values() for one in own),
    ]
    for name, part in classes.items():
        if part.sample is not None:
            known_name(part.sample, samples, "simulated sample", ("classes", name, "sample"))
    return classes
