"""Overlaps between pairs of chains, from a bit for each chain and place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.counters import spread
from ebm.kernels.jit import inline, kernel
from ebm.kernels.thresholds import WORD
from ebm.kernels.vectors import LANES, convert, load, splat, store, zeros

MAX_LIST = 2**16 - 1  # counts share a lane between two pairs


class Tallies(NamedTuple):
    """Lists of places, or of pairs of them, and what a mismatch in each list adds to each sum."""

    bounds: NDArray[np.int64]
    entries: NDArray[np.uint32]  # (n, 2); single places have a partner at which no chains differ
    weights: NDArray[np.float64]  # (n_lists, n_sums)
    if_equal: NDArray[np.float64]  # the sums for two equal states


@inline
def _mark_differences(
    words: NDArray[np.uint32],
    a: np.uint32,
    b: np.uint32,
    width: int,
    bit: int,
    differ: NDArray[np.uint32],
) -> None:
    first, second = words[a // width], words[b // width]
    first_bit, second_bit = np.uint32(a % width), np.uint32(b % width)
    for at in range(0, len(first), LANES):
        mismatch = (load(first, at) >> first_bit ^ load(second, at) >> second_bit) & 1
        store(differ, at, load(differ, at) | mismatch << bit)


@inline
def _add_up(tallies: Tallies, differ: NDArray[np.uint32], sums: NDArray[np.float64]) -> None:
    for k in range(len(sums)):
        store(sums, k * WORD, splat(tallies.if_equal[k]))
        store(sums, k * WORD + LANES, splat(tallies.if_equal[k]))
    for tally in range(len(tallies.weights)):
        counts = zeros(differ)
        entries = tallies.entries[tallies.bounds[tally] : tallies.bounds[tally + 1]]
        for k in range(len(entries)):
            counts += spread(np.uint32(differ[entries[k, 0]] ^ differ[entries[k, 1]]))
        low, high = convert(counts & 0xFFFF, np.float64), convert(counts >> 16, np.float64)
        for k in range(len(sums)):
            weight = tallies.weights[tally, k]
            if weight != 0:
                store(sums, k * WORD, load(sums, k * WORD) + low * weight)
                store(sums, k * WORD + LANES, load(sums, k * WORD + LANES) + high * weight)


@kernel
def sum_overlaps(
    words: NDArray[np.uint32],
    holders: NDArray[np.uint32],
    width: int,
    tallies: Tallies,
    differ: NDArray[np.uint32],
    sums: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    """Fill out (step, 3, pair) with the first two sums, and the sum of the squares of the rest.

    Column k of `holders` is paired with column n_pairs + k. `words` has whole vectors of places.
    `differ` is room for one more vector than that, and `sums` for (n_sums, WORD).
    """
    n_pairs = out.shape[2]
    for step in range(len(words)):
        for first in range(0, n_pairs, WORD):
            last = min(first + WORD, n_pairs)
            for at in range(0, len(differ), LANES):
                store(differ, at, zeros(differ))
            for pair in range(first, last):
                a, b = holders[step, pair], holders[step, n_pairs + pair]
                _mark_differences(words[step], a, b, width, pair - first, differ)
            _add_up(tallies, differ, sums)
            for row in range(3):
                target = out[step, row, first:last]
                for k in range(len(target)):
                    target[k] = sums[row, k] if row < 2 else 0.0
            for row in range(2, len(sums)):
                for k in range(len(target)):
                    target[k] += sums[row, k] ** 2
