"""What hepfit's accumulators share: they merge by adding up, and bin a column only once."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, ClassVar, Self, TypeVar

from numpy.typing import NDArray

from hepfit.core.numpy_speed import Packed, packed
from hepfit.core.results import Floats

Columns = Mapping[str, NDArray[Any]]
Work = TypeVar("Work")


class SharedColumns(dict[str, NDArray[Any]]):
    """Columns whose arrays other accumulators get too, with the same or with other weights."""

    def __init__(self, columns: Columns, done: dict[Hashable, Any]) -> None:
        super().__init__(columns)
        self.done = done


def once(columns: Columns, names: Iterable[str], what: Hashable, work: Callable[[], Work]) -> Work:
    """``work()``, done once for all who get these arrays. ``what`` holds all else that it uses."""
    if not isinstance(columns, SharedColumns):
        return work()
    arrays = [columns[name] for name in names]
    key = what, *map(id, arrays)
    if key not in columns.done:
        columns.done[key] = work(), arrays  # An id is unique only while its array lives.
    return columns.done[key][0]  # type: ignore[no-any-return]


class Weights:
    """With what several accumulators need to know of them."""

    def __init__(self, values: Floats) -> None:
        self.values, self.packed = values, packed(values)
        self.has_zeros = bool((values == 0).any())


def shared_weights(columns: Columns, weight: Floats | None) -> Weights | None:
    """Only the latest are kept: all who use them follow one another."""
    if weight is None:
        return None
    done = columns.done if isinstance(columns, SharedColumns) else {}
    if Weights not in done or done[Weights].values is not weight:
        done[Weights] = None  # so that the next ones get memory that is still cached
        done[Weights] = Weights(weight)
    return done[Weights]  # type: ignore[no-any-return]


def packed_once(columns: Columns, weight: Floats | None) -> Packed | None:
    weights = shared_weights(columns, weight)
    return weights.packed if weights else None


class Additive:
    """The attributes named in ``ADDED`` are numbers, arrays, accumulators, or dicts of those."""

    ADDED: ClassVar[tuple[str, ...]]

    def merge(self, other: Self) -> None:
        for name in self.ADDED:
            setattr(self, name, _added(getattr(self, name), getattr(other, name)))


def _added(own: Any, other: Any) -> Any:
    if isinstance(own, dict):
        for key, more in other.items():
            own[key] = _added(own[key], more) if key in own else more
    elif hasattr(own, "merge"):
        own.merge(other)
    else:
        own += other
    return own
