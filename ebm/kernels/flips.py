"""Running local fields that pay only for the units that change."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Scratch
from ebm.kernels.jit import inline
from ebm.kernels.vectors import TILE, load_tile, lowest_bit, store


@inline
def list_flips(flips: NDArray[np.int32], count: int, site: int, changed: int, up: int) -> int:
    """Append the flips among the sites from `site` on, which are given as bits of two words."""
    while changed:
        bit = lowest_bit(changed)
        flips[np.uint64(count), 0] = (site + bit) * TILE
        flips[np.uint64(count), 1] = (up >> bit & 1) * 2 - 1
        count += 1
        changed &= changed - 1
    return count


@inline
def add_rows(
    weights: NDArray[Any], fields: NDArray[Any], column: int, scratch: Scratch, n: int, step: int
) -> None:
    """Bring each chain's fields, from `column` on, up to date with its listed flips.

    The lists have n parts, taken `step` at a time: those rows of one tile then stay in the cache
    while all the chains read them.
    """
    for tile in range(len(weights)):
        rows = weights[tile]
        for part in range(0, n, step):
            starts, stops = scratch.marks[part], scratch.marks[min(part + step, n)]
            for chain in range(np.uint64(len(fields))):
                at = np.int64(chain) * fields.shape[1] + column + tile * TILE
                flips, field = scratch.flips[chain], load_tile(fields, at)
                for k in range(starts[chain], stops[chain]):
                    field += load_tile(rows, flips[k, 0]) * flips[k, 1]
                store(fields, at, field)
