"""What an analysis asks of a sample, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.arrays import check_weight_scale
from hepfit.core.event_pairs import EVENT
from hepfit.core.results import Floats

if TYPE_CHECKING:
    from hepfit.expr import Scope, Selection


class Accumulator(Protocol):
    """Sums whose outcome depends neither on the chunks nor on the order of merging.

    It must pickle, must not write to the arrays it is given, and must take empty ones. If it
    has a method ``shrink``, that is called when a job has filled it and it starts to wait.
    ``merge`` may take over parts of ``other``, which is not used again.
    """

    def fill(self, columns: Mapping[str, NDArray[Any]], weight: Floats | None) -> None: ...

    def merge(self, other: Self) -> None: ...


@dataclass(frozen=True)
class Request:
    """Fill ``start()`` with the entries that pass the sample's cut and ``cuts``.

    ``columns`` maps names to expressions. They are broadcast with the cuts and the weights (the
    sample's, times ``weights``), and flattened. ``start`` is a class or a ``functools.partial`` of
    one, with only what determines the sums as arguments, since they key the cache. Without
    ``start`` the expressions are only checked: that announces a second pass before the first.

    ``before_cuts`` leaves out the sample's cut. ``narrow`` hands over columns in their stored type,
    such as float32, instead of float64 and int64. ``member`` picks one member of a combined sample.
    The columns named in ``for_objects`` are left out where the entries are events.
    """

    start: Callable[[], Accumulator] | None
    columns: Mapping[str, str]
    cuts: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    use_sample_weight: bool = True
    before_cuts: bool = False
    narrow: bool = False
    member: str | None = None
    for_objects: tuple[str, ...] = ()

    @property
    def expressions(self) -> tuple[str, ...]:
        return (*self.columns.values(), *self.cuts, *self.weights)

    def selected(self, scope: "Scope") -> "Selection":
        return scope.select(self.columns, self.cuts, self.weights, self.narrow, self.for_objects)

    def in_sample(self, cut: str | None, weight: str | None) -> Self:
        """With a sample's cut and weight written in front of its own, as far as they apply."""
        cuts = () if cut is None or self.before_cuts else (cut,)
        weights = (weight,) if weight is not None and self.use_sample_weight else ()
        return replace(self, cuts=cuts + tuple(self.cuts), weights=weights + tuple(self.weights))


def spectrum_request(
    start: Callable[[], Accumulator],
    columns: Mapping[str, str],
    cuts: tuple[str, ...] = (),
    weights: tuple[str, ...] = (),
) -> Request:
    """With the column ``event`` wherever an event can have several entries."""
    columns = {**columns, "event": EVENT}
    return Request(start, columns, cuts, weights, narrow=True, for_objects=("event",))


@dataclass
class Filled:
    """A request's accumulator, and a count of what never reached it.

    ``sum_of_weights`` is the sample's, before any cut: see ``SampleSummary``.
    """

    sums: Any
    per_event: bool = True
    bad_weights: int = 0
    absent: int = 0
    sum_of_weights: float | None = None
    largest_weight: float = 0.0

    def fill(self, selection: "Selection") -> None:
        self.largest_weight = max(self.largest_weight, selection.largest_weight)
        if self.largest_weight > 1:  # whether all are too small shows only at the end
            check_weight_scale(self.largest_weight)
        self.sums.fill(selection.columns, selection.weight)
        self.per_event &= selection.per_event
        self.bad_weights += selection.bad_weights
        self.absent += selection.absent

    def merge(self, other: Self) -> None:
        self.sums.merge(other.sums)
        self.per_event &= other.per_event
        self.bad_weights += other.bad_weights
        self.absent += other.absent
        self.largest_weight = max(self.largest_weight, other.largest_weight)

    @property
    def warnings(self) -> tuple[str, ...]:
        reasons = {
            "have a NaN or infinite weight": self.bad_weights,
            "lack an indexed object": self.absent,
        }
        return tuple(f"{n} entries {why} and are left out" for why, n in reasons.items() if n)


class KeptColumns:
    """Keeps the entries themselves, for unbinned fits and x-y points. The weight is ``weight``."""

    def __init__(self) -> None:
        self._parts: list[dict[str, NDArray[Any]]] = []

    def fill(self, columns: Mapping[str, NDArray[Any]], weight: Floats | None) -> None:
        part = {**columns, **({} if weight is None else {"weight": weight})}
        # A view would keep its whole chunk alive.
        self._parts.append({name: a if a.flags.owndata else a.copy() for name, a in part.items()})

    def merge(self, other: Self) -> None:
        self._parts += other._parts

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Each column whole, in the order of the files and their entries."""
        return {
            name: np.concatenate([part[name] for part in self._parts]) for name in self._parts[0]
        }


def given(*expressions: str | None) -> tuple[str, ...]:
    """The expressions that are set."""
    return tuple(text for text in expressions if text is not None)
