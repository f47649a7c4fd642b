"""An approximate inverse of the pseudolikelihood's Hessian on all pairs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.learning.inverse.spins import Spins


class Lyapunov:
    """Replaces each unit's 1 - tanh^2 f by its mean w, so that H J = (w J C + C J w) / 2.

    C is the covariance. That equation separates in the basis U with U^T w U = 1 and U^T C U
    diagonal, which takes four products of N x N matrices and no pass over the rows.
    """

    def __init__(self, spins: Spins, w: FloatArray, ridge: float) -> None:
        self._graph, scale = spins.graph, w**-0.5
        C = spins.covariance() + ridge / w.mean() * np.eye(len(w))
        values, vectors = np.linalg.eigh(scale[:, None] * C * scale)
        self._basis = (scale[:, None] * vectors).astype(spins.dtype)
        self._factors = (2 / np.add.outer(values, values)).astype(spins.dtype)

    def solve(self, couplings: NDArray[Any]) -> NDArray[Any]:
        graph, U = self._graph, self._basis
        separated = U.T @ graph.matrix(couplings) @ U * self._factors
        return np.asarray(graph.pair_sums(U @ separated, U) / 2)
