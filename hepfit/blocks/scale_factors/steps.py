"""Filling the passing and failing entries of data and simulation, and measuring in each bin."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context, Steps, announce, read, result_of, together
from hepfit.blocks.origins import Origin
from hepfit.blocks.scale_factors.entry import ScaleFactorEntry
from hepfit.blocks.scale_factors.selections import Selections
from hepfit.blocks.scale_factors.setup import DATA, ScaleFactorSetup
from hepfit.core.errors import HepfitError
from hepfit.core.grid import PerCell
from hepfit.core.histogram import HistogramSums
from hepfit.data.request import Filled, Request
from hepfit.expr import enclosed
from hepfit.fitting.against import shape_of
from hepfit.fitting.scale_factors.measuring import Measuring
from hepfit.fitting.scale_factors.pass_fail import Categories
from hepfit.fitting.scale_factors.scale_factor_result import (
    ScaleFactor,
    ScaleFactors,
    ScaleFactorsAgainst,
)

Key = tuple[str, str | None, str | None]  # selection, against or None, class or DATA
# Beyond this share of the simulated signal outside the fitted range, the efficiency is another one.
MOST_OUTSIDE = 0.1


def scale_factors_steps(
    entry: ScaleFactorEntry, context: Context
) -> Steps[ScaleFactor | ScaleFactors]:
    setup, selections = ScaleFactorSetup(entry, context), Selections(entry, context)
    if blind_windows(Origin(entry.data, (entry.value,), entry.cut), context.config):
        raise HepfitError("a fit blinds these data, and this would show them", key=("data",))
    setup.refuse_truth_in_data(selections.trials.values())
    if entry.classifier is not None:
        yield from announce(read(dict(_requests(setup, selections.trials))))
    conditions = yield from selections.conditions()
    parts: list[Steps[Any]] = [read(dict(_requests(setup, conditions))), setup.overlaps()]
    filled, overlaps = yield from together(parts)
    if len({part.per_event for part in filled.values()}) > 1:
        raise HepfitError(
            "the data and the simulation would count different things, events and objects: "
            "classes and weights per object need a value or a selection per object"
        )
    known: dict[Any, Any] = context.from_nominal("fits", {})
    results = {}
    for name in entry.sources:
        results[f"fits.{name}"] = yield from result_of("fits", name)
    method = replace(setup.method, results=results)
    measuring = Measuring(method, entry.truth is not None, context.variation is None, known)
    found = {name: _measured(setup, measuring, filled, name) for name in conditions}
    result = ScaleFactors(selections=found) if selections.are_several else found[context.name]
    return result._warned(*overlaps)


def _requests(
    setup: ScaleFactorSetup, conditions: Mapping[str, str]
) -> Iterator[tuple[Key, tuple[str, Request]]]:
    for selection, condition in conditions.items():
        for against in (None, *setup.variables):
            grid = {"passed": np.array([-0.5, 0.5, 1.5])}
            columns = {"value": setup.entry.value, "passed": f"{enclosed(condition)} != 0"}
            for index, variable in enumerate(setup.variables.get(against or "", {}).values()):
                grid[str(index)], columns[str(index)] = variable.axis().edges, variable.value
            for source, (sample, request) in setup.sources.items():
                start = partial(PerCell, partial(HistogramSums, setup.edges(source)), grid)
                yield (
                    (selection, against, source),
                    (sample, replace(request, start=start, columns=columns)),
                )


def _measured(
    setup: ScaleFactorSetup, measuring: Measuring, filled: Mapping[Key, Filled], selection: str
) -> ScaleFactor:
    per_event = filled[selection, None, DATA].per_event
    looks = (
        setup.axis.label,
        setup.axis.unit,
        "Events" if per_event else "Jets" if setup.entry.preset else "Entries",
    )

    def histograms(against: str | None, cell: tuple[int, ...]) -> dict[Any, Categories]:
        places = [(passed, *cell) if cell else passed for passed in (1, 0)]
        return {
            source: Categories(
                *(filled[selection, against, source].sums[at].freeze(*looks) for at in places)
            )
            for source in setup.sources
        }

    def measured(own: dict[Any, Categories], inclusive: ScaleFactor | None) -> ScaleFactor:
        return measuring(own[DATA], {k: one for k, one in own.items() if k != DATA}, inclusive)

    whole = histograms(None, ())
    inclusive = measured(whole, None)
    against = {}
    for name, axes in setup.axes.items():
        bins = [measured(histograms(name, cell), inclusive) for cell in np.ndindex(shape_of(axes))]
        against[name] = ScaleFactorsAgainst.of(axes, bins)
    warnings = [
        f"{setup.sources[source][0]}: {text}"
        for source, own in whole.items()
        for text in (
            *filled[selection, None, source].warnings,
            *own.passed.warnings,
            *own.failed.warnings,
        )
    ]
    if setup.entry.model is None:
        signal = whole[setup.method.signal].both()
        if (outside := signal.underflow + signal.overflow) > MOST_OUTSIDE * (
            total := signal.with_flow()[0].sum()
        ):
            warnings.append(
                f"{outside / total:.0%} of the simulated signal lies outside the bins of "
                f"{signal.label}, and the efficiencies are those of the rest"
            )
    update = {"against": against, "selection": selection, "flavour": setup.flavour}
    return inclusive.model_copy(update=update)._warned(*warnings)
