"""The loop over sweeps that all kernels share."""

from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from ebm.kernels import arrays, bipartite, clusters, dense, narrow, packed, sites, sparse, wolff
from ebm.kernels.arrays import Graph, Ladders, Output, State
from ebm.kernels.exchange import exchange
from ebm.kernels.jit import OPTIONS, inline, kernel
from ebm.kernels.units import block_width, pack_block, read_units

_SWEEPS: dict[type, Any] = {
    arrays.Sparse: sparse.sweep,
    arrays.Narrow: narrow.sweep,
    arrays.Dense: dense.sweep,
    arrays.Bipartite: bipartite.sweep,
    arrays.Live: bipartite.live_sweep,
    arrays.Sites: sites.sweep,
    arrays.Packed: packed.sweep,
    arrays.Bonds: clusters.swendsen_wang,
    arrays.Neighbors: wolff.sweep,
}
# For the kernels that keep their local fields from sweep to sweep.
RESTARTS: dict[type, Any] = {
    arrays.Dense: dense.restart,
    arrays.Bipartite: bipartite.restart,
    arrays.Live: bipartite.restart,
}


def _sweep(*args: Any) -> None:
    """Stands for the sweep of the graph's own type in compiled code."""


@overload(_sweep, jit_options=OPTIONS | {"forceinline": True}, strict=False)
def _pick_sweep(graph: Any, *args: Any) -> Any:
    return _SWEEPS[graph.instance_class].py_func


@inline
def _list_shown(ladders: Ladders, start: int, stop: int, chains: NDArray[np.uint32]) -> None:
    column = 0
    for ladder in range(start, stop):
        for rung in ladders.shown:
            chains[column] = ladders.holders[ladder, rung]
            column += 1


@kernel
def advance(
    graph: Graph,
    state: State,
    scratch: Any,
    places: NDArray[np.uint32],
    T: NDArray[Any],
    group: int,
    ladders: Ladders,
    span: tuple[int, int],
    shown: NDArray[np.uint32],
    keep: NDArray[np.bool_],
    out: Output,
) -> None:
    """Sweep a span of ladders once for each entry of `keep`, `group` chains at a time.

    T has a row for each sweep, or one row for all, in which swaps are made. `shown` is room for a
    team's chains.
    """
    n_rungs, width = ladders.holders.shape[1], block_width(state.units)
    for start in range(span[0], span[1], ladders.per_team):
        stop, team = min(start + ladders.per_team, span[1]), start // ladders.per_team
        first = start * ladders.team_size // ladders.per_team
        last, n_kept = first + (stop - start) * n_rungs, 0
        left, right = start * len(ladders.shown), stop * len(ladders.shown)
        for step in range(len(keep)):
            now = T[min(step, len(T) - 1)]
            for chain in range(first, last, group):
                _sweep(graph, state, scratch, now, chain, min(chain + group, last))
            if n_rungs > 1:
                exchange(ladders, team, (ladders.clock[0] + step) % 2, state.energy, now)
            if n_rungs > 1 or step == 0:
                _list_shown(ladders, start, stop, shown)
            energy, n_up = out.energy[step, left:right], out.n_up[step, left:right]
            for k in range(right - left):
                energy[k], n_up[k] = state.energy[shown[k]], state.n_up[shown[k]]
            if keep[step]:
                read_units(state.units, places, shown[: right - left], out.kept[n_kept, left:right])
                n_kept += 1
            if len(out.words):
                for k in range(right - left):
                    out.holders[step, left + k] = shown[k]
                for block in range(first // width, -(-last // width)):
                    pack_block(state.units[block], out.words[step, block])
