"""Functions that are not built in, such as corrections, and calling them on some entries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.expr.column import Column, Mask, Offsets, all_present, common_offsets, same_offsets
from hepfit.expr.functions import Values, is_text, widen

_REMEMBERED_CALLS = 32  # bounds the memory under many variations


class Input(NamedTuple):
    """One argument. ``choices``, if there are any, are all the texts that it takes."""

    name: str
    kind: Literal["real", "int", "string", "any"] = "real"
    choices: tuple[str, ...] = ()
    optional: bool = False


@dataclass(frozen=True)
class ExternalFunction:
    """``evaluate`` gets a flat array for each argument, or a plain value for a constant.

    Without ``inputs`` any arguments will do. Without ``evaluate`` a call is only checked: that is
    so for a result that does not exist yet. ``gives`` is None for the user's own code.
    """

    inputs: tuple[Input, ...] | None
    evaluate: Callable[..., Any] | None = None
    gives: type | None = float


def _check_arguments(name: str, inputs: Sequence[Input], arguments: Sequence[Values]) -> None:
    listed = ", ".join(f"[{one.name}]" if one.optional else one.name for one in inputs)
    least = sum(not one.optional for one in inputs)
    if not least <= len(arguments) <= len(inputs):
        wanted = f"{least} to {len(inputs)}" if least < len(inputs) else str(least)
        noun = "argument" if wanted == "1" else "arguments"
        raise HepfitError(f"{name}({listed}) takes {wanted} {noun}, not {len(arguments)}")
    for one, values in zip(inputs, arguments, strict=False):
        if one.kind != "any" and is_text(values) != (one.kind == "string"):
            example = f', such as "{one.choices[0]}"' if one.choices else " in quotes"
            problem = "must be a number, not text" if is_text(values) else f"must be text{example}"
        elif one.kind == "int" and values.dtype.kind == "f":
            problem = "must be a whole number: check the order, or write int(...)"
        elif one.choices and not values.ndim and str(values) not in one.choices:
            problem = f'cannot be "{values}"{suggest(str(values), one.choices)}'
        else:
            continue
        raise HepfitError(f"{name}({listed}): {one.name} {problem}")


def _evaluated(name: str, evaluate: Callable[..., Any], arguments: list[Any], size: int) -> Values:
    try:
        result = np.asarray(evaluate(*arguments))
    except MemoryError:
        raise
    except Exception as error:  # in the user's own code, it can be anything
        cause = error if isinstance(error, HepfitError) else f"{type(error).__name__}: {error}"
        raise HepfitError(f"correction '{name}': {cause}") from error
    has_arrays = any(isinstance(one, np.ndarray) for one in arguments)
    shapes = [(size,), (size, 1)] + [()] * (not has_arrays)
    if result.dtype.kind not in "biuf" or result.shape not in shapes:
        raise HepfitError(
            f"correction '{name}' must give one number for each of {size} entries, "
            f"but gave {result.dtype} of shape {result.shape}"
        )
    return widen(result.reshape(-1))


class Calls:
    """Calls functions on one chunk, and remembers at which entries each call was made."""

    def __init__(self, events: int) -> None:
        self._events = events
        self._made: dict[object, Column] = {}

    def __call__(
        self,
        key: object,
        name: str,
        function: ExternalFunction,
        arguments: list[Column],
        reached: Callable[[Offsets], Mask],
    ) -> Column:
        """The result is absent where an argument is, and may be where it is not ``reached``."""
        if function.inputs is not None:
            _check_arguments(name, function.inputs, [one.values for one in arguments])
        offsets = common_offsets(arguments)
        if not any(one.values.ndim for one in arguments):
            if function.evaluate is None:
                return Column(np.asarray(np.nan))
            constants = [one.values.item() for one in arguments]
            return Column(_evaluated(name, function.evaluate, constants, 1).reshape(()))
        arguments = [one.spread(offsets) for one in arguments]
        made = self._made.pop(key, None)
        if made is None or not all(map(same_offsets, made.offsets, offsets)):
            size = offsets[-1][-1] if offsets else self._events
            # Until the user's code has answered, its type is unknown. Booleans serve for any.
            made = Column(np.zeros(size, function.gives or bool), offsets, np.zeros(size, bool))
        assert made.present is not None
        wanted = all_present([reached(offsets), ~made.present, *(a.present for a in arguments)])
        assert wanted is not None
        if function.evaluate and len(places := np.flatnonzero(wanted)):
            given = [
                widen(a.values[places]) if a.values.ndim else a.values.item() for a in arguments
            ]
            fresh = _evaluated(name, function.evaluate, given, len(places))
            values = made.values.astype(np.result_type(made.values, fresh))
            values[places] = fresh
            made = Column(values, offsets, made.present | wanted)
        self._made = dict(list(self._made.items())[-_REMEMBERED_CALLS:]) | {key: made}
        return Column(made.values, offsets) if np.all(made.present) else made
