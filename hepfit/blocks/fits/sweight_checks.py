"""What any entry that is weighted by sWeights is checked for, in its own pass."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hepfit.blocks.context import Context, Reads, Steps, result_of
from hepfit.blocks.fits.sweight_correction import weights_of
from hepfit.blocks.origins import Origin, requests_of
from hepfit.core.additive import Columns
from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.data.request import Request
from hepfit.expr.syntax import shortened
from hepfit.fitting.independence import MOST_ENTRIES, dependence_warning

FITTED = "fitted variable"


class SomeEntries:
    """A bounded number of entries, chosen by a hash of the fitted variable and not by order."""

    def __init__(self) -> None:
        self.columns: dict[str, Floats] = {}

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        joined = {
            name: np.r_[self.columns.get(name, []), np.asarray(values, dtype=np.float64)]
            for name, values in columns.items()
            if values.dtype.kind in "biuf"
        }
        bits = joined[FITTED].view(np.uint64)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
        keep = (
            bits < np.partition(bits, MOST_ENTRIES)[MOST_ENTRIES]
            if len(bits) > MOST_ENTRIES
            else ...
        )
        self.columns = {name: values[keep] for name, values in joined.items()}

    def merge(self, other: Self) -> None:
        if other.columns:
            self.fill(other.columns, None)


def sweights_in(sample: str, weights: Iterable[str], context: Context) -> dict[str, list[str]]:
    """The sWeight corrections among these weights and the sample's, each with its arguments."""
    names = [name for name, one in context.config.corrections.items() if one.sweight]
    found: dict[str, list[str]] = {}
    for member, _ in requests_of(Origin(sample), context.config) if names else ():
        layers = (*member.above, member.sample)
        defined = {name: text for layer in layers for name, text in layer.define.items()}
        texts = [*weights, *(layer.weight for layer in layers if layer.weight)]
        for text in texts:
            texts += [defined.pop(word) for word in re.findall(r"\w+", text) if word in defined]
            found |= {name: own for name in names for own in _arguments(name, text)}
    return found


def _arguments(function: str, text: str) -> Iterator[list[str]]:
    for call in re.finditer(rf"(?<![\w.]){re.escape(function)}\s*\(", text):
        depth, arguments = 0, [""]
        for character in text[call.end() :]:
            if (depth := depth + (character in "([") - (character in ")]")) < 0:
                yield arguments
                break
            if character == "," and not depth:
                arguments.append("")
            else:
                arguments[-1] += character


def fit_behind(correction: str, context: Context) -> str | None:
    path = f"{context.config.corrections[correction].result}."
    return max(
        (n for n in context.config.fits if path.startswith(f"fits.{n}.")), key=len, default=None
    )


def why_no_sweights(corrections: Iterable[str], context: Context) -> Steps[str | None]:
    """Waits for the fits behind these corrections."""
    for name in corrections:
        if source := fit_behind(name, context):
            fit = yield from result_of("fits", source)
            if isinstance(
                why := weights_of(fit, str(context.config.corrections[name].sweight)), str
            ):
                return f"'{source}' gives no sWeights: {why}"
    return None


def checking_sweights(steps: Steps[Any], context: Context) -> Steps[Any]:
    """The same steps, with a warning on each variable that depends on the one that was fitted."""
    if context.variation or not any(one.sweight for one in context.config.corrections.values()):
        return (yield from steps)
    used: dict[str, None] = {}
    kept: dict[Any, Any] = {}
    answer = None
    try:
        while True:
            need = steps.send(answer)
            extra = {} if isinstance(need, tuple) else _companions(need, used, context)
            extra = {key: own for key, own in extra.items() if key not in kept}
            answer = yield {**need, **extra} if extra else need  # type: ignore[dict-item]
            kept |= {key: answer.pop(key).sums for key in extra if key in answer}
    except StopIteration as stop:
        result = stop.value
    except HepfitError as error:
        if kept and (why := (yield from why_no_sweights(used, context))):
            raise HepfitError(f"{error}, since {why}", key=error.key) from error
        raise
    if why := (yield from why_no_sweights(used, context)):
        return result._warned(why)
    tested, warnings = set(), []
    for (_, name, *_), entries in kept.items():
        fit = yield from result_of("fits", source := str(fit_behind(name, context)))
        weights = weights_of(fit, str(context.config.corrections[name].sweight))
        for text, values in entries.columns.items():
            if text != FITTED and (source, text) not in tested and not isinstance(weights, str):
                tested.add((source, text))
                warnings.append(
                    dependence_warning(weights, entries.columns[FITTED], values, shortened(text))
                )
    return result._warned(*filter(None, warnings))


def _companions(
    reads: Reads, used: dict[str, None], context: Context
) -> dict[Any, tuple[str, Request]]:
    """For each sWeighted request, one for some of its entries, unweighted."""
    found = {}
    for sample, request in reads.values():
        if request.start is None or not (request.use_sample_weight or request.weights):
            continue
        for name, arguments in sweights_in(sample, request.weights, context).items():
            used[name] = None
            # Weights from a fit in bins allow for a dependence.
            if len(arguments) == 1:
                texts = [text for text in request.columns.values() if "Entry$" not in text]
                columns = {FITTED: arguments[0]} | {text: text for text in texts}
                own = replace(
                    request, start=SomeEntries, columns=columns, weights=(), use_sample_weight=False
                )
                found["sweights", name, sample, request.cuts, *texts] = sample, own
    return found
