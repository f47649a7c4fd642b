"""Sweeps on a sparse graph, with one chain in each lane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Scratch, Sparse, State
from ebm.kernels.jit import inline
from ebm.kernels.rules import update
from ebm.kernels.streams import close_stream, open_stream
from ebm.kernels.vectors import LANES, Lanes, if_flagged, load, splat, store, zeros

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
def _earlier_field(graph: Sparse, units: NDArray[np.int8], site: int) -> Lanes:
    """Earlier neighbours are final, so their part of the field gives the energy for free."""
    return _add_bonds(graph, units, splat(graph.biases[np.uint64(site)]), 2 * site)


@inline
def sweep(
    graph: Sparse, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Update every free site of the block of chains that begins at `first`."""
    units, n_sites = state.units[first // LANES], len(graph.biases)
    stream, temperature = open_stream(state.streams, first // LANES), load(T, first)
    energy, n_up = splat(0.0), splat(0.0)
    for site in range(graph.n_clamped):
        flags = load(units, site * LANES)
        energy -= if_flagged(flags, _earlier_field(graph, units, site))
        n_up -= flags & graph.visible[site]
    for visible in range(2):
        end = n_sites if visible else graph.first_visible
        for start in range(graph.first_visible if visible else graph.n_clamped, end, RUN):
            gain, count = zeros(graph.biases), zeros(units)
            for site in range(start, min(start + RUN, end)):
                earlier = _earlier_field(graph, units, site)
                field = _add_bonds(graph, units, earlier, 2 * site + 1)
                old = load(units, site * LANES)
                at = first * n_sites + site * LANES
                flags, stream = update(
                    scratch.metropolis, state.prior, at, field, old, temperature, stream
                )
                store(units, site * LANES, flags)
                gain += if_flagged(flags, earlier)
                count += flags
            energy -= gain
            n_up -= count * visible
    close_stream(state.streams, first // LANES, stream)
    store(state.energy, first, energy)
    store(state.n_up, first, n_up)
