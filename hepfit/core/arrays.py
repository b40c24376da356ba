"""Users' arrays (NumPy, jagged Awkward, pandas, lists) as flat NumPy arrays of one length."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats

WEIGHT_LIMIT = 1e60
# The NaN of a blank cell. Its last bits tell it from one that a computation gave, as R does for NA.
BLANK = np.uint64(0x7FF8_0000_0000_07A2).view(np.float64).item()
_EQUAL_BY_CHANCE = 20  # numbers; lists of fewer may all be equally long, and yet be no table


def flat_arrays(**arrays: Any) -> dict[str, NDArray[Any]]:
    """Flatten the named arrays together, leaving out those that are None.

    Per-event arrays broadcast to jagged ones, and single numbers to everything. Masked and
    missing numbers become NaN. Each array keeps its dtype.
    """
    given = {name: array for name, array in arrays.items() if array is not None}
    given = {name: one_variable(array, name) for name, array in given.items()}
    lengths = {name: len(array) for name, array in given.items() if not _is_single(array)}
    if len(set(lengths.values())) > 1:
        listing = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise HepfitError(f"the arrays differ in length: {listing}")
    if any(_is_nested(array) for array in given.values()):
        return _flatten_nested(given)
    length = max(lengths.values(), default=1)
    return {name: np.broadcast_to(_plain(array), length) for name, array in given.items()}


def event_numbers(*arrays: Any) -> NDArray[np.intp] | None:
    """If an array is jagged: what ``flat_arrays`` turns into each entry's event."""
    return next((np.arange(len(array)) for array in arrays if _is_nested(array)), None)


def one_variable(array: Any, name: str) -> Any:
    """The array, unless it has several columns: flattened, they would pass for more entries.

    Awkward arrays and lists of unequal lengths hold several objects of each event.
    """
    fields = _field_names(array)
    if len(fields) == 1:
        return one_variable(array[fields[0]], name)
    shape = _rectangular_shape(array)
    if fields or sum(size > 1 for size in shape) > 1:
        columns = f"the columns {', '.join(map(str, fields[:6]))}" if fields else f"shape {shape}"
        raise HepfitError(
            f"{name} has {columns}, but one variable is meant: pass one column, or for one-hot "
            "labels their argmax(axis=1). If every number is an entry of its own, use ravel(), "
            "or pass an Awkward array"
        )
    return array


def as_floats(array: Any, name: str) -> Floats:
    """The array in float64, or an error that names it."""
    try:
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise HepfitError(f"{name} must be numbers: {error}") from error


def has_fractions(values: NDArray[Any]) -> bool:
    """Whether any finite value is no whole number. The first few usually tell."""
    return values.dtype.kind == "f" and any(
        (some > np.floor(some)).any() for some in (values[:64], values)
    )


def is_blank(values: Floats) -> NDArray[np.bool_]:
    """Where a number was left out, as opposed to being NaN."""
    return np.equal(np.abs(values).view(np.uint64), np.float64(BLANK).view(np.uint64))


def finite_weights(weight: Any, name: str = "weight") -> Floats | None:
    """Weights in float64; NaN or infinite ones are refused, as is an absurd scale."""
    if weight is None:
        return None
    weights = as_floats(weight, name)
    if not np.isfinite(largest := largest_size(weights)):
        bad = weights.size - np.count_nonzero(np.isfinite(weights))
        raise HepfitError(f"{name} holds {bad} NaN or infinite values among {weights.size}")
    check_weight_scale(largest)
    return weights


def taken(array: NDArray[Any] | None, rows: Any) -> Any:
    """Some rows of an array that may be absent, as weights are."""
    return None if array is None else array[rows]


def largest_size(values: Floats) -> float:
    """max |value|: 0 if there are none, NaN if one is."""
    return float(np.maximum(values.max(initial=0), -values.min(initial=0)))


def check_weight_scale(largest: float) -> None:
    """Errors take sums of weights to the fourth power, which must fit a float64."""
    if largest and not 1 / WEIGHT_LIMIT <= largest <= WEIGHT_LIMIT:
        raise HepfitError(
            f"the largest weight is {largest:.3g}, and must lie between {1 / WEIGHT_LIMIT:g} and "
            f"{WEIGHT_LIMIT:g} for errors to be computed: scale the weights, or cut such entries"
        )


def _is_single(array: Any) -> bool:
    return isinstance(array, str) or not hasattr(array, "__len__") or getattr(array, "ndim", 1) == 0


def _field_names(array: Any) -> list[Any]:
    """Of a dict, a table of Arrow, pandas or Polars, or an array of records."""
    if isinstance(array, Mapping):
        return list(array)
    for attribute in ("fields", "column_names", "columns"):
        # On the class, since a pandas object has its labels as attributes.
        if hasattr(type(array), attribute):
            return list(getattr(array, attribute))
    return list(getattr(getattr(array, "dtype", None), "names", None) or ())


def _rectangular_shape(array: Any) -> tuple[int, ...]:
    if type(array).__module__.startswith("awkward") or not _is_nested(array):
        return ()
    if getattr(array, "ndim", 1) > 1:
        return tuple(array.shape)
    lengths = {-1 if _is_single(row) else len(row) for row in array}
    is_table = len(lengths) == 1 and len(array) * min(lengths) >= _EQUAL_BY_CHANCE
    return (len(array), min(lengths)) if is_table else ()


def _is_nested(array: Any) -> bool:
    if _is_single(array):
        return False
    if type(array).__module__.startswith("awkward") or getattr(array, "ndim", 1) > 1:
        return True
    return isinstance(next(iter(array), None), list | tuple | np.ndarray)


def _plain(array: Any) -> NDArray[Any]:
    if np.ma.is_masked(array):
        return np.asarray(array.astype(np.float64).filled(BLANK))
    values = np.asarray(array)
    if hasattr(type(array), "is_null") and values.dtype == np.float64:  # Arrow and Polars
        return np.where(np.asarray(array.is_null()), BLANK, values)
    return values


def _flatten_nested(arrays: dict[str, Any]) -> dict[str, NDArray[Any]]:
    import awkward as ak

    def jagged(array: Any) -> Any:
        if _is_single(array):
            return array
        if not isinstance(array, ak.Array | list | tuple):
            array = _plain(array)
            array = list(array) if array.dtype == object else array
        # Variable-length lists broadcast from the left: one weight per row.
        return ak.fill_none(ak.from_regular(ak.Array(array), axis=None), BLANK, axis=-1)

    try:
        together = ak.broadcast_arrays(*map(jagged, arrays.values()))
    except ValueError as error:
        raise HepfitError(f"{' and '.join(arrays)} differ in their lengths per event") from error
    return {
        name: ak.to_numpy(ak.flatten(array, axis=None))
        for name, array in zip(arrays, together, strict=True)
    }
