"""The weight exp(-E / T) of known and listed units, with units that share no bond summed out."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray, IntArray
from ebm.exact.enumeration import dense, own_energy
from ebm.exact.layered import unbonded
from ebm.models.interface import CustomModel
from ebm.models.two_state import TwoStateModel

# From rows of known units to ln(weight), (n_rows, n_states), and the summed units' fields over T.
Weigher: TypeAlias = Callable[[FloatArray], tuple[FloatArray, FloatArray]]

_ALWAYS_DENSE = 2**16  # entries; a sparse matrix is slow to start


def _compact(matrix: Any) -> Any:
    """Sparse or dense, whichever is quicker to slice and multiply."""
    size = matrix.shape[0] * matrix.shape[1]
    n_entries = matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)
    return sparse.csr_array(matrix) if size > max(_ALWAYS_DENSE, 10 * n_entries) else dense(matrix)


class Pairs:
    """A built-in model over T, for any number of choices of the known units."""

    def __init__(self, model: TwoStateModel, T: float) -> None:
        self.J, self.h = _compact(model.couplings) / T, model.fields / T
        self.offset, self.layer = model.offset / T, model.layers[0]

    def part(self, rows: IntArray, columns: IntArray) -> Any:
        return _compact(self.J[rows][:, columns])


class PairTerms:
    """`width` counts the numbers, and `work` the nanoseconds, for one row and listed state."""

    def __init__(self, pairs: Pairs, known: IntArray) -> None:
        self._pairs, self.known = pairs, known
        free = np.delete(np.arange(len(pairs.h)), known)
        bonds, summed = pairs.part(free, free), np.ones(len(free), bool)
        if abs(bonds).sum():
            summed = unbonded(bonds, free < pairs.layer.size)
        self.listed, self.summed = free[~summed], free[summed]
        self.width, self.work = 1 + len(self.summed), 10 + 15 * len(self.summed)

    @cached_property
    def _parts(self) -> list[Any]:
        sets = self.known, self.listed
        return [self._pairs.part(a, b) for a in sets for b in (self.listed, self.summed)]

    @cached_property
    def _own(self) -> Any:
        return self._pairs.part(self.known, self.known)

    def own_weights(self, rows: FloatArray) -> FloatArray:
        """The part of ln(weight) that no open unit changes, and that a weigher leaves out."""
        return -own_energy(rows, self._own, self._pairs.h[self.known]) - self._pairs.offset

    def fields(self, rows: FloatArray, states: FloatArray) -> FloatArray:
        """On the summed units, for one listed state to each row."""
        _, from_known, _, from_listed = self._parts
        fields: FloatArray = rows @ from_known + states @ from_listed + self._pairs.h[self.summed]
        return fields

    def weigher(self, states: FloatArray) -> Weigher:
        to_listed, from_known, among_listed, from_listed = self._parts
        h, layer = self._pairs.h, self._pairs.layer
        listed_energy = own_energy(states, among_listed, h[self.listed])
        listed_fields = states @ from_listed + h[self.summed]

        def weigh(rows: FloatArray) -> tuple[FloatArray, FloatArray]:
            fields = (rows @ from_known)[:, None] + listed_fields
            energy = layer.free_energy(fields, 1.0).sum(axis=2) + listed_energy
            return rows @ to_listed @ states.T - energy, fields

        return weigh


class CustomTerms:
    """The same for a model that offers only its energy, so that all open units are listed."""

    def __init__(self, model: CustomModel, T: float, known: IntArray) -> None:
        self._model, self._T, self.known = model, T, known
        self.listed, self.summed = np.delete(np.arange(model.n_units), known), known[:0]
        self.width, self.work = model.n_units, 30 + 5 * model.n_units

    def own_weights(self, rows: FloatArray) -> FloatArray:
        return np.zeros(len(rows))

    def fields(self, rows: FloatArray, states: FloatArray) -> FloatArray:
        return rows[:, :0]

    def weigher(self, states: FloatArray) -> Weigher:
        def weigh(rows: FloatArray) -> tuple[FloatArray, FloatArray]:
            joined = np.empty((len(rows), len(states), self.width))
            joined[..., self.known], joined[..., self.listed] = rows[:, None], states
            energy = self._model.energy(joined.reshape(-1, self.width))
            return energy.reshape(len(rows), -1) / -self._T, joined[..., :0]

        return weigh
