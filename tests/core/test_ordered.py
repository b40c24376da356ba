import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepfit.core.arrays import taken
from hepfit.core.float_keys import float32_below, keys_of, largest_value
from hepfit.core.ordered_histogram import OrderedHistogram, common_bins

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sigmoid32": lambda rng, n: (1 / (1 + np.exp(-8 * rng.normal(size=n)))).astype("f4"),
    "few digits": lambda rng, n: rng.random(n).astype("f2"),
    "few digits, then all": lambda rng, n: np.r_[
        rng.random(n // 2).astype("f2"), rng.random(n // 2)
    ],
    "narrow": lambda rng, n: np.where(rng.random(n) < 0.2, -999, 1e6 + rng.normal(size=n)),
    "sorted": lambda rng, n: np.sort(rng.exponential(size=n)),
    "extreme": lambda rng, n: rng.choice([-np.inf, -1.7e308, -0.0, 0, 5e-324, 1e300, np.inf], n),
}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.floats(allow_nan=False) | st.floats(-1.1, 1.1), min_size=1))
def test_keys_keep_the_order_and_give_the_values_back(values):
    values = np.sort(values)
    keys = keys_of(values)
    ordinary = (np.abs(values) < 1e290) | np.isinf(values)
    assert (keys[1:] >= keys[:-1]).all()
    assert np.array_equal(largest_value(keys)[ordinary], values[ordinary])
    assert (largest_value(keys) >= values).all()


@pytest.mark.parametrize("size", [1 << 13, 1 << 16])
@pytest.mark.parametrize("shape", SHAPES)
def test_bins_hold_what_their_edges_say_however_they_were_filled(shape, size):
    rng = np.random.default_rng(1)
    values = SHAPES[shape](rng, 400_000)
    weight = rng.choice([-1.0, 0.0, 0.5, 2.0], len(values))
    whole, merged = OrderedHistogram(size), OrderedHistogram(size)
    for part in np.array_split(np.arange(len(values)), 7):
        whole.fill(values[part], weight[part])
    for part in np.split(rng.permutation(len(values)), [0, 7, 5000, 100_000, 250_000]):
        piece = OrderedHistogram(size)
        piece.fill(values[part], weight[part])
        merged.merge(pickle.loads(pickle.dumps(piece)) if len(part) % 2 else piece)
    bins, again = common_bins([whole]), common_bins([merged])
    for field in ("lower", "upper", "sumw", "sumw2"):
        assert np.array_equal(getattr(bins, field), getattr(again, field))

    values, weight = values[weight != 0].astype("f8"), weight[weight != 0]
    index = np.searchsorted(bins.upper, values)
    assert (values >= bins.lower[index]).all()
    assert np.array_equal(np.bincount(index, weight), bins.sumw[0])
    assert np.array_equal(np.bincount(index, weight**2), bins.sumw2[0])
    assert len(bins.upper) >= min(len(np.unique(values)), 1 << 11)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_slices_filled_together_are_those_filled_apart(is_weighted):
    rng = np.random.default_rng(2)
    shares = [0.3, 0.2, 0.1, 0.1, 0.1, 0.1, 0.098, 0.002, 0]
    slices = rng.choice(len(shares), 900_000, p=shares)
    values = np.choose(slices % len(SHAPES), [draw(rng, len(slices)) for draw in SHAPES.values()])
    weight = rng.choice([-1.0, 0.0, 0.5, 2.0], len(values)) if is_weighted else None
    together, later = (OrderedHistogram(1 << 12, len(shares)) for _ in range(2))
    for number, part in enumerate(
        np.split(np.arange(len(values)), [0, 9, 80_000, 500_000, 700_000])
    ):
        (together if number < 5 else later).fill(values[part], taken(weight, part), slices[part])
    together.merge(pickle.loads(pickle.dumps(later)))
    for number in range(len(shares)):
        alone = OrderedHistogram(1 << 12)
        alone.fill(values[slices == number], taken(weight, slices == number))
        bins, expected = common_bins([together.of_slice(number)]), common_bins([alone])
        assert np.array_equal(bins.sumw, expected.sumw)
        assert np.array_equal(bins.sumw2, expected.sumw2)
        assert np.array_equal(float32_below(bins.upper), float32_below(expected.upper))
