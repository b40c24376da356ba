"""A fit's numbers as tables."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Cell, Table
from hepfit.fitting.fit_records import ONE_SIGMA, Parameter, chi2_cell

if TYPE_CHECKING:
    from hepfit.fitting.fit_result import Fit


def fit_tables(fit: "Fit") -> list[Table]:
    parameters = [
        (name, p.cell(), _remarks(p, fit.confidence_level)) for name, p in fit.parameters.items()
    ]
    parameters += [(name, value.cell(), "derived") for name, value in fit.derived.items()]
    tables = [
        Table("Parameters", ["parameter", "value", ""], parameters, " ".join(fit.notes)),
        Table("Goodness of fit", ["quantity", "value"], _goodness(fit), fit.verdict),
    ]
    tables += fit.significance.tables() if fit.significance else []
    if fit.shapes:
        rows = [
            (name, s.mean.cell(), s.variance.cell(), s.fwhm.cell())
            for name, s in fit.shapes.items()
        ]
        columns = ["part", "mean", "variance", "FWHM"]
        tables.append(Table("Shapes over the fit range", columns, rows))
    if fit.channels:
        tests = [
            (name, f"{chi2_cell(one.chi2)} / {one.ndof:.1f}", float(f"{one.pvalue:.3g}"))
            for name, one in fit.channels.items()
        ]
        note = "A channel's ndof is its bins or points, minus its share of the free parameters."
        tables.append(Table("Channels", ["channel", "χ² / ndof", "p-value"], tests, note))
    tables += _shifts(fit)
    tables += [
        replace(table, title=f"{table.title} against {name}")
        for name, fits in fit.against.items()
        for table in fits.tables()
    ]
    return tables + (fit.toys.tables() if fit.toys else [])


def _shifts(fit: "Fit") -> list[Table]:
    moving = {
        name: (value, varied)
        for name, (value, varied) in fit.varied_values().items()
        if fit.estimates()[name].error or set(varied.values()) != {value}
    }
    tables = shifts_table(moving)
    if any(value for one in fit.variations.values() for value in one.comparable.values()):
        note = "Yields are compared over the nominal fit's range."
        tables = [replace(table, note=f"{table.note} {note}") for table in tables]
    return tables


def _goodness(fit: "Fit") -> list[tuple[str, Cell]]:
    rows: list[tuple[str, Cell]] = [("method", fit.method), ("test", fit.test)]
    if not math.isnan(fit.chi2):
        rows += [("χ² / ndof", f"{chi2_cell(fit.chi2)} / {fit.ndof} = {fit.reduced_chi2:.3g}")]
        rows += [("p-value", f"{fit.pvalue:.3g}" if fit.ndof > 0 else math.nan)]
    rows += [("pull mean", fit.pull_mean.cell()), ("pull width", fit.pull_width.cell())]
    rows += [("runs test p-value", float(f"{fit.runs_pvalue:.3g}"))]
    rows += [
        (f"{name} χ² / ndof, unmerged", f"{chi2_cell(statistic.chi2)} / {statistic.ndof}")
        for name, statistic in fit.statistics.items()
    ]
    if fit.regression:
        rows += [("R²", fit.regression.r2), ("adjusted R²", fit.regression.adjusted_r2)]
        rows += [("residual σ", fit.regression.sigma)]
    return rows


def _remarks(parameter: Parameter, level: float) -> str:
    remarks = [
        "fixed" if parameter.fixed else "",
        "at its limit" if parameter.at_limit else "",
        f"= {parameter.tied}" if parameter.tied else "",
        "constrained to {:g} ± {:g}".format(*parameter.constraint) if parameter.constraint else "",
        f"from {parameter.source}" if parameter.source else "",
        f"{100 * level:.10g}% interval" if parameter.interval and level != ONE_SIGMA else "",
    ]
    return ", ".join(filter(None, remarks))
