"""The list of a run's figures, with the options that the config's ``plots`` give each."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from hepfit.analysis.overlays import Load, overlay_of
from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.run_result import Run
from hepfit.blocks.plot_entry import PlotEntry
from hepfit.core.errors import HepfitError, suggest
from hepfit.core.unique_names import UniqueNames
from hepfit.plot.canvas.drawing import ALL_OPTIONS, Drawing
from hepfit.plot.canvas.options import merged, option_paths

Listed = tuple[str, str, Drawing]


def figures_of(run: Run, load: Load | None = None) -> list[Listed]:
    """Each figure to draw, after its result's title and the name of its files.

    ``load`` opens the stored runs that overlays name.
    """
    return _Figures(run, load).drawn


def option_mistakes(
    run: Run, unused: Mapping[str, Mapping[str, str]], load: Load | None = None
) -> list[HepfitError]:
    """Entries of ``plots`` that match nothing, and options that none of their figures could use.

    ``unused`` is what each figure that was drawn has noted, by its name.
    """
    figures = _Figures(run, load)
    # A result that was left out, or is invalid, may lack the very figure that an entry means.
    sound = {(block, name) for block, name, one in run.entries() if getattr(one, "valid", True)}
    stated = [(block, name) for block in BLOCKS for name in run.provenance.config.get(block, ())]
    lacking = [_stem(*entry) for entry in stated if entry not in sound]
    drawn = {name for _, name, _ in figures.drawn}
    mistakes = list(figures.mistakes)
    for key, entry in figures.entries.items():
        is_certain = entry.overlay or not any(_could_match(key, stem) for stem in lacking)
        matched = figures.matched[key]
        if is_certain and not matched and not entry.overlay:
            mistakes.append(_matches_nothing(key, figures.names))
        notes = {name: unused.get(name, {}) for name in matched if name in drawn}
        mistakes += [
            HepfitError(f"{name} cannot be drawn: {noted[ALL_OPTIONS]}", key=("plots", key))
            for name, noted in notes.items()
            if ALL_OPTIONS in noted and (entry.overlay or entry.keywords())
        ]
        for path in option_paths(entry.keywords()) if notes and is_certain else ():
            reasons = [noted.get(".".join(path)) for noted in notes.values()]
            if all(reasons):
                where = "" if [key] == matched else f" (in {next(iter(notes))}"
                where += where and (f" and {len(notes) - 1} more)" if len(notes) > 1 else ")")
                mistakes.append(HepfitError(f"{reasons[0]}{where}", key=("plots", key, *path)))
    return mistakes


def pattern_mistakes(
    plots: Mapping[str, PlotEntry], entries: Collection[tuple[str, str]]
) -> Iterator[HepfitError]:
    """What is known before a run: whether an entry can mean a figure of any of these results."""
    stems = [_stem(*entry) for entry in entries]
    overlays = [_stem(key) for key, entry in plots.items() if entry.overlay]
    titles = [".".join(entry) for entry in entries]
    for key, entry in plots.items():
        for place, item in enumerate(entry.overlay or ()):
            if not item.run and not any(f"{item.result}.".startswith(f"{t}.") for t in titles):
                message = f"there is no result '{item.result}'{suggest(item.result, titles)}"
                yield HepfitError(message, key=("plots", key, "overlay", place))
        if entry.overlay and re.search(r"[*?\[]", key):
            yield HepfitError("an overlay needs a name, not a pattern", key=("plots", key))
        elif not entry.overlay and not any(_could_match(key, stem) for stem in stems + overlays):
            words = re.split("[_.]", key)
            completed = ["_".join([stem, *words[stem.count("_") + 1 :]]) for stem in stems]
            yield _matches_nothing(key, completed + overlays)


class _Figures:
    def __init__(self, run: Run, load: Load | None) -> None:
        stated = run.provenance.config.get("plots", {})
        self.entries = {key: PlotEntry.model_validate(entry) for key, entry in stated.items()}
        self.mistakes: list[HepfitError] = []
        names = UniqueNames()
        listed = [
            (f"{block}.{name}", names.new(block, name, drawing.name), drawing)
            for block, name, result in run.entries()
            for drawing in BLOCKS[block].drawings(result)
        ]
        for key, entry in self.entries.items():
            try:
                if entry.overlay and (drawing := overlay_of(entry, run, load)):
                    listed.append((f"plots.{key}", names.new(key), drawing))
            except HepfitError as error:
                self.mistakes.append(HepfitError(str(error), key=("plots", key, *error.key)))
        self.names = [name for _, name, _ in listed]
        self.matched: dict[str, list[str]] = {key: [] for key in self.entries}
        self.drawn: list[Listed] = []
        for title, name, drawing in listed:
            is_drawn = True
            for key, entry in self.entries.items():
                if title == f"plots.{key}" if entry.overlay else fnmatchcase(name, key):
                    self.matched[key].append(name)
                    is_drawn = entry.draw if "draw" in entry.model_fields_set else is_drawn
                    drawing = replace(drawing, options=merged(drawing.options, entry.keywords()))
            self.drawn += [(title, name, drawing)] * is_drawn


def _stem(*parts: str) -> str:
    return UniqueNames().new(*parts)


def _could_match(pattern: str, stem: str) -> bool:
    """Whether it may match a name that is ``stem``, or goes on from there."""
    start = re.split(r"[*?\[]", pattern)[0]
    return f"{start}_".startswith(f"{stem}_") or (start != pattern and stem.startswith(start))


def _matches_nothing(key: str, names: Iterable[str]) -> HepfitError:
    return HepfitError(f"no figure has such a name{suggest(key, names)}", key=("plots", key))
