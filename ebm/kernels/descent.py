"""Moves that only lower the energy of one state, in float64. States are spins of ±1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import inline, kernel

TIE = 2.0**-46  # a sum this small beside its terms may be nothing but rounding


class Rows(NamedTuple):
    """The couplings as a CSR matrix, and the fields."""

    starts: NDArray[np.int64]
    neighbors: NDArray[np.uint32]
    couplings: NDArray[np.float64]
    fields: NDArray[np.float64]


@inline
def _grow(
    rows: Rows, keys: NDArray[np.int8], labels: NDArray[np.int32], sites: NDArray[np.int32]
) -> int:
    """Spread the label of sites[0] to all connected sites with its key. List and count them."""
    head, size, key, label = 0, 1, keys[sites[0]], labels[sites[0]]
    while head < size:
        site = sites[head]
        head += 1
        for other in rows.neighbors[rows.starts[site] : rows.starts[site + 1]]:
            joins = (labels[other] < 0) & (keys[other] == key)  # too erratic for a branch
            labels[other] += joins * (label + 1)
            sites[np.uint64(size)] = other
            size += joins
    return size


@inline
def _flip_if_lower(
    rows: Rows, labels: NDArray[np.int32], sites: NDArray[np.int32], spins: NDArray[np.int8]
) -> bool:
    """Reverse the sites of one label together, if that lowers the energy."""
    cost = size = 0.0
    for site in sites:
        field, label = rows.fields[site], labels[site]
        size += abs(field)
        for bond in range(np.uint64(rows.starts[site]), np.uint64(rows.starts[site + 1])):
            other = rows.neighbors[bond]
            term = rows.couplings[bond] * (spins[other] * (labels[other] != label))
            field += term
            size += abs(term)
        cost += field * spins[site]
    if cost >= -TIE * size:
        return False
    for site in sites:
        spins[site] = -spins[site]
    return True


@kernel
def descend_once(rows: Rows, sites: NDArray[np.int32], spins: NDArray[np.int8]) -> bool:
    """Flip each spin in turn if that lowers the energy. `sites` is 0, 1, 2, ..."""
    moved = False
    for site in range(len(spins)):
        moved |= _flip_if_lower(rows, sites, sites[site : site + 1], spins)
    return moved


@kernel
def label_clusters(
    rows: Rows,
    keys: NDArray[np.int8],
    labels: NDArray[np.int32],
    sites: NDArray[np.int32],
    spins: NDArray[np.int8],
) -> int:
    """Number the connected clusters of equal keys, and count them.

    If `spins` is not empty, each cluster is reversed there where that lowers the energy.
    `labels` comes filled with -1, and `sites` is room for one more than all sites.
    """
    count = 0
    for root in range(len(keys)):
        if labels[root] < 0:
            labels[root], sites[0] = count, root
            count += 1
            size = _grow(rows, keys, labels, sites)
            if len(spins):
                _flip_if_lower(rows, labels, sites[:size], spins)
    return count
