"""Loss against epoch: the best epoch, and where training and validation part ways."""

from typing import Any

import numpy as np

from hepfit.core.arrays import as_floats, flat_arrays, is_blank
from hepfit.core.errors import HepfitError
from hepfit.core.results import Array, Floats, Result
from hepfit.core.tables import Cell, Curve, Export, Quantity, Table

# A gap counts as open once it has lasted this many epochs, and reached this share of the loss.
_LASTING_EPOCHS = 3
_SMALLEST_GAP = 0.01
_MAX_CANDIDATES = 2000
_FEWEST_FOR_A_SLOPE = 4


class LearningCurve(Result):
    """The loss of a training against the epoch.

    Attributes:
        best_epoch: The first epoch with the best validation value.
        best_validation: That value.
        divergence_epoch: The first epoch from which validation stays further behind training than
            it was before; None if that never happens.
        higher_is_better: Whether the values are a score instead of a loss.
        label: What the values are.
        epoch: The epochs.
        train: The training value at each; NaN where the log has none.
        validation: The validation value at each.
    """

    best_epoch: float
    best_validation: float
    divergence_epoch: float | None
    higher_is_better: bool
    label: str
    epoch: Array
    train: Array
    validation: Array

    def tables(self) -> list[Table]:
        last = self.epoch[np.isfinite(self.validation)][-1]
        marks = {"best": self.best_epoch, "curves diverge": self.divergence_epoch, "last": last}
        rows: list[list[Cell]] = []
        for name, epoch in marks.items():
            if epoch is not None:
                at = np.searchsorted(self.epoch, epoch)
                rows.append([name, f"{epoch:.12g}", self.train[at], self.validation[at]])
        note = "The curves do not diverge." if self.divergence_epoch is None else ""
        return [Table(self.label, ["", "epoch", "train", "validation"], rows, note)]

    def exports(self) -> list[Export]:
        curves: list[Export] = []
        for name, values in (("train", self.train), ("validation", self.validation)):
            logged = np.isfinite(values)
            columns = [Quantity("Epoch", self.epoch[logged]), Quantity(self.label, values[logged])]
            curves.append(Curve(name, columns))
        return curves


def learning_curve(
    train: Any,
    validation: Any,
    *,
    epoch: Any = None,
    higher_is_better: bool = False,
    label: str = "Loss",
) -> LearningCurve:
    """Find the best epoch of a training, and the epoch at which it begins to overtrain.

    Args:
        train: The loss on the training sample at each epoch. NaN is a value that was not logged.
        validation: The loss on the validation sample.
        epoch: The epoch of each value; by default 1, 2, 3 and so on. Values of the same epoch are
            averaged.
        higher_is_better: The values are a score, such as the accuracy, instead of a loss.
        label: What the values are, for the table and the plot.

    Returns:
        A `LearningCurve`.

    Example:
        >>> log = np.genfromtxt("training.csv", delimiter=",", names=True)
        >>> hf.learning_curve(log["loss"], log["val_loss"]).best_epoch
        36.0
    """
    columns = flat_arrays(train=train, validation=validation, epoch=epoch)
    return curve_from(columns, higher_is_better, label)._announced()


def curve_from(columns: dict[str, Any], higher_is_better: bool, label: str) -> LearningCurve:
    """From the columns ``train``, ``validation`` and, if the log has it, ``epoch``."""
    logged = {name: as_floats(columns[name], name) for name in ("train", "validation")}
    epochs = as_floats(columns.get("epoch", np.arange(len(logged["train"])) + 1), "epoch")
    # A logger also writes rows for other things, such as the learning rate or the final test.
    if (has_loss := ~(is_blank(logged["train"]) & is_blank(logged["validation"]))).any():
        epochs, logged = epochs[has_loss], {name: v[has_loss] for name, v in logged.items()}
    if bad := np.count_nonzero(~np.isfinite(epochs)):
        raise HepfitError(f"{bad} rows have no finite epoch", key=("epoch",))
    epoch, row_epoch = np.unique(epochs, return_inverse=True)
    warnings, means = [], {}
    if restarts := np.count_nonzero(np.diff(epochs) < 0):
        warnings.append(f"the epoch goes back {restarts} times: does the log hold several runs?")
    for name, values in logged.items():
        finite = np.isfinite(values)
        if not finite.any():
            raise HepfitError(f"{name} holds no finite value among {len(values)}", key=(name,))
        rows = np.bincount(row_epoch[finite], minlength=len(epoch))
        total = np.bincount(row_epoch[finite], values[finite], len(epoch))
        means[name] = total / np.where(rows > 0, rows, np.nan)
        if repeated := np.count_nonzero(rows > 1):
            warnings.append(f"{repeated} epochs have several {name} values, which are averaged")
        present = np.flatnonzero(rows)
        # Arrays have NaN also where a value is logged only every few epochs.
        last = row_epoch[~is_blank(values)].max()
        if last - present[-1] >= np.diff(present, prepend=-1).max():
            warnings.append(f"{name} is NaN or infinite after epoch {epoch[present[-1]]:.12g}")

    sign = -1 if higher_is_better else 1
    train, validation = sign * means["train"], sign * means["validation"]
    best = int(np.nanargmin(validation))
    if best == np.flatnonzero(np.isfinite(validation))[-1]:
        warnings.append("the last epoch is the best: longer training may do better")
    elif _still_falling(epoch[np.isfinite(validation)], validation[np.isfinite(validation)]):
        warnings.append(
            "validation is still improving at the end, beyond its noise: longer training may do "
            "better"
        )
    has_train = np.isfinite(train)
    both = (
        np.isfinite(validation) & (epoch >= epoch[has_train][0]) & (epoch <= epoch[has_train][-1])
    )
    gap = validation[both] - np.interp(epoch[both], epoch[has_train], train[has_train])
    onset = _opening(gap, _SMALLEST_GAP * abs(validation[best]))
    return LearningCurve(
        best_epoch=epoch[best],
        best_validation=means["validation"][best],
        divergence_epoch=None if onset is None else epoch[both][onset],
        higher_is_better=higher_is_better,
        label=label,
        epoch=epoch,
        warnings=tuple(warnings),
        train=means["train"],
        validation=means["validation"],
    )


def _still_falling(epoch: Floats, loss: Floats) -> bool:
    """Whether the slope at the end is significantly negative.

    It is that of the longest last stretch, up to half of the log, that agrees with all shorter
    ones (Lepski's method), so that an earlier fall is not taken for one that goes on.
    """
    from scipy.special import stdtrit

    longest = max(len(loss) // 2, _FEWEST_FOR_A_SLOPE + 2)
    if len(loss) < longest:
        return False
    x, y = epoch[-longest:] - epoch[-1], loss[-longest:]
    residuals = y - np.polynomial.Polynomial.fit(x, y, 2)(x)
    # A sudden drop, as when the learning rate is lowered, leaves residuals that are no noise.
    noise = min(np.sqrt(residuals @ residuals / (longest - 3)), 2 * _noise(y))
    low, high, significant = -np.inf, np.inf, False
    for count in np.unique(np.geomspace(_FEWEST_FOR_A_SLOPE, longest, 8).round().astype(int)):
        centred = x[-count:] - x[-count:].mean()
        slope = centred @ (y[-count:] - y[-1]) / (centred @ centred)
        error = noise / np.sqrt(centred @ centred)
        if not low <= slope <= high:
            break
        low, high = max(low, slope - 3 * error), min(high, slope + 3 * error)
        significant = slope < -error * stdtrit(longest - 3, 0.98)
    return bool(significant)


def _noise(values: Floats) -> float:
    """Second differences drop the trend; for Gaussian noise their median size is 1.652 σ."""
    return float(np.median(np.abs(np.diff(values, 2)))) / 1.652


def _opening(gap: Floats, smallest: float) -> int | None:
    """The first index from which the gap stays above its earlier median, and ends well above it.

    A constant offset is no divergence, and neither is a negative gap that closes, as when the
    training loss is a mean over an epoch in which the model was still improving.
    """
    if len(gap) <= _LASTING_EPOCHS:
        return None
    noise = _noise(gap)
    lowest_from = np.minimum.accumulate(gap[::-1])[::-1]
    final = gap[-_LASTING_EPOCHS:].mean()
    for start in range(1, len(gap) - _LASTING_EPOCHS + 1, 1 + len(gap) // _MAX_CANDIDATES):
        level = max(float(np.median(gap[:start])), 0.0)
        # A level taken from few epochs is itself uncertain.
        margin = max(noise * (0.5 + 3 / start**0.5), smallest)
        if lowest_from[start] > level + margin and final > level + 4 * noise:
            return start
    return None
