"""``hepfit.multiclass``: a model with a score per class, from arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hepfit.classify.multiclass.auc_averages import InfluenceSums
from hepfit.classify.multiclass.class_sums import ClassSums, Layout
from hepfit.classify.multiclass.multiclass_result import Multiclass
from hepfit.classify.multiclass.two_passes import Judging
from hepfit.classify.scores.class_labels import encode, label_name
from hepfit.classify.splits.part_pairs import pair_columns
from hepfit.classify.splits.part_sums import part_masks
from hepfit.core.arrays import as_floats, event_numbers, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError


def multiclass(
    actual: Any,
    scores: Any,
    weight: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    threshold: float | Mapping[Any, float] | Sequence[float] | None = None,
    groups: Mapping[str, Iterable[Any]] | None = None,
    split: Any = None,
    beta: float = 1,
    missing: Sequence[float] = (),
) -> Multiclass:
    """Confusion matrices, curves and average AUCs of a model that gives each class a score.

    The one-against-one average is that of Hand and Till, Machine Learning 45 (2001) 171.

    Args:
        actual: The true labels.
        scores: A dict of arrays by class, a DataFrame whose columns are named after the classes, or
            an array with a column for each class, as from scikit-learn's ``predict_proba``.
        weight: A weight for each entry. It may be negative.
        labels: The class of each column. By default the sorted labels.
        threshold: One for all classes, or one for each. It gives a second matrix, in which an entry
            is assigned to every class whose score is above its threshold.
        groups: Names for sets of classes, each of which is taken as signal against the rest.
        split: Each entry's part, such as ``"train"`` or ``"test"``, to compare the parts.
        beta: The β of Fβ.
        missing: Values that mean "no score", such as ``[-1]``.

    Returns:
        A `Multiclass`.

    Example:
        >>> scores = {5: jets["Graph_pb"], 4: jets["Graph_pc"], 0: jets["Graph_pu"]}
        >>> flavours = hf.multiclass(flavour, scores)
        >>> round(flavours.one_vs_one["5"]["4"].auc, 2)
        0.96
    """
    if actual is None or scores is None:
        raise HepfitError("multiclass needs both actual and scores")
    labels = None if labels is None else list(labels)
    named, columns = _columns(scores)
    keys = [f"scores[{name!r}]" for name in named or range(len(columns))]
    event = None if split is None else event_numbers(actual, split, *columns)
    flat = flat_arrays(
        actual=actual,
        weight=weight,
        split=split,
        event=event,
        **dict(zip(keys, columns, strict=True)),
    )
    weights = finite_weights(flat.get("weight"))
    names, _ = encode({"actual": flat["actual"]}, labels)
    if named and (isinstance(scores, Mapping) or set(named) >= set(names)):
        labels = labels or named
    else:
        named = []
    names, (codes,) = encode({"actual": flat["actual"]}, labels)
    if len(names) != len(columns):
        raise HepfitError(
            f"scores has {len(columns)} columns for {len(names)} classes "
            f"({', '.join(names[:12])}); labels= names the class of each column"
        )
    members = {
        str(name): [label_name(label) for label in ([own] if isinstance(own, str) else own)]
        for name, own in (groups or {}).items()
    }
    layout = Layout(names, _thresholds(threshold, names), members, missing)
    by_class = {
        name: as_floats(flat[key], key) for name, key in zip(named or names, keys, strict=True)
    }
    layout.check_one_each(by_class, "scores")

    members_of = {} if split is None else part_masks(flat["split"])
    inputs = {f"score {name}": column for name, column in by_class.items()}
    inputs |= {} if event is None else pair_columns(flat["event"], members_of)

    def filled(sums: Any, class_name: str, part: str | None = None) -> Any:
        rows = np.flatnonzero(
            (codes == names.index(class_name)) & (part is None or members_of[part])
        )
        own = {key: column[rows] for key, column in inputs.items()}
        sums.fill(own, None if weights is None else weights[rows])
        return sums

    def classes(part: str | None) -> dict[str, ClassSums]:
        return {class_name: filled(ClassSums(layout), class_name, part) for class_name in names}

    judging = Judging(layout, classes(None), {part: classes(part) for part in members_of}, beta)
    second = {
        (part, class_name): filled(InfluenceSums(layout, influence), class_name, part)
        for (part, class_name), influence in judging.influences()
    }
    starts = {} if event is None else judging.pairs()
    pairs = {class_name: filled(start(), class_name) for class_name, start in starts.items()}
    return judging.result(second, pairs)._announced()


def _columns(scores: Any) -> tuple[list[str], list[Any]]:
    """The names of the columns, where they have any, and the columns."""
    if hasattr(scores, "items") and getattr(scores, "ndim", 2) == 2:
        items = list(scores.items())
        names = [name for name, _ in items]
        # A DataFrame's own numbering gives positions, not classes.
        numbered = not isinstance(scores, Mapping) and names == list(range(len(names)))
        return [] if numbered else list(map(label_name, names)), [column for _, column in items]
    if getattr(scores, "fields", None):
        return list(scores.fields), [scores[name] for name in scores.fields]
    if type(scores).__module__.startswith("awkward") and scores.ndim > 2:
        raise HepfitError("give jagged scores as a dict with an array for each class")
    table = as_floats(np.ma.filled(scores, np.nan) if np.ma.is_masked(scores) else scores, "scores")
    if table.ndim != 2:
        raise HepfitError(
            f"scores needs a row per entry and a column per class, not the shape {table.shape}"
        )
    if table.shape[1] > max(len(table), 1000):
        raise HepfitError(f"scores has the shape {table.shape}: it may need transposing")
    return [], list(table.T)


def _thresholds(threshold: Any, names: Sequence[str]) -> float | dict[str, float] | None:
    if isinstance(threshold, Mapping):
        return {label_name(name): value for name, value in threshold.items()}
    if not np.ndim(threshold):
        return None if threshold is None else float(threshold)
    if len(threshold) != len(names):
        raise HepfitError(f"there are {len(threshold)} thresholds for {len(names)} classes")
    return dict(zip(names, threshold, strict=True))
