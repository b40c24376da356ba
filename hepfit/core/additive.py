"""What hepfit's accumulators share: they merge by adding up."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

Columns = Mapping[str, NDArray[Any]]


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
