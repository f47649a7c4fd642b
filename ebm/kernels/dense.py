"""Heat-bath sweeps for dense couplings.

A strip of sites is updated with one chain in each lane, correcting the stored fields for the flips
within the strip. Then each chain adds the rows of its flipped sites to all its fields.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Dense, Scratch, State
from ebm.kernels.flips import add_rows, list_flips
from ebm.kernels.jit import inline
from ebm.kernels.streams import close_stream, heat_bath, open_stream
from ebm.kernels.vectors import (
    LANES,
    TILE,
    if_flagged,
    load,
    load_strided,
    splat,
    store,
    to_flags,
    zeros,
)

STRIP = 32  # sites whose flips fit in one word; it divides TILE


@inline
def sweep(
    graph: Dense, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Update every free site of the block of chains that begins at `first`."""
    units, n_sites, width = state.units[first // LANES], len(graph.biases), state.fields.shape[1]
    stream, temperature = open_stream(state.streams, first // LANES), load(T, first)
    energy, n_up = load(state.energy, first), load(state.n_up, first)
    for strip in range(graph.n_clamped // STRIP * STRIP, n_sites, STRIP):
        start, stop = max(strip, graph.n_clamped), min(strip + STRIP, n_sites)
        changed, ups, count = zeros(scratch.words), zeros(scratch.words), zeros(graph.visible)
        for site in range(start, stop):
            field = load_strided(state.fields, first * width + site, width)
            row = graph.weights[strip // TILE, site, start % TILE :]
            for k in range(np.uint64(site - start)):
                field += load(scratch.changes, np.int64(k) * LANES) * row[k]
            up, stream = heat_bath(field, temperature, stream)
            old, new = load(units, site * LANES), to_flags(up)
            store(units, site * LANES, new)
            store(scratch.changes, (site - start) * LANES, old - new)
            energy -= field * (old - new)
            count += (old - new) & graph.visible[site]
            bit = np.uint32(1 << (site - start))
            changed |= if_flagged(old ^ new, bit)
            ups |= if_flagged(new, bit)
        n_up += count
        store(scratch.words, 0, changed)
        store(scratch.words, LANES, ups)
        for lane in range(last - first):
            flipped, raised = np.int64(scratch.words[0, lane]), np.int64(scratch.words[1, lane])
            scratch.marks[1, lane] = list_flips(scratch.flips[lane], 0, start, flipped, raised)
        add_rows(graph.weights, state.fields[first:last], 0, scratch, 1, 1)
    close_stream(state.streams, first // LANES, stream)
    store(state.energy, first, energy)
    store(state.n_up, first, n_up)
