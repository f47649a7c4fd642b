"""Sums over all states, a block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.exact.levels import Levels
from ebm.exact.solution import Solver
from ebm.models.interface import CheckedModel, CustomModel
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel

BLOCK = 2**15  # numbers in one block, so that its temporaries stay in the cache
_TRAILING = 9  # units that vary along a block's columns


def counted_states(numbers: Any, n_units: int, layer: Layer, dtype: type = np.float64) -> Any:
    """The states that these numbers spell in binary, with unit 0 as the highest digit."""
    digits = np.asarray(numbers, ">u8").reshape(-1, 1).view(np.uint8)
    return layer.from_bits(np.unpackbits(digits, axis=1)[:, 64 - n_units :], dtype)


def dense(matrix: Any) -> FloatArray:
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)


def own_energy(states: FloatArray, J: FloatArray, h: FloatArray) -> FloatArray:
    """The energy of a subset of units, without its bonds to the rest."""
    energy: FloatArray = -np.einsum("ij,ij->i", states, h + states @ J / 2)
    return energy


def term_size(model: TwoStateModel) -> float:
    return float(abs(model.couplings).sum() / 2 + np.abs(model.fields).sum())


def union_of_blocks(blocks: Iterator[Levels], T: float) -> Levels:
    return Levels(*np.array([block.union(T) for block in blocks]).T).union(T)


class Enumeration(Solver):
    """A block pairs some states of the leading units with all states of the trailing ones."""

    name = "enumeration"

    def __init__(self, model: CheckedModel) -> None:
        super().__init__(model)
        self.work = 2**model.n_units * (model.n_units if isinstance(model, CustomModel) else 1)
        self.has_quick_histogram = self.work <= 2**25
        self._n_leading = max(model.n_units - _TRAILING, 0)
        n_trailing = model.n_units - self._n_leading
        self._trailing = counted_states(np.arange(2**n_trailing), n_trailing, model.layers[0])

    def _leading(self) -> Iterator[FloatArray]:
        n_rows, step = 2**self._n_leading, BLOCK >> _TRAILING
        for start in range(0, n_rows, step):
            numbers = np.arange(start, min(start + step, n_rows))
            yield counted_states(numbers, self._n_leading, self.model.layers[0])

    def blocks(self) -> Iterator[tuple[FloatArray, Levels]]:
        """The leading units' states, and the energies of shape (leading, trailing)."""
        model, n, trailing = self.model, self._n_leading, self._trailing
        if isinstance(model, CustomModel):
            for leading in self._leading():
                columns = (
                    leading.repeat(len(trailing), axis=0),
                    np.tile(trailing, (len(leading), 1)),
                )
                yield leading, Levels(model.energy(np.hstack(columns)).reshape(len(leading), -1))
            return
        J, h = dense(model.couplings), model.fields
        terms = term_size(model)
        trailing_energy = own_energy(trailing, J[n:, n:], h[n:])
        for leading in self._leading():
            energy = (leading @ -J[:n, n:]) @ trailing.T
            energy += trailing_energy
            energy += own_energy(leading, J[:n, :n], h[:n])[:, None]
            yield leading, Levels(energy, terms=terms)

    def levels(self, T: float) -> Levels:
        return union_of_blocks((block for _, block in self.blocks()), T)

    def histogram(self, T: float, whole: Levels) -> FloatArray:
        n_visible = self.model.n_visible
        histogram = np.zeros(n_visible + 1)
        trailing_up = (self._trailing[:, : max(n_visible - self._n_leading, 0)] > 0).sum(axis=1)
        counts = np.arange(trailing_up.max() + 1)
        has_count = (trailing_up[:, None] == counts).astype(np.float64)
        for leading, block in self.blocks():
            n_up = (leading[:, :n_visible] > 0).sum(axis=1)[:, None] + counts
            shares = block.shares(whole, T) @ has_count
            histogram += np.bincount(n_up.ravel(), shares.ravel(), n_visible + 1)
        return histogram

    def means(self, T: float, whole: Levels) -> FloatArray:
        means = np.zeros(self.model.n_units)
        for leading, block in self.blocks():
            shares = block.shares(whole, T)
            means += np.append(shares.sum(axis=1) @ leading, shares.sum(axis=0) @ self._trailing)
        return means

    def correlations(self, T: float, whole: Levels) -> FloatArray:
        n, trailing = self._n_leading, self._trailing
        result, columns = np.zeros((self.model.n_units,) * 2), np.zeros(len(trailing))
        for leading, block in self.blocks():
            shares = block.shares(whole, T)
            result[:n, :n] += leading.T * shares.sum(axis=1) @ leading
            result[:n, n:] += leading.T @ (shares @ trailing)
            columns += shares.sum(axis=0)
        result[n:, :n], result[n:, n:] = result[:n, n:].T, trailing.T * columns @ trailing
        return result
