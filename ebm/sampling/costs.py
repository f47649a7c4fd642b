"""What a sweep costs in each kernel, in about nanoseconds of one core, and which is fastest."""

import numpy as np

from ebm.kernels.counters import MAX_COUNT
from ebm.kernels.thresholds import WORD
from ebm.kernels.vectors import LANES, TILE
from ebm.sampling.structure import Structure

# Chains in a block; 1 in the other kernels.
WIDTHS = {"sparse": LANES, "narrow": TILE, "dense": LANES, "packed": WORD}

_MIN_DENSITY = 0.25  # of couplings that may be stored as a full matrix
_MIN_GROUPED = 64  # sites, below which sorting them into groups cannot pay
_MAX_FIELDS = 8  # distinct values; each has thresholds of its own


def sweep_cost(structure: Structure, kernel: str, n_chains: int) -> float:
    n, n_entries, width = structure.n_units, structure.n_entries, WIDTHS.get(kernel, 1)
    n_lanes = -(-n_chains // width) * width
    if kernel == "sparse":
        return n_lanes * (2 + 0.22 * n + 0.027 * n_entries)
    if kernel == "narrow":
        return n_lanes * (2 + 0.08 * n + 0.007 * n_entries)
    if kernel == "dense":
        return n_lanes * (2 + 0.7 * n) + n_chains * n * (0.15 + 0.0042 * n)
    if kernel == "bipartite":
        assert structure.sides is not None
        first, second = (-(-len(side) // TILE) * TILE for side in structure.sides)
        return n_chains * (30 + 0.5 * (first + second) + 0.01 * first * second)
    if kernel == "swendsen-wang":
        return n_chains * (100 + 2 * n + (1 + structure.scatter / 4) * n_entries)
    if kernel == "wolff":
        return n_chains * (100 + 4 * n + 2.5 * n_entries)
    kinds = structure.sorting(np.ones(n, bool), by_field=kernel == "packed").kinds
    sizes = len(kinds.sizes), int(kinds.groups[-1]), int(np.diff(kinds.groups) @ kinds.degrees)
    return _grouped_cost(structure, kernel, n_chains, *sizes)


def _grouped_cost(
    structure: Structure, kernel: str, n_chains: int, n_kinds: int, n_groups: float, n_rows: float
) -> float:
    reading = n_rows * (0.8 + 1.8 * structure.scatter)
    if kernel == "sites":
        return n_chains * (10 + 6 * n_kinds + 3.5 * n_groups + reading)
    return -(-n_chains // WORD) * (60 + 50 * n_kinds + 23 * n_groups + 0.6 * n_rows + reading)


def fastest_kernel(structure: Structure, n_chains: int, metropolis: bool) -> str:
    n, n_entries, sides = structure.n_units, structure.n_entries, structure.sides
    kernels = ["sparse"]
    if n_entries >= _MIN_DENSITY * n**2:
        kernels.append("dense")
    if sides and n_entries >= _MIN_DENSITY * 2 * len(sides[0]) * len(sides[1]):
        kernels.append("bipartite")
    costs = {kernel: sweep_cost(structure, kernel, n_chains) for kernel in kernels}
    if n >= _MIN_GROUPED and len(kernels) == 1:
        kernels = ["packed"] * (not metropolis and _can_pack(structure)) + ["sites"]
        sizes = 2, n / LANES, n_entries / LANES
        # The sites are sorted only where that could win even if they came out all alike.
        for at_best, kernel in sorted(
            (_grouped_cost(structure, k, n_chains, *sizes), k) for k in kernels
        ):
            if at_best < 0.8 * min(costs.values()):
                costs[kernel] = sweep_cost(structure, kernel, n_chains)
    return min(costs, key=costs.__getitem__)


def _can_pack(structure: Structure) -> bool:
    if structure.max_degree > MAX_COUNT or structure.smallest != structure.largest:
        return False
    return not np.ptp(h := structure.spin_fields) or len(np.unique(h)) <= _MAX_FIELDS
