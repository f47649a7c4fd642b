"""Overlaps between pairs of chains, from a bit for each chain and place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.counters import spread
from ebm.kernels.jit import inline, kernel
from ebm.kernels.thresholds import WORD
from ebm.kernels.vectors import LANES, convert, load, store, zeros

MAX_LIST = 2**16 - 1  # counts share a lane between two pairs


class Tallies(NamedTuple):
    """Lists of places, or of pairs of them, and what a mismatch in each list adds to each sum."""

    bounds: NDArray[np.int64]
    entries: NDArray[np.uint32]  # (n, 2); single places have a partner at which no chains differ
    weights: NDArray[np.float64]  # (n_lists, n_sums)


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


@kernel
def sum_mismatches(
    words: NDArray[np.uint32],
    holders: NDArray[np.uint32],
    width: int,
    n_pairs: int,
    tallies: Tallies,
    differ: NDArray[np.uint32],
    sums: NDArray[np.float64],
) -> None:
    """Add to sums (step, sum, pair), where column k is paired with column n_pairs + k.

    `words` has whole vectors of places, `differ` one more, and `sums` whole words of pairs.
    """
    for step in range(len(words)):
        for first in range(0, n_pairs, WORD):
            for at in range(0, len(differ), LANES):
                store(differ, at, zeros(differ))
            for pair in range(first, min(first + WORD, n_pairs)):
                a, b = holders[step, pair], holders[step, n_pairs + pair]
                _mark_differences(words[step], a, b, width, pair - first, differ)
            for tally in range(len(tallies.weights)):
                counts = zeros(differ)
                entries = tallies.entries[tallies.bounds[tally] : tallies.bounds[tally + 1]]
                for k in range(len(entries)):
                    counts += spread(np.uint32(differ[entries[k, 0]] ^ differ[entries[k, 1]]))
                low, high = convert(counts & 0xFFFF, np.float64), convert(counts >> 16, np.float64)
                for k in range(sums.shape[1]):
                    weight, row = tallies.weights[tally, k], sums[step, k]
                    if weight != 0:
                        store(row, first, load(row, first) + low * weight)
                        store(row, first + LANES, load(row, first + LANES) + high * weight)
