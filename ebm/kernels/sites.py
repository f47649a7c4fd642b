"""Sweeps of one chain on a sparse graph, with one site in each lane."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Scratch, Sites, State
from ebm.kernels.jit import inline
from ebm.kernels.rows import units_at, values_at
from ebm.kernels.rules import redraw
from ebm.kernels.sparse import RUN
from ebm.kernels.streams import close_stream, open_stream
from ebm.kernels.vectors import (
    LANES,
    Lanes,
    if_flagged,
    lane_numbers,
    load,
    splat,
    store,
    to_flags,
    total,
    zeros,
)


@inline
def _add_bonds(graph: Sites, units: NDArray[np.int8], field: Lanes, row: int, end: int) -> Lanes:
    for k in range(row, end):
        field += if_flagged(units_at(units, graph.neighbors, k), values_at(graph.weights, k))
    return field


@inline
def sweep(
    graph: Sites, state: State, scratch: Scratch, T: NDArray[Any], chain: int, last: int
) -> None:
    """Update every free site of one chain. The energy comes as in the `sparse` kernel."""
    kinds, units, row = graph.kinds, state.units[chain], 0
    stream, temperature = open_stream(state.streams, chain), splat(T[chain])
    energy, n_up = splat(0.0), splat(0.0)
    for kind in range(len(kinds.sizes)):
        first, end, is_free = kinds.groups[kind], kinds.groups[kind + 1], kinds.free[kind]
        n_earlier, degree, left = kinds.earlier[kind], kinds.degrees[kind], kinds.sizes[kind]
        for start in range(first, end, RUN):
            gain, count = zeros(graph.biases.table), zeros(units)
            for group in range(start, min(start + RUN, end)):
                bias = values_at(graph.biases, group)
                earlier = _add_bonds(graph, units, bias, row, row + n_earlier)
                flags = load(units, group * LANES)
                if is_free:
                    field = _add_bonds(graph, units, earlier, row + n_earlier, row + degree)
                    flags, stream = redraw(scratch.metropolis, field, flags, temperature, stream)
                    flags &= to_flags(left > lane_numbers())
                    store(units, group * LANES, flags)
                gain += if_flagged(flags, earlier)
                count += flags
                row, left = row + degree, left - LANES
            energy -= gain
            n_up -= count * np.int8(kinds.visible[kind])
    close_stream(state.streams, chain, stream)
    state.energy[chain], state.n_up[chain] = total(energy), total(n_up)
