"""Counting bits position by position. A number is a tuple of planes, its lowest digit first."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import inline
from ebm.kernels.vectors import LANES, Lanes, lane_numbers, load, splat, store, zeros

Count: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]

MAX_COUNT = 15


@inline
def increment(count: Count, bits: Lanes) -> Count:
    one, two, four, eight = count
    return one ^ bits, two ^ one & bits, four ^ two & one & bits, eight ^ four & two & one & bits


@inline
def add_count(planes: NDArray[np.uint32], count: Count) -> None:
    """Add to a number that is stored in memory."""
    carry = zeros(planes)
    for digit in range(4):
        old = load(planes, digit * LANES)
        store(planes, digit * LANES, old ^ count[digit] ^ carry)
        carry = old & count[digit] | carry & (old ^ count[digit])
    for digit in range(4, len(planes)):
        old = load(planes, digit * LANES)
        store(planes, digit * LANES, old ^ carry)
        carry &= old


@inline
def spread(word: np.uint32) -> Lanes:
    """Bits k and 16 + k of a word, in the lower and upper half of lane k."""
    return splat(word) >> lane_numbers() & 0x10001


@inline
def drain(planes: NDArray[np.uint32]) -> tuple[Lanes, Lanes]:
    """The sums over all lanes, for bit positions 0 to 15 and 16 to 31. The planes are cleared."""
    sums = zeros(planes)
    for digit in range(len(planes)):
        part = zeros(planes)
        for lane in range(LANES):
            part += spread(planes[np.uint64(digit), lane])
        sums += part << digit
        store(planes, digit * LANES, zeros(planes))
    return sums & 0xFFFF, sums >> 16
