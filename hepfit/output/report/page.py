"""One self-contained page: what failed, then each result, then where it all came from."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

from hepfit.analysis.requirements import requirements_table
from hepfit.analysis.run_result import Run
from hepfit.core.results import Result
from hepfit.core.tables.markup import TABLE_STYLE
from hepfit.output.export.content import Content
from hepfit.output.report.charts import charts_of, plotly_script
from hepfit.plot.canvas.style import COLOURS

_INPUTS = ("histograms", "samples")  # shown after what is made from them
_MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}


def write_page(
    path: Path,
    run: Run,
    contents: Sequence[Content],
    plots: Sequence[tuple[str, str, Mapping[str, Path]]],
) -> None:
    """``plots`` gives, by a result's title, the names of its files in plots/ beside the page."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    sections = [
        {
            "content": content,
            "valid": getattr(content.result, "valid", True),
            "fits_badly": _fits_badly(content.result),
            "verdict": getattr(content.result, "verdict", ""),
            "warnings": content.result.all_warnings(),
            "plots": [_plot(name, files) for title, name, files in plots if title == content.title],
            "charts": charts_of(content.exports) if plots else [],
        }
        for content in sorted(contents, key=lambda content: content.block in _INPUTS)
    ]
    page = environment.get_template("page.html").render(
        run=run,
        title=Path(run.provenance.source).name,
        requirements=requirements_table(run.requirements),
        sections=sections,
        table_style=TABLE_STYLE,
        colours=COLOURS,
        plotly=plotly_script() if any(section["charts"] for section in sections) else "",
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


def _fits_badly(result: Result) -> bool:
    pvalue = getattr(result, "pvalue", None)
    if pvalue is None or not getattr(result, "valid", False):
        return False
    from hepfit.fitting.inference.verdict import IMPROBABLE

    return bool(pvalue < IMPROBABLE)


def _plot(name: str, files: Mapping[str, Path]) -> dict[str, str | None]:
    """The files go into the page itself, so that they stay with it when it is mailed."""

    def embedded(extension: str) -> str | None:
        if not (file := files.get(extension)):
            return None
        content = base64.b64encode(file.read_bytes()).decode()
        return f"data:{_MEDIA_TYPES[extension]};base64,{content}"

    return {"name": name, "image": embedded("png") or embedded("svg"), "pdf": embedded("pdf")}
