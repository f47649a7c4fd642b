"""Block steps for dense couplings between two sides, with one site in each lane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Bipartite, Scratch, State
from ebm.kernels.jit import inline, kernel
from ebm.kernels.rules import update
from ebm.kernels.streams import close_stream, open_stream
from ebm.kernels.subsets import add_product, append, clear
from ebm.kernels.vectors import (
    LANES,
    TILE,
    convert,
    load,
    load_tile,
    lowest_bit,
    splat,
    store,
    to_bits,
    total,
    zeros,
)

_FLIPS_PER_WORD, _WORDS_PER_TABLE = 3, 20  # that take the same time


@inline
def _list_flips(flips: NDArray[np.int32], count: int, site: int, changed: int, up: int) -> int:
    """Append the flips among the sites from `site` on, which are given as bits of two words."""
    while changed:
        bit = lowest_bit(changed)
        flips[np.uint64(count), 0] = (site + bit) * TILE
        flips[np.uint64(count), 1] = (up >> bit & 1) * 2 - 1
        count += 1
        changed &= changed - 1
    return count


@inline
def _draw_side(
    graph: Bipartite, state: State, scratch: Scratch, T: float, chain: int, slot: int, side: range
) -> int:
    """Redraw one chain's side. Unless `slot` is negative, list its flips there and count them."""
    units, fields = state.units[chain], state.fields[chain]
    stream, temperature = open_stream(state.streams, chain), splat(T)
    gain, n_up, n_flips = splat(0.0), splat(0.0), 0
    for tile in range(side.start, side.stop, TILE):
        changed, ups, count = 0, 0, zeros(graph.visible)
        for bit in range(0, TILE, LANES):
            field, old = load(fields, tile + bit), load(units, tile + bit)
            at = chain * len(units) + tile + bit
            drawn, stream = update(
                scratch.metropolis, state.prior, at, field, old, temperature, stream
            )
            flipped = (old ^ drawn) & load(graph.free, tile + bit)
            new = old ^ flipped
            store(units, tile + bit, new)
            gain += field * (old - new)
            count += (old - new) & load(graph.visible, tile + bit)
            changed |= to_bits(0 > flipped) << bit
            ups |= to_bits(0 > drawn) << bit
        n_up += count
        if slot >= 0:
            n_flips = _list_flips(scratch.flips[slot], n_flips, tile - side.start, changed, ups)
    close_stream(state.streams, chain, stream)
    if slot >= 0:
        state.energy[chain] -= total(gain)
        state.n_up[chain] += total(n_up)
    return n_flips


@inline
def _side(graph: Bipartite, half: int) -> range:
    middle = len(graph.backward) * TILE
    return range(middle, len(graph.biases)) if half else range(middle)


@inline
def _add_flips(graph: Bipartite, fields: NDArray[Any], scratch: Scratch, half: int) -> None:
    """Bring the other side's fields up to date with this side's listed flips."""
    weights, column = graph.backward if half else graph.forward, _side(graph, 1 - half).start
    for tile in range(len(weights)):
        rows = weights[tile]
        for chain in range(np.uint64(len(fields))):
            at = np.int64(chain) * fields.shape[1] + column + tile * TILE
            flips, field = scratch.flips[chain], load_tile(fields, at)
            for k in range(scratch.n_flips[chain]):
                field += load_tile(rows, flips[k, 0]) * flips[k, 1]
            store(fields, at, field)


@kernel
def _rebuild(
    graph: Bipartite, state: State, scratch: Scratch, first: int, last: int, half: int
) -> None:
    """Work out the other side's fields anew, from this side's units."""
    side, other = _side(graph, half), _side(graph, 1 - half)
    clear(scratch.words)
    for chain in range(first, last):
        units, fields = state.units[chain], state.fields[chain]
        for at in range(other.start, other.stop, LANES):
            store(fields, at, load(graph.biases, at))
        for part in range((side.stop - side.start) // LANES):
            ones = to_bits(0 > load(units, side.start + part * LANES))
            append(scratch.words, part, chain * len(fields), ones)
    weights = graph.backward if half else graph.forward
    add_product(weights, scratch.words, scratch.table, state.fields, other.start)


@inline
def _recount(graph: Bipartite, state: State, chain: int) -> None:
    energy, n_up = splat(0.0), splat(0.0)
    for half in range(2):
        side = _side(graph, half)
        for at in range(side.start, side.stop, LANES):
            # The first side's fields hold every bond, so the second adds only its biases.
            field = load(graph.biases if half else state.fields[chain], at)
            flags = load(state.units[chain], at)
            energy += convert(field, np.float64) * flags
            n_up -= flags & load(graph.visible, at)
    state.energy[chain], state.n_up[chain] = total(energy), total(n_up)


@inline
def sweep(
    graph: Bipartite, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Draw the first side given the second, then the second given the first."""
    # Whole numbers add up alike either way, so the choice may depend on how chains are grouped.
    is_exact = graph.biases.dtype.kind == "i"
    for half in range(2):
        side, n_flips = _side(graph, half), 0
        for chain in range(first, last):
            count = _draw_side(graph, state, scratch, T[chain], chain, chain - first, side)
            scratch.n_flips[chain - first], n_flips = count, n_flips + count
        n_words = (side.stop - side.start) // LANES * (last - first + _WORDS_PER_TABLE)
        if is_exact and n_flips > _FLIPS_PER_WORD * n_words:
            _rebuild(graph, state, scratch, first, last, half)
        else:
            _add_flips(graph, state.fields[first:last], scratch, half)


@kernel
def restart(graph: Bipartite, state: State, scratch: Scratch, start: int, stop: int) -> None:
    """Work out the running sums of some chains anew, after their units or the weights changed."""
    for first in range(start, stop, len(scratch.flips)):
        last = min(first + len(scratch.flips), stop)
        for half in range(2):
            _rebuild(graph, state, scratch, first, last, half)
        for chain in range(first, last):
            _recount(graph, state, chain)


@inline
def live_sweep(
    graph: Bipartite, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Takes up changed weights without a restart, after drawing the first side by the old ones."""
    for half in range(2):
        for chain in range(first, last):
            _draw_side(graph, state, scratch, T[chain], chain, -1, _side(graph, half))
        _rebuild(graph, state, scratch, first, last, half)
    for chain in range(first, last):
        _recount(graph, state, chain)
