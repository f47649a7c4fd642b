"""Multi-spin coding: heat-bath sweeps for couplings of ±1, with 32 chains in the bits of a word
and one site in each lane.

A spin goes up if a random number is below its threshold. They are compared one binary digit at a
time, with a fresh random word for each digit, so every chain has random numbers of its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Packed, PackedScratch, State
from ebm.kernels.counters import MAX_COUNT, Count, add_count, drain, increment
from ebm.kernels.jit import inline
from ebm.kernels.rows import units_at, values_at
from ebm.kernels.streams import Stream, close_stream, next_coins, open_stream
from ebm.kernels.thresholds import WORD, tabulate
from ebm.kernels.vectors import (
    LANES,
    Lanes,
    convert,
    if_flagged,
    lane_numbers,
    load,
    splat,
    store,
    to_bits,
    to_flags,
    zeros,
)

N_PLANES = 12  # eight for up to 15 counts of bonds, and four for the spins
_SURE_DIGITS = 12  # after these, seven groups in eight are settled, so the branch is predictable


@inline
def _pick(bits: Lanes, if_clear: Lanes, if_set: Lanes) -> Lanes:
    return if_clear & (bits ^ -1) | if_set & bits


@inline
def _of_four(table: NDArray[np.uint32], at: int, count: Count) -> Lanes:
    low = _pick(count[0], splat(table[np.uint64(at)]), splat(table[np.uint64(at + WORD)]))
    at += 2 * WORD
    high = _pick(count[0], splat(table[np.uint64(at)]), splat(table[np.uint64(at + WORD)]))
    return _pick(count[1], low, high)


@inline
def _digit(table: NDArray[np.uint32], at: int, count: Count, degree: int) -> Lanes:
    """One digit of each spin's threshold, chosen by its count of neighbours that pull up."""
    digit = _of_four(table, at, count)
    if degree == 4:
        return _pick(count[2], digit, splat(table[np.uint64(at + 4 * WORD)]))
    if degree > 4:
        digit = _pick(count[2], digit, _of_four(table, at + 4 * WORD, count))
    if degree > 7:
        low, high = _of_four(table, at + 8 * WORD, count), _of_four(table, at + 12 * WORD, count)
        digit = _pick(count[3], digit, _pick(count[2], low, high))
    return digit


@inline
def _draw(
    table: NDArray[np.uint32], count: Count, degree: int, stream: Stream
) -> tuple[Lanes, Stream]:
    """Each spin takes the first digit at which the random number differs from the threshold."""
    up, undecided = zeros(table), zeros(table) ^ -1
    for at in range(WORD - 1):
        differs, stream = next_coins(stream)
        up |= undecided & differs & _digit(table, at, count, degree)
        undecided &= differs ^ -1
        if at >= _SURE_DIGITS - 1 and not to_bits(undecided != 0):
            return up, stream
    return up | undecided & _digit(table, WORD - 1, count, degree), stream


@inline
def _add_pulls(graph: Packed, units: NDArray[Any], count: Count, row: int, end: int) -> Count:
    for k in range(row, end):
        count = increment(count, units_at(units, graph.neighbors, k) ^ values_at(graph.negative, k))
    return count


@inline
def _settle(
    graph: Packed, state: State, planes: NDArray[np.uint32], kind: int, n_sites: int, first: int
) -> None:
    """Turn the counts for some sites of a kind into energy and magnetisation."""
    n_earlier, ups = graph.kinds.earlier[kind], drain(planes[8:])
    bonds = drain(planes[:8]) if n_earlier else (zeros(planes), zeros(planes))
    for half in range(2):
        at, up = first + half * LANES, convert(ups[half], np.float64)
        energy = load(state.energy, at) - graph.fields[kind] * (2 * up - n_sites)
        if n_earlier:
            # A spin that is down has counted 15 - pulls, where n_earlier - pulls are satisfied.
            satisfied = bonds[half] - (n_sites - up) * (MAX_COUNT - n_earlier)
            energy += n_sites * n_earlier - 2 * satisfied
        store(state.energy, at, energy)
        store(state.n_up, at, load(state.n_up, at) + up * np.int64(graph.kinds.visible[kind]))


@inline
def sweep(
    graph: Packed, state: State, scratch: PackedScratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Update every free site of the word of chains that begins at `first`."""
    kinds, block, planes, row = graph.kinds, first // WORD, scratch.planes, 0
    units, stream, none = state.units[block], open_stream(state.streams, block), zeros(planes)
    tabulate(graph, state.fields[block], scratch.known, T[first:last])
    for at in range(first, first + WORD, LANES):
        store(state.energy, at, splat(0.0))
        store(state.n_up, at, splat(0.0))
    for kind in range(len(kinds.sizes)):
        table, end = state.fields[block, graph.first_case[kind] * WORD :], kinds.groups[kind + 1]
        n_earlier, degree, left = kinds.earlier[kind], kinds.degrees[kind], kinds.sizes[kind]
        for start in range(kinds.groups[kind], end, MAX_COUNT):
            n_sites, n_up = min(left, MAX_COUNT * LANES), (none, none, none, none)
            for group in range(start, min(start + MAX_COUNT, end)):
                earlier = _add_pulls(graph, units, (none, none, none, none), row, row + n_earlier)
                real, up = if_flagged(to_flags(left > lane_numbers()), none ^ -1), none
                if kinds.free[kind]:
                    count = _add_pulls(graph, units, earlier, row + n_earlier, row + degree)
                    up, stream = _draw(table, count, degree, stream)
                    store(units, group * LANES, up)
                else:
                    up = load(units, group * LANES)
                n_up, down = increment(n_up, up & real), up ^ -1
                if n_earlier:
                    one, two, four, eight = earlier
                    one, two = (one ^ down) & real, (two ^ down) & real
                    add_count(planes[:8], (one, two, (four ^ down) & real, (eight ^ down) & real))
                row, left = row + degree, left - LANES
            add_count(planes[8:], n_up)
            _settle(graph, state, planes, kind, n_sites, first)
    close_stream(state.streams, block, stream)
