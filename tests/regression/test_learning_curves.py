import runpy
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf

STUDY = runpy.run_path(str(Path(__file__).parents[1] / "validation" / "regression_toys.py"))
EPOCH = np.arange(1, 61)
TRAIN = 0.2 + np.exp(-EPOCH / 10)
OVERTRAINED = TRAIN + 0.03 + 0.005 * np.maximum(EPOCH - 20, 0)


def test_the_best_epoch_and_the_divergence_are_where_they_were_put():
    curve = hf.learning_curve(TRAIN, OVERTRAINED)
    # The slope of validation is 0 at 10 ln 20 = 29.96.
    assert (curve.best_epoch, curve.divergence_epoch) == (30, 21)
    assert curve.best_validation == OVERTRAINED.min()


def test_a_score_and_the_logs_own_epochs():
    curve = hf.learning_curve(-TRAIN, -OVERTRAINED, epoch=100 * EPOCH, higher_is_better=True)
    assert (curve.best_epoch, curve.divergence_epoch) == (3000, 2100)


@pytest.mark.parametrize("validation", [TRAIN + 0.1, 1.2 * TRAIN, TRAIN - 0.3 * np.exp(-EPOCH / 5)])
def test_a_steady_or_closing_gap_is_no_divergence(validation):
    with pytest.warns(hf.HepfitWarning, match="last epoch is the best"):
        assert hf.learning_curve(TRAIN, validation).divergence_epoch is None


def test_noise_neither_fakes_nor_hides_a_divergence():
    assert np.isfinite(STUDY["divergences"](0, 100, seed=1)).mean() <= 0.02
    found = STUDY["divergences"](0.01, 100, seed=1)
    assert np.all((found > 25) & (found < 38))


def test_noise_does_not_hide_that_a_loss_is_still_falling():
    assert STUDY["told_to_go_on"]("falling", 60, 60, seed=2) > 0.9
    assert STUDY["told_to_go_on"]("level since the last third", 60, 60, seed=2) < 0.15
    assert STUDY["told_to_go_on"]("rising again", 60, 60, seed=2) < 0.05


def test_a_log_with_a_row_for_each_curve_and_sparse_validation():
    blank = np.full(60, np.nan)
    validation = np.where(EPOCH % 5 == 0, OVERTRAINED, np.nan)
    rows = [np.column_stack(pair).ravel() for pair in [(TRAIN, blank), (blank, validation)]]
    curve = hf.learning_curve(*rows, epoch=np.repeat(EPOCH, 2))
    assert curve == hf.learning_curve(TRAIN, validation)
    assert (curve.best_epoch, curve.divergence_epoch) == (30, 25)


def test_what_is_odd_in_a_log_is_said():
    with pytest.warns(hf.HepfitWarning, match="train is NaN or infinite after epoch 50"):
        hf.learning_curve(np.where(EPOCH > 50, np.inf, TRAIN), OVERTRAINED)
    with pytest.warns(hf.HepfitWarning, match="goes back 1 times|60 epochs have several"):
        hf.learning_curve(np.tile(TRAIN, 2), np.tile(OVERTRAINED, 2), epoch=np.tile(EPOCH, 2))
    with pytest.raises(hf.HepfitError, match="train has 60, validation has 59"):
        hf.learning_curve(TRAIN, OVERTRAINED[1:])
    with pytest.raises(hf.HepfitError, match="validation holds no finite value"):
        hf.learning_curve([1, 2], [np.nan, np.nan])
