"""The functions and constants that an expression can name, and the operations they stand for."""

import math
import re
from collections.abc import Callable, Container, Iterable
from functools import partial

from hepfit.core.errors import HepfitError, suggest
from hepfit.expr.functions import REAL
from hepfit.expr.nodes import Node, Value, call, combine, constant
from hepfit.expr.tmath import TMATH

LIBRARY = re.compile(r"^(?:(?:ROOT|TMath|std|VecOps|Math|TVector2)::|(?:np|numpy|math|ak)\.)+")

# A branch, a definition or a parameter's value of the same name comes first.
CONSTANTS: dict[str, Value] = {
    **dict.fromkeys(("pi", "np.pi", "numpy.pi", "math.pi", "M_PI"), math.pi),
    **dict.fromkeys(("np.e", "numpy.e", "math.e"), math.e),
    **dict.fromkeys(("inf", "np.inf", "numpy.inf", "math.inf"), math.inf),
    **dict.fromkeys(("nan", "np.nan", "numpy.nan", "math.nan"), math.nan),
    **dict.fromkeys(("true", "True", "kTRUE"), True),
    **dict.fromkeys(("false", "False", "kFALSE"), False),
}


def power(base: Node, exponent: Node, operation: str = "pow") -> Node:
    if exponent.operation == "constant" and exponent.value == 2:
        return call("square", base)
    return call(operation, base, exponent)


def is_in(item: Node, choices: Node) -> Node:
    parts = choices.arguments if choices.operation == "list" else ()
    if not parts:
        raise HepfitError("'in' needs a list of values, as in flavour in [4, 5]")
    return combine("||", [call("==", item, choice) for choice in parts])


def _extreme(reduction: str, pairwise: str, *parts: Node) -> Node:
    return call(reduction, *parts) if len(parts) == 1 else combine(pairwise, list(parts))


def _root_extreme(reduction: str, values: Node, condition: Node | None = None) -> Node:
    """Max$ and its kin give 0 where there is nothing to choose from."""
    if condition is not None:
        values = call("item", values, call("bool", condition))
    return call("where", call(">", call("size", values), 0), call(reduction, values), 0)


def _gaus(x: Node, mean: Node | float = 0.0, sigma: Node | float = 1.0) -> Node:
    return call("exp", call("*", -0.5, call("square", call("/", call("-", x, mean), sigma))))


def _delta_phi(phi1: Node, phi2: Node) -> Node:
    return call("wrap_phi", call("-", phi1, phi2))


def _delta_r(eta1: Node, phi1: Node, eta2: Node, phi2: Node) -> Node:
    return call("hypot", call("-", eta1, eta2), _delta_phi(phi1, phi2))


def _nearest(eta1: Node, phi1: Node, eta2: Node, phi2: Node, within: Node | None = None) -> Node:
    index = call("nearest", eta1, phi1, eta2, phi2)
    if within is None:
        return index
    return call("where", call("<", call("min_delta_r", *index.arguments), within), index, -1)


def _four_momentum(pt: Node, eta: Node, phi: Node, mass: Node) -> list[Node]:
    energy = call("hypot", call("*", pt, call("cosh", eta)), mass)
    factors = (call("cos", phi), call("sin", phi), call("sinh", eta))
    return [energy, *(call("*", pt, factor) for factor in factors)]


def _invariant_mass(*parts: Node) -> Node:
    """Of all objects of one collection, or of several objects given one after the other."""
    momenta = [_four_momentum(*parts[start : start + 4]) for start in range(0, len(parts), 4)]
    if len(momenta) == 1:
        total = [call("sum_of_some", component) for component in momenta[0]]
    else:
        total = [combine("+", list(components)) for components in zip(*momenta, strict=True)]
    energy, *momentum = (call("square", component) for component in total)
    return call("sqrt", call("maximum", call("-", energy, combine("+", momentum)), 0.0))


_NUMBERS = {"pi": math.pi, "twopi": 2 * math.pi, "piover2": math.pi / 2, "e": math.e}
_PLAIN = {
    **{function: count for function, (count, _) in REAL.items() if function != "/"},
    **dict.fromkeys(("abs", "round", "int", "bool", "isnan", "isinf", "isfinite"), 1),
    **dict.fromkeys(("sum", "prod", "len", "index", "argmin", "argmax", "argsort"), 1),
    **dict.fromkeys(("minimum", "maximum", "mod", "fmod", "alt"), 2),
    "where": 3,
}
# Each function's possible numbers of arguments, and what builds its node.
_FUNCTIONS: dict[str, tuple[Container[int], Callable[..., Node]]] = {
    **{function: ((count,), partial(call, function)) for function, count in _PLAIN.items()},
    **{function: (counts, partial(call, function)) for function, (counts, _) in TMATH.items()},
    "pow": ((2,), power),
    "sign": ((1, 2), lambda *parts: call("sign" if len(parts) == 1 else "copysign", *parts)),
    "clip": ((3,), lambda x, low, high: call("minimum", call("maximum", x, low), high)),
    "gaus": ((1, 2, 3), _gaus),
    "at": ((2,), partial(call, "item")),
    "firsts": ((1,), lambda x: call("item", x, 0)),
    "isin": ((2,), is_in),
    "logical_and": ((2,), partial(call, "&&")),
    "logical_or": ((2,), partial(call, "||")),
    "logical_not": ((1,), partial(call, "!")),
    "min": (range(1, 1000), partial(_extreme, "min", "minimum")),
    "max": (range(1, 1000), partial(_extreme, "max", "maximum")),
    "any": ((1,), lambda x: call("any", call("bool", x))),
    "all": ((1,), lambda x: call("all", call("bool", x))),
    "count": ((1,), lambda x: call("sum", call("counted", x))),
    "count_nonzero": ((1,), lambda x: call("sum", call("bool", x))),
    "mean": ((1,), lambda x: call("/", call("sum_of_some", x), call("size", x))),
    "length$": ((1,), partial(call, "size")),
    "min$": ((1,), partial(_root_extreme, "min")),
    "max$": ((1,), partial(_root_extreme, "max")),
    "minif$": ((2,), partial(_root_extreme, "min")),
    "maxif$": ((2,), partial(_root_extreme, "max")),
    "delta_phi": ((2,), _delta_phi),
    "delta_r": ((4,), _delta_r),
    "min_delta_r": ((4,), partial(call, "min_delta_r")),
    "nearest": ((4, 5), _nearest),
    "invariant_mass": (range(4, 100, 4), _invariant_mass),
    **{word: ((0,), partial(constant, value)) for word, value in _NUMBERS.items()},
}
_SYNONYMS = {
    **{f"arc{kind}": f"a{kind}" for kind in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **dict.fromkeys(("fabs", "absolute"), "abs"),
    **dict.fromkeys(("size", "num"), "len"),
    **dict.fromkeys(("invariantmass", "invariantmasses", "mass"), "invariant_mass"),
    "power": "pow",
    "sq": "square",
    "ln": "log",
    "nint": "rint",
    "double": "float",
    "lngamma": "lgamma",
    "tgamma": "gamma",
    "erfinverse": "erfinv",
    "finite": "isfinite",
    "deg2rad": "radians",
    "rad2deg": "degrees",
    "phi_mpi_pi": "wrap_phi",
    "sum$": "sum",
    **dict.fromkeys(("alt$", "fill_none"), "alt"),
    "deltaphi": "delta_phi",
    "deltar": "delta_r",
}
# Spellings whose meaning is not that of their lower-case, unprefixed form.
_SPELT = {"np.round": "rint", "numpy.round": "rint", "ak.count": "length$"}
_SPELT |= {function: function for function in TMATH}
_REFUSED = {
    "DeltaR": (
        "libraries order this function's arguments differently: write delta_r(eta1, phi1, eta2, "
        "phi2)"
    ),
    "DeltaPhi": (
        "libraries differ on this function's sign: write delta_phi(phi1, phi2), which is phi1 - "
        "phi2"
    ),
}


def _meant(written: str) -> str:
    bare = LIBRARY.sub("", written).lower()
    return _SPELT.get(written) or _SYNONYMS.get(bare, bare)


def is_built_in(function: str) -> bool:
    return function in _REFUSED or _meant(function) in _FUNCTIONS


def unknown_function(written: str, corrections: Iterable[str] = ()) -> HepfitError:
    bare = LIBRARY.sub("", written).rpartition(".")[2]
    if spelt := [one for one in TMATH if one.lower() == f"tmath::{bare.lower()}"]:
        return HepfitError(f"unknown function '{written}'; did you mean '{spelt[0]}'?")
    return HepfitError(f"unknown function '{written}'{suggest(bare, [*corrections, *_FUNCTIONS])}")


def function_call(written: str, arguments: list[Node]) -> Node:
    """The node for a function as the user spelt it."""
    bare = LIBRARY.sub("", written)
    if bare in _REFUSED:
        raise HepfitError(f"{bare} is ambiguous, since {_REFUSED[bare]}")
    if (function := _meant(written)) not in _FUNCTIONS:
        if not written.isidentifier():
            raise unknown_function(written)
        return call("call", written, *arguments)
    counts, build = _FUNCTIONS[function]
    if len(arguments) not in counts:
        allowed = [str(count) for count in range(13) if count in counts]
        wanted = " or ".join(allowed) if isinstance(counts, tuple) else ", ".join(allowed[:3])
        more = "" if isinstance(counts, tuple) else ", ..."
        noun = "argument" if wanted == "1" else "arguments"
        raise HepfitError(f"{written} takes {wanted}{more} {noun}, not {len(arguments)}")
    return build(*arguments)
