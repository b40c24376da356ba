"""What was read of a sample."""

from hepfit.results import Record, Result
from hepfit.tables import Table


class InputFile(Record):
    path: str
    size: int
    entries: int


class SampleSummary(Result):
    files: tuple[InputFile, ...]

    def tables(self) -> list[Table]:
        row = (len(self.files), sum(file.entries for file in self.files))
        return [Table("Read", ["files", "events"], [row])]
