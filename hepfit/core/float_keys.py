"""Order-preserving integer keys of float64 values, and their coarsening into nested bins.

A key is the value's bit pattern, so every octave has as many keys as any other. Between 0.5 and 1
the pattern of 1 − |x| is used, which makes them as fine next to ±1 as next to 0.

Coarsening by ``shift`` bits rounds to odd: a key on the coarser grid keeps a bin to itself, and
all keys between two grid points share one. A pile-up at a round value (0, 1, −999) thus never
mixes with its neighbours.
"""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

Keys = NDArray[np.int64]

_OCTAVE = 1 << 52
_HALF, _ONE, _INFINITY = 1022 * _OCTAVE, 1023 * _OCTAVE, 2047 * _OCTAVE
_MIRRORED = 53 * _OCTAVE
_ABOVE_ONE = _HALF + _MIRRORED - _ONE  # a key less its bit pattern, from 1 upward
# The mirrored octaves need room, so magnitudes above 2**970 lose their last 6 bits.
_HUGE, _HUGE_KEY, _SQUEEZE = 2.0**970, (1023 + 970 + 52) * _OCTAVE, 6


def keys_of(values: Floats) -> Keys:
    """The keys of a non-empty array without NaN."""
    lowest = values.min()
    largest = max(values.max(), -lowest)
    size = np.abs(values)
    keys = size.clip(0.0, 0.5).view(np.int64)
    if largest > 0.5:
        mirrored = np.subtract(1.0, size)
        keys -= mirrored.clip(2.0**-54, 0.5, out=mirrored).view(np.int64)
        keys += _HALF
    if largest > _HUGE:
        keys += (np.maximum(size, _HUGE) / _HUGE).clip(max=2.0**54).view(
            np.int64
        ) - _ONE >> _SQUEEZE
        np.minimum(size, _HUGE, out=size)
    if largest > 1:
        keys += size.clip(1.0, np.inf, out=size).view(np.int64) - _ONE
    if lowest < 0:
        sign = values.view(np.int64) >> 63
        keys ^= sign
        keys -= sign
    return keys


def largest_value(sorted_keys: Keys) -> Floats:
    """For each key, the largest float64 whose key is not above it."""
    negative = np.searchsorted(sorted_keys, 0)
    below = _size_of(-sorted_keys[:negative][::-1], round_up=True)
    return np.concatenate([-below[::-1], _size_of(sorted_keys[negative:], round_up=False)])


def _size_of(sorted_keys: Keys, round_up: bool) -> Floats:
    """The magnitudes of non-negative keys, rounded to one side where a key has none of its own."""
    starts = np.searchsorted(sorted_keys, [_HALF, _HALF + _MIRRORED, _HUGE_KEY])
    small, mirrored, large, huge = np.split(sorted_keys, starts)
    steps_below_one = (_HALF - (mirrored - _HALF)).view(np.float64) * 2.0**53
    near_one = 1 - (np.floor if round_up else np.ceil)(steps_below_one) * 2.0**-53
    stretched = (huge - _HUGE_KEY << _SQUEEZE) + (0 if round_up else (1 << _SQUEEZE) - 1)
    stretched = np.minimum(stretched, _INFINITY - _HUGE_KEY + _ABOVE_ONE)
    bits = np.concatenate([large - _ABOVE_ONE, stretched + (_HUGE_KEY - _ABOVE_ONE)])
    return np.concatenate([small.view(np.float64), near_one, bits.view(np.float64)])


def coarsen(keys: Keys, shift: int) -> Keys:
    """Each key's bin, as a multiple of 2**shift: even for a grid point, odd between two."""
    return bin_number(keys, shift) << shift


def bin_number(keys: Keys, shift: int | NDArray[np.int64]) -> Keys:
    low_bits = (1 << shift) - 1
    sticky = keys & low_bits
    sticky += low_bits
    sticky |= keys
    sticky >>= shift
    return sticky


def shift_for(sorted_keys: Keys, max_bins: int, at_least: int = 0) -> int:
    """The smallest shift that leaves these keys in at most ``max_bins`` bins."""
    if len(sorted_keys) <= max_bins:
        return at_least
    # Two neighbours stay apart while a grid point, a multiple of 2**(shift + 1), lies between them
    # or on one of them: that is, while this has a bit above ``shift``.
    below, above = sorted_keys[:-1], sorted_keys[1:]
    apart = (below - 1 ^ above).view(np.uint64)
    apart *= below != above

    def is_enough(shift: int) -> bool:
        return int(np.count_nonzero(apart >= np.uint64(2 << shift))) < max_bins

    return (
        at_least if is_enough(at_least) else bisect_left(range(63), True, at_least, key=is_enough)
    )


def float32_below(values: Floats) -> Floats:
    """The largest float32 numbers that are not above these values."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
    bits = nearest.view(np.int32)
    bits -= (nearest > values) * (bits >> 31 | 1)
    return nearest.astype(np.float64)
