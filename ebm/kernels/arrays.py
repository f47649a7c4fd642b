"""What the sweep kernels work on.

Units are 0/1 here, stored as flags (0 and -1), and E = -b.x - sum_{i<j} w_ij x_i x_j. Weights and
biases are int32, so that sums are exact and running fields never drift, or float64 where 32 bits
are too coarse. Sites are in visiting order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sparse(NamedTuple):
    """Neighbour lists. Clamped sites come first."""

    bounds: NDArray[np.uint32]  # site i has earlier neighbours from [2i], later ones from [2i + 1]
    neighbors: NDArray[np.uint32]
    weights: NDArray[Any]
    biases: NDArray[Any]
    visible: NDArray[np.int8]  # flags the sites that count towards the magnetisation
    n_clamped: int
    first_visible: int  # of the free sites, among which the hidden ones come first


class Dense(NamedTuple):
    """A full matrix in tiles of columns, (n_tiles, n_sites, TILE). Clamped sites come first."""

    weights: NDArray[Any]
    biases: NDArray[Any]
    visible: NDArray[np.int8]
    n_clamped: int


class Bipartite(NamedTuple):
    """Two sides, each padded to whole tiles, and the tiled weights from each to the other."""

    forward: NDArray[Any]
    backward: NDArray[Any]
    biases: NDArray[Any]
    visible: NDArray[np.int8]
    free: NDArray[np.int8]  # flags the sites that are neither clamped nor padding


class State(NamedTuple):
    """All that changes in a set of chains. A block is LANES chains, or one for `Bipartite`."""

    units: NDArray[np.int8]  # (n_blocks, n_sites, chains per block)
    streams: NDArray[np.uint32]  # (n_blocks, 4, LANES)
    fields: NDArray[Any]  # (n_chains, n_sites or more); no columns for `Sparse`
    energy: NDArray[np.float64]  # (n_chains,)
    n_up: NDArray[np.float64]  # (n_chains,), over the visible sites


class Scratch(NamedTuple):
    """One thread's working space."""

    flips: NDArray[np.int32]  # (chains in a group, n, 2): the offset of a row of weights, and ±1
    marks: NDArray[np.uint32]  # (parts + 1, chains in a group): where each part of a list begins
    changes: NDArray[Any]  # (sites in a strip, LANES): new value - old value
    changed: NDArray[np.uint32]  # (LANES,): a bit for each site of a strip that flipped
