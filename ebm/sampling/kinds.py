"""Sorts the sites of a sparse graph into kinds, so that 16 sites at a time can be updated alike."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Kinds, Places, Sparse, Values
from ebm.kernels.graphs import reorder_rows
from ebm.kernels.vectors import LANES, aligned_zeros


class Sorting(NamedTuple):
    kinds: Kinds
    order: NDArray[np.int64]  # the unit at each place; padding has the number of units
    places: NDArray[np.uint32]

    @property
    def leaders(self) -> NDArray[np.int64]:
        """One unit of each kind."""
        return self.order[self.kinds.groups[:-1] * LANES]


def sort_sites(
    J: Any, colors: NDArray[np.int32], n_visible: int, free: NDArray[np.bool_], labels: Any = 0
) -> Sorting:
    """Clamped sites go first, then hidden ones, colour by colour. `labels` tell more kinds apart.

    Within a kind the sites keep their order, so that on a lattice their neighbours do as well.
    """
    n_units, degrees = len(colors), np.diff(J.indptr)
    visible = np.arange(n_units) < n_visible
    stages = ((2 * free + visible) * (colors.max() + 1) - colors).astype(np.int32)
    passed = np.append(0, np.cumsum(stages[J.indices] < np.repeat(stages, degrees), dtype=np.int32))
    earlier, radix = np.diff(passed[J.indptr]), int(degrees.max()) + 1
    codes = ((stages.astype(np.int64) * radix + degrees) * radix + earlier) * (np.max(labels) + 1)
    codes += labels
    units = np.argsort(codes, kind="stable")
    starts = np.append(0, np.flatnonzero(np.diff(codes[units])) + 1)
    sizes = np.diff(starts, append=n_units)
    groups = np.append(0, np.cumsum(-(-sizes // LANES)))
    places = np.empty(n_units, np.uint32)
    places[units] = np.arange(n_units) + np.repeat(groups[:-1] * LANES - starts, sizes)
    order = np.full(groups[-1] * LANES, n_units)
    order[places] = np.arange(n_units)
    first = units[starts]
    counts = np.array([earlier[first], degrees[first]], np.int64)
    kinds = Kinds(groups, sizes, counts[0], counts[1], free[first], visible[first])
    return Sorting(kinds, order, places)


def neighbor_rows(J: Any, sorting: Sorting, dtype: type) -> tuple[Places, Values]:
    """For each group of sites, a row of places and one of couplings for each neighbour."""
    kinds, order = sorting.kinds, sorting.order
    bounds, nothing = np.zeros(2 * len(order) + 1, np.uint32), np.zeros(0, np.int8)
    lists = Sparse(
        bounds, np.empty(J.nnz, np.uint32), np.empty(J.nnz, dtype), nothing, nothing, 0, 0
    )
    starts = np.append(J.indptr, J.nnz).astype(np.int64)  # an empty row for the padding
    reorder_rows(starts, J.indices.astype(np.int32), J.data, order, sorting.places, lists)
    n_rows = np.diff(kinds.groups) * kinds.degrees
    tables = [aligned_zeros((n_rows.sum(), LANES), each) for each in (np.uint32, dtype)]
    steps = np.repeat(kinds.degrees, n_rows)
    rows = zip(np.cumsum(n_rows) - n_rows, n_rows, kinds.groups, kinds.sizes, strict=False)
    for (row, n, group, size), degree in zip(rows, kinds.degrees, strict=True):
        first = int(bounds[2 * group * LANES])
        for table, values in zip(tables, (lists.neighbors, lists.weights), strict=True):
            filled = np.zeros(n * LANES, table.dtype)
            filled[: size * degree] = values[first : first + size * degree]
            if degree:
                by_site = filled.reshape(-1, LANES, degree)
                table[row : row + n].reshape(-1, degree, LANES)[...] = by_site.transpose(0, 2, 1)
    return as_places(tables[0]), as_values(tables[1], steps)


def as_places(table: NDArray[np.uint32]) -> Places:
    in_line = _equal_rows(table - np.arange(LANES, dtype=np.uint32), table[:, :1])
    return Places(np.where(in_line, table[:, 0].astype(np.int32), np.int32(-1)), table)


def as_values(table: NDArray[Any], steps: Any = 1) -> Values:
    """A row that equals the one `steps` before it is read from there."""
    rows = np.arange(len(table))
    before = np.maximum(rows - steps, 0)
    rows = np.where(_equal_rows(table, table[before]), before, rows)
    while (rows[rows] != rows).any():
        rows = rows[rows]
    return Values(rows.astype(np.uint32), table)


def _equal_rows(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    halves = (first != second).view(np.uint64)  # much quicker than any() along a short axis
    equal: NDArray[np.bool_] = halves[:, 0] | halves[:, 1] == 0
    return equal


def padded(values: NDArray[Any], size: int, dtype: type) -> NDArray[Any]:
    """The values and then zeros, up to a multiple of `size`."""
    result = aligned_zeros((-(-len(values) // size) * size,), dtype)
    result[: len(values)] = values
    return result
