"""What was read of a sample."""

from hepfit.core.results import Record, Result
from hepfit.core.tables import Table


class InputFile(Record):
    path: str
    size: int
    entries: int | None  # None where it would give away a blinded count


class SkippedFile(Record):
    path: str
    reason: str


class CutFlowStep(Record):
    """The events left after a condition and all before it. Σw needs a weight per event."""

    cut: str
    events: int
    sum_of_weights: float | None


class SampleSummary(Result):
    """``sum_of_weights`` normalises the entries read to a cross-section.

    It is what the sample states or its files store, or else Σw before any cut. A combined sample
    has only ``members``, each with the factor on its weights.
    """

    files: tuple[InputFile, ...]
    linked: tuple[InputFile, ...] = ()  # friends, and the sources of HDF5's virtual datasets
    skipped: tuple[SkippedFile, ...] = ()
    cutflow: tuple[CutFlowStep, ...] = ()
    sum_of_weights: float | None = None
    members: dict[str, float] = {}

    def tables(self) -> list[Table]:
        if self.members:
            return [Table("Members", ["sample", "factor on its weights"], [*self.members.items()])]
        entries = [file.entries for file in self.files]
        events = None if None in entries else sum(filter(None, entries))
        row = (len(self.files), events, self.sum_of_weights)
        tables = [Table("Read", ["files", "events", "Σw"], [row])]
        if len(self.cutflow) > 1:
            before = [self.cutflow[0], *self.cutflow]
            rows = [
                (step.cut, step.events, _share(step, previous), step.sum_of_weights)
                for step, previous in zip(self.cutflow, before, strict=False)
            ]
            tables.append(Table("Cut flow", ["cut", "events", "of previous", "Σw"], rows))
        if self.skipped:
            skipped = [(file.path, file.reason) for file in self.skipped]
            tables.append(Table("Skipped files", ["file", "reason"], skipped))
        return tables


def _share(step: CutFlowStep, previous: CutFlowStep) -> float | None:
    return round(step.events / previous.events, 6) if previous.events else None
