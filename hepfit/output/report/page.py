"""One self-contained page: notices, then sections of tables and figures, with their contents."""

import base64
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import deflate

from hepfit.analysis.figures import Listed
from hepfit.core.tables import Table, format_cell
from hepfit.core.tables.markup import TABLE_STYLE
from hepfit.output.table_rows import naming_columns

_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_OWN_ANCHORS = ("filter", "nothing", "enlarged", "plotly", "requirements", "provenance")
# In em: a generous width of a letter, a cell's padding, and the least width of wrapped text.
_LETTER, _PADDING, _WRAPPED = 0.62, 1.0, 16


@dataclass(frozen=True)
class Picture:
    """A figure's ``files``, by format."""

    name: str
    files: Mapping[str, Path]
    topic: str = ""

    def embedded(self, *formats: str) -> str | None:
        """The first of these that there is. It goes into the page, which may be mailed."""
        for kind in formats:
            if kind in self.files:
                content = base64.b64encode(self.files[kind].read_bytes()).decode()
                return f"data:{_MEDIA_TYPES[kind]};base64,{content}"
        return None


@dataclass(frozen=True)
class PageSection:
    """A result. ``marks`` say what is wrong with it, and ``leading`` tables precede its figures."""

    title: str
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    charts: Sequence[dict[str, Any]] = ()
    marks: Sequence[str] = ()
    verdict: str = ""
    warnings: Sequence[str] = ()
    leading: int = 2


@dataclass(frozen=True)
class Notice:
    """What is said first. It links to the anchor that it is ``about``."""

    level: Literal["failed", "poor", "good"]
    text: str
    about: str = ""


@dataclass
class _Anchors:
    """Ids that are made of names alone, so that a link outlasts a rerun."""

    taken: set[str] = field(default_factory=lambda: set(_OWN_ANCHORS))

    def new(self, name: str, *inside: str) -> str:
        anchor = ".".join([anchor_of(name), *("_".join(re.findall(r"\w+", one)) for one in inside)])
        while anchor in self.taken:
            anchor += "_"
        self.taken.add(anchor)
        return anchor


def pictures_of(
    figures: Iterable[Listed], files_of: Callable[[str], Mapping[str, Path]]
) -> dict[str, list[Picture]]:
    """Those that were drawn, by the title of their result."""
    pictures: dict[str, list[Picture]] = {}
    for title, name, drawing in figures:
        if own := files_of(name):
            pictures.setdefault(title, []).append(Picture(name, own, drawing.topic))
    return pictures


def anchor_of(title: str) -> str:
    return re.sub(r"\s", "_", title)


def rendered(template: str, sections: Sequence[PageSection], **values: Any) -> str:
    """``template`` is page.html or extends it, and needs ``title``, ``command`` and ``notices``."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(anchor=anchor_of, labels=naming_columns, ems=_printed_width)
    anchors = _Anchors()
    outline = [(anchors.new(section.title), section) for section in sections]
    return environment.get_template(template).render(
        sections=[(anchor, one, _topics(one, anchors)) for anchor, one in outline],
        table_style=TABLE_STYLE,
        plotly=_plotly() if any(section.charts for section in sections) else "",
        **values,
    )


def _topics(section: PageSection, anchors: _Anchors) -> list[dict[str, Any]]:
    """The main one, which has no name, and then the others. Each item follows its anchor."""
    title = section.title
    items: list[Table | Picture] = [*section.tables, *section.pictures]
    return [
        {
            "heading": topic.replace("_", " ").capitalize(),
            "anchor": topic and anchors.new(title, topic),
            "pictures": [(anchors.new(p.name), p) for p in section.pictures if p.topic == topic],
            "tables": [
                (anchors.new(title, t.title), t) for t in section.tables if t.topic == topic
            ],
            "charts": [(anchors.new(title, c["title"]), c) for c in section.charts if not topic],
        }
        for topic in dict.fromkeys(["", *(item.topic for item in items)])
    ]


def _printed_width(table: Table) -> float:
    """In em, with the headings wrapped."""
    width = 0.0
    for index, column in enumerate(table.columns):
        texts = [*format_cell(column).split(), *(format_cell(row[index]) for row in table.rows)]
        letters = max(map(len, texts), default=0)
        width += _PADDING + (_WRAPPED if letters > 40 else _LETTER * letters)
    return round(width, 1)


def _plotly() -> str:
    """Compressed to a third. The page unpacks it."""
    script = files("plotly").joinpath("package_data/plotly.min.js").read_bytes()
    return base64.b64encode(deflate.gzip_compress(script, 1)).decode()
