"""Products of bits with rows of numbers, through tables of subset sums.

Four rows have 16 sums. Once these are listed, four bits cost one addition, whatever their values
(the method of the four Russians). That pays from about ten words on.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import inline
from ebm.kernels.vectors import LANES, TILE, load_tile, store

TABLE = 4 * LANES * TILE  # numbers for the LANES rows of one word; they fit the first-level cache


class Words(NamedTuple):
    """For each part of LANES rows, the nonzero words that select from it."""

    counts: NDArray[np.uint32]
    entries: NDArray[np.int64]  # (n_parts, n): the flat index of the word's sum, then its bits


@inline
def clear(words: Words) -> None:
    for part in range(len(words.counts)):
        words.counts[part] = 0


@inline
def append(words: Words, part: int, at: int, word: int) -> None:
    count = words.counts[np.uint64(part)]
    words.entries[np.uint64(part), count] = at << LANES | word
    words.counts[np.uint64(part)] = count + (word != 0)


@inline
def _tabulate(rows: NDArray[Any], table: NDArray[Any]) -> None:
    """The empty sums are never written, and stay 0."""
    for four in range(0, LANES, 4):
        sums = table[4 * four * TILE :]
        for bit in range(4):
            row = load_tile(rows, (four + bit) * TILE)
            store(sums, TILE << bit, row)
            for subset in range(1, 1 << bit):
                store(sums, (subset + (1 << bit)) * TILE, load_tile(sums, subset * TILE) + row)


@inline
def add_selected(
    rows: NDArray[Any], words: Words, part: int, table: NDArray[Any], sums: NDArray[Any], shift: int
) -> None:
    """Add to each word's tile of `sums`, `shift` further on, the rows (LANES, TILE) it selects."""
    entries = words.entries[part]
    if words.counts[part]:
        _tabulate(rows, table)
    for k in range(words.counts[part]):
        entry = entries[k]
        at = shift + (entry >> LANES)
        total = load_tile(sums, at)
        for four in range(0, LANES, 4):
            total += load_tile(table, (4 * four + (entry >> four & 15)) * TILE)
        store(sums, at, total)


@inline
def add_product(
    weights: NDArray[Any], words: Words, table: NDArray[Any], sums: NDArray[Any], column: int
) -> None:
    """The same for all rows and tiles of weights, whose first column is `column` of the sums."""
    for tile in range(len(weights)):
        for part in range(weights.shape[1] // LANES):
            rows = weights[tile, part * LANES :]
            add_selected(rows, words, part, table, sums, column + tile * TILE)
