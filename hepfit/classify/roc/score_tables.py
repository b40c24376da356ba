"""The tables of scores that share their classes."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from hepfit.classify.roc.variations import varied_aucs, varied_efficiencies
from hepfit.classify.scores.rates import rejection_of
from hepfit.classify.scores.working_points import WorkingPoint, rate_cells, rate_columns
from hepfit.core.results import all_keys
from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Cell, Exact, Limit, Measurement, Table

if TYPE_CHECKING:
    from hepfit.classify.roc.score_result import ScoreResult

Scores = Mapping[str, "ScoreResult"]


def score_tables(scores: Scores) -> list[Table]:
    tables = [make(scores) for make in (_working_points, _areas, _ratios)]
    tables += [*shifts_table(dict(_varied_numbers(scores))), _variations(scores), _entries(scores)]
    return [table for table in tables if table.rows]


def _classes(scores: Scores) -> tuple[str, list[str]]:
    """The signal, and it with the backgrounds that are present."""
    signal = next(iter(scores.values())).signal
    return signal, all_keys([[signal], *(score.bins.sumw for score in scores.values())])


def _working_points(scores: Scores) -> Table:
    classes = _classes(scores)
    rows = [
        # A threshold is given in full: a rounded one would pass other entries.
        (
            name,
            key,
            Exact(point.threshold),
            *_request_cells(point),
            *rate_cells(*classes, point.classes),
        )
        for name, score in scores.items()
        for key, point in score.working_points.items()
    ]
    columns = ["score", "point", "threshold", "requested", "achieved", *rate_columns(*classes)]
    lower = [name for name, score in scores.items() if score.bins.sign < 0]
    rule = "An entry passes above the threshold" + f" ({', '.join(lower)}: below)" * bool(lower)
    return Table("Working points", columns, rows, f"{rule}. Intervals and limits are at 68.27%.")


def _request_cells(point: WorkingPoint) -> tuple[Cell, Cell]:
    class_name = point.requested.of
    return str(point.requested), class_name and f"{100 * point.classes[class_name].efficiency:.4g}%"


def _areas(scores: Scores) -> Table:
    rows: list[list[Cell]] = []
    reference, note = None, ""
    for name, score in scores.items():
        for background, curve in score.roc.items():
            rows.append([name, background, Measurement(curve.auc, curve.auc_error), None, None])
            if found := curve.comparison:
                reference = found.reference
                difference = Measurement(found.auc_difference, found.auc_difference_error)
                rows[-1][3:] = difference, pvalue_cell(found.pvalue)
                if not found.paired:
                    note = "Scores that are not of the same entries are compared as independent."
    columns = ["score", "background", "AUC", *([f"minus {reference}", "p"] if reference else [])]
    return Table("AUC", columns, [row[: len(columns)] for row in rows], note)


def _ratios(scores: Scores) -> Table:
    rows = [
        (name, key, background, Measurement(ratio.value, ratio.error), pvalue_cell(ratio.pvalue))
        for name, score in scores.items()
        for key, point in score.working_points.items()
        for background, rate in point.classes.items()
        if (ratio := rate.ratio) and background != point.requested.of
    ]
    return Table(
        "Rejection over the reference", ["score", "point", "background", "ratio", "p"], rows
    )


def _varied_numbers(scores: Scores) -> Iterator[tuple[str, tuple[float, dict[str, float]]]]:
    for name, score in scores.items():
        for background, curve in score.roc.items():
            varied = varied_aucs(score.variations, background)
            yield f"{name}: AUC against {background}", (curve.auc, varied)
        for key, point in score.working_points.items():
            for anew in (False, True) if point.requested.of else (False,):
                where = f"{name}, {key}" + " found anew" * anew
                for class_name, rate in point.classes.items():
                    varied = varied_efficiencies(score.variations, key, class_name, anew)
                    if anew and class_name == point.requested.of:
                        continue
                    if class_name == score.signal or not rate.efficiency > 0:
                        yield f"{where}: {class_name} efficiency", (rate.efficiency, varied)
                    else:
                        varied = {one: float(rejection_of(value)) for one, value in varied.items()}
                        yield f"{where}: {class_name} rejection", (rate.rejection, varied)


def _variations(scores: Scores) -> Table:
    classes = _classes(scores)
    rows = [
        (name, key, varied, threshold, *rate_cells(*classes, points[key].classes))
        for name, score in scores.items()
        for key, nominal in score.working_points.items()
        for varied, variation in score.variations.items()
        for threshold, points in [
            ("nominal", variation.at_nominal_threshold),
            ("found anew", variation.working_points if nominal.requested.of else {}),
        ]
        if key in points
    ]
    columns = ["score", "point", "variation", "threshold", *rate_columns(*classes)]
    return Table("Variations", columns, rows)


def _entries(scores: Scores) -> Table:
    classes = list(next(iter(scores.values())).counts)
    rows: list[list[Cell]] = []
    for name, score in scores.items():
        for kind, label in {"entries": "all", "nan": "NaN", "missing": "missing"}.items():
            numbers = [getattr(score.counts[class_name], kind) for class_name in classes]
            if kind == "entries" or any(numbers):
                dropped = " (dropped)" * (score.drop_missing and kind != "entries")
                rows.append([name, label + dropped, *numbers])
    return Table("Entries", ["score", "entries", *classes], rows)


def pvalue_cell(pvalue: float) -> Cell:
    """Far tails rest on the Gaussian approximation, so they are only bounded."""
    return Limit(1e-15, lower=False) if pvalue < 1e-15 else float(f"{pvalue:.3g}")
