"""Element-wise operations on NumPy arrays, with the results of float64 and int64 arithmetic.

Narrow types stay narrow wherever widening could not change the answer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.expr.tmath import TMATH

Values = NDArray[Any]


def is_text(values: Values) -> bool:
    return values.dtype.kind in "UT"


def widen(values: Values) -> Values:
    """Numbers as float64 or int64. Only what int64 cannot hold stays uint64."""
    kind = values.dtype.kind
    if kind not in "fiu" or (values.dtype == np.uint64 and values.max(initial=0) >= 2**63):
        return values
    return values.astype(np.float64 if kind == "f" else np.int64, copy=False)


def truth(values: Values) -> Values:
    if is_text(values):
        raise HepfitError('text is not a condition: compare it, as in label == "b"')
    return values if values.dtype.kind == "b" else np.asarray(values != 0)


def whole(values: Values, purpose: str) -> Values:
    """As 64-bit integers. Floats may hold them: a TNtuple has nothing else."""
    if values.dtype.kind == "f":
        wrong = ~((values == np.trunc(values)) & (np.abs(values) < 2.0**63))
        if wrong.any():
            raise HepfitError(f"{purpose} needs whole numbers, not {values[wrong].flat[0]:g}")
    return widen(values) if values.dtype.kind in "iu" else values.astype(np.int64)


def _special(function: str, *values: Values) -> Any:
    import scipy.special

    return getattr(scipy.special, function)(*values)


def _wrapped(angle: Values) -> Any:
    return angle - 2 * np.pi * np.rint(angle / (2 * np.pi))


# Functions of float64 that give float64: how many arguments each takes, and the function.
_UFUNCS = """sqrt cbrt square exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh asin
    acos atan asinh acosh atanh atan2 hypot floor ceil trunc rint sign copysign degrees radians"""
REAL: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (getattr(np, name).nin, getattr(np, name)) for name in _UFUNCS.split()},
    **{name: (1, partial(_special, name)) for name in ("erf", "erfc", "erfinv", "gamma")},
    "lgamma": (1, partial(_special, "gammaln")),
    "sigmoid": (1, partial(_special, "expit")),
    "wrap_phi": (1, _wrapped),
    "float": (1, np.positive),
    "pow": (2, np.power),
    "/": (2, np.divide),
}


def _real(function: Callable[..., Any], *values: Values) -> Any:
    if isinstance(function, np.ufunc):
        return function(*values, dtype=np.float64)
    return function(*(part.astype(np.float64, copy=False) for part in values))


def _arithmetic(function: np.ufunc, *values: Values) -> Any:
    if any(part.dtype.kind == "f" for part in values):
        return function(*values, dtype=np.float64)
    if any(part.dtype == np.uint64 and widen(part).dtype == np.uint64 for part in values):
        raise HepfitError("an integer is too large for int64 arithmetic: wrap it in float(...)")
    return function(*values, dtype=np.int64, casting="unsafe")


def _exact(function: np.ufunc, *values: Values) -> Any:
    """For a function whose result is one of its arguments, but for the sign."""
    if all(part.dtype == np.float32 for part in values):
        return function(*values)
    return _arithmetic(function, *values)


def _integers(a: Values, b: Values, purpose: str) -> tuple[Values, Values]:
    a, b = whole(a, purpose), whole(b, purpose)
    return (a, b) if a.dtype == b.dtype else (a.astype(np.uint64), b.astype(np.uint64))


def _division(function: np.ufunc, a: Values, b: Values) -> Any:
    if "f" in (a.dtype.kind, b.dtype.kind):
        return function(a, b, dtype=np.float64)
    result = function(*_integers(a, b, "a remainder"))
    return result if b.all() else np.where(b == 0, function(a, 0.0, dtype=np.float64), result)


def _remainder(a: Values, b: Values, signed: bool = True) -> Any:
    """``%``, as far as ROOT (which truncates its operands) and Python agree on it."""
    result = _division(np.mod, a, b)
    differ = (a < 0) != (b < 0) if signed else np.False_
    for part in (a, b):
        if part.dtype.kind == "f":
            differ = differ | (np.abs(part - np.trunc(part)) > 0)
    if np.any(differ & (np.abs(result) > 0)):
        raise HepfitError(
            "ROOT and Python differ on % for negative or fractional numbers: write mod(a, b) for "
            "the sign of b as in Python, or fmod(a, b) for the sign of a as in C"
        )
    return result


def _round(values: Values) -> Any:
    result = _real(np.rint, values)
    if np.any(np.abs(values) - np.abs(result) == 0.5):
        raise HepfitError(
            "C and Python round halves differently: write rint(x) for the even neighbour, "
            "or floor(x + 0.5)"
        )
    return result


def _bits(function: np.ufunc, a: Values, b: Values) -> Any:
    if a.dtype.kind == b.dtype.kind == "b":
        return function(a, b)
    return function(*_integers(a, b, "a bit operation"))


def _shift(function: np.ufunc, a: Values, b: Values) -> Any:
    if np.any((b < 0) | (b > 63)):
        raise HepfitError("a shift must be by 0 to 63 bits")
    return function(*_integers(a, b, "a shift"))


def _complement(values: Values) -> Any:
    return ~values if values.dtype.kind == "b" else ~whole(values, "~")


def _invert(values: Values) -> Any:
    if values.dtype.kind != "b":
        raise HepfitError("~ of a number flips its bits, and is nearly always true: write x == 0")
    return ~values


def _power(a: Values, b: Values) -> Any:
    if a.dtype.kind == b.dtype.kind == "b":
        raise HepfitError("^ is a power: for 'one of two conditions' write (a) != (b)")
    return np.power(a, b, dtype=np.float64)


def _count(values: Values) -> Any:
    if values.dtype.kind in "iu":
        raise HepfitError("count of integers is ambiguous: write len(x), or count(x != 0)")
    return values if values.dtype.kind == "b" else np.ones(values.shape, bool)


def _compare(function: np.ufunc, a: Values, b: Values) -> Any:
    if is_text(a) != is_text(b):
        raise HepfitError("text is compared with a number")
    if a.ndim and not b.ndim:
        if a.dtype.kind in "iu" and b.dtype.kind in "iu":
            return function(a, int(b))  # exact for a Python integer, without widening
        if a.dtype == np.float32 and function not in (np.equal, np.not_equal):
            return function(a, _float32_bound(float(b), function in (np.less, np.greater_equal)))
    return function(a, b)


def _float32_bound(bound: float, upward: bool) -> np.float32:
    """The float32 next to ``bound``, on the side where comparing with it gives the same answers."""
    nearest = np.float32(bound)
    if float(nearest) < bound if upward else float(nearest) > bound:
        return np.float32(np.nextafter(nearest, np.float32(np.inf if upward else -np.inf)))
    return nearest


def _where(condition: Values, a: Values, b: Values) -> Any:
    if is_text(a) != is_text(b):
        raise HepfitError("one choice is text and the other a number")
    return np.where(truth(condition), *((a, b) if a.dtype == b.dtype else (widen(a), widen(b))))


COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}
EXACT = {"abs": np.abs, "negative": np.negative, "minimum": np.minimum, "maximum": np.maximum}
# These refuse some values, so they must not see the filler that stands for an absent one.
CHOOSY: dict[str, Callable[..., Any]] = {
    "%": _remainder,
    "remainder_size": partial(_remainder, signed=False),
    "round": _round,
    "int": lambda values: whole(np.trunc(values) if values.dtype.kind == "f" else values, "int"),
    "&": partial(_bits, np.bitwise_and),
    "|": partial(_bits, np.bitwise_or),
    "<<": partial(_shift, np.left_shift),
    ">>": partial(_shift, np.right_shift),
    "complement": _complement,
}
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: partial(_real, function) for name, (_, function) in REAL.items()},
    **{name: partial(_real, function) for name, (_, function) in TMATH.items()},
    **{name: partial(_compare, function) for name, function in COMPARISONS.items()},
    **{name: partial(_arithmetic, function) for name, function in ARITHMETIC.items()},
    **{name: partial(_exact, function) for name, function in EXACT.items()},
    **CHOOSY,
    "^": _power,
    "//": partial(_division, np.floor_divide),
    "mod": partial(_division, np.mod),
    "fmod": partial(_division, np.fmod),
    "~": _invert,
    "!": lambda values: ~truth(values),
    "&&": lambda a, b: truth(a) & truth(b),
    "||": lambda a, b: truth(a) | truth(b),
    "bool": truth,
    "counted": _count,
    "where": _where,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
}
_TAKE_TEXT = ("==", "!=", "where", "counted", "bool", "!", "&&", "||")


def apply(operation: str, *values: Values) -> Values:
    """One operation. The caller silences NumPy's floating-point warnings."""
    if operation not in _TAKE_TEXT and any(map(is_text, values)):
        raise HepfitError("text can only be compared, with ==, != or in")
    return np.asarray(ELEMENTWISE[operation](*values))
