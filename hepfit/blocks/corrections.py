"""The ``corrections`` key, and how a result offers itself as one."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hepfit.data.corrections import StoredCorrection
from hepfit.expr.calls import Input


class CorrectionEntry(StoredCorrection):
    result: str | None = None
    """A result of this run, such as fits.mass or classifiers.btag.efficiency_maps.main."""
    sweight: str | None = None
    """For a fit: the part whose sWeight the correction gives."""
    over: str | None = None
    """For a histogram: the histogram to divide it by, such as histograms.simulated_pt."""
    normalise: bool = False
    """Scale both histograms to the same sum before dividing, so that only the shape changes."""


class Offer(NamedTuple):
    """What a block's result is as a correction.

    ``inputs`` follow from the config, so that calls are checked before the run. ``function`` gets
    the result (and that of ``over``, if given), and returns the callable. That gets a flat array or
    a constant for each input. To be cached, it is a dataclass or a ``partial`` of a function of
    hepfit, holding only results, arrays and plain values. ``keys`` are those of the correction
    that apply, besides ``result``. ``variations`` gets what ``function`` does, and gives callables
    for variations that come from the correction itself.
    """

    inputs: tuple[Input, ...]
    function: Callable[..., Callable[..., Any]]
    keys: tuple[str, ...] = ()
    variations: Callable[..., Mapping[str, Callable[..., Any]]] = lambda *results: {}
