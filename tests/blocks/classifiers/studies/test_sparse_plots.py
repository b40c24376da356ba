"""The studies' plots where a handful of jets pass."""

import numpy as np
import pytest

import hepfit as hf

PT = {"pt": {"value": "pt", "bins": 8, "range": [0, 110]}}


@pytest.fixture(scope="module")
def sparse(classify, jets):
    few = {name: column[:800] for name, column in jets.items()}
    return classify(few, against=PT, sculpting=PT, curves={"kind": "rejection"})


@pytest.mark.parametrize("flat", [False, True])
def test_long_bars_end_inside_the_panel(sparse, flat):
    _, ax = hf.plot.against(sparse, working_point="eff", of="light", flat=flat, style="ATLAS")
    ends = [path.vertices[:, 1] for bars in ax.collections for path in bars.get_paths()]
    assert np.nanmax(np.concatenate(ends)) <= ax.get_ylim()[1]


def test_the_sculpting_ratios_are_in_view(sparse):
    _, (_, lower) = hf.plot.sculpting(sparse, of="light", working_point="M")
    ratios = np.concatenate([bars.lines[0].get_ydata() for bars in lower.containers]).astype(float)
    low, high = lower.get_ylim()
    assert not ((ratios < low) | (ratios > high)).any()
