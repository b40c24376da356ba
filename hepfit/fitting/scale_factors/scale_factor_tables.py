"""What scale factors offer as tables, as exports, and as corrections."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Attachment, Binned, Cell, Curve, Export, Quantity, Table
from hepfit.core.tables.correctionlib_text import CorrectionTables, Keys, correctionlib_text
from hepfit.core.variable import Axis
from hepfit.fitting.against_summary import bin_names
from hepfit.fitting.scale_factors.measured import MeasuredInBins

if TYPE_CHECKING:
    from hepfit.fitting.scale_factors.scale_factor_result import ScaleFactor

Selections = Mapping[str, "ScaleFactor"]
INCLUSIVE = "inclusive"
TITLES = {
    "data": "efficiency in data",
    "simulation": "efficiency in simulation",
    "ratio": "scale factor",
}


def binnings(selections: Selections) -> dict[str, dict[str, Axis]]:
    """The variables of the inclusive result, which has none, and of each ``against``."""
    first = next(iter(selections.values()))
    return {INCLUSIVE: {}} | {name: own.variables for name, own in first.against.items()}


def bins_of(result: "ScaleFactor", binning: str) -> dict[str, "ScaleFactor"]:
    """Each bin's result, under the bin's name."""
    if (own := result.against.get(binning)) is None:
        return {INCLUSIVE: result}
    return dict(zip(bin_names(own.variables), own.bins, strict=True))


def tables_of(selections: Selections) -> list[Table]:
    tables = []
    roles = [role for role in TITLES if getattr(next(iter(selections.values())), role)]
    for binning, variables in binnings(selections).items():
        rows: list[list[Cell]] = []
        shifts: dict[str, tuple[float, Mapping[str, float]]] = {}
        for selection, result in selections.items():
            for name, one in bins_of(result, binning).items():
                measured = [getattr(one, role) for role in roles]
                last, place = measured[-1], [selection, *[name] * bool(variables)]
                row: list[Cell] = [*place, *(own.cell() for own in measured)]
                if result.data.variations:
                    is_known = one.valid and last.systematic
                    sizes = (last.systematic.down, last.systematic.up) if is_known else (None, None)
                    row += [size and float(f"{size:.2g}") for size in sizes]
                    shifts |= {", ".join(place): (last.value, last.variations)} if is_known else {}
                rows.append(
                    [*row, float(f"{one.pvalue:.3g}") if one.fits else None, one.status or "ok"]
                )
        columns = ["selection", *["bin"] * bool(variables), *(TITLES[role] for role in roles)]
        columns += ["syst. down", "syst. up"] * bool(result.data.variations)
        what, where = TITLES[roles[-1]].capitalize(), f" against {binning}" * bool(variables)
        note = "The intervals are statistical. The p-value is that of the fit to the data."
        tables.append(Table(what + where, [*columns, "p-value", "status"], rows, note))
        tables += shifts_table(shifts, f"Systematic shifts{where}")
    return tables


def exports_of(selections: Selections) -> list[Export]:
    exports = [one for name in selections for one in _objects(selections, name)]
    corrections = {name: correction_of(selections, name) for name in binnings(selections)}
    return [*exports, Attachment("correctionlib", "json", correctionlib_text(corrections))]


def _objects(selections: Selections, selection: str) -> Iterator[Export]:
    """A failed bin is missing from a curve, empty in a map, and 1 in the histogram "failed"."""
    for binning, own in selections[selection].against.items():
        prefix = f"{selection}_" * (len(selections) > 1) + binning
        axes, failed = list(own.variables.values()), np.logical_not(own.valid)
        edges = [axis.quantity() for axis in axes]
        for role, title in TITLES.items():
            if (found := getattr(own, role)) is None:
                continue
            if len(axes) == 1:
                known = np.isfinite(found.values)
                yield Curve(
                    f"{prefix}_{role}", [axes[0].points(known), found.quantity(title, known)]
                )
            if len(axes) == 2 or role == "ratio":
                yield _binned(
                    f"{prefix}_{role}" + "_histogram" * (len(axes) == 1), edges, found, title
                )
        yield Binned(f"{prefix}_failed", edges, 1.0 * failed, 0.0 * failed, "failed")


def _binned(name: str, axes: list[Quantity], found: MeasuredInBins, title: str) -> Binned:
    variances = found.errors**2
    varied = {key: Binned("", axes, one, variances, title) for key, one in found.variations.items()}
    return Binned(name, axes, found.values, variances, title, varied)


def correction_of(selections: Selections, binning: str) -> CorrectionTables:
    """The scale factor, or without simulation the efficiency in data. Failed bins are NaN."""
    variables, first = binnings(selections)[binning], next(iter(selections.values()))
    role, shape = (
        "ratio" if first.ratio else "data",
        tuple(len(a.centres) for a in variables.values()),
    )
    flavour: Keys = () if first.flavour is None else (first.flavour,)
    tables, failed = {}, []
    for selection, result in selections.items():
        bins = bins_of(result, binning)
        failed += [f"{selection}, {name}" for name, one in bins.items() if not one.valid]
        valid = np.reshape([one.valid for one in bins.values()], shape)
        found = MeasuredInBins.of([getattr(one, role) for one in bins.values()], shape)
        for systematic, values in found.by_systematic().items():
            tables[systematic, selection, *flavour] = np.where(valid, values, np.nan)
    inputs = [
        ("systematic", "string", ", ".join(dict.fromkeys(str(key[0]) for key in tables))),
        ("working_point", "string", ", ".join(selections)),
        *[("flavor", "int", f"{first.flavour}: {first.signal}")] * len(flavour),
        *((name, "real", axis.quantity().heading) for name, axis in variables.items()),
    ]
    description = f"The {TITLES[role]}. up and down hold all errors in quadrature."
    description += f" These bins failed, and have no value: {'; '.join(failed)}." * bool(failed)
    edges = [axis.edges for axis in variables.values()]
    return CorrectionTables(
        description, TITLES[role].replace(" ", "_"), inputs, edges, tables, "error"
    )
