"""A fit's data and parts bin by bin, as they are drawn. The fit itself stays as it is."""

from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, known_name
from hepfit.core.intervals import count_interval
from hepfit.core.results import Floats
from hepfit.core.section import as_list
from hepfit.fitting.fit_records import Dataset, FittedCurve
from hepfit.plot.spectra.joined_bins import group_starts

_NODES = (np.arange(16) + 0.5) / 16


def template_parts(data: Dataset) -> list[str]:
    names, labels = list(data.curve.components if data.curve else ()), data.model.split(" + ")
    pairs = zip(names, labels, strict=True) if len(names) == len(labels) else ()
    return [name for name, label in pairs if label == "template"]


def is_all_templates(data: Dataset) -> bool:
    return set(data.model.split(" + ")) == {"template"} and data.edges is not None


def expected_parts(data: Dataset) -> dict[str, Floats]:
    """Each part's share of ``data.expected``."""
    if (curve := data.curve) is None or not curve.components:
        return {}
    if data.edges is None:
        return {name: np.interp(data.x, curve.x, y) for name, y in curve.components.items()}
    low, high = data.edges[:-1, None], data.edges[1:, None]
    nodes = low + _NODES * (high - low)
    # A template steps at the edges, so only the curve's points inside a bin speak for it.
    slack = 1e-6 * (high - low)
    first = curve.x[np.searchsorted(curve.x, low + slack).clip(max=len(curve.x) - 1)]
    last = curve.x[(np.searchsorted(curve.x, high - slack) - 1).clip(min=0)]
    inside, templates = (
        np.where(first <= last, nodes.clip(first, last), nodes),
        template_parts(data),
    )
    means = {
        name: np.interp(inside if name in templates else nodes, curve.x, y).mean(axis=1)
        for name, y in curve.components.items()
    }
    total = sum(means.values())
    return {name: own * data.expected / np.where(total, total, 1) for name, own in means.items()}


def background_parts(data: Dataset, stated: Any) -> list[str]:
    """Those stated; else those whose names say so, or all but those named as signal."""
    names = list(data.curve.components if data.curve else ())
    if not names:
        raise HepfitError("the model has only one part, so there is no background to subtract")
    if stated is not None:
        return list(dict.fromkeys(known_name(name, names, "part") for name in as_list(stated)))
    named = [name for name in names if name.lower().startswith(("bkg", "bg", "background"))]
    others = [name for name in names if not name.lower().startswith("sig")]
    if not named and len(others) in (0, len(names)):
        raise HepfitError(f"say with 'background' which parts to subtract: {', '.join(names)}")
    return named or others


def in_display_bins(data: Dataset, rebin: int) -> tuple[Dataset, dict[str, Floats]]:
    """With ``rebin`` bins as one, and templates as steps; and each part's expected counts."""
    parts, starts = expected_parts(data), group_starts(len(data.x), rebin)
    if rebin > 1:
        if data.kind != "counts" or data.edges is None:
            raise HepfitError("rebin joins bins of counts, and this fit has none")
        # Bins that were fitted, left out or blinded are not mixed.
        states = 2 * np.isnan(data.y) + data.used
        starts = np.union1d(starts, np.flatnonzero(np.diff(states)) + 1)
        data = _joined(data, starts, rebin)
        parts = {name: np.add.reduceat(own, starts) for name, own in parts.items()}
    if is_all_templates(data) and data.edges is not None:
        y, error, *heights = (
            np.repeat(own * data.per_width, 2)
            for own in (data.expected, data.expected_error, *parts.values())
        )
        x, components = np.repeat(data.edges, 2)[1:-1], dict(zip(parts, heights, strict=True))
        curve = FittedCurve(x=x, y=y, error=error, components=components)
        data = data.model_copy(update={"curve": curve})
    return data, parts


def _joined(data: Dataset, starts: Any, rebin: int) -> Dataset:
    """The model's errors in neighbouring bins move together, so they add up as they are."""
    assert data.edges is not None

    def summed(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, starts))

    edges, y, seen = np.r_[data.edges[starts], data.edges[-1]], summed(data.y), ~np.isnan(data.y)
    above, below = data.y_high - data.y, data.y - data.y_low
    is_weighted = np.allclose(above[seen], below[seen])  # Poisson bars are longer above
    bars = np.full((2, len(y)), np.nan)
    variances, shown = summed(above**2) if is_weighted else y, ~np.isnan(y)
    bars[:, shown] = count_interval(y[shown], variances[shown])
    sigma, residuals = np.sqrt(summed(data.sigma**2)), summed(data.residuals)
    width, factor = (data.bin_width * rebin, rebin) if data.bin_width else (None, 1)
    if width and width > 1.001 * np.ptp(edges):
        width, factor = float(np.ptp(edges)), len(data.x)
    curve = data.curve and FittedCurve(
        x=data.curve.x,
        y=factor * data.curve.y,
        error=factor * data.curve.error,
        components={name: factor * own for name, own in data.curve.components.items()},
    )
    per_width = factor / np.diff(np.r_[starts, len(data.x)]) if width else 1 / np.diff(edges)
    changes = {"edges": edges, "x_low": edges[:-1], "x_high": edges[1:], "bin_width": width}
    changes |= {"x": (edges[1:] + edges[:-1]) / 2, "per_width": per_width, "curve": curve}
    changes |= {"y": y, "y_low": bars[0], "y_high": bars[1], "used": data.used[starts]}
    changes |= {"expected": summed(data.expected), "expected_error": summed(data.expected_error)}
    changes |= {"sigma": sigma, "residuals": residuals, "pulls": residuals / sigma}
    return data.model_copy(update=changes)
