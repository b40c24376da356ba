"""The report of a run: what went wrong, then each result, then where it all came from."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from hepfit.analysis.requirements import entries_named
from hepfit.analysis.run_result import Run
from hepfit.output.export.content import Content
from hepfit.output.report.page import Notice, PageSection, Picture, rendered

_INPUTS = ("histograms", "samples")  # shown after what is made from them
_INVALID, _FITS_BADLY, _NOT_AS_REQUIRED = "invalid", "fits badly", "requirement failed"


def run_page(
    run: Run,
    contents: Sequence[Content],
    pictures: Mapping[str, Sequence[Picture]],
    charts: Mapping[str, Sequence[dict[str, Any]]],
) -> str:
    """``pictures`` and ``charts`` are by the title of their result, or of their overlay."""
    entries = [(content.block, content.name) for content in contents]
    requirements = [
        (one, sorted(map(".".join, entries_named(one.condition, entries))))
        for one in sorted(run.requirements, key=lambda one: one.passed)
    ]
    unmet = {title for one, titles in requirements if not one.passed for title in titles}
    results = {
        content.title: PageSection(
            content.title,
            content.tables,
            pictures.get(content.title, ()),
            charts.get(content.title, ()),
            [*_marks(content.result), *[_NOT_AS_REQUIRED] * (content.title in unmet)],
            getattr(content.result, "verdict", ""),
            content.result.all_warnings(),
        )
        for content in contents
    }
    overlays = [
        PageSection(key, pictures=own) for key, own in pictures.items() if key not in results
    ]
    sections = sorted(
        [*results.values(), *overlays], key=lambda one: one.title.partition(".")[0] in _INPUTS
    )
    good = Notice("good", "No fit is invalid or fits badly, and no requirement has failed.")
    return rendered(
        "run.html",
        sections,
        title=Path(run.provenance.source).name,
        command="run",
        notices=[*_failures(run, sections), *_cautions(run, sections)] or [good],
        run=run,
        requirements=requirements,
    )


def _marks(result: Any) -> list[str]:
    if not getattr(result, "valid", True):
        return [_INVALID]
    if not hasattr(result, "valid") or getattr(result, "pvalue", None) is None:
        return []
    from hepfit.fitting.inference.verdict import IMPROBABLE

    return [_FITS_BADLY] if result.pvalue < IMPROBABLE else []


def _failures(run: Run, sections: Sequence[PageSection]) -> Iterator[Notice]:
    for section in sections:
        if _INVALID in section.marks:
            yield Notice("failed", f"{section.title} is invalid.", section.title)
    for one in run.requirements:
        if not one.passed:
            text = f"Required, but not met: {one.condition} ({one.evidence})"
            yield Notice("failed", text, "requirements")
    for section in sections:
        if _FITS_BADLY in section.marks:
            yield Notice(
                "failed", f"{section.title}: {section.verdict or _FITS_BADLY}", section.title
            )


def _cautions(run: Run, sections: Sequence[PageSection]) -> Iterator[Notice]:
    for source in (run.provenance, *run.provenance.earlier):
        if source.max_entries is not None:
            which = f", for {', '.join(source.results)}" if run.provenance.earlier else ""
            text = f"At most {source.max_entries} events of each sample were read{which}"
            yield Notice("poor", f"{text} (--max-entries).", "provenance")
    for name, summary in run.samples.items():
        if summary.skipped:
            text = f"Of sample {name}, files were skipped: {len(summary.skipped)}."
            yield Notice("poor", text, f"samples.{name}")
    yield from (Notice("poor", text) for text in run.warnings)
    # They tell of the fits inside a result too, such as those of a scale factor's bins.
    if warned := [section.title for section in sections if section.warnings]:
        yield Notice("poor", f"There are warnings in {', '.join(warned)}.", warned[0])
