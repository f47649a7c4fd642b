"""Block steps for dense couplings between two sides, with one site in each lane."""

from typing import Any

from numpy.typing import NDArray

from ebm.kernels.arrays import Bipartite, Scratch, State
from ebm.kernels.flips import add_rows, list_flips
from ebm.kernels.jit import inline
from ebm.kernels.rules import redraw
from ebm.kernels.streams import close_stream, open_stream
from ebm.kernels.vectors import LANES, TILE, load, splat, store, to_bits, total, zeros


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
            drawn, stream = redraw(scratch.metropolis, field, old, temperature, stream)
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
def sweep(
    graph: Bipartite, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Draw the first side given the second, then the second given the first."""
    middle = len(graph.backward) * TILE
    for half in range(2):
        side = range(middle, len(graph.biases)) if half else range(middle)
        n_flips, n_parts = 0, (side.stop - side.start) // TILE
        for chain in range(first, last):
            n_flips += _draw_side(graph, state, scratch, T[chain], chain, chain - first, side)
        # Rows that many chains need are worth holding in the first-level cache, a few at a time.
        busy = n_flips > 12 * n_parts * TILE
        weights, column = (graph.backward, 0) if half else (graph.forward, middle)
        step = 1 if busy else n_parts
        add_rows(weights, state.fields[first:last], column, scratch, n_parts, step)
