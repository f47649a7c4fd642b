"""Moves that find all clusters of a set of bonds, and flip each by a coin of its own.

Swendsen and Wang, Phys. Rev. Lett. 58, 86 (1987); Houdayer, Eur. Phys. J. B 22, 479 (2001).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Bonds, ClusterScratch, State
from ebm.kernels.jit import inline, kernel
from ebm.kernels.rows import units_at, values_at
from ebm.kernels.rules import heat_bath
from ebm.kernels.streams import Stream, close_stream, exponential, next_bits, open_stream
from ebm.kernels.vectors import (
    LANES,
    if_flagged,
    lane_numbers,
    load,
    lowest_bit,
    splat,
    store,
    to_bits,
    to_flags,
    total,
)

ROWS_IN_A_WORD = 4  # `Bonds` has a multiple of this many rows


@inline
def _separate(parents: NDArray[np.uint32]) -> None:
    for at in range(0, len(parents), LANES):
        store(parents, at, lane_numbers() + at)


@inline
def _link(graph: Bonds, scratch: ClusterScratch, row: int, active: int, n_pending: int) -> int:
    """Hang sites without a parent on their lower neighbours, and put other bonds aside."""
    lower, upper, parents = graph.lower.table[row:], graph.upper.table[row:], scratch.parents
    while active:
        bond = lowest_bit(active)
        i, j = lower.flat[bond], upper.flat[bond]
        parent = parents[j]
        # No branch here: it would be mispredicted for every other bond.
        parents[j] = i if parent == j else parent
        scratch.pending[np.uint64(n_pending)] = row * LANES + bond
        n_pending += parent != j
        active &= active - 1
    return n_pending


@inline
def _root(parents: NDArray[np.uint32], site: np.uint32) -> np.uint32:
    top: np.uint32 = parents[parents[parents[site]]]
    while parents[top] != top:
        parents[top] = parents[parents[top]]
        top = parents[top]
    parents[parents[site]] = top
    return top


@inline
def _unite(graph: Bonds, scratch: ClusterScratch, n_pending: int) -> None:
    parents = scratch.parents
    for site in range(np.uint64(len(parents))):
        parents[site] = parents[parents[site]]
    for bond in scratch.pending[:n_pending]:
        i, j = (
            _root(parents, graph.lower.table.flat[bond]),
            _root(parents, graph.upper.table.flat[bond]),
        )
        parents[max(i, j)] = min(i, j)


@inline
def _toss(flips: NDArray[np.int8], stream: Stream) -> Stream:
    for at in range(0, len(flips), LANES):
        bits, stream = next_bits(stream)
        store(flips, at, to_flags(0 > bits))
    return stream


@inline
def _follow_roots(scratch: ClusterScratch) -> None:
    for site in range(np.uint64(len(scratch.flips))):
        scratch.flips[site] = scratch.flips[scratch.parents[site]]


@inline
def _toss_in_field(
    graph: Bonds, units: NDArray[np.int8], scratch: ClusterScratch, T: float, stream: Stream
) -> Stream:
    """A heat-bath step for each cluster as a whole. Clamped sites hold theirs in place."""
    costs, parents = scratch.numbers, scratch.parents
    for at in range(0, len(costs), LANES):
        h = load(graph.fields, at)
        store(costs, at, 4 * if_flagged(load(units, at), h) - 2 * h + load(graph.pins, at))
    for site in range(len(costs) - 1, 0, -1):
        costs[parents[site]] += costs[site] if parents[site] != site else 0.0
    for at in range(0, len(costs), LANES):
        flips, stream = heat_bath(0 - load(costs, at), splat(T), stream)
        store(scratch.flips, at, flips)
    return stream


@inline
def measure(graph: Bonds, state: State, chain: int) -> None:
    """The energy counts from the state with all spins down."""
    units, energy, n_up = state.units[chain], splat(0.0), splat(0.0)
    for row in range(len(graph.lower.starts)):
        differ = units_at(units, graph.lower, row) ^ units_at(units, graph.upper, row)
        energy += if_flagged(differ, values_at(graph.couplings, row))
    for at in range(0, len(graph.fields), LANES):
        energy -= if_flagged(load(units, at), load(graph.fields, at))
        n_up -= load(units, at) & load(graph.visible, at)
    state.energy[chain], state.n_up[chain] = 2 * total(energy), total(n_up)


@inline
def swendsen_wang(
    graph: Bonds, state: State, scratch: ClusterScratch, T: NDArray[Any], chain: int, last: int
) -> None:
    """Freeze each satisfied bond with probability 1 - exp(-2 |J| / T), and redraw the clusters."""
    units, stream, n_pending = state.units[chain], open_stream(state.streams, chain), 0
    _separate(scratch.parents)
    for row in range(0, len(graph.lower.starts), ROWS_IN_A_WORD):
        active = 0
        for k in range(ROWS_IN_A_WORD):
            differ = units_at(units, graph.lower, row + k) ^ units_at(units, graph.upper, row + k)
            J = values_at(graph.couplings, row + k)
            noise, stream = exponential(stream)
            frozen = 2 * J - 4 * if_flagged(differ, J) > noise * splat(T[chain])
            active |= to_bits(frozen) << k * LANES
        n_pending = _link(graph, scratch, row, active, n_pending)
    _unite(graph, scratch, n_pending)
    if len(graph.pins):
        stream = _toss_in_field(graph, units, scratch, T[chain], stream)
    else:
        stream = _toss(scratch.flips, stream)
    _follow_roots(scratch)
    for at in range(0, len(scratch.flips), LANES):
        store(units, at, load(units, at) ^ load(scratch.flips, at))
    close_stream(state.streams, chain, stream)
    measure(graph, state, chain)


@kernel
def houdayer(
    graph: Bonds,
    bits: NDArray[np.int8],
    pairs: NDArray[np.uint32],
    streams: NDArray[np.uint32],
    scratch: ClusterScratch,
) -> None:
    """For each pair of rows, trade each cluster of sites where they differ with probability 1/2.

    The sum of the two energies stays the same.
    """
    differ, n_units = scratch.flips, bits.shape[1]
    for pair in range(len(pairs)):
        first, second, n_pending = bits[pairs[pair, 0]], bits[pairs[pair, 1]], 0
        for site in range(n_units):
            differ[site] = -(first[site] ^ second[site])
        _separate(scratch.parents)
        for row in range(0, len(graph.lower.starts), ROWS_IN_A_WORD):
            active = 0
            for k in range(row, row + ROWS_IN_A_WORD):
                both = units_at(differ, graph.lower, k) & units_at(differ, graph.upper, k)
                bonded = if_flagged(both, values_at(graph.couplings, k)) != 0
                active |= to_bits(bonded) << (k - row) * LANES
            n_pending = _link(graph, scratch, row, active, n_pending)
        _unite(graph, scratch, n_pending)
        close_stream(streams, pair, _toss(scratch.flips, open_stream(streams, pair)))
        _follow_roots(scratch)
        for site in range(n_units):
            trade = (first[site] ^ second[site]) & scratch.flips[site]
            first[site] ^= trade
            second[site] ^= trade
