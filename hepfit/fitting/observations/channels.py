"""One set of data with its model, of whichever kind, as a mapping from keywords."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.histogram import as_histogram
from hepfit.fitting.costs.base import Given
from hepfit.fitting.observations import whole_numbers
from hepfit.fitting.observations.base import Observed
from hepfit.fitting.observations.events import observe_events
from hepfit.fitting.observations.histograms import observe_efficiency, observe_histogram
from hepfit.fitting.observations.points import has_names, observe_points
from hepfit.fitting.options import Region, checked

Channel = Mapping[str, Any]
LABELS = ("label", "unit", "y_label")
# The keys that hold each kind of data, and the further keys that go with it.
KINDS = {
    ("histogram",): ("method", "bins"),
    ("values",): ("weight", "bins"),
    ("x", "y"): ("yerr", "xerr", "covariance"),
    ("passed", "total"): ("bins",),
}


def kind_of(channel: Any) -> tuple[str, ...]:
    """The keys that hold a channel's data."""
    keys = set(channel) if isinstance(channel, Mapping) else set()
    kinds = [kind for kind in KINDS if keys.issuperset(kind)]
    if len(kinds) != 1 or "model" not in keys:
        raise HepfitError(
            "a channel is a dict with 'model' and one of 'histogram', 'values', 'x' and 'y', or "
            "'passed' and 'total'"
        )
    known = [*kinds[0], *KINDS[kinds[0]], "model", *Region.model_fields, *LABELS]
    for key in keys.difference(known):
        raise HepfitError(f"unknown setting '{key}'{suggest(str(key), known)}")
    return kinds[0]


def method_of(channel: Channel) -> str:
    methods = {"values": "unbinned", "x": "least_squares", "passed": "binomial"}
    return next(
        (methods[key] for key in methods if key in channel), channel.get("method", "poisson")
    )


def variables_of(channel: Channel) -> tuple[str, ...] | None:
    """The names of a curve's variables; None for a spectrum."""
    if "x" in channel and has_names(channel["x"]):
        return tuple(map(str, channel["x"]))
    return ("x",) if channel.keys() & {"x", "passed"} else None


def observe(channel: Channel, given: Given) -> Observed:
    kind, model = kind_of(channel), channel["model"]
    region = checked(Region, **{name: channel.get(name) for name in Region.model_fields})
    data, bins = [channel[key] for key in kind], channel.get("bins")
    read = whole_numbers.Reinterpreted(data, model, region)
    if kind == ("values",):
        read = whole_numbers.of_events(data[0], model, region, bins)
        weight = channel.get("weight")
        observed = observe_events(data[0], weight, read.model, read.region, read.bins, given)
        if read.is_binned:
            observed = replace(observed, term=observed.term.binned)
    elif kind == ("x", "y"):
        yerr, xerr, covariance = map(channel.get, KINDS[kind])
        observed = observe_points(data[0], data[1], model, yerr, xerr, covariance, region, given)
    else:
        data = [as_histogram(one) for one in data]
        data = data if bins is None else [one.merged(bins) for one in data]
        read = whole_numbers.of_histograms(data, model, region)
        data, model, region, *_ = read
        if kind == ("histogram",):
            observed = observe_histogram(data[0], model, method_of(channel), region, given)
        else:
            observed = observe_efficiency(data[0], data[1], model, region, given)
    labels = {name: channel[name] for name in LABELS if channel.get(name) is not None}
    return replace(observed, shown=observed.shown | labels, notes=read.notes, model=read.model)
