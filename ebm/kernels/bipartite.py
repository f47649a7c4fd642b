"""Block steps for dense couplings between two sides, with one site in each lane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Bipartite, Scratch, State
from ebm.kernels.flips import add_rows, list_flips
from ebm.kernels.jit import inline, kernel
from ebm.kernels.rules import update
from ebm.kernels.streams import close_stream, open_stream
from ebm.kernels.vectors import LANES, TILE, convert, load, splat, store, to_bits, total, zeros


@inline
def _draw_side(
    graph: Bipartite, state: State, scratch: Scratch, T: float, chain: int, slot: int, side: range
) -> int:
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
        n_flips = list_flips(scratch.flips[slot], n_flips, tile - side.start, changed, ups)
        scratch.marks[(tile - side.start) // TILE + 1, slot] = n_flips
    close_stream(state.streams, chain, stream)
    state.energy[chain] -= total(gain)
    state.n_up[chain] += total(n_up)
    return n_flips


@inline
def _side(graph: Bipartite, half: int) -> range:
    middle = len(graph.backward) * TILE
    return range(middle, len(graph.biases)) if half else range(middle)


@inline
def _add_flips(
    graph: Bipartite, fields: NDArray[Any], scratch: Scratch, half: int, n_flips: int
) -> None:
    side = _side(graph, half)
    n_parts = (side.stop - side.start) // TILE
    # Rows that many chains need are worth holding in the first-level cache, a few at a time.
    busy = n_flips > 12 * n_parts * TILE
    weights, column = (graph.backward, 0) if half else (graph.forward, side.stop)
    add_rows(weights, fields, column, scratch, n_parts, 1 if busy else n_parts)


@inline
def sweep(
    graph: Bipartite, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Draw the first side given the second, then the second given the first."""
    for half in range(2):
        side, n_flips = _side(graph, half), 0
        for chain in range(first, last):
            n_flips += _draw_side(graph, state, scratch, T[chain], chain, chain - first, side)
        _add_flips(graph, state.fields[first:last], scratch, half, n_flips)


@inline
def _list_ones(units: NDArray[np.int8], scratch: Scratch, slot: int, side: range) -> int:
    count = 0
    for tile in range(side.start, side.stop, TILE):
        ones = 0
        for bit in range(0, TILE, LANES):
            ones |= to_bits(0 > load(units, tile + bit)) << bit
        count = list_flips(scratch.flips[slot], count, tile - side.start, ones, ones)
        scratch.marks[(tile - side.start) // TILE + 1, slot] = count
    return count


@kernel
def restart(graph: Bipartite, state: State, scratch: Scratch, start: int, stop: int) -> None:
    """Work out the running sums of some chains anew, after their units or the weights changed."""
    for first in range(start, stop, len(scratch.flips)):
        last = min(first + len(scratch.flips), stop)
        for chain in range(first, last):
            for at in range(0, len(graph.biases), LANES):
                store(state.fields[chain], at, load(graph.biases, at))
        for half in range(2):
            side, n_ones = _side(graph, half), 0
            for chain in range(first, last):
                n_ones += _list_ones(state.units[chain], scratch, chain - first, side)
            if n_ones:
                _add_flips(graph, state.fields[first:last], scratch, half, n_ones)
        for chain in range(first, last):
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
