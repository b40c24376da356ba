"""How a discriminant's rejections trade against each other as one of its fractions varies."""

from hepfit.classify.scores.working_points import Target, rate_cells, rate_columns
from hepfit.classify.tagging.efficiencies import Efficiencies, quantities
from hepfit.core.results import Array, Record, Result, all_keys
from hepfit.core.tables import Cell, Curve, Export, Quantity, Table


class ScannedScore(Record):
    """The efficiencies at each value of the fraction. ``rest`` is the class that gives way."""

    values: Array
    in_use: float
    rest: str
    classes: dict[str, Efficiencies]


class FractionScan(Result):
    """The working point is found anew at each value of the fraction ``of`` a class."""

    of: str
    signal: str
    requested: Target
    scores: dict[str, ScannedScore]

    def comparable(self) -> dict[str, ScannedScore]:
        """The scores that have the signal and both classes that trade off."""
        rest = next(iter(self.scores.values())).rest
        needed = {self.signal, self.of, rest}
        return {name: own for name, own in self.scores.items() if own.classes.keys() >= needed}

    def tables(self) -> list[Table]:
        classes = all_keys(score.classes for score in self.scores.values())
        rows: list[list[Cell]] = []
        for name, score in self.scores.items():
            for index, value in enumerate(score.values.tolist()):
                found = {class_name: own.at(index) for class_name, own in score.classes.items()}
                cells = rate_cells(self.signal, classes, found)
                rows.append([name, value, "in use" if value == score.in_use else None, *cells])
        columns = ["score", f"{self.of} fraction", "note", *rate_columns(self.signal, classes)]
        return [Table("Fraction scan", columns, rows, f"At a {self.requested}.")]

    def exports(self) -> list[Export]:
        return [
            Curve(name, [Quantity(f"{self.of} fraction", score.values), *quantities(score.classes)])
            for name, score in self.scores.items()
        ]
