"""Preparing a sparse graph for sweeps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Sparse
from ebm.kernels.jit import kernel


@kernel
def color_greedily(
    starts: NDArray[np.int64],
    neighbors: NDArray[np.int32],
    colors: NDArray[np.int32],
    work: NDArray[np.int32],
) -> None:
    """Give neighbours different colours, breadth first, so that two serve wherever two can.

    `colors` and `work`, of shape (2, n_sites + 1), come filled with -1.
    """
    queue, taken_by = work[0], work[1]
    head = tail = 0
    for root in range(len(colors)):
        if colors[root] == -1:
            queue[tail] = root
            tail += 1
        while head < tail:
            site = queue[head]
            head += 1
            for bond in range(starts[site], starts[site + 1]):
                other = neighbors[bond]
                if colors[other] >= 0:
                    taken_by[colors[other]] = site
                elif colors[other] == -1:
                    colors[other], queue[tail] = -2, other
                    tail += 1
            color = 0
            while taken_by[color] == site:
                color += 1
            colors[site] = color


@kernel
def reorder_rows(
    starts: NDArray[np.int64],
    neighbors: NDArray[np.int32],
    weights: NDArray[Any],
    order: NDArray[np.int64],
    places: NDArray[np.uint32],
    out: Sparse,
) -> None:
    """Copy a CSR matrix in visiting order, with each row's earlier neighbours first."""
    count = 0
    for place in range(len(order)):
        for later in range(2):
            for bond in range(starts[order[place]], starts[order[place] + 1]):
                other = places[neighbors[bond]]
                if (other > place) == later:
                    out.neighbors[count], out.weights[count] = other, weights[bond]
                    count += 1
            out.bounds[2 * place + later + 1] = count


@kernel
def satisfy_bonds(
    starts: NDArray[np.int64],
    neighbors: NDArray[np.int32],
    couplings: NDArray[np.float64],
    signs: NDArray[np.int32],
    queue: NDArray[np.int32],
) -> bool:
    """Turn `signs` from zeros into spins that satisfy every bond, or return False."""
    head = tail = 0
    for root in range(len(signs)):
        if not signs[root]:
            signs[root], queue[tail] = 1, root
            tail += 1
        while head < tail:
            site = queue[head]
            head += 1
            for bond in range(starts[site], starts[site + 1]):
                other, wanted = neighbors[bond], signs[site] * (1 if couplings[bond] > 0 else -1)
                if signs[other] == -wanted:
                    return False
                if not signs[other]:
                    signs[other], queue[tail] = wanted, other
                    tail += 1
    return True
