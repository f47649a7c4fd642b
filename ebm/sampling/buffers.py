"""The arrays that each kernel keeps between sweeps, or works in."""

from typing import Any

import numpy as np

from ebm.kernels.arrays import (
    Bipartite,
    Bonds,
    ClusterScratch,
    Dense,
    Graph,
    Ladders,
    Neighbors,
    Packed,
    PackedScratch,
    Scratch,
    Sites,
    State,
)
from ebm.kernels.counters import MAX_COUNT
from ebm.kernels.dense import STRIP
from ebm.kernels.packed import N_PLANES
from ebm.kernels.streams import new_streams
from ebm.kernels.subsets import TABLE, Words
from ebm.kernels.thresholds import N_KNOWN, WORD
from ebm.kernels.vectors import LANES, TILE, aligned_zeros


def new_state(graph: Graph, n_chains: int, width: int, rng: np.random.Generator) -> State:
    n_blocks = -(-n_chains // width)
    lanes, dtype = (1, np.uint32) if isinstance(graph, Packed) else (width, np.int8)
    units = aligned_zeros((n_blocks, _n_places(graph), lanes), dtype)
    if isinstance(graph, Packed):
        # The kernel may read rows that no count of neighbours selects.
        fields = aligned_zeros((n_blocks, (len(graph.cases) + MAX_COUNT + 1) * WORD), np.uint32)
    elif isinstance(graph, Dense | Bipartite):
        fields = aligned_zeros((n_blocks * width, _n_fields(graph)), graph.biases.dtype)
    else:
        fields = np.zeros((n_blocks, 2 * isinstance(graph, Neighbors)))
    energy, n_up = aligned_zeros((2, n_blocks * width), np.float64)
    return State(units, new_streams(rng, n_blocks), fields, energy, n_up)


def with_log_odds(state: State, places: Any, n_chains: int, prior: Any) -> State:
    """The state with a prior of shape (n_units,), or (n_chains, n_units)."""
    n_blocks, n_places, width = state.units.shape
    rows = np.zeros((n_blocks * width, n_places), np.float32)
    rows[:n_chains, places] = prior
    placed = aligned_zeros(state.units.shape, np.float32)
    placed[...] = rows.reshape(n_blocks, width, n_places).swapaxes(1, 2)
    return state._replace(prior=placed)


def _n_places(graph: Graph) -> int:
    if isinstance(graph, Sites | Packed):
        return int(graph.kinds.groups[-1]) * LANES
    return len((graph.bonds if isinstance(graph, Neighbors) else graph).visible)


def _n_fields(graph: Dense | Bipartite) -> int:
    """The extra columns keep the chains' rows from all falling into one set of the cache."""
    return -(-len(graph.biases) // TILE) * TILE + LANES


def new_scratch(graph: Graph, group: int, metropolis: bool = False, warming: bool = False) -> Any:
    if isinstance(graph, Packed):
        known = np.zeros((N_KNOWN, len(graph.cases) + 1), np.uint32)
        return PackedScratch(aligned_zeros((N_PLANES, LANES), np.uint32), known)
    if isinstance(graph, Bonds | Neighbors):
        n_places = _n_places(graph)
        n_pending = graph.lower.table.size if isinstance(graph, Bonds) else n_places
        parents, pending = np.empty(n_places, np.uint32), np.empty(n_pending + 1, np.uint32)
        flips, numbers = np.zeros(n_places, np.int8), np.empty(n_places)
        return ClusterScratch(parents, pending, flips, numbers, warming)
    n_fields, dtype = 0, np.dtype(np.int32)
    if isinstance(graph, Dense | Bipartite):
        n_fields, dtype = _n_fields(graph), graph.biases.dtype
    return Scratch(
        np.empty((group, n_fields, 2), np.int32),
        np.zeros(group, np.uint32),
        new_words(n_fields // LANES, group),
        aligned_zeros((TABLE * bool(n_fields),), dtype),
        aligned_zeros((STRIP, LANES), dtype),
        np.empty(LANES, np.uint32),
        metropolis or None,
    )


def new_words(n_parts: int, n_sums: int) -> Words:
    return Words(np.zeros(n_parts, np.uint32), np.empty((n_parts, n_sums), np.int64))


def new_ladders(
    n_ladders: int, n_rungs: int, shown: Any, per_team: int, width: int, streams: Any
) -> Ladders:
    """Each ladder's chains are side by side, from cold to hot, and each team begins a block."""
    team_size = -(-per_team * n_rungs // width) * width
    team, place = np.divmod(np.arange(n_ladders), per_team)
    holders = aligned_zeros((n_ladders, n_rungs), np.uint32)
    holders[...] = (team * team_size + place * n_rungs)[:, None] + np.arange(n_rungs)
    return Ladders(
        holders,
        np.array(shown, np.uint32),
        per_team,
        team_size,
        streams,
        aligned_zeros((len(streams), LANES), np.float32),
        np.zeros(1, np.int64),
        aligned_zeros((n_ladders, n_rungs), np.int64),
        aligned_zeros((int(holders[-1, -1]) + 1,), np.int32),
    )


def realigned(arrays: Any) -> Any:
    """A copy of a named tuple whose arrays are aligned again, which plain copies are not."""
    copies = [aligned_zeros(a.shape, a.dtype) if isinstance(a, np.ndarray) else a for a in arrays]
    for target, source in zip(copies, arrays, strict=True):
        if isinstance(source, np.ndarray):
            target[...] = source
    return type(arrays)(*copies)
