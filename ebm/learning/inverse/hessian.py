"""Solves linear systems in the pseudolikelihood's Hessian, which is never formed as a whole."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.learning.inverse.lyapunov import Lyapunov
from ebm.learning.inverse.spins import Spins

_MOST_STORED = 2**26  # values in the blocks: all pairs of 406 units
_ALWAYS_STORED = 2**20
_TOLERANCE = 0.02  # of the residual; the errors then change by much less than the probes scatter
_MAX_STEPS = 500


class Hessian:
    """H = ridge + (1/2) sum_i <(1 - tanh^2 f_i) y y^T>, where y is 1 and i's neighbours in x.

    The terms are stored, a block for each unit, if they fit. A product then needs no rows.
    """

    def __init__(self, spins: Spins, expected: NDArray[Any], ridge: FloatArray) -> None:
        self._spins, self._ridge, graph = spins, ridge, spins.graph
        self._weights = (1 - expected**2) * (spins.shares / 2).astype(spins.dtype)
        diagonal = ridge + spins.total(
            lambda block: graph.scores(self._weights[:, block], spins.x[:, block] ** 2)
        )
        self._inverse = (1 / diagonal[:, None]).astype(spins.dtype)
        self._lyapunov = None
        has_many_rows = len(spins.shares) > graph.max_degree  # else a pass over them costs less
        n_stored = graph.n_units * (graph.max_degree + 1) ** 2
        self.is_stored = n_stored <= (_MOST_STORED if has_many_rows else _ALWAYS_STORED)
        if self.is_stored:
            self._store()
        elif graph.is_complete and has_many_rows:
            self._lyapunov = Lyapunov(spins, 2 * graph.split(diagonal)[1], ridge[0])

    def _store(self) -> None:
        spins, graph = self._spins, self._spins.graph
        width = graph.max_degree + 1
        self._blocks = np.zeros((graph.n_units, width, width), spins.dtype)
        places = np.zeros((graph.n_units, width), np.intp)  # the padding meets only zeros
        step = max(2**17 // width, 4 * width)

        def fill(first: int, last: int) -> None:
            for unit in range(first, last):
                neighbors, edges = graph.star(unit)
                n = len(edges) + 1
                places[unit, :n] = np.append(edges, graph.n_edges + unit)
                rows = np.append(neighbors, unit)
                for start in range(0, len(spins.shares), step):
                    y = spins.x[rows, start : start + step]
                    y[-1] = 1
                    y *= np.sqrt(self._weights[unit, start : start + step])
                    self._blocks[unit, :n, :n] += y @ y.T

        spins.workers.split(fill, graph.n_units, 1, spins.x.size * width * (width / 50 + 1))
        entries = np.ones(places.size, spins.dtype), (places.ravel(), np.arange(places.size))
        self._places, self._collect = places, sparse.csr_array(entries, (graph.size, places.size))

    def _times(self, vectors: NDArray[Any]) -> NDArray[Any]:
        """H times each column."""
        if self.is_stored:
            parts = self._blocks @ vectors[self._places]
            products = self._collect @ parts.reshape(self._places.size, -1)
        else:
            products = np.column_stack([self._through_rows(vector) for vector in vectors.T])
        return np.asarray(products + self._ridge[:, None].astype(vectors.dtype) * vectors)

    def _through_rows(self, vector: FloatArray) -> NDArray[Any]:
        spins, changes = self._spins, self._spins.local_fields(vector)

        def term(block: slice) -> NDArray[Any]:
            x = spins.x[:, block]
            return spins.graph.scores(changes(x) * self._weights[:, block], x)

        return spins.total(term).astype(spins.dtype)

    def _precondition(self, vectors: NDArray[Any]) -> NDArray[Any]:
        """About H^-1 times each column."""
        guesses: NDArray[Any] = vectors * self._inverse
        if self._lyapunov:
            edges = slice(self._spins.graph.n_edges)
            for guess, vector in zip(guesses.T, vectors.T, strict=True):
                guess[edges] = self._lyapunov.solve(vector[edges])
        return guesses

    def solve(self, sides: FloatArray, advance: Callable[[], None]) -> FloatArray:
        """H^-1 times each column, by conjugate gradients on all of them at once."""
        dtype = self._spins.dtype
        norms = np.sqrt(_dots(sides, sides * self._inverse)) + np.finfo(float).tiny
        residual = (sides / norms).astype(dtype)
        solution, direction = np.zeros_like(residual), self._precondition(residual)
        size, tiny = _dots(residual, direction), np.finfo(dtype).tiny
        enough = _TOLERANCE**2 * size
        for _ in range(_MAX_STEPS):
            if (size <= enough).all():
                break
            product = self._times(direction)
            length = size / np.maximum(_dots(direction, product), tiny)
            solution += length * direction
            residual -= length * product
            scaled = self._precondition(residual)
            size, before = _dots(residual, scaled), size
            direction *= size / np.maximum(before, tiny)
            direction += scaled
            advance()
        return np.asarray(solution * norms)


def _dots(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.einsum("pk,pk->k", a, b))
