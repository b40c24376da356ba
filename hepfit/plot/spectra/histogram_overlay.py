"""Several histograms, or the classes of one, as steps with their ratios."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hepfit.core.errors import HepfitError, known_name
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.core.histogram_2d import as_histogram_2d
from hepfit.core.results import all_keys
from hepfit.core.split_histogram import SplitHistogram
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas
from hepfit.plot.canvas.labels import axis_label, in_plural, safe
from hepfit.plot.canvas.marks import shade, systematic_entry
from hepfit.plot.canvas.numbers import count_axis
from hepfit.plot.canvas.steps import StepCurve, draw_ratios
from hepfit.plot.spectra.joined_bins import joined, visible_sum

# What sets a curve's colour, and what sets its line: a class and its source, or a name and None.
Key = tuple[str, str | None]


def draw_overlay(
    canvas: Canvas,
    given: Mapping[Any, Any] | SplitHistogram,
    normalise: bool | None,
    reference: str | None,
    rebin: int,
    band: bool,
    log_y: bool,
) -> None:
    whole, labels, colours, has_classes = _histograms(given)
    histograms = {key: joined(one, rebin) for key, one in whole.items()}
    normalise = has_classes if normalise is None else normalise
    first, blind = next(iter(histograms.values())), all_keys(h.blind for h in histograms.values())
    if len(units := {one.unit for one in histograms.values()} - {""}) > 1:
        raise HepfitError(f"the histograms have different units: {', '.join(sorted(units))}")
    unit = next(iter(units), "")
    counted = first.counted if len({h.counted for h in histograms.values()}) == 1 else "Entries"
    counted = f"Fraction of {counted.lower()}" if normalise else counted
    widths = np.concatenate([np.diff(one.edges) for one in histograms.values()])
    factors, y_label = count_axis(np.r_[0, widths.cumsum()], unit, counted)
    dashes = dict(zip(dict.fromkeys(key[1] for key in histograms), cycle(palette.LINE_STYLES)))

    def steps_of(key: Key) -> StepCurve:
        own, look = histograms[key], canvas.options.curves.get(key[0])
        per_width = 1.0 if (factors == 1).all() else 1 / np.diff(own.edges)

        def scale(one: Histogram) -> Any:
            name = "'{}'".format(", ".join(filter(None, key)))
            return per_width / (visible_sum(one, blind, name) if normalise else 1)

        varied = {name: one.values * scale(one) for name, one in own.variations.items()}
        values, errors = own.values * scale(own), np.sqrt(own.variances) * scale(own)
        has_markers = bool(look and look.marker not in (None, "none"))
        line = dashes[key[1]]
        return StepCurve(key, colours[key[0]], own.edges, values, errors, varied, line, has_markers)

    names, sources = canvas.shown(labels), canvas.shown([key for key in dashes if key])
    shown = [key for key in histograms if key[0] in names and key[1] in (None, *sources)]
    if not shown:
        raise HepfitError("there is no curve to draw")
    drawn = {key: steps_of(key) for key in shown}
    pairs = _references(shown, list(histograms), reference)
    axes = canvas.panels(int(bool(pairs)))[: 1 + bool(pairs)]
    main, span = axes[0], np.concatenate([one.edges for one in drawn.values()])
    for one in drawn.values():
        one.draw(main, band)
    main.set(xlim=(span.min(), span.max()), ylabel=y_label)
    axes[-1].set_xlabel(axis_label(first.label, unit))
    _scale(main, list(drawn.values()), log_y)
    for panel in axes[1:]:
        ratios = {drawn[key]: steps_of(other) for key, other in pairs.items()}
        draw_ratios(panel, ratios, "Ratio", band)
        shade(panel, blind, main.get_xlim(), "Blinded")

    def text(name: str) -> str:
        return labels.get(name, safe(name)) + " (reference)" * (name == reference)

    handles: list[Any] = []
    for name, one in {key[0]: one for key, one in drawn.items()}.items():
        handles.append(one.entry(text(name)))
        handles[-1].set(gid=(name, None), **({} if one.has_markers else {"ls": "-"}))
    handles += [Line2D([], [], c="k", ls=dashes[s], label=text(s), gid=(None, s)) for s in sources]
    if band and any(one.varied and not one.has_markers for one in drawn.values()):
        handles.append(systematic_entry((None, None, "systematic")))
    handles += shade(main, blind, main.get_xlim(), "Blinded")
    is_unseen = pairs and reference not in (*names, *sources)
    box = [f"Ratio to {text(str(reference)).removesuffix(' (reference)')}"] if is_unseen else []
    canvas.finish(main, legend=handles, box=box)


def _histograms(
    given: Mapping[Any, Any] | SplitHistogram,
) -> tuple[dict[Key, Histogram], dict[str, str], dict[str, str], bool]:
    """The histograms, the labels and colours of the first parts of their keys, and if classes."""
    named = {"": given} if isinstance(given, SplitHistogram) else given
    if not named or any(as_histogram_2d(one) is not None for one in named.values()):
        raise HepfitError("an overlay takes histograms of one variable")
    if not all(isinstance(one, SplitHistogram) for one in named.values()):
        labels = {str(name): safe(str(name)) for name in named}
        plain: dict[Key, Histogram] = {(str(k), None): as_histogram(h) for k, h in named.items()}
        return plain, labels, palette.colours(dict.fromkeys(labels)), False
    histograms: dict[Key, Histogram] = {}
    labels, stated = {}, dict[str, str | None]()
    for source, split in named.items():
        for name, own in split.classes.items():
            if (own.variances > 0).any():
                histograms[name, str(source) if len(named) > 1 else None] = own
                labels.setdefault(name, safe(in_plural(split.labels[name])))
                stated[name] = stated.get(name) or split.colours[name]
    if not histograms:
        raise HepfitError("no class has entries inside the bins")
    return histograms, labels, palette.flavour_colours(stated), True


def _references(shown: list[Key], known: list[Key], reference: str | None) -> dict[Key, Key]:
    """A source divides each class by the same class there; a class divides those of its source."""
    if reference is None:
        return {}
    known_name(reference, all_keys(filter(None, key) for key in known), "reference")
    is_source = any(reference == source for _, source in known)
    pairs = {key: (key[0], reference) if is_source else (reference, key[1]) for key in shown}
    return {key: other for key, other in pairs.items() if other in known}


def _scale(ax: Axes, drawn: list[StepCurve], log_y: bool) -> None:
    values = np.concatenate([one.values for one in drawn])
    tops = [np.maximum(one.values + one.errors, one.systematic_band()[1]) for one in drawn]
    top = np.nanmax(np.concatenate([[0], *tops])) or 1.0
    if log_y:
        low = max(values[values > 0].min(initial=top) / 2, top * 1e-8)
        ax.set(yscale="log", ylim=(low, top * 1.5))
    else:
        ax.set_ylim(1.1 * np.nanmin(np.r_[0, values]), top * 1.05)
