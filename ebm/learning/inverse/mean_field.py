"""Couplings in closed form from the inverse covariance K, in the Bethe approximation.

It is exact on trees. For weak couplings it becomes TAP's formula, and then the naive J = -K.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.learning.inverse.penalty import Penalty
from ebm.learning.inverse.spins import Spins

_SIGNS = np.array([[1, 1, -1, -1], [1, -1, 1, -1]])[:, :, None]  # the four states of a pair


class MeanField:
    """`vector` is the estimate. Each spin is first redrawn with probability `penalty.noise`."""

    def __init__(self, spins: Spins, penalty: Penalty) -> None:
        self._spins, graph = spins, spins.graph
        self._kept = 1 - penalty.noise
        self._means = m = self._kept * spins.means
        self._K, self._diagonal = self._inverse_covariance()
        J, reactions = self._bethe(penalty.noise)
        # The penalties act on a parabola around the estimate, of the likelihood's curvature.
        curvature = 1 / (self._diagonal[graph.lower] * self._diagonal[graph.upper] + self._K**2)
        curvature *= 1 + 4 * self._K**2 * (1 - m[graph.lower] ** 2) * (1 - m[graph.upper] ** 2)
        shrunk = np.sign(J) * np.maximum(curvature * np.abs(J) - penalty.l1, 0)
        shrunk /= curvature + penalty.l2
        # The reaction of a neighbour is of second order in the coupling that remains.
        reactions *= np.divide(shrunk, J, out=np.zeros_like(J), where=J != 0) ** 2
        ends = np.append(graph.lower, graph.upper)
        b = np.arctanh(m) + np.bincount(ends, reactions.ravel(), graph.n_units)
        self.vector = np.append(shrunk, b)

    def _inverse_covariance(self) -> tuple[FloatArray, FloatArray]:
        """K on the edges and the diagonal. Its row for a unit needs only that unit's neighbours."""
        spins, graph = self._spins, self._spins.graph
        whole = spins.covariance() if graph.is_dense else None

        def covariance(units: Any) -> FloatArray:
            raw = spins.covariance(units) if whole is None else whole[np.ix_(units, units)]
            added = 1 - self._kept**2
            return np.asarray(self._kept**2 * raw + added * np.eye(len(units)))

        if graph.is_complete:
            K = np.linalg.inv(covariance(np.arange(graph.n_units))).astype(float)
            return K[graph.lower, graph.upper], K.diagonal()
        on_edges, diagonal = np.zeros(graph.n_edges), np.zeros(graph.n_units)
        for unit in range(graph.n_units):
            neighbors, edges = graph.star(unit)
            units = np.append(neighbors, unit)
            row = np.linalg.solve(covariance(units), units == unit)
            on_edges[edges] += row[:-1] / 2
            diagonal[unit] = row[-1]
        return on_edges, diagonal

    def _bethe(self, noise: float) -> tuple[FloatArray, FloatArray]:
        """Each edge is a lone pair, whose covariance c has K_ij = -c / (var_i var_j - c^2).

        Returns J, and what each edge adds to the centred field at its lower and its upper end.
        """
        graph, m, K = self._spins.graph, self._means, self._K
        first, second = m[graph.lower], m[graph.upper]
        variances = (1 - first**2) * (1 - second**2)
        root = np.sqrt(1 + 4 * K**2 * variances)
        c = -2 * K * variances / (1 + root)
        apart = (1 + _SIGNS[0] * first) * (1 + _SIGNS[1] * second)
        # On a graph with loops, c can ask for more than a pair can give.
        ratios = np.maximum(1 + _SIGNS[0] * _SIGNS[1] * c / apart, np.minimum(noise / apart, 0.5))
        logs = np.log(ratios) / 4
        J = (_SIGNS[0] * _SIGNS[1] * logs).sum(axis=0)
        self._slopes = (1 / (apart * ratios)).sum(axis=0) * variances / (2 * root * (1 + root))
        across = self._spins.means[np.array([graph.upper, graph.lower])]
        return J, (_SIGNS * logs).sum(axis=1) + J * across

    def variances(self, units: str) -> FloatArray:
        """Of the couplings, then the fields, in `units`, for one row.

        A row moves K_ij by K_ij - u_i u_j and b_i by about u_i, where u = K x.
        """
        spins, graph = self._spins, self._spins.graph
        K = graph.matrix(self._K.astype(spins.dtype))
        diagonal = self._diagonal[:, None].astype(spins.dtype)
        slopes = graph.matrix(self._slopes.astype(spins.dtype))
        origin = (spins.means + (units == "binary"))[:, None].astype(spins.dtype)

        def term(block: slice) -> NDArray[Any]:
            x, shares = spins.x[:, block], spins.shares[block].astype(spins.dtype)
            u = K @ x + diagonal * x
            moved = u * (1 - slopes @ (origin * u))
            pairs = graph.pair_sums(u**2 * shares, u**2) / 2
            return np.concatenate([pairs, u**2 @ shares, moved @ shares, moved**2 @ shares])

        pairs, rest = graph.split(spins.total(term))
        seen, first, second = np.split(rest, 3)
        # The redrawn spins add the variance that a constant column never shows.
        whole = np.maximum(self._diagonal, seen)
        unseen = whole[graph.lower] * whole[graph.upper] - seen[graph.lower] * seen[graph.upper]
        couplings = (np.maximum(pairs - self._K**2, 0) + unseen) * self._slopes**2
        fields = np.maximum(second - first**2, 0) + whole - seen
        fields += graph.matrix(unseen * self._slopes**2) @ origin[:, 0] ** 2
        scale = 1 if units == "spin" else 2
        return np.append(couplings * scale**4, fields * scale**2)
