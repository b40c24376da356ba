"""A fitted model, or one of its parts, as a function."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hepfit.core.arrays import as_floats
from hepfit.core.errors import HepfitError, known_name, suggest
from hepfit.core.results import Floats
from hepfit.fitting.minimise.minimum import Minimum


def channel_and_part(found: Minimum, of: str | None) -> tuple[str, str | None]:
    """What a name such as ``sig``, ``CHANNEL`` or ``CHANNEL.sig`` stands for."""
    terms = found.problem.terms
    known: dict[str | None, tuple[str, str | None]] = {}
    for key, term in terms.items():
        parts = [name for name in term.model.part_names if name]
        if len(terms) == 1:
            known[None] = key, None
            known |= {name: (key, name) for name in parts}
        if len(terms) > 1 or key != "data":
            known[key] = key, None
            known |= {f"{key}.{name}": (key, name) for name in parts}
    if of not in known:
        problem = f"the model has no part '{of}'" if of else "name a channel, or a part of one"
        raise HepfitError(problem + suggest(of or "", filter(None, known)))
    return known[of]


def evaluated(found: Minimum, x: Any, of: str | None, with_error: bool) -> Any:
    key, part = channel_and_part(found, of)
    model, columns = found.problem.terms[key].model, found.problem.columns[key]
    variables = getattr(model, "variables", ("x",))
    if not isinstance(x, Mapping) and len(variables) > 1:
        raise HepfitError(f"give x as a dict with {' and '.join(variables)}")
    named = x if isinstance(x, Mapping) else {variables[0]: x}
    arrays = np.broadcast_arrays(
        *(as_floats(named[known_name(name, named, "array for")], name) for name in variables)
    )
    flat = {name: array.ravel() for name, array in zip(variables, arrays, strict=True)}

    def function(values: Floats) -> Floats:
        theta = values[..., columns]
        return model.values(theta, flat) if part is None else model.part_values(theta, flat)[part]

    with np.errstate(all="ignore"):
        if not with_error:
            return function(found.values).reshape(arrays[0].shape)[()]
        return tuple(array.reshape(arrays[0].shape)[()] for array in found.propagate(function))
