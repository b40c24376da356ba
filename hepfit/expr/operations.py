"""Operations on columns: element by element, and within each event's collections."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.expr.column import Column, Mask, Offsets, all_present, common_offsets, offsets_from
from hepfit.expr.functions import CHOOSY, Values, apply, is_text, truth, whole, widen

Indices = NDArray[np.int64]


def operate(operation: str, columns: list[Column]) -> Column:
    if operation in BETWEEN_COLLECTIONS:
        return _closest(*columns)[BETWEEN_COLLECTIONS.index(operation)]
    if operation in ON_COLLECTIONS:
        if not columns[0].offsets:
            raise HepfitError(
                "only a collection can be indexed, counted or summed, but this has one value per "
                "event (nothing acts across events)"
            )
        return ON_COLLECTIONS[operation](*columns)
    offsets = common_offsets(columns)
    columns = [column.spread(offsets) for column in columns]
    values = [column.values for column in columns]
    if operation == "alt":
        operation, values = "where", [exists(columns[0]), *values]
        columns = [Column(values[0]), *columns]
    present = _presence(operation, columns)
    if present is not None and operation in CHOOSY and not any(map(is_text, values)):
        values = [np.where(present, part, np.ones((), part.dtype)) for part in values]
    result = apply(operation, *values)
    if offsets and not result.ndim:
        result = np.broadcast_to(result, offsets[-1][-1])
    return Column(result, offsets, present)


def exists(column: Column) -> Mask:
    return np.asarray(True) if column.present is None else column.present


def _presence(operation: str, columns: list[Column]) -> Mask | None:
    """A result exists if its arguments do; as in C and Python, those never reached don't count."""
    present = all_present(column.present for column in columns)
    if present is None or operation not in ("&&", "||", "where"):
        return present
    first, *others = map(exists, columns)
    if operation != "where":
        others.insert(operation == "&&", np.asarray(True))
    reached = first & np.where(truth(columns[0].values), *others)
    return np.broadcast_to(reached, present.shape)


def positions(offsets: Indices) -> Indices:
    """Each object's place in its list."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def _event_offsets(column: Column) -> Indices:
    """Where each event's values start, through all levels of nesting."""
    offsets = column.offsets[0]
    for level in column.offsets[1:]:
        offsets = level[offsets]
    return offsets


def per_list(function: np.ufunc, values: Values, offsets: Indices, empty: Any) -> Values:
    filled = offsets[1:] > offsets[:-1]
    result = np.full(len(filled), empty, values.dtype)
    if len(values):
        result[filled] = function.reduceat(values, offsets[:-1][filled])
    return result


def _complete(column: Column, offsets: Indices) -> Mask | None:
    """The events in which no value is absent."""
    if column.present is None:
        return None
    return per_list(np.logical_and, column.present, offsets, True)


def _reduce(function: np.ufunc, empty: int | None, column: Column) -> Column:
    """Without a value for ``empty`` events, they have no result."""
    values, offsets = column.values, _event_offsets(column)
    if is_text(values):
        raise HepfitError("text can only be compared, with ==, != or in")
    if function is np.multiply:
        values = values.astype(np.float64)
    elif function is np.add:
        values = values.astype(np.int64) if values.dtype.kind == "b" else widen(values)
    present = all_present(
        [_complete(column, offsets), np.diff(offsets) > 0 if empty is None else None]
    )
    return Column(per_list(function, values, offsets, empty or 0), (), present)


def _size(column: Column, outermost: bool = False) -> Column:
    offsets = _event_offsets(column)
    counts = np.diff(column.offsets[0] if outermost else offsets)
    return Column(counts, (), _complete(column, offsets))


def _one_level(column: Column) -> Column:
    if len(column.offsets) > 1:
        raise HepfitError("this needs a plain collection, not a collection of collections")
    return column


def _place_of(function: np.ufunc, column: Column) -> Column:
    """The place of the first extreme value; a NaN counts as one, as in NumPy."""
    (offsets,) = _one_level(column).offsets
    best = _reduce(function, None, column)
    hit = (column.values == best.spread(column.offsets).values) | (column.values != column.values)
    places = np.where(hit, positions(offsets), len(hit))
    return Column(per_list(np.minimum, places, offsets, 0), (), best.present)


def _order(column: Column) -> Column:
    """Rising, with ties in their stored order and NaN last, as in NumPy."""
    (offsets,) = _one_level(column).offsets
    if is_text(column.values):
        raise HepfitError("text can only be compared, with ==, != or in")
    starts = np.repeat(offsets[:-1], np.diff(offsets))
    complete = Column(starts, column.offsets)
    if column.present is not None:
        complete = Column(offsets[:-1], (), _complete(column, offsets)).spread(column.offsets)
    return Column(np.lexsort((column.values, starts)) - starts, column.offsets, complete.present)


def _closest(eta: Column, phi: Column, other_eta: Column, other_phi: Column) -> tuple[Column, ...]:
    """For each (eta, phi), the smallest ΔR to the event's other objects, and that one's place."""
    others = common_offsets([other_eta, other_phi])
    if len(others) != 1:
        raise HepfitError(
            "the last two arguments must be the eta and phi of a plain collection; "
            "for the distance to one object, use delta_r"
        )
    own = common_offsets([eta, phi])
    starts, counts = (Column(a).spread(own).values for a in (others[0][:-1], np.diff(others[0])))
    pairs = (offsets_from(counts),)
    partners = np.repeat(starts, counts) + positions(pairs[0])

    def difference(mine: Column, theirs: Column) -> Column:
        mine, theirs = mine.spread(own), theirs.spread(others)
        taken = _take(theirs, 1, partners, pairs) if theirs.values.ndim else Column(theirs.values)
        return operate("-", [Column(mine.values, (), mine.present).spread(pairs), taken])

    angle = operate("wrap_phi", [difference(phi, other_phi)])
    distance = operate("hypot", [difference(eta, other_eta), angle])
    least, place = per_list(np.minimum, distance.values, pairs[0], np.inf), _argmin(distance).values
    present = all_present(
        [_complete(distance, pairs[0]), eta.spread(own).present, phi.spread(own).present]
    )
    return Column(least, own, present), Column(np.where(least < np.inf, place, -1), own, present)


def _take(column: Column, level: int, index: Indices, outer: Offsets) -> Column:
    """The objects ``index`` of nesting ``level`` (1: those in events), with all below them."""
    inner = []
    for offsets in column.offsets[level:]:
        counts = offsets[index + 1] - offsets[index]
        inner.append(offsets_from(counts))
        index = np.repeat(offsets[index], counts) + positions(inner[-1])
    present = None if column.present is None else column.present[index]
    return Column(column.values[index], (*outer, *inner), present)


def _filter(column: Column, mask: Column) -> Column:
    level = len(mask.offsets)
    if not 0 < level <= len(column.offsets):
        raise HepfitError("a condition in [...] needs one value for each object of the collection")
    offsets = common_offsets([column, mask])
    keep = mask.values
    if mask.present is not None:  # an object that cannot be judged stays, as an absent one
        keep = keep | ~mask.present
        present = all_present([column.present, mask.spread(offsets).present])
        column = Column(column.values, offsets, present)
    outer = (*offsets[: level - 1], offsets_from(keep)[offsets[level - 1]])
    return _take(column, level, np.flatnonzero(keep), outer)


def _with_spare(column: Column) -> Column:
    """With one more object at the end, which is absent: what a bad index is pointed at."""
    offsets = (
        column.offsets[0],
        *(np.append(level, level[-1] + 1) for level in column.offsets[1:]),
    )
    present = np.broadcast_to(exists(column), column.values.shape)
    values = np.concatenate([column.values, np.zeros(1, column.values.dtype)])
    return Column(values, offsets, np.append(present, False))


def _item(column: Column, index: Column, from_end: bool = False) -> Column:
    """A computed index never counts from the end: in ntuples, -1 means "no match"."""
    if index.values.dtype.kind == "b":
        return _filter(column, index)
    if is_text(index.values):
        raise HepfitError("an index must be a number or a condition, not text")
    starts, counts = column.offsets[0][:-1], np.diff(column.offsets[0])
    starts, counts = (Column(part).spread(index.offsets).values for part in (starts, counts))
    places = whole(np.where(exists(index), index.values, 0), "an index").astype(np.int64)
    if from_end:
        places = places + counts
    found = (places >= 0) & (places < counts) & exists(index)
    if len(column.offsets) == 1 and len(column.values):
        taken = _take(column, 1, np.where(found, starts + places, 0), index.offsets)
        return Column(taken.values, taken.offsets, all_present([taken.present, found]))
    chosen = np.where(found, starts + places, column.offsets[0][-1])
    return _take(_with_spare(column), 1, chosen, index.offsets)


def _item_before_another(column: Column, index: Column) -> Column:
    if len(column.offsets) > 1 and index.offsets and index.values.dtype.kind != "b":
        raise HepfitError(
            "x[k][0] is ambiguous where k is a collection: write x[][0][k] for the first value "
            "of each chosen list, or (x[k])[0] for the first of these lists"
        )
    return _item(column, index)


def _inner_item(column: Column, index: Column, looped: Column, from_end: bool = False) -> Column:
    """An item of each list that lies ``looped`` levels down, if there are such lists."""
    level = int(looped.values)
    if level >= len(column.offsets) or index.values.dtype.kind == "b":
        return _item(column, index, from_end)
    if index.offsets:
        raise HepfitError("after [] an index must be one number for each event, as in x[][0]")
    outer, index = column.offsets[:level], index.spread(column.offsets[:level])
    lists = Column(column.values, column.offsets[level:], column.present)
    taken = _item(lists, Column(index.values, (), index.present), from_end)
    return Column(taken.values, (*outer, *taken.offsets), taken.present)


def _slice(column: Column, start: Column, stop: Column) -> Column:
    offsets = column.offsets[0]
    counts, places = np.diff(offsets), positions(offsets)
    low, high = (
        np.repeat(counts + limit, counts) if limit < 0 else limit
        for limit in (int(start.values), int(stop.values))
    )
    return _filter(column, Column((places >= low) & (places < high), (offsets,)))


_argmin = partial(_place_of, np.minimum)

BETWEEN_COLLECTIONS = ("min_delta_r", "nearest")
SUBSCRIPTS: dict[str, Callable[..., Column]] = {
    "item": _item,
    "item_from_end": partial(_item, from_end=True),
    "item_before_another": _item_before_another,
    "inner_item": _inner_item,
    "inner_item_from_end": partial(_inner_item, from_end=True),
    "slice": _slice,
}
ON_COLLECTIONS: dict[str, Callable[..., Column]] = {
    "sum": partial(_reduce, np.add, 0),
    "sum_of_some": partial(_reduce, np.add, None),
    "prod": partial(_reduce, np.multiply, 1),
    "any": partial(_reduce, np.logical_or, 0),
    "all": partial(_reduce, np.logical_and, 1),
    "min": partial(_reduce, np.minimum, None),
    "max": partial(_reduce, np.maximum, None),
    "argsort": _order,
    "argmin": _argmin,
    "argmax": partial(_place_of, np.maximum),
    "size": _size,
    "len": partial(_size, outermost=True),
    "index": lambda column: Column(positions(column.offsets[0]), column.offsets[:1]),
    "one_level": _one_level,
    **SUBSCRIPTS,
}
