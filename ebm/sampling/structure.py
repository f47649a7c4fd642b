"""What the sampler needs to know about a model's couplings, worked out once for each model."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.kernels.graphs import color_greedily, satisfy_bonds
from ebm.models.two_state import TwoStateModel
from ebm.sampling.kinds import Sorting, sort_sites

_CORNER = 64


class Spins(NamedTuple):
    """The couplings, as a CSR matrix, and the fields of the same model in spins, over `unit`."""

    J: Any
    h: FloatArray
    unit: float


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
            degrees, sizes = np.diff(sizes.indptr), sizes.data
        else:
            degrees = np.count_nonzero(sizes, axis=1)
        self.n_entries, self.max_degree = int(degrees.sum()), int(degrees.max())
        self.smallest = float(sizes.min(where=sizes > 0, initial=np.inf))
        self.last_layouts: dict[bool, tuple[Any, Any]] = {}  # for local and for cluster moves
        self._last_sorting: tuple[Any, Any] = None, None

    @cached_property
    def spin_fields(self) -> FloatArray:
        """h of the same model in spins, and exactly 0 if only rounding would be left."""
        h = self.fields if self.is_spin else self.fields / 2 + self.couplings.sum(axis=1) / 4
        return h * (np.abs(h) > 1e-15 * self.reach).any()

    @property
    def is_symmetric(self) -> bool:
        """Whether reversing all units keeps every energy."""
        return not self.spin_fields.any()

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

    @cached_property
    def spins(self) -> Spins:
        J, h = sparse.csr_array(self.couplings), self.spin_fields
        values = J.data if self.is_spin else J.data / 4
        unit = float(np.abs(values).max(initial=0)) or float(np.abs(h).max()) or 1.0
        return Spins(type(J)((values / unit, J.indices, J.indptr), shape=J.shape), h / unit, unit)

    @property
    def all_low(self) -> float:
        """The energy, less the offset, with no unit at 1."""
        return float(self.fields.sum() - self.couplings.sum() / 2) if self.is_spin else 0.0

    @cached_property
    def is_unfrustrated(self) -> bool:
        """Whether some state satisfies every bond, whatever the fields."""
        # A corner settles it for a dense glass, which then needs no sparse copy.
        corner = sparse.csr_array(self.couplings[:_CORNER, :_CORNER])
        return _can_satisfy(corner) and _can_satisfy(self.spins.J)

    @cached_property
    def scatter(self) -> float:
        """About the share of groups of sites whose neighbours do not lie in a line."""
        J = self.spins.J
        # On a lattice, a site's neighbours are mostly those of the site before it, moved by one.
        sums = np.diff(np.append(0, np.cumsum(J.indices, dtype=np.int64))[J.indptr])
        breaks = np.count_nonzero(np.diff(sums) != np.diff(J.indptr)[1:])
        return min(8 * breaks / self.n_units, 1.0)

    def sorting(self, free: NDArray[np.bool_], by_field: bool) -> Sorting:
        by_field = by_field and bool(np.ptp(self.spin_fields))
        key = free.tobytes(), by_field
        last_key, sorting = self._last_sorting
        if key != last_key:
            labels = np.unique(self.spins.h, return_inverse=True)[1] if by_field else 0
            sorting = sort_sites(self.spins.J, self.colors, self.n_visible, free, labels)
            self._last_sorting = key, sorting
        assert isinstance(sorting, Sorting)
        return sorting


def _can_satisfy(J: Any) -> bool:
    signs, queue = np.zeros((2, J.shape[0]), np.int32)
    starts, neighbors = J.indptr.astype(np.int64), J.indices.astype(np.int32)
    return bool(satisfy_bonds(starts, neighbors, J.data, signs, queue))


_KNOWN: WeakKeyDictionary[TwoStateModel, Structure] = WeakKeyDictionary()


def structure_of(model: TwoStateModel) -> Structure:
    if model not in _KNOWN:
        _KNOWN[model] = Structure(model)
    return _KNOWN[model]
