"""The derivatives of the normalised state by its parameters, on weighted configurations.

Both kinds stand for Y[n, k] = sqrt(w_n) (O_k(s_n) - <O_k>), where O_k = d ln psi / d parameter k.
The metric is Y^H Y, and the Gram matrix is Y Y^H.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.quantum.ansatz import Ansatz
from ebm.quantum.ensembles import Measurement
from ebm.quantum.products import square
from ebm.sampling.workers import Workers

Array: TypeAlias = NDArray[Any]

_BLOCK = 512  # configurations whose derivatives are written out at once


class Jacobian:
    """Y itself, for tied or projected states. It overwrites the measurement's derivatives."""

    def __init__(self, derivatives: Array, weights: Array) -> None:
        derivatives -= (derivatives @ weights)[:, None]
        derivatives *= np.sqrt(weights)
        self._transposed = derivatives
        self.n_parameters, self.n_samples = derivatives.shape
        self.gram_depth = self.n_parameters

    def times(self, change: Array) -> Array:
        return np.asarray(change @ self._transposed)

    def adjoint(self, values: Array) -> Array:
        return np.asarray(self._transposed @ values.conj()).conj()

    def metric(self, workers: Workers) -> Array:
        return square(self._transposed, workers).T

    def gram(self, workers: Workers) -> Array:
        return square(self._transposed.T, workers)


class OuterProduct:
    """For a bare RBM, O_ij = s_i t_j. Only the spins s and the slopes t are held."""

    def __init__(self, spins: Array, slopes: Array, weights: Array) -> None:
        self.roots = np.sqrt(weights)
        self.spins, self.slopes = spins, slopes * self.roots
        self.n_parameters, self.n_samples = len(spins) * len(slopes), len(weights)
        self.gram_depth = len(spins) + len(slopes)

    def _centred(self, values: Array) -> Array:
        return np.asarray(values - self.roots * (self.roots @ values))

    def times(self, change: Array) -> Array:
        fields = change.reshape(len(self.spins), -1).T @ self.spins
        return self._centred(np.einsum("jn,jn->n", fields, self.slopes))

    def adjoint(self, values: Array) -> Array:
        return np.asarray(self.spins @ (self.slopes.conj() * self._centred(values)).T).ravel()

    def metric(self, workers: Workers) -> Array:
        means = self.spins @ (self.slopes * self.roots).T
        total = np.zeros((self.n_parameters,) * 2, means.dtype)
        for start in range(0, self.n_samples, _BLOCK):
            part = slice(start, start + _BLOCK)
            block = self.spins[:, None, part] * self.slopes[:, part]
            block -= means[..., None] * self.roots[part]
            total += square(block.reshape(self.n_parameters, -1), workers)
        return total.T

    def gram(self, workers: Workers) -> Array:
        gram = square(self.slopes.T, workers)
        gram *= square(self.spins.T, workers)
        gram -= np.outer(gram @ self.roots, self.roots)
        gram -= np.outer(self.roots, self.roots @ gram)
        return gram


Tangent: TypeAlias = Jacobian | OuterProduct


def tangent(ansatz: Ansatz, measured: Measurement, is_real: bool) -> Tangent:
    """`is_real` says that the parameters are, although a complex operator was measured."""
    derivatives = measured.out.slopes if ansatz.is_bare else measured.out.jacobian
    derivatives = np.ascontiguousarray(derivatives.real) if is_real else derivatives
    if not ansatz.is_bare:
        return Jacobian(derivatives, measured.weights)
    n_rows, n_columns = ansatz.shape
    spins = np.ones((n_rows, len(measured.weights)))
    slopes = np.ones((n_columns, len(measured.weights)), derivatives.dtype)
    n_sites = ansatz.space.n_sites
    spins[:n_sites] = measured.blocks.transpose(1, 0, 2).reshape(n_sites, -1)
    slopes[: len(derivatives)] = derivatives
    return OuterProduct(spins, slopes, measured.weights)
