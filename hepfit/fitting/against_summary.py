"""What fits in the bins of a variable show together: arrays, warnings, tables and exports."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats, all_keys
from hepfit.core.systematics import shifts_table, total_shift
from hepfit.core.tables import Binned, Cell, Curve, Export, Measurement, Table
from hepfit.core.variable import Axis
from hepfit.fitting.fit_records import ValuesInBins

if TYPE_CHECKING:
    from hepfit.fitting.fit_result import Fit, FitsAgainst

INCLUSIVE = "the inclusive fit"
BAD_PVALUE = 0.01
PANELS_PER_SHEET = 24


def bin_names(variables: Mapping[str, Axis]) -> list[str]:
    spans = [
        [f"{name} " * (len(variables) > 1) + axis.span(index) for index in range(len(axis.centres))]
        for name, axis in variables.items()
    ]
    return [", ".join(both) for both in itertools.product(*spans)]


def gathered(
    variables: Mapping[str, Axis],
    fits: Sequence["Fit"],
    means: Mapping[str, Floats],
    inclusive: "Fit",
) -> dict[str, Any]:
    """The fields of a ``FitsAgainst``, from each bin's fit."""
    shape = tuple(len(axis.centres) for axis in variables.values())
    found = [_measured(fit) for fit in fits]
    varied = [fit.varied_values() for fit in fits]

    def in_bins(name: str) -> ValuesInBins:
        values, errors = np.transpose([own.get(name, (math.nan,) * 2) for own in found])
        shifted = [own[name][1] if name in own else {} for own in varied]
        variations = {
            key: np.reshape([own.get(key, math.nan) for own in shifted] + 0 * values, shape)
            for key in all_keys(shifted)
        }
        values = values.reshape(shape)
        down, up = total_shift(values, variations) if variations else (None, None)
        units = (fit.parameters[name].unit for fit in (inclusive, *fits) if name in fit.parameters)
        return ValuesInBins(
            values=values,
            errors=errors.reshape(shape),
            unit=next(units, ""),
            variations=variations,
            down=down,
            up=up,
        )

    return {
        "variables": dict(variables),
        "edges": next(iter(variables.values())).edges,
        "means": _means(variables, means),
        "valid": np.reshape([fit.valid for fit in fits], shape).tolist(),
        "pvalues": np.reshape([fit.pvalue if fit.valid else math.nan for fit in fits], shape),
        **{
            kind: {
                name: in_bins(name)
                for name in all_keys(getattr(f, kind) for f in (inclusive, *fits))
            }
            for kind in ("parameters", "derived")
        },
        "warnings": tuple(_warnings(bin_names(variables), fits, inclusive)),
    }


def _measured(fit: "Fit") -> dict[str, tuple[float, float]]:
    """At a limit, the symmetric error means nothing."""
    found = {name: (one.value, one.error) for name, one in fit.estimates().items() if fit.valid}
    for name, one in fit.parameters.items() if fit.valid else ():
        if one.source == INCLUSIVE:
            del found[name]
        elif one.at_limit:
            found[name] = one.value, math.nan
    return found


def _means(variables: Mapping[str, Axis], means: Mapping[str, Floats]) -> dict[str, Floats]:
    """Negative weights can put a mean outside its bin, and an empty bin has none."""
    lows, highs = (
        np.meshgrid(*(axis.edges[ends] for axis in variables.values()), indexing="ij")
        for ends in (slice(-1), slice(1, None))
    )
    found = {}
    for name, low, high in zip(variables, lows, highs, strict=True):
        mean = means.get(name, np.nan)
        found[name] = np.where((mean >= low) & (mean <= high), mean, low / 2 + high / 2)
    return found


def _warnings(names: list[str], fits: Sequence["Fit"], inclusive: "Fit") -> Iterator[str]:
    """One for each kind of trouble that the inclusive fit does not have, with the bins it is in."""

    def kind(text: str) -> str:
        return re.sub(r"[-+]?\d[\d.e+-]*", "", text)

    said = set(map(kind, inclusive.warnings))
    found: dict[str, tuple[str, list[str]]] = {}
    for name, fit in zip(names, fits, strict=True):
        texts = [text for text in fit.warnings if kind(text) not in said]
        if not fit.valid:
            texts = [f"the fit is invalid: {'; '.join(fit.warnings[:1])}"]
        elif fit.pvalue < BAD_PVALUE / len(fits):
            texts.append(f"the model fits badly (p = {fit.pvalue:.2g})")
        failed = [key for key, one in fit.variations.items() if fit.valid and not one.valid]
        texts += [
            f"the fit is invalid under {key}, so it has no systematic error" for key in failed
        ]
        for text in texts:
            found.setdefault(kind(text), (text, []))[1].append(name)
    for text, bins in found.values():
        more = f" (and likewise in {len(bins) - 1} more bins)" if len(bins) > 2 else ""
        yield f"{' and '.join(bins) if len(bins) == 2 else bins[0]}{more}: {text}"


def measured_in(result: "FitsAgainst") -> dict[str, ValuesInBins]:
    """The parameters and derived values that are not the same fixed number in every bin."""
    return {
        name: own
        for name, own in (result.parameters | result.derived).items()
        if (own.errors > 0).any() or len(np.unique(own.values[np.isfinite(own.values)])) > 1
    }


def points_of(result: "FitsAgainst", name: str) -> dict[str, Any]:
    known = result.parameters | result.derived
    own = known[known_name(name, known, "parameter or derived value", ("parameter",))]
    usable = np.isfinite(own.values) & (own.errors > 0)
    if not usable.any():
        raise HepfitError(f"no bin has a valid fit in which '{name}' is measured")
    x, axis = (
        {key: means[usable] for key, means in result.means.items()},
        next(iter(result.variables.values())),
    )
    return {
        "x": x if len(x) > 1 else next(iter(x.values())),
        "y": own.values[usable],
        "yerr": own.errors[usable],
        "label": axis.label,
        "unit": axis.unit,
        "y_label": f"{name} [{own.unit}]" if own.unit else name,
    }


def tables_of(result: "FitsAgainst") -> list[Table]:
    shown, names = measured_in(result), result.bin_names()
    spans = itertools.product(
        *([axis.span(i) for i in range(len(axis.centres))] for axis in result.variables.values())
    )
    rows: list[list[Cell]] = []
    shifts = {}
    for index, (span, fit) in enumerate(zip(spans, result.fits, strict=True)):
        cells: list[Cell] = []
        for name, own in shown.items():
            value, interval = (
                own.values.flat[index],
                getattr(fit.parameters.get(name), "interval", None),
            )
            cells.append(
                Measurement(value, own.errors.flat[index], interval) if value == value else None
            )
            if value == value and own.variations:
                varied = {key: values.flat[index] for key, values in own.variations.items()}
                shifts[f"{name}, {names[index]}"] = value, varied
        pvalue = float(f"{fit.pvalue:.3g}") if fit.valid else None
        rows.append([*span, *cells, pvalue, remark_on(fit)])
    columns = [*(axis.quantity().heading for axis in result.variables.values()), *shown]
    return [Table("Fits", [*columns, "p-value", ""], rows), *shifts_table(shifts)]


def remark_on(fit: "Fit") -> str:
    """A bin's state in a few words; nothing if all is well."""
    if not fit.valid:
        return "invalid" if fit.datasets else "not fitted"
    remarks = ["fits badly"] * (fit.pvalue < BAD_PVALUE)
    remarks += [f"{name} fixed" for name, p in fit.parameters.items() if p.source == INCLUSIVE]
    remarks += [f"{name} at its limit" for name, p in fit.parameters.items() if p.at_limit]
    return ", ".join(remarks)


def bins_per_sheet(fits: Sequence["Fit"]) -> int:
    return max(PANELS_PER_SHEET // max(1, *(len(fit.datasets) for fit in fits)), 1)


def page_count(fits: Sequence["Fit"]) -> int:
    """How many sheets it takes to draw every bin's fit; none if there is nothing to draw."""
    is_drawn = any(fit.datasets for fit in fits)
    return -(-len(fits) // bins_per_sheet(fits)) if is_drawn else 0


def exports_of(result: "FitsAgainst") -> list[Export]:
    axes, exports = list(result.variables.values()), list[Export]()
    for name, own in measured_in(result).items():
        if len(axes) == 1:
            known = np.isfinite(own.values)
            exports.append(Curve(name, [axes[0].points(known), own.quantity(name, known)]))
        else:
            edges, label = [axis.quantity() for axis in axes], own.quantity(name).heading
            varied = {
                key: Binned("", edges, values, own.errors**2, label)
                for key, values in own.variations.items()
            }
            exports.append(Binned(name, edges, own.values, own.errors**2, label, varied))
    return exports
