"""What is kept of a score under a systematic variation, and the errors that follow from it."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field

from hepfit.classify.roc.curve import GRID, RocCurve
from hepfit.classify.scores.rates import rates
from hepfit.classify.scores.working_points import WorkingPoint
from hepfit.core.results import BulkArray, Floats, Record
from hepfit.core.systematics import Systematic, total_shift
from hepfit.core.tables import Quantity


class VariedCurves(Record):
    """By background: the AUC, and the mistag rate at signal efficiencies of 0.5%, 1%, ... 100%."""

    auc: dict[str, float]
    mistag: dict[str, BulkArray] = Field(default_factory=dict)

    @classmethod
    def of(cls, curves: Mapping[str, RocCurve], **fields: object) -> Self:
        return cls(
            auc={name: curve.auc for name, curve in curves.items()},
            mistag={name: curve.mistag_on_grid() for name, curve in curves.items()},
            **fields,
        )


class Variation(VariedCurves):
    """A score under a variation. Its working points are found anew, and also measured at the
    nominal thresholds."""

    working_points: dict[str, WorkingPoint]
    at_nominal_threshold: dict[str, WorkingPoint]


def varied_aucs(variations: Mapping[str, VariedCurves], key: str) -> dict[str, float]:
    """NaN where a variation leaves a class without entries."""
    return {name: one.auc.get(key, math.nan) for name, one in variations.items()}


def varied_mistags(variations: Mapping[str, VariedCurves], key: str) -> dict[str, Floats]:
    return {name: one.mistag.get(key, GRID * np.nan) for name, one in variations.items()}


def varied_efficiencies(
    variations: Mapping[str, Variation], point: str, class_name: str, anew: bool
) -> dict[str, float]:
    found = dict.fromkeys(variations, math.nan)
    for name, one in variations.items():
        own = (one.working_points if anew else one.at_nominal_threshold).get(point)
        if own and class_name in own.classes:
            found[name] = own.classes[class_name].efficiency
    return found


def varied_columns(curve: RocCurve, varied: Mapping[str, Floats]) -> list[Quantity]:
    """For exports: the mistag rate on the grid, with its statistical interval and variations."""
    mistag = curve.mistag_on_grid()
    cuts = curve.bins.cut_keeping(curve.signal, GRID)
    rate, known = rates(curve.bins, curve.background, cuts, curve.signal), np.isfinite(mistag)
    low, high = ((mistag + end - rate.efficiency)[known] for end in (rate.low, rate.high))
    own = {name: values[known] for name, values in varied.items()}
    label = f"{curve.background} efficiency"
    return [
        Quantity(f"{curve.signal} efficiency", GRID[known]),
        Quantity(label, mistag[known], interval=(low, high), variations=own),
    ]


def curves_with_systematics(
    curves: Mapping[str, RocCurve], variations: Mapping[str, VariedCurves]
) -> dict[str, RocCurve]:
    found = {}
    for key, curve in curves.items():
        nominal, varied = curve.mistag_on_grid(), varied_mistags(variations, key)
        down, up = total_shift(nominal, varied)
        every = [nominal, *(one.mistag[key] for one in variations.values() if key in one.mistag)]
        fields = {
            "auc_systematic": Systematic.of(curve.auc, varied_aucs(variations, key)),
            "systematic_band": np.array([nominal - down, nominal + up]),
            "envelope": np.array([np.min(every, axis=0), np.max(every, axis=0)]),
        }
        found[key] = curve.model_copy(update=fields)
    return found


def points_with_systematics(
    points: Mapping[str, WorkingPoint], variations: Mapping[str, Variation]
) -> dict[str, WorkingPoint]:
    found = {}
    for key, point in points.items():
        classes = {}
        for name, rate in point.classes.items():
            fields = {
                field: Systematic.of(
                    rate.efficiency, varied_efficiencies(variations, key, name, anew)
                )
                for field, anew in {"systematic": False, "systematic_found_anew": True}.items()
            }
            classes[name] = rate.model_copy(update=fields)
        found[key] = point.model_copy(update={"classes": classes})
    return found
