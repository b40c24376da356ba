"""The ``stacks`` block."""

from functools import partial

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context, Steps, read
from hepfit.blocks.stacks.entry import StackEntry
from hepfit.blocks.true_classes import ClassEntry, class_looks, resolved_classes
from hepfit.classify.tagging.stack_result import Stack, StackPart, summed
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.histogram import Histogram, HistogramSums
from hepfit.data.request import Filled, Request, given
from hepfit.expr import enclosed

PER_PICOBARN = 1000.0  # events in 1/fb
OTHER = "other"


def stacks_steps(entry: StackEntry, context: Context) -> Steps[Stack]:
    samples = _checked_samples(entry, context)
    lumi, classes = _luminosity(entry, context), _parts(entry, samples)
    axis = entry.axis()
    start = partial(HistogramSums, axis.edges)

    def request(sample: str, cut: str | None, *weights: str | None) -> tuple[str, Request]:
        return sample, Request(
            start, {"value": entry.value}, given(entry.cut, cut), given(*weights)
        )

    requests = {("data", "", ""): request(entry.data, None)}
    for sample in samples:
        own = {name: part for name, part in classes.items() if part.sample in (None, sample)}
        for name, part in own.items():
            requests["part", name, sample] = request(sample, part.cut, entry.weight, part.weight)
        # What is in no class must still be drawn, and what is in two must not be drawn twice.
        count = " + ".join(f"({enclosed(part.cut or '1')} != 0)" for part in own.values()) or "0"
        requests["other", OTHER, sample] = request(sample, f"{count} == 0", entry.weight)
        requests["twice", "", sample] = request(sample, f"{count} > 1")
    filled = yield from read(requests)
    if len({part.per_event for part in filled.values()}) > 1:
        raise HepfitError(
            "the data and the simulation would count different things, events and objects: "
            "classes and weights per object need a value or a cut per object"
        )

    counted = (
        "Events" if filled["data", "", ""].per_event else "Jets" if entry.preset else "Entries"
    )
    found: dict[tuple[str, str, str], Histogram] = {
        key: part.sums.freeze(axis.label, axis.unit, counted) for key, part in filled.items()
    }
    data = found["data", "", ""]
    warnings = [
        f"{key[2] or entry.data}: {text}"
        for key, part in filled.items()
        for text in part.warnings + found[key].warnings
        if key[0] != "twice"
    ]
    for sample in samples:
        if found["twice", "", sample].variances.any():
            message = f"some entries of '{sample}' are in two classes, and would be stacked twice"
            raise HepfitError(message, key=("classes",))
    factors = {s: _factor(s, filled["other", OTHER, s], lumi, context) for s in samples}
    parts, looks = {}, class_looks({OTHER: ClassEntry()} | classes, entry.preset)
    for name in dict.fromkeys([*classes, OTHER]):
        keys = [key for key in found if key[0] in ("part", "other") and key[1] == name]
        histogram = summed(data, [found[key] for key in keys], [factors[key[2]] for key in keys])
        if np.any(histogram.variances):
            parts[name] = StackPart(**dict(looks[name]), histogram=histogram)
        elif name in classes:
            warnings.append(f"'{name}' has no entries inside the bins, and is left out")
    if lumi is not None and context.engine.max_entries is not None:
        warnings.append("max_entries may leave out data, while the simulation keeps the full lumi")
    by_sample = [
        summed(data, pieces, [factors[sample]] * len(pieces))
        for sample in samples
        if (pieces := [found[key] for key in found if key[0] != "twice" and key[2] == sample])
    ]
    stack = Stack.of(data.model_copy(update={"warnings": ()}), parts, lumi, entry.log_y, by_sample)
    return stack.model_copy(update={"warnings": (*dict.fromkeys(warnings), *stack.warnings)})


def _checked_samples(entry: StackEntry, context: Context) -> list[str]:
    known = context.config.samples
    known_name(entry.data, known, "sample", ("data",))
    for index, name in enumerate(entry.simulation):
        known_name(name, known, "sample", ("simulation", index))
        if name in entry.simulation[:index]:
            raise HepfitError(f"'{name}' is listed twice", key=("simulation", index))
    if blind_windows(entry.origin, context.config):
        raise HepfitError("a fit blinds these data, and a stack would show them", key=("data",))
    return entry.simulation


def _parts(entry: StackEntry, samples: list[str]) -> dict[str, ClassEntry]:
    if entry.classes is None and entry.preset is None and entry.truth is None:
        return {name: ClassEntry(sample=name) for name in samples}
    classes = resolved_classes(entry.classes, entry.preset, entry.truth)
    for name, part in classes.items():
        if part.sample is not None:
            known_name(part.sample, samples, "simulated sample", ("classes", name, "sample"))
    return classes


def _luminosity(entry: StackEntry, context: Context) -> float | None:
    """None if the simulation is normalised to the data."""
    lacking = [n for n in entry.simulation if context.config.samples[n].cross_section is None]
    lumi = entry.lumi or context.config.style.lumi
    if lacking and (entry.normalise == "lumi" or entry.lumi or lacking != entry.simulation):
        raise HepfitError(f"sample '{lacking[0]}' needs a cross_section", key=("simulation",))
    if entry.normalise == "lumi" and not lumi:
        raise HepfitError("give lumi, here or in the style", key=("normalise",))
    return None if lacking or entry.normalise == "data" else lumi


def _factor(sample: str, filled: Filled, lumi: float | None, context: Context) -> float:
    """Without a cross-section, the weights are taken as they are."""
    if (cross_section := context.config.samples[sample].cross_section) is None:
        return 1.0
    if filled.sum_of_weights is None or not filled.sum_of_weights > 0:
        raise HepfitError(
            f"'{sample}' has no positive Σw over events to normalise by: give it sum_of_weights",
            key=("simulation",),
        )
    return cross_section * PER_PICOBARN * (lumi or 1.0) / filled.sum_of_weights
