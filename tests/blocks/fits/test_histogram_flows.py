import boost_histogram as bh
import pytest
import uproot

from hepfit.core.histogram import as_histogram


@pytest.mark.parametrize("underflow", [True, False])
@pytest.mark.parametrize("overflow", [True, False])
def test_a_histogram_keeps_the_flow_bins_it_has(underflow, overflow):
    axis = bh.axis.Regular(2, 0, 2, underflow=underflow, overflow=overflow)
    histogram = bh.Histogram(axis, storage=bh.storage.Weight())
    histogram.fill([-1, 0, 1, 3], weight=[2, 3, 4, 5])
    values, variances = as_histogram(histogram).with_flow()
    assert values.tolist() == [2 * underflow, 3, 4, 5 * overflow]
    assert variances.tolist() == [4 * underflow, 9, 16, 25 * overflow]


def test_so_does_one_of_roots():
    histogram = bh.Histogram(bh.axis.Regular(2, 0, 2), storage=bh.storage.Weight())
    histogram.fill([-1, 0, 1, 3], weight=[2, 3, 4, 5])
    values, variances = as_histogram(uproot.to_writable(histogram)).with_flow()
    assert (values.tolist(), variances.tolist()) == ([2, 3, 4, 5], [4, 9, 16, 25])
