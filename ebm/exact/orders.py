"""Orders in which to sum out a graph's units, so that few are ever tied together."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

MAX_WIDTH = 22  # neighbours of a unit when its turn comes
_PATCH = 4096  # units; a patch of this size in two dimensions is already too wide
_BATCH_ENTRIES = 4000  # as many table entries take as long as NumPy's calls for one more batch

Neighbors: TypeAlias = list[set[int]]


class Order(NamedTuple):
    units: list[int]
    neighbors: Neighbors  # of each unit at its turn, bonded directly or through summed units
    depths: list[int]  # units of one depth do not wait for each other
    cost: float  # in table entries


def best_order(J: Any, limit: float) -> Order | None:
    """The cheapest of three heuristic orders for a CSR matrix, if one costs less than `limit`."""
    from scipy.sparse import csgraph  # deferred: it loads scipy.linalg

    n_units = J.shape[0]
    fronts = csgraph.reverse_cuthill_mckee(J, symmetric_mode=True)
    if n_units > 2 * _PATCH:  # a large, wide graph is refused from a part of it
        around = csgraph.breadth_first_order(J, fronts[n_units // 2], return_predecessors=False)
        patch = np.sort(around[:_PATCH])
        if best_order(J[patch][:, patch], limit) is None:
            return None
    indices, bounds = J.indices.tolist(), J.indptr.tolist()
    best = None
    for rule in (_fewest_first, partial(_listed, range(n_units)), partial(_listed, fronts)):
        neighbors = [set(indices[start:stop]) for start, stop in pairwise(bounds)]
        best = _follow(rule, neighbors, best.cost if best else limit) or best
        if best and best.cost < 64 * n_units:  # another search would cost more than it can save
            break
    return best


def _follow(
    rule: Callable[[Neighbors, list[int]], Iterator[int]], neighbors: Neighbors, limit: float
) -> Order | None:
    """Remove the units in the rule's order. Each leaves its neighbours tied to each other."""
    units, depths, n_entries, deepest = [], [0] * len(neighbors), 0, 0
    for unit in rule(neighbors, depths):
        tied, depth = neighbors[unit], depths[unit] + 1
        n_entries += 2 << len(tied)
        deepest = max(deepest, depth)
        if len(tied) > MAX_WIDTH or n_entries + deepest * _BATCH_ENTRIES >= limit:
            return None
        units.append(unit)
        for other in tied:
            neighbors[other] |= tied
            neighbors[other] -= {unit, other}
            depths[other] = max(depths[other], depth)
    return Order(units, neighbors, depths, n_entries + deepest * _BATCH_ENTRIES)


def _listed(units: Any, neighbors: Neighbors, depths: list[int]) -> Iterator[int]:
    """A fixed order. One that sweeps along a strip never ties more than a cross-section."""
    return map(int, units)


def _fewest_first(neighbors: Neighbors, depths: list[int]) -> Iterator[int]:
    """Minimum degree. Ties go to the shallowest, so that a tree or a path takes log N rounds."""

    def rank(unit: int) -> tuple[int, int, int]:
        return max(len(neighbors[unit]), 2), depths[unit], unit

    queue, waiting = sorted(map(rank, range(len(depths)))), [True] * len(depths)
    while queue:
        entry = heapq.heappop(queue)
        unit = entry[-1]
        if waiting[unit] and entry == rank(unit):  # otherwise a newer entry replaced it
            waiting[unit] = False
            yield unit
            for other in neighbors[unit]:
                heapq.heappush(queue, rank(other))
