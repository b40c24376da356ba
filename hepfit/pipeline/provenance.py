"""What a run was made from."""

from typing import Any

from hepfit.data.summary import InputFile
from hepfit.results import Record


class Provenance(Record):
    versions: dict[str, str]
    config: dict[str, Any]
    files: tuple[InputFile, ...]
