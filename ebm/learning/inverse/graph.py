"""Sums over the edges of a graph: by matrix products if it is dense, else edge by edge."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray, IntArray

_DENSE = 1 / 40  # the share of all pairs from which BLAS is faster, though it computes them all
_BLOCK = 2**16  # values in a block of rows, so that the passes over it stay in the cache


class Graph:
    """A parameter vector holds a value for each edge, then one for each unit.

    Arrays of data have a row for each unit, and a column for each example.
    """

    def __init__(self, lower: IntArray, upper: IntArray, n_units: int) -> None:
        self.lower, self.upper, self.n_units = lower, upper, n_units
        self.n_edges = len(lower)
        self.size = self.n_edges + n_units
        self.degree = 2 * self.n_edges / n_units
        self.is_dense = self.degree >= _DENSE * n_units
        self.is_complete = self.degree == n_units - 1
        self.cost = n_units * (n_units / 15 + 5 if self.is_dense else 2 * self.degree + 5)  # ns
        self.block = max(_BLOCK // n_units, 2 * n_units if self.is_dense else 64)
        self._places = lower * n_units + upper, upper * n_units + lower
        ends, others = np.append(lower, upper), np.append(upper, lower)
        order = np.lexsort((others, ends))
        self._neighbors, self._edges = others[order], np.tile(np.arange(self.n_edges), 2)[order]
        self._starts = np.searchsorted(ends[order], np.arange(n_units + 1))

    def star(self, unit: int) -> tuple[IntArray, IntArray]:
        """A unit's neighbours, and the edges that lead to them."""
        own = slice(self._starts[unit], self._starts[unit + 1])
        return self._neighbors[own], self._edges[own]

    @cached_property
    def max_degree(self) -> int:
        return int(np.diff(self._starts).max())

    def split(self, vector: FloatArray) -> tuple[FloatArray, FloatArray]:
        return vector[: self.n_edges], vector[self.n_edges :]

    def matrix(self, values: NDArray[Any]) -> Any:
        """The symmetric matrix with these values on the edges."""
        shape = self.n_units, self.n_units
        if not self.is_dense:
            return sparse.csr_array((values[self._edges], self._neighbors, self._starts), shape)
        flat = np.zeros(self.n_units**2, values.dtype)
        flat[self._places[0]] = flat[self._places[1]] = values
        return flat.reshape(shape)

    def pair_sums(self, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
        """a_i . b_j + a_j . b_i for each edge (i, j)."""
        if self.is_dense:
            products = a @ b.T
            return np.asarray(products.take(self._places[0]) + products.take(self._places[1]))
        sums = np.einsum("en,en->e", a[self.lower], b[self.upper])
        return np.asarray(sums + np.einsum("en,en->e", a[self.upper], b[self.lower]))

    def scores(self, residuals: NDArray[Any], x: NDArray[Any]) -> NDArray[Any]:
        """The derivative of sum(residuals * (b + J x)) by each parameter."""
        return np.append(self.pair_sums(residuals, x), residuals.sum(axis=1))
