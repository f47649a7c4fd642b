"""Layouts for the kernels that count in spins: multi-spin coding and the cluster moves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.kernels.arrays import Bonds, Neighbors, Packed
from ebm.kernels.clusters import ROWS_IN_A_WORD
from ebm.kernels.vectors import LANES
from ebm.sampling.grid import Scale, spin_scale
from ebm.sampling.kinds import as_places, as_values, neighbor_rows, padded
from ebm.sampling.structure import Structure


def packed(structure: Structure, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    (J, h, unit), sorting = structure.spins, structure.sorting(free, by_field=True)
    masks = type(J)((-1.0 * (J.data < 0), J.indices, J.indptr), shape=J.shape)
    kinds, fields = sorting.kinds, h[sorting.leaders]
    first_case: dict[tuple[float, int], int] = {}
    cases: list[float] = []
    for field, degree in zip(fields, kinds.degrees, strict=True):
        if first_case.setdefault((field, degree), len(cases)) == len(cases):
            cases.extend(field + np.arange(-degree, degree + 1, 2))
    starts = np.array([first_case[key] for key in zip(fields, kinds.degrees, strict=True)])
    graph = Packed(kinds, *neighbor_rows(masks, sorting, np.int32), fields, np.array(cases), starts)
    origin = structure.all_low - (h.sum() - J.data.sum() / 2) * unit
    return graph, sorting.places, spin_scale(structure, origin, np.float32)


def bonds(structure: Structure, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    J, h, _ = structure.spins
    once = sparse.triu(J, format="coo")
    # By distance, so that on a lattice both ends of 16 bonds lie in a line.
    order = np.argsort(once.col - once.row, kind="stable")

    def table(values: NDArray[Any], dtype: type) -> NDArray[Any]:
        return padded(values[order], ROWS_IN_A_WORD * LANES, dtype).reshape(-1, LANES)

    pins = np.zeros(0) if free.all() and not h.any() else np.where(free, 0, np.inf)
    units = np.arange(structure.n_units, dtype=np.uint32)
    graph = Bonds(
        as_places(table(once.row, np.uint32)),
        as_places(table(once.col, np.uint32)),
        as_values(table(once.data, np.float64)),
        padded(h, LANES, np.float64),
        padded(pins, LANES, np.float64),
        -padded(units < structure.n_visible, LANES, np.int8),
    )
    return graph, units, spin_scale(structure, structure.all_low, np.float64)


def neighbors(structure: Structure, free: NDArray[np.bool_]) -> tuple[Any, Any, Scale]:
    (graph, places, scale), J = bonds(structure, free), structure.spins.J
    lists = J.indptr.astype(np.int64), J.indices.astype(np.uint32), J.data
    return Neighbors(graph, *lists), places, scale
