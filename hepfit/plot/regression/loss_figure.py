"""Loss against epoch."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.palette import COLOURS
from hepfit.regression.learning_curve import LearningCurve


@plot_function
def learning_curve(canvas: Canvas, curve: LearningCurve, /, *, log_y: bool = False) -> None:
    """Draw the training and validation curves, with the best epoch marked.

    The gap between them is shaded from the epoch at which it starts to widen.

    Args:
        curve: The result of ``hepfit.learning_curve``.
        log_y: A logarithmic y axis.

    Example:
        >>> hf.plot.learning_curve(training)
    """
    main = canvas.panel()
    lines = {"Training": (curve.train, "--"), "Validation": (curve.validation, "-")}
    for (name, (values, dashes)), colour in zip(lines.items(), COLOURS, strict=False):
        logged = np.isfinite(values)
        marker = "o" if logged.sum() <= 25 else ""
        main.plot(
            curve.epoch[logged], values[logged], ls=dashes, marker=marker, c=colour, label=name
        )
    best = f"Best: {curve.best_validation:.4g} at epoch {curve.best_epoch:.12g}"
    main.plot(curve.best_epoch, curve.best_validation, "k*", markersize=14, label=best)
    if curve.divergence_epoch is not None:
        epochs = curve.epoch[curve.epoch >= curve.divergence_epoch]
        train, validation = (
            np.interp(epochs, curve.epoch[np.isfinite(values)], values[np.isfinite(values)])
            for values in (curve.train, curve.validation)
        )
        label = f"Diverging from epoch {curve.divergence_epoch:.12g}"
        main.fill_between(epochs, train, validation, color="0.85", lw=0, label=label)
    main.set(xlabel="Epoch", ylabel=safe(curve.label), yscale="log" if log_y else "linear")
    main.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    canvas.finish(main)
