"""Between the kernels' ways of storing states, and plain rows of 0 and 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import inline, kernel
from ebm.kernels.thresholds import WORD
from ebm.kernels.vectors import LANES, load, to_bits

_STRETCH = 1024  # sites at a time, so that a block is fetched from memory once, not for each chain


@inline
def block_width(units: NDArray[Any]) -> int:
    return WORD if units.itemsize > 1 else int(units.shape[2])


@inline
def _locate(units: NDArray[Any], chain: int) -> tuple[int, int, int]:
    """A chain's block, its lane there, and its bit in that lane."""
    block, place = divmod(int(np.int64(chain)), block_width(units))
    return (block, 0, place) if units.itemsize > 1 else (block, place, 0)


@kernel
def read_units(
    units: NDArray[Any],
    places: NDArray[np.uint32],
    chains: NDArray[np.uint32],
    out: NDArray[np.int8],
) -> None:
    """Write some chains as rows of 0 and 1, in the model's site order."""
    for start in range(0, len(places), _STRETCH):
        stretch = places[start : start + _STRETCH]
        for row in range(len(chains)):
            block, lane, shift = _locate(units, chains[row])
            source, target = units[block, :, lane], out[row, start:]
            for k in range(len(stretch)):
                target[k] = source[stretch[k]] >> shift & 1


@kernel
def write_units(
    bits: NDArray[np.int8], places: NDArray[np.uint32], first: int, units: NDArray[Any]
) -> None:
    """The reverse of `read_units`, for the chains from `first` on."""
    for start in range(0, len(places), _STRETCH):
        stretch = places[start : start + _STRETCH]
        for row in range(len(bits)):
            block, lane, shift = _locate(units, first + row)
            source, target = bits[row, start:], units[block, :, lane]
            own = 1 << shift if units.itemsize > 1 else -1
            for k in range(len(stretch)):
                target[stretch[k]] = target[stretch[k]] & ~own | -source[k] & own


@inline
def pack_block(units: NDArray[Any], words: NDArray[np.uint32]) -> None:
    """A word for each place of one block, with chain k in bit k."""
    if units.shape[1] == LANES:
        for place in range(len(units)):
            words[place] = to_bits(0 > load(units, place * LANES))
    else:
        for place in range(len(units)):
            words[place] = units.flat[place]
