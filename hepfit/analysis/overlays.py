"""Finding the results that an overlay names."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hepfit import plot
from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.run_result import Run
from hepfit.blocks.plot_entry import Overlaid, PlotEntry
from hepfit.classify.classifier import Classifier
from hepfit.core.errors import HepfitError, suggest, under
from hepfit.core.results import Record
from hepfit.plot.canvas.drawing import Drawing

Load = Callable[[str], Run]


def overlay_of(entry: PlotEntry, run: Run, load: Load | None) -> Drawing | None:
    """None if ``--only`` has left one of its results out."""
    items = entry.overlay or []
    results: dict[str, Any] = {}
    chosen: dict[str, str] = {}
    for place, (item, label) in enumerate(zip(items, _labels(items), strict=True)):
        with under("overlay", place):
            if item.run is None and _is_left_out(item.result, run):
                return None
            if label in results:
                raise HepfitError(f"two results are called '{label}': give each its own label")
            source = run if item.run is None or load is None else load(item.run)
            results[label], own = _found(source, item.result)
            if place and own != chosen:
                raise HepfitError(f"'{item.result}' is not of the same kind as '{items[0].result}'")
            chosen = own
    aliases = {item.result: label for item, label in zip(items, results, strict=True)}
    return Drawing("", partial(_draw, results, aliases, **chosen), is_asked_for=True)


def _draw(results: Mapping[str, Any], aliases: Mapping[str, str], **keywords: Any) -> Any:
    """A ``reference`` may be given as it stands in the list."""
    if (reference := keywords.get("reference")) and reference not in results:
        keywords["reference"] = aliases.get(reference, reference)
    return plot.overlay(results, **keywords)


def _labels(items: list[Overlaid]) -> list[str]:
    """By default, the words of each result's way that tell it from the others."""
    ways = [
        [Path(item.run).name if item.run else "this run", *item.result.split(".")] for item in items
    ]
    shared = set.intersection(*map(set, ways))
    plain = {*BLOCKS, "scores", "classes", "roc", "against", "variations"}
    return [
        item.label or ", ".join(word for word in way if word not in shared | plain) or way[-1]
        for item, way in zip(items, ways, strict=True)
    ]


def _is_left_out(way: str, run: Run) -> bool:
    block, _, rest = way.partition(".")
    stated = run.provenance.config.get(block, ()) if block in BLOCKS else ()
    names = [name for name in stated if f"{rest}.".startswith(f"{name}.")]
    return bool(names) and not any(name in getattr(run, block) for name in names)


def _found(run: Run, way: str) -> tuple[Any, dict[str, str]]:
    """The result, and the keywords that say which part of it is meant."""
    steps: list[tuple[str, Any]] = []
    rest, here = way, run
    while rest:
        inside = dict(here) if isinstance(here, Record | Mapping) else {}
        names = [name for name in inside if f"{rest}.".startswith(f"{name}.")]
        if not names:
            word = rest.partition(".")[0]
            above = way.removesuffix(rest).rstrip(".") or "the run"
            raise HepfitError(f"{above} has no '{word}'{suggest(word, map(str, inside))}")
        name = max(names, key=len)
        rest, here = rest[len(name) + 1 :], inside[name]
        steps.append((name, here))
    if len(steps) > 2 and isinstance(classifier := steps[1][1], Classifier):
        return _in_classifier(classifier, [name for name, _ in steps[2:]], here)
    return here, {}


def _in_classifier(classifier: Classifier, way: list[str], end: Any) -> tuple[Any, dict[str, str]]:
    """Curves and scores are drawn with their classifier, which has their labels and colours."""
    match way:
        case ["against", variable]:
            return classifier, {"variable": variable}
        case ["scores", name, *rest] if rest[:1] in ([], ["roc"]):
            alone = classifier.model_copy(update={"scores": {name: classifier.scores[name]}})
            if not rest:
                return alone, {"kind": "scores"}
            return alone, {"background": rest[1]} if rest[1:] else {}
    return end, {}
