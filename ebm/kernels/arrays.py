"""What the sweep kernels work on.

Units are 0/1 here, stored as flags (0 and -1), and E = -b.x - sum_{i<j} w_ij x_i x_j. Weights and
biases are int32, so that sums are exact and running fields never drift, or float64 where 32 bits
are too coarse. Sites are in visiting order. `Packed` and the cluster moves count in spins instead.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.subsets import Words


class Sparse(NamedTuple):
    """Neighbour lists. Clamped sites come first."""

    bounds: NDArray[np.uint32]  # site i has earlier neighbours from [2i], later ones from [2i + 1]
    neighbors: NDArray[np.uint32]
    weights: NDArray[Any]
    biases: NDArray[Any]
    visible: NDArray[np.int8]  # flags the sites that count towards the magnetisation
    n_clamped: int
    first_visible: int  # of the free sites, among which the hidden ones come first


class Narrow(Sparse):
    """The same with int8 weights and biases, for blocks of TILE chains."""


class Dense(NamedTuple):
    """A full matrix in tiles of columns, (n_tiles, padded sites, TILE). Clamped ones first."""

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


class Live(Bipartite):
    """The same with float weights, which may change between sweeps."""


class Places(NamedTuple):
    """Rows of LANES places."""

    starts: NDArray[np.int32]  # the first place where the rest follow it one by one, else -1
    table: NDArray[np.uint32]


class Values(NamedTuple):
    """Rows of LANES numbers. Equal rows are read from one place, which stays in the cache."""

    rows: NDArray[np.uint32]
    table: NDArray[Any]


class Kinds(NamedTuple):
    """Runs of sites that are alike and share no bond, each cut into groups of LANES places."""

    groups: NDArray[np.int64]  # where each kind's groups begin, and where the last one's end
    sizes: NDArray[np.int64]  # sites; the last group may have fewer than LANES
    earlier: NDArray[np.int64]  # neighbours of a site that are visited before it
    degrees: NDArray[np.int64]
    free: NDArray[np.bool_]
    visible: NDArray[np.bool_]


class Sites(NamedTuple):
    """A sparse graph in groups of sites. Each group has a row for each neighbour, earlier first."""

    kinds: Kinds
    neighbors: Places
    weights: Values
    biases: Values  # a row for each group


class Packed(NamedTuple):
    """Like `Sites`, for spins with couplings of ±1."""

    kinds: Kinds
    neighbors: Places
    negative: Values  # all bits set where the coupling is -1
    fields: NDArray[np.float64]  # h of each kind
    cases: NDArray[np.float64]  # the local fields that can occur
    first_case: NDArray[np.int64]  # of each kind; one more for each neighbour that pulls up


class Bonds(NamedTuple):
    """Spins in the model's own order, with each bond once. Padding has no coupling."""

    lower: Places
    upper: Places
    couplings: Values
    fields: NDArray[np.float64]
    pins: NDArray[np.float64]  # infinite at clamped sites, and empty if every cluster is unbiased
    visible: NDArray[np.int8]


class Neighbors(NamedTuple):
    """The bonds again, as the CSR matrix through which single clusters grow."""

    bonds: Bonds
    starts: NDArray[np.int64]
    sites: NDArray[np.uint32]
    couplings: NDArray[np.float64]


Graph: TypeAlias = Sparse | Dense | Bipartite | Sites | Packed | Bonds | Neighbors


class State(NamedTuple):
    """All that changes in a set of chains. A block is the chains that share a vector or word."""

    units: NDArray[Any]  # (n_blocks, n_places, 1 or LANES) flags, or (n_blocks, n_places, 1) words
    streams: NDArray[np.uint32]  # (n_blocks, 4, LANES)
    fields: NDArray[Any]  # a row for each chain or block: what the kernel keeps between sweeps
    energy: NDArray[np.float64]  # (n_chains,)
    n_up: NDArray[np.float64]  # (n_chains,), over the visible sites
    prior: NDArray[np.float32] | None = None  # shaped like `units`: see `rules.update`


class Scratch(NamedTuple):
    """One thread's working space."""

    flips: NDArray[np.int32]  # (chains in a group, n, 2): the offset of a row of weights, and ±1
    n_flips: NDArray[np.uint32]  # (chains in a group,)
    words: Words  # the units that are 1
    table: NDArray[Any]  # of subset sums
    changes: NDArray[Any]  # (sites in a strip, LANES): new value - old value
    changed: NDArray[np.uint32]  # (LANES,): a bit for each site of a strip that flipped
    metropolis: bool | None  # None and not False, so that each rule compiles without the other


class PackedScratch(NamedTuple):
    planes: NDArray[np.uint32]  # (planes, LANES): the binary digits of running counts
    known: NDArray[np.uint32]  # recent temperatures' bits, each with the thresholds of all cases


class ClusterScratch(NamedTuple):
    parents: NDArray[np.uint32]  # for each site, an earlier one of its cluster, or itself
    pending: NDArray[np.uint32]  # bonds or sites that wait for their turn
    flips: NDArray[np.int8]
    numbers: NDArray[np.float64]  # each cluster's field energy, or a store of random numbers
    warming: bool


class Ladders(NamedTuple):
    """Which chain is at which rung. A team of ladders fills whole blocks, and one thread runs it.

    Chains that exchange nothing are ladders of one rung.
    """

    holders: NDArray[np.uint32]  # (n_ladders, n_rungs), from cold to hot
    shown: NDArray[np.uint32]  # the rungs that are measured
    per_team: int  # ladders
    team_size: int  # chains, padding included
    streams: NDArray[np.uint32]  # (n_teams, 4, LANES)
    noise: NDArray[np.float32]  # (n_teams, LANES)
    clock: NDArray[np.int64]  # (1,): sweeps before this call
    counts: NDArray[np.int64]  # (n_ladders, n_rungs): swaps with the next rung, then round trips
    journeys: NDArray[np.int32]  # (n_chains,): 1 after the coldest rung, 2 after the hottest too


class Output(NamedTuple):
    """A row for each sweep, and a column for each ladder and shown rung."""

    energy: NDArray[np.float64]
    n_up: NDArray[np.float64]
    kept: NDArray[np.int8]  # (n_kept, n_columns, n_units)
    holders: NDArray[np.uint32]  # this and the next have no rows unless overlaps are wanted
    words: NDArray[np.uint32]  # (n_sweeps, n_blocks, n_places): a bit for each chain of the block
