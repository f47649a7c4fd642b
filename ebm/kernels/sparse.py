"""Heat-bath sweeps on a sparse graph, with one chain in each lane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Scratch, Sparse, State
from ebm.kernels.jit import inline
from ebm.kernels.streams import close_stream, heat_bath, open_stream
from ebm.kernels.vectors import LANES, Lanes, if_flagged, load, splat, store, to_flags, zeros

RUN = 16  # sites whose energies are added in the weights' own type; fields leave room for that


@inline
def _add_bonds(graph: Sparse, units: NDArray[np.int8], field: Lanes, part: int) -> Lanes:
    bond, end = np.uint64(graph.bounds[np.uint64(part)]), graph.bounds[np.uint64(part + 1)]
    # Two exits stop LLVM from unrolling by eight, whose set-up costs more than a lattice's row.
    while bond < end:
        field += if_flagged(load(units, graph.neighbors[bond] * LANES), graph.weights[bond])
        bond += np.uint64(1)
        if bond == end:
            break
        field += if_flagged(load(units, graph.neighbors[bond] * LANES), graph.weights[bond])
        bond += np.uint64(1)
    return field


@inline
def sweep(
    graph: Sparse, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Update every free site of the block of chains that begins at `first`."""
    units, n_sites = state.units[first // LANES], len(graph.biases)
    stream, temperature = open_stream(state.streams, first // LANES), load(T, first)
    energy, n_up = splat(0.0), splat(0.0)
    for start in range(0, n_sites, RUN):
        gain, count = zeros(graph.biases), zeros(graph.visible)
        for site in range(start, min(start + RUN, n_sites)):
            # Earlier neighbours are final, so their part of the field gives the energy for free.
            earlier = _add_bonds(graph, units, splat(graph.biases[np.uint64(site)]), 2 * site)
            if site < graph.n_clamped:
                flags = load(units, site * LANES)
            else:
                field = _add_bonds(graph, units, earlier, 2 * site + 1)
                up, stream = heat_bath(field, temperature, stream)
                flags = to_flags(up)
                store(units, site * LANES, flags)
            gain += if_flagged(flags, earlier)
            count += flags & graph.visible[np.uint64(site)]
        energy -= gain
        n_up -= count
    close_stream(state.streams, first // LANES, stream)
    store(state.energy, first, energy)
    store(state.n_up, first, n_up)
