"""A table's content, and its ways out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hepfit.core.errors import import_extra
from hepfit.core.tables import latex, markup, numeric
from hepfit.core.tables.cells import Cell, format_cell, one_line


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of cells under a title. All text is plain text: each format escapes it.

    ``to_text()``, ``to_markdown()``, ``to_html()`` and ``to_latex()`` give it as text, with numbers
    rounded to their errors. ``to_csv()`` and ``to_dataframe()`` keep every digit.

    Attributes:
        title: The heading.
        columns: The names of the columns.
        rows: The cells, row by row.
        note: A remark below the table.
        topic: The report shows a result's tables and figures of one topic under a heading.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    topic: str = ""

    def to_text(self) -> str:
        """Aligned plain text. No number is ever cut or folded to fit a width."""
        return markup.as_text(self._worded())

    def to_html(self) -> str:
        return markup.as_html(self._worded())

    def to_markdown(self) -> str:
        return markup.as_markdown(self._worded())

    def to_latex(self) -> str:
        """A ``table`` environment that needs no package."""
        return latex.as_latex(self._worded())

    def to_csv(self) -> str:
        """Unrounded numbers, with errors and intervals in columns of their own."""
        return numeric.as_csv(numeric.unpacked(self.columns, self.rows))

    def to_dataframe(self) -> Any:
        """A pandas DataFrame with the columns of ``to_csv``."""
        pandas = import_extra("pandas", "pandas", "a DataFrame")
        return pandas.DataFrame(numeric.unpacked(self.columns, self.rows))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return markup.NOTEBOOK_STYLE + self.to_html()

    def _worded(self) -> markup.Worded:
        return markup.Worded(
            title=one_line(self.title),
            columns=[format_cell(column) for column in self.columns],
            rows=[[format_cell(cell) for cell in row] for row in self.rows],
            is_text=[
                all(isinstance(row[index], str | None) for row in self.rows)
                for index in range(len(self.columns))
            ],
            notes=[one_line(line) for line in self.note.splitlines()],
        )
