"""The shape of a machine: which wiring suits it, and which of its sums are within reach."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.special import xlogy

from ebm.exact.layered import unbonded
from ebm.learning.parameters import Parameters, as_matrix, parameters_of, with_parameters
from ebm.learning.training.doubled import DoubledRBM
from ebm.learning.training.edges import Edges
from ebm.learning.training.tiled import Tiled
from ebm.learning.training.wiring import Wiring, hidden_interact
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel

_MIN_DENSITY = 0.03  # of couplings that are quicker as a full matrix
_ALWAYS_DENSE = 2**12  # entries
_UNTRAINED = 0.1  # no weight of a new machine is larger
_SETTLING = 8  # sweeps in which hidden units that interact adapt to a row


class Machine:
    """A model to be trained. `start` holds its parameters for 0/1 units."""

    def __init__(self, model: TwoStateModel) -> None:
        self.model, self.n_visible, self.is_spin = model, model.n_visible, model.units == "spin"
        self.start = parameters_of(model).substituted(*((2, -1) if self.is_spin else (1, 0)))
        self.n_tied = model.n_hidden // 2 if isinstance(model, DoubledRBM) else 0  # pairs
        self.n_parameters = self.start.size - self.n_tied * (self.n_visible + 1)
        self.largest = float(np.abs(self.start.couplings).max(initial=0))
        is_weak = self.largest < _UNTRAINED * (4 if self.is_spin else 1)
        self.is_new = is_weak and not model.fields.any()
        self.hidden_interact = hidden_interact(self.start, self.n_visible)
        self.n_settling = _SETTLING if self.hidden_interact else 1
        self._side = self._hidden_side()
        n_units, n_edges = model.n_units, len(self.start.couplings)
        n_side = n_units if self._side is None else int(self._side.sum())
        n_entries = n_side * (n_units - n_side or n_units)
        self._is_dense = n_entries <= max(2 * n_edges / _MIN_DENSITY, _ALWAYS_DENSE)
        self.n_weights = n_entries if self._is_dense else 30 * n_edges  # in the cost of a dense one

    @cached_property
    def degree(self) -> float:
        """The geometric mean, over the ends of all edges, of the number of edges there."""
        counts = sum(np.bincount(end, minlength=self.model.n_units) for end in self.start[:2])
        return float(np.exp(xlogy(counts, counts).sum() / max(np.sum(counts), 1)))

    def _hidden_side(self) -> NDArray[np.bool_] | None:
        """Every other layer, if all edges join neighbouring layers."""
        lower, upper = self.start[:2]
        side = np.arange(self.model.n_units) >= self.n_visible
        if self.hidden_interact and side[upper].all():
            graph = csr_array((np.ones(len(lower)), (lower, upper)), (len(side),) * 2)
            depths = dijkstra(graph, directed=False, indices=np.flatnonzero(~side), min_only=True)
            side = np.where(np.isinf(depths), 1, depths) % 2 == 1
        return side if side.any() and (side[lower] != side[upper]).all() else None

    @cached_property
    def summed(self) -> NDArray[np.bool_]:
        """The units that the exact method need not list."""
        visible = np.arange(self.model.n_units) < self.n_visible
        if isinstance(self.model, RBM):
            return visible if self.n_visible > self.model.n_hidden else ~visible
        edges = self.start._replace(couplings=np.ones(len(self.start.couplings)))
        return unbonded(as_matrix(self.model, edges), visible)

    @property
    def n_listed(self) -> int:
        return int((~self.summed).sum())

    def wiring(self, start: Parameters, dtype: type) -> Wiring:
        if self._is_dense:
            return Tiled(start, self.n_visible, self._side, dtype)
        return Edges(start, self.n_visible, dtype)

    def built(self, parameters: Parameters) -> TwoStateModel:
        """The model, in its own units, from parameters for 0/1 units."""
        own = parameters.substituted(*((0.5, 0.5) if self.is_spin else (1, 0)))
        return with_parameters(self.model, own)
