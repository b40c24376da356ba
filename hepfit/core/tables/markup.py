"""Tables as plain text, HTML and Markdown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

# Colours follow the text's own, so one sheet serves light and dark themes.
TABLE_STYLE = """
.hepfit{overflow-x:auto;margin:.6em 0 1em}
.hepfit table{border-collapse:collapse;table-layout:auto;margin:0;color:inherit;
font-variant-numeric:tabular-nums}
.hepfit caption{caption-side:top;text-align:left;font-weight:600;color:inherit;padding:.2em 0}
.hepfit th,.hepfit td{padding:.2em .7em;text-align:right;white-space:nowrap}
.hepfit table .text{text-align:left}
.hepfit td.long{white-space:normal;min-width:16em;overflow-wrap:anywhere}
.hepfit thead th{border-bottom:1px solid currentColor}
.hepfit tbody tr:nth-child(odd){background:rgba(128,128,128,.12)}
.hepfit p{margin:.3em 0;max-width:60em;overflow-wrap:anywhere}
.hepfit .warning{border-left:4px solid #e69f00;padding:.2em .6em;background:rgba(230,159,0,.14)}
"""
NOTEBOOK_STYLE = f"<style>{TABLE_STYLE}</style>"
# The other two classes keep a notebook from typesetting dollar signs in names.
_BOX = '<div class="hepfit tex2jax_ignore mathjax_ignore">{}</div>'
_LONG_TEXT = 40


@dataclass(frozen=True)
class Worded:
    """A table whose cells are lines of text. ``is_text`` marks the columns without numbers."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    is_text: list[bool]
    notes: list[str]


def as_text(table: Worded) -> str:
    lines = _padded([table.columns, *table.rows], table.is_text)
    lines.insert(1, ["-" * len(cell) for cell in lines[0]])
    grid = ["  " + "  ".join(line) for line in lines] if table.rows else []
    return "\n".join(line.rstrip() for line in [table.title, *grid, *table.notes])


def as_markdown(table: Worded) -> str:
    cells = [[_markdown(cell).ljust(3) for cell in row] for row in [table.columns, *table.rows]]
    lines = _padded(cells, table.is_text)
    rule = [
        "-" * (len(cell) - 1) + ("-" if is_text else ":")
        for cell, is_text in zip(lines[0], table.is_text, strict=True)
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in [lines[0], rule, *lines[1:]])
    title = f"**{_markdown(table.title)}**" if table.title else ""
    parts = [title, grid if table.rows else "", *map(_markdown, table.notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_html(table: Worded) -> str:
    def line(tag: str, cells: list[str]) -> str:
        content = "".join(
            f"<{tag}{_html_class(cell, is_text)}>{escape(cell)}</{tag}>"
            for cell, is_text in zip(cells, table.is_text, strict=True)
        )
        return f"<tr>{content}</tr>"

    return _BOX.format(
        f"<table><caption>{escape(table.title)}</caption>"
        f"<thead>{line('th', table.columns)}</thead>"
        f"<tbody>{''.join(line('td', row) for row in table.rows)}</tbody></table>"
        + "".join(f"<p>{escape(note)}</p>" for note in table.notes)
    )


def warnings_as_html(warnings: Iterable[str]) -> str:
    return "".join(_BOX.format(f'<p class="warning">{escape(text)}</p>') for text in warnings)


def _html_class(cell: str, is_text: bool) -> str:
    if not is_text:
        return ""
    return ' class="text long"' if len(cell) > _LONG_TEXT else ' class="text"'


def _padded(lines: list[list[str]], is_text: list[bool]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        [
            cell.ljust(width) if left else cell.strip().rjust(width)
            for cell, width, left in zip(line, widths, is_text, strict=True)
        ]
        for line in lines
    ]


def _markdown(text: str) -> str:
    # An underscore between letters starts no emphasis.
    return re.sub(r"([\\`*\[\]<>|&$#~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text.strip())
