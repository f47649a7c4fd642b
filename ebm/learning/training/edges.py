"""The wiring for sparse couplings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.kernels.arrays import Sparse, State
from ebm.kernels.gradients import Rows, edge_gradient
from ebm.kernels.steps import Rule, move_all
from ebm.kernels.vectors import LANES
from ebm.learning.parameters import Parameters
from ebm.learning.training.wiring import Wiring, new_moving
from ebm.sampling.workers import Workers


class Edges(Wiring):
    def __init__(self, start: Parameters, n_visible: int, dtype: type) -> None:
        n_units, n_edges = len(start.fields), len(start.couplings)
        n_places = -(-n_units // LANES) * LANES
        super().__init__(start, n_visible, np.arange(n_units), n_places, dtype)
        self.slots = np.arange(n_edges)
        self.weights = new_moving((-(-n_edges // LANES) * LANES,), dtype)
        self.weights.values[:n_edges] = start.couplings
        self._ends = start.lower.astype(np.uint32), start.upper.astype(np.uint32)

        sites, neighbors = np.append(*self._ends), np.append(*self._ends[::-1])
        parts = 2 * sites.astype(np.int64) + (neighbors > sites)
        order = np.lexsort((neighbors, parts))
        bounds = np.searchsorted(parts[order], np.arange(2 * n_places + 1)).astype(np.uint32)
        self._edge_of_bond = np.tile(self.slots, 2)[order]
        entries = self.weights.values[self._edge_of_bond], neighbors[order], bounds[::2]
        self._matrix: Any = sparse.csr_array(entries, shape=(n_places, n_places))
        biases, visible = self.biases.values[:n_units], self.flags(self.visible)
        self.graph = Sparse(bounds, neighbors[order], self._matrix.data, biases, visible, 0, 0)
        self.clamped = self.graph._replace(n_clamped=n_visible, first_visible=n_visible)

    def field_buffer(self, state: State) -> NDArray[Any]:
        return np.zeros((len(state.energy), self.n_places), self.dtype)

    def refresh(self, flags: NDArray[np.int8], fields: NDArray[Any]) -> None:
        np.subtract(self.biases.values, flags @ self._matrix, out=fields)

    def _move_weights(self, rows: Rows, rule: Rule, workers: Workers) -> NDArray[Any]:
        steps = np.zeros_like(self.weights.values)
        edge_gradient(*self._ends, rows, steps)
        move_all(self.weights, steps, rule)
        before = self._matrix @ rows.offsets
        np.take(self.weights.values, self._edge_of_bond, out=self._matrix.data)
        pull: NDArray[Any] = self._matrix @ rows.offsets - before
        return pull
