"""Arranges a model's couplings in the order and shape that a kernel reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray, IntArray, require_memory
from ebm.kernels.arrays import Bipartite, Dense, Graph, Narrow, Sites, Sparse
from ebm.kernels.graphs import reorder_rows
from ebm.kernels.vectors import LANES, TILE, aligned_zeros
from ebm.sampling import spin_layouts
from ebm.sampling.costs import WIDTHS
from ebm.sampling.grid import Grid, Scale, byte_grid, choose_grid, to_kernel_units
from ebm.sampling.kinds import as_values, neighbor_rows
from ebm.sampling.structure import Structure

CLUSTER_MOVES = "wolff", "swendsen-wang"


@dataclass(frozen=True, eq=False)
class Layout:
    """A model as one kernel sees it. It never changes, so all chains share it."""

    graph: Graph
    places: NDArray[np.uint32]  # where the kernel keeps each of the model's units
    scale: Scale
    width: int  # chains in a block

    def __deepcopy__(self, memo: object) -> "Layout":
        return self


def layout_for(structure: Structure, kernel: str, clamped: IntArray, coldest: float) -> Layout:
    """The layout for these clamped units, accurate down to the coldest temperature."""
    grid = None if kernel in _OWN_SCALE else choose_grid(structure, kernel, coldest)
    key = kernel, grid, clamped.tobytes()
    last_key, layout = structure.last_layouts.get(kernel in CLUSTER_MOVES, (None, None))
    if key != last_key:
        require_memory(
            structure.n_entries * 28 if kernel != "dense" else structure.n_units**2 * 28,
            f"Sampling {structure.n_entries // 2} couplings",
            "Use a smaller model.",
        )
        free = np.ones(structure.n_units, bool)
        free[clamped] = False
        parts = (
            _ON_GRID[kernel](structure, grid, free) if grid else _OWN_SCALE[kernel](structure, free)
        )
        layout = Layout(*parts, WIDTHS.get(kernel, 1))
        structure.last_layouts[kernel in CLUSTER_MOVES] = key, layout
    assert isinstance(layout, Layout)
    return layout


def _sparse(structure: Structure, grid: Grid, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    J, biases, scale = to_kernel_units(structure, grid, sparse.csr_array(structure.couplings))
    order, places, visible = _visiting_order(structure, free, -structure.colors)
    graph = Sparse(
        np.zeros(2 * len(order) + 1, np.uint32),
        np.empty(J.nnz, np.uint32),
        np.empty(J.nnz, grid.dtype),
        biases[order].astype(grid.dtype),
        visible,
        int((~free).sum()),
        len(order) - int(free[: structure.n_visible].sum()),
    )
    reorder_rows(
        J.indptr.astype(np.int64), J.indices.astype(np.int32), J.data, order, places, graph
    )
    return graph, places, scale


def _narrow(structure: Structure, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    grid = byte_grid(structure)
    assert grid is not None
    graph, places, scale = _sparse(structure, grid, free)
    weights, biases = graph.weights.astype(np.int8), graph.biases.astype(np.int8)
    return Narrow(*graph._replace(weights=weights, biases=biases)), places, scale


def _dense(structure: Structure, grid: Grid, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    J, biases, scale = to_kernel_units(structure, grid, structure.couplings)
    order, places, visible = _visiting_order(structure, free)
    weights = _tiles(_block(J, order, order), grid)
    return (
        Dense(weights, biases[order].astype(grid.dtype), visible, int((~free).sum())),
        places,
        scale,
    )


def _bipartite(structure: Structure, grid: Grid, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    J, biases, scale = to_kernel_units(structure, grid, structure.couplings)
    assert structure.sides is not None
    first, second = structure.sides
    block = _block(J, first, second)
    forward, backward = _tiles(block, grid), _tiles(block.T, grid)
    places = np.empty(structure.n_units, np.uint32)
    places[first] = np.arange(len(first))
    places[second] = len(backward) * TILE + np.arange(len(second))

    def padded(values: NDArray[Any], dtype: type) -> NDArray[Any]:
        result = aligned_zeros(((len(forward) + len(backward)) * TILE,), dtype)
        result[places] = values
        return result

    visible = padded(np.arange(structure.n_units) < structure.n_visible, np.int8)
    graph = Bipartite(
        forward, backward, padded(biases, grid.dtype), -visible, -padded(free, np.int8)
    )
    return graph, places, scale


def _sites(structure: Structure, grid: Grid, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    J, biases, scale = to_kernel_units(structure, grid, sparse.csr_array(structure.couplings))
    sorting = structure.sorting(free, by_field=False)
    table = aligned_zeros((len(sorting.order) // LANES, LANES), grid.dtype)
    table.ravel()[sorting.places] = biases
    graph = Sites(sorting.kinds, *neighbor_rows(J, sorting, grid.dtype), as_values(table))
    return graph, sorting.places, scale


_ON_GRID = {"sparse": _sparse, "dense": _dense, "bipartite": _bipartite, "sites": _sites}
_OWN_SCALE = {
    "narrow": _narrow,
    "packed": spin_layouts.packed,
    "swendsen-wang": spin_layouts.bonds,
    "wolff": spin_layouts.neighbors,
}


def _visiting_order(
    structure: Structure, free: NDArray[np.bool_], *minor_keys: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.int8]]:
    """The unit at each place, the place of each unit, and flags on the visible places.

    Hidden units go before visible ones, so that a visible start is read before it is redrawn.
    """
    visible = np.arange(structure.n_units) < structure.n_visible
    order = np.lexsort((*minor_keys, visible, free)).astype(np.int64, copy=False)
    places = np.empty(len(order), np.uint32)
    places[order] = np.arange(len(order))
    return order, places, -visible[order].astype(np.int8)


def _block(J: Any, rows: IntArray, columns: IntArray) -> FloatArray:
    block: FloatArray = J[rows].toarray() if sparse.issparse(J) else J[rows]
    return block.take(columns, axis=1)


def _tiles(matrix: FloatArray, grid: Grid) -> NDArray[Any]:
    n_rows = -(-len(matrix) // LANES) * LANES
    tiles = aligned_zeros((-(-matrix.shape[1] // TILE), n_rows, TILE), grid.dtype)
    for tile, start in zip(tiles, range(0, matrix.shape[1], TILE), strict=True):
        columns = matrix[:, start : start + TILE]
        tile[: len(matrix), : columns.shape[1]] = columns
    return tiles
