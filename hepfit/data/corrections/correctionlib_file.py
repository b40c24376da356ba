"""One correction of a correctionlib file, evaluated by that library."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, import_extra, known_name
from hepfit.core.results import Floats
from hepfit.expr.calls import ExternalFunction, Input
from hepfit.expr.lookups import by_value

_TYPES = {"real": np.float64, "int": np.int64}


def from_correctionlib(content: dict[str, Any], name: str | None, path: str) -> ExternalFunction:
    """Only what this correction needs is kept, since it travels to a cluster with every job."""
    import_extra("correctionlib", "correctionlib", f"reading {path}")
    try:
        plain = {one["name"]: one for one in content["corrections"]}
        compound = {one["name"]: one for one in content.get("compound_corrections") or ()}
        name = _chosen(name, [*plain, *compound], path)
        stack = [plain[key] for key in ([name] if name in plain else compound[name]["stack"])]
        needed = {
            "schema_version": content["schema_version"],
            "corrections": list({one["name"]: one for one in stack}.values()),
            "compound_corrections": [] if name in plain else [compound[name]],
        }
        text = json.dumps(needed)
        categories = list(_categories(stack))
        inputs = tuple(
            Input(one.name, one.type, _choices(one.name, categories) * (one.type == "string"))
            for one in _evaluator(text, name).inputs
        )
    except HepfitError:
        raise
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise HepfitError(f"correctionlib cannot read {path}: {cause}", key=("file",)) from None
    return ExternalFunction(inputs, _Correction(text, name, inputs))


def _chosen(name: str | None, known: list[str], path: str) -> str:
    if name is None and len(known) != 1:
        listed = ", ".join(known[:20]) + ", ..." * (len(known) > 20)
        raise HepfitError(f"{path} has {len(known)} corrections: choose with 'name' from {listed}")
    return known_name(name or known[0], known, "correction", ("name",))


def _categories(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and node.get("nodetype") == "category":
        yield node
    for child in node.values() if isinstance(node, dict) else node:
        if isinstance(child, dict | list):
            yield from _categories(child)


def _choices(name: str, categories: list[dict[str, Any]]) -> tuple[str, ...]:
    """The keys that an input may have; none if there is a default for the others."""
    own = [one for one in categories if one["input"] == name]
    if any(one.get("default") is not None for one in own):
        return ()
    return tuple(dict.fromkeys(item["key"] for one in own for item in one["content"]))


@lru_cache(maxsize=64)
def _evaluator(text: str, name: str) -> Any:
    library = import_extra("correctionlib", "correctionlib", "a correction")
    corrections = library.CorrectionSet.from_string(text)
    return corrections[name] if name in list(corrections) else corrections.compound[name]


@dataclass(frozen=True)
class _Correction:
    text: str
    name: str
    inputs: tuple[Input, ...]

    def __call__(self, *arguments: Any) -> Floats:
        """NaN in an argument gives NaN. The library takes one text at a time."""
        shape = np.broadcast_shapes(*map(np.shape, arguments), (1,))
        given = dict(zip(self.inputs, arguments, strict=True))
        texts = [one for one in given if one.kind == "string"]
        numbers = {
            one: np.broadcast_to(np.asarray(value, _TYPES[one.kind]), shape)
            for one, value in given.items()
            if one not in texts
        }
        usable = ~np.any([np.zeros(shape), *map(np.isnan, numbers.values())], axis=0)
        result = np.full(shape, np.nan)
        for key, mask in by_value([given[one] for one in texts]):
            if (rows := usable & mask).any():
                own = dict(zip(texts, key, strict=True)) | {k: v[rows] for k, v in numbers.items()}
                result[rows] = self._evaluate([own[one] for one in self.inputs])
        return result

    def _evaluate(self, arguments: list[Any]) -> Any:
        try:
            return _evaluator(self.text, self.name).evaluate(*arguments)
        except (RuntimeError, IndexError, ValueError) as error:
            size = max(map(np.size, arguments))
            if size == 1:
                values = [np.asarray(one).item() for one in arguments]
                raise HepfitError(self._explained(str(error), values)) from None
        # Halving leads to the first entry at fault.
        halves = (slice(size // 2), slice(size // 2, None))
        parts = ([a if isinstance(a, str) else a[half] for a in arguments] for half in halves)
        return np.concatenate([self._evaluate(part) for part in parts])

    def _explained(self, said: str, values: list[Any]) -> str:
        shown = [
            f"{one.name} = {format(value, '.7g') if one.kind == 'real' else repr(value)}"
            for one, value in zip(self.inputs, values, strict=True)
        ]
        found = re.search(r"(above|below|not available).* argument (\d+) val(?:ue)?: (.*)", said)
        if found:
            # A compound correction counts the inputs of its part at fault, so the value must fit.
            printed = [f"{one:f}" if isinstance(one, float) else str(one) for one in values]
            fitting = [place for place, one in enumerate(printed) if one == found[3]]
            if fitting:
                place = int(found[2]) if int(found[2]) in fitting else fitting[0]
                problem = "has no value" if "not" in found[1] else f"is {found[1]} its range"
                others = ", ".join(shown[:place] + shown[place + 1 :])
                return f"{shown[place]} {problem}" + f" (with {others})" * bool(others)
        return f"at {', '.join(shown)}: {said}"
