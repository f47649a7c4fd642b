"""The data as centred spins, and sums over them that do not depend on the threads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.learning.data import Data
from ebm.learning.inverse.graph import Graph
from ebm.learning.parameters import Parameters
from ebm.sampling.workers import Workers

_SMALL = 2**16  # values, up to which double precision costs little
_PRECISE = 1e6  # rows, from which the noise of the data is below that of single precision
_GROUPS = 16  # partial sums, and so the most threads that can help


class Spins:
    """x = s - <s>, of shape (n_units, n_distinct_rows).

    Both methods work with the local fields f = b + J x. Unlike h = b - J <s>, the centred field b
    hardly moves with J, and both are the same for 0/1 and ±1 units.
    """

    def __init__(self, rows: Data, worth: float, graph: Graph, workers: Workers) -> None:
        self.graph, self.workers, self.shares = graph, workers, rows.shares
        is_double = rows.values.size <= _SMALL or worth > _PRECISE
        self.dtype: Any = np.float64 if is_double else np.float32
        self.blocks = [slice(k, k + graph.block) for k in range(0, len(rows), graph.block)]
        self.means: FloatArray = (
            np.clip(2 * rows.means() - 1, -1, 1).astype(self.dtype).astype(float)
        )
        self.x = self.centred(rows.values)

    def centred(self, bits: NDArray[Any]) -> NDArray[Any]:
        x: NDArray[Any] = np.array(bits.T, self.dtype, order="C")
        x *= 2
        x -= (1 + self.means[:, None]).astype(self.dtype)
        return x

    def total(self, term: Callable[[slice], NDArray[Any]]) -> FloatArray:
        """The sum of term(block), added in a fixed order."""
        n_groups = min(len(self.blocks), _GROUPS)
        sums: list[Any] = [0.0] * n_groups

        def add(first: int, last: int) -> None:
            for k in range(first, last):
                sums[k] = sum(term(block).astype(float) for block in self.blocks[k::n_groups])

        self.workers.split(add, n_groups, 1, self.graph.cost * len(self.shares))
        return np.asarray(sum(sums))

    def covariance(self, units: Any = None) -> FloatArray:
        """Of a few units or of all, in double precision."""

        def product(units: Any, rows: slice) -> FloatArray:
            y = self.x[units, rows] * np.sqrt(self.shares[rows])
            return np.asarray(y @ y.T)

        if units is None:
            return self.total(lambda block: product(slice(None), block))
        return product(units, slice(None))

    def local_fields(self, vector: FloatArray) -> Callable[[NDArray[Any]], NDArray[Any]]:
        """The function from x to b + J x."""
        couplings, b = self.graph.split(vector.astype(self.dtype))
        J = self.graph.matrix(couplings)

        def fields(x: NDArray[Any]) -> NDArray[Any]:
            f: NDArray[Any] = J @ x
            f += b[:, None]
            return f

        return fields

    def residuals(self, x: NDArray[Any], expected: NDArray[Any]) -> NDArray[Any]:
        """s - tanh f, given tanh f."""
        residuals: NDArray[Any] = x + self.means[:, None].astype(self.dtype)
        residuals -= expected
        return residuals

    def in_units(self, vector: FloatArray, units: str) -> Parameters:
        """The couplings and fields that a model has. They are linear in the vector."""
        J, b = self.graph.split(vector)
        h = b - self.graph.matrix(J) @ self.means
        in_spins = Parameters(self.graph.lower, self.graph.upper, J, h)
        return in_spins if units == "spin" else in_spins.substituted(2.0, -1.0)
