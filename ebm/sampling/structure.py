"""What the sampler needs to know about a model's couplings, worked out once for each model."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.kernels.graphs import color_greedily
from ebm.kernels.vectors import LANES, TILE
from ebm.models.two_state import TwoStateModel

_MIN_DENSITY = 0.25  # of couplings that may be stored as a full matrix


class Structure:
    """Sizes, symmetry and colouring of a two-state model."""

    def __init__(self, model: TwoStateModel) -> None:
        self.couplings: Any = model.couplings
        self.fields, self.n_visible, self.n_units = model.fields, model.n_visible, model.n_units
        self.is_spin = model.units == "spin"
        sizes: Any = abs(self.couplings)
        self.largest = float(sizes.max())
        with np.errstate(over="ignore"):
            self.reach: FloatArray = sizes.sum(axis=1) + np.abs(self.fields)  # bounds each field
            if not self.reach.sum() < 1e300:
                raise ValueError("The couplings and fields overflow. Divide them and T alike.")
        if sparse.issparse(sizes):
            degrees = np.diff(sizes.indptr)
        else:
            degrees = np.count_nonzero(sizes, axis=1)
        self.n_entries, self.max_degree = int(degrees.sum()), int(degrees.max())
        self.last_layout: tuple[Any, Any] = None, None

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether reversing all units keeps every energy."""
        bias = self.fields if self.is_spin else self.fields + self.couplings.sum(axis=1) / 2
        return bool((np.abs(bias) <= 1e-15 * self.reach).all())

    @cached_property
    def hot(self) -> float:
        """A temperature above any ordering: the mean-field Tc, the norm of J between spins."""
        vector, norm = np.random.default_rng(0).random(self.n_units) - 0.25, 0.0
        for _ in range(12 if self.largest else 0):
            vector /= np.sqrt(np.square(vector).sum())
            # einsum, because a threaded BLAS could round differently from run to run.
            is_sparse = sparse.issparse(self.couplings)
            vector = (
                self.couplings @ vector if is_sparse else np.einsum("ij,j", self.couplings, vector)
            )
            vector /= self.largest
            norm = float(np.sqrt(np.square(vector).sum()))
        return norm * self.largest * (1 if self.is_spin else 1 / 4)

    @cached_property
    def colors(self) -> NDArray[np.int32]:
        """Neighbours differ in colour, so one colour's updates do not wait for each other."""
        graph = sparse.csr_array(self.couplings)
        colors = np.full(self.n_units, -1, np.int32)
        work = np.full((2, self.n_units + 1), -1, np.int32)
        color_greedily(graph.indptr.astype(np.int64), graph.indices.astype(np.int32), colors, work)
        return colors

    @cached_property
    def sides(self) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
        """The two halves of a bipartite graph, the one without unit 0 first."""
        if self.n_entries > self.n_units**2 / 2 or self.colors.max() != 1:
            return None
        return np.flatnonzero(self.colors == 1), np.flatnonzero(self.colors == 0)

    def cost(self, kernel: str, n_chains: int) -> float:
        """The work of one sweep of all chains, in about nanoseconds of one core."""
        n, n_lanes = self.n_units, -(-n_chains // LANES) * LANES
        if kernel == "sparse":
            return n_lanes * (2 + 0.22 * n + 0.027 * self.n_entries)
        if kernel == "dense":
            return n_lanes * (2 + 0.7 * n) + n_chains * n * (0.15 + 0.0042 * n)
        assert self.sides is not None
        first, second = (-(-len(side) // TILE) * TILE for side in self.sides)
        return n_chains * (30 + 0.5 * (first + second) + 0.01 * first * second)

    def fastest_kernel(self, n_chains: int) -> str:
        kernels = ["sparse"]
        if self.n_entries >= _MIN_DENSITY * self.n_units**2:
            kernels.append("dense")
        if self.sides and self.n_entries >= _MIN_DENSITY * 2 * np.prod([*map(len, self.sides)]):
            kernels.append("bipartite")
        return min(kernels, key=lambda kernel: self.cost(kernel, n_chains))


_KNOWN: WeakKeyDictionary[TwoStateModel, Structure] = WeakKeyDictionary()


def structure_of(model: TwoStateModel) -> Structure:
    if model not in _KNOWN:
        _KNOWN[model] = Structure(model)
    return _KNOWN[model]
