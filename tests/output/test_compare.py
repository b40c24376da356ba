import math

import pytest

import hepfit as hf
from hepfit.runs.runner import execute


def test_a_run_equals_itself(output, cli):
    done = cli("compare", output, output)
    assert done.returncode == 0
    assert done.stdout.startswith("Nothing moved\nThe same in every table and histogram: ")


def test_a_shift_is_given_in_sigmas_beside_its_cause(analysis, output):
    changes = {"histograms.mass.value": "mass + 0.3", "classifiers": None}
    second = execute(analysis[0], None, overrides=changes)
    comparison = hf.compare_runs(output, second)
    old, new = (run.fits["z"].parameters["mean"] for run in (hf.load(output), second))
    moved = {(item.result, item.quantity): item for item in comparison.changes}
    mean = moved["fits.z", "Parameters: mean"]
    assert mean.difference == pytest.approx(0.3, abs=0.05)
    assert mean.sigmas == pytest.approx((new.value - old.value) / math.hypot(old.error, new.error))
    assert moved["classifiers.tag", ""].second == "absent"
    assert any("bin that moved most" in name for _, name in moved)
    assert "samples.s" in comparison.unchanged
    settings = {item.quantity: (item.first, item.second) for item in comparison.settings}
    assert settings["histograms.mass.value"] == ("mass", "mass + 0.3")
