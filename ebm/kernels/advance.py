"""The loop over sweeps that all three kernels share."""

from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from ebm.kernels import bipartite, dense, sparse
from ebm.kernels.arrays import Bipartite, Dense, Scratch, Sparse, State
from ebm.kernels.jit import OPTIONS, kernel

_SWEEPS: dict[type, Any] = {Sparse: sparse.sweep, Dense: dense.sweep, Bipartite: bipartite.sweep}


def _sweep(*args: Any) -> None:
    """Stands for the sweep of the graph's own type in compiled code."""


@overload(_sweep, jit_options=OPTIONS | {"forceinline": True}, strict=False)
def _pick_sweep(graph: Any, *args: Any) -> Any:
    return _SWEEPS[graph.instance_class].py_func


@kernel
def read_units(
    units: NDArray[np.int8], places: NDArray[np.uint32], first: int, out: NDArray[np.int8]
) -> None:
    """Write the chains from `first` on as rows of 0 and 1, in the model's site order."""
    width = units.shape[2]
    # In short stretches, so that a block is fetched from memory once and not once per chain.
    for start in range(0, len(places), 1024):
        stretch = places[start : start + 1024]
        for row in range(len(out)):
            block, lane = divmod(first + row, width)
            source, target = units[block, :, lane], out[row, start:]
            for k in range(len(stretch)):
                target[k] = -source[stretch[k]]


@kernel
def write_units(
    bits: NDArray[np.int8], places: NDArray[np.uint32], first: int, units: NDArray[np.int8]
) -> None:
    """The reverse of `read_units`."""
    for row in range(len(bits)):
        block, lane = divmod(first + row, units.shape[2])
        for unit in range(len(places)):
            units[block, places[unit], lane] = -bits[row, unit]


@kernel
def advance(
    graph: Sparse | Dense | Bipartite,
    state: State,
    scratch: Scratch,
    places: NDArray[np.uint32],
    T: NDArray[Any],
    chains: tuple[int, int],
    keep: NDArray[np.bool_],
    energy: NDArray[np.float64],
    n_up: NDArray[np.float64],
    kept: NDArray[np.int8],
) -> None:
    """Sweep a range of chains once for each entry of `keep`.

    T has a row for each sweep, or one row for all. `energy` and `n_up` get a row for each sweep,
    and `kept` one for each sweep that `keep` marks.
    """
    group = len(scratch.flips)
    for first in range(chains[0], chains[1], group):
        last, n_kept = min(first + group, chains[1]), 0
        for step in range(len(keep)):
            _sweep(graph, state, scratch, T[min(step, len(T) - 1)], first, last)
            for chain in range(np.uint64(first), np.uint64(last)):
                energy[step, chain], n_up[step, chain] = state.energy[chain], state.n_up[chain]
            if keep[step]:
                read_units(state.units, places, first, kept[n_kept, first:last])
                n_kept += 1
