"""The derivatives of the normalised state by its parameters, on weighted configurations.

Both kinds stand for Y[n, k] = sqrt(w_n) (O_k(s_n) - <O_k>), where O_k = d ln psi / d parameter k.
The metric is Y^H Y, and the Gram matrix is Y Y^H. Only their lower triangles are filled in.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ebm.quantum.ansatz import Ansatz
from ebm.quantum.engine.ensembles import Measurement
from ebm.quantum.optimize.products import squares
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

    def metric(self, workers: Workers, resolution: float = 0.0) -> Array:
        return squares([self._transposed.conj()], workers)

    def gram(self, workers: Workers, resolution: float = 0.0) -> Array:
        return squares([self._transposed.T], workers)


class OuterProduct:
    """For a bare RBM, O_ij = s_i t_j. Only the spins s and the slopes t are held."""

    def __init__(self, spins: Array, slopes: Array, weights: Array) -> None:
        self.roots = np.sqrt(weights)
        self.spins, self.slopes = spins, slopes * self.roots
        self.n_parameters, self.n_samples = len(spins) * len(slopes), len(weights)
        self.gram_depth = len(spins) + len(slopes)

    def _centred(self, values: Array) -> Array:
        return np.asarray(values - self.roots * (self.roots @ values))

    def _uncentred(self, change: Array) -> Array:
        fields = change.reshape(len(self.spins), -1).T @ self.spins
        return np.asarray(np.einsum("jn,jn->n", fields, self.slopes))

    def times(self, change: Array) -> Array:
        return self._centred(self._uncentred(change))

    def adjoint(self, values: Array) -> Array:
        return np.asarray(self.spins @ (self.slopes.conj() * self._centred(values)).T).ravel()

    def _rounded(self, resolution: float, *arrays: Array) -> list[Array]:
        """In float32 if eigenvalues below `resolution` are of no interest, and that suffices."""
        trace = len(self.spins) * np.vdot(self.slopes, self.slopes).real
        if not trace < 3e6 * resolution:
            return list(arrays)
        return [A.astype(np.complex64 if A.dtype.kind == "c" else np.float32) for A in arrays]

    def metric(self, workers: Workers, resolution: float = 0.0) -> Array:
        conjugates = self.slopes.conj()
        means = self.spins @ (conjugates * self.roots).T
        spins, slopes, roots, means = self._rounded(
            resolution, self.spins, conjugates, self.roots, means
        )
        total = np.zeros((self.n_parameters,) * 2, means.dtype, order="F")
        for start in range(0, self.n_samples, _BLOCK):
            part = slice(start, start + _BLOCK)
            block = spins[:, None, part] * slopes[:, part]
            block -= means[..., None] * roots[part]
            total += squares([block.reshape(self.n_parameters, -1)], workers)
        return total

    def gram(self, workers: Workers, resolution: float = 0.0) -> Array:
        gram = squares(self._rounded(resolution, self.slopes.T, self.spins.T), workers)
        # Centring subtracts r u^H + u r^H, where r holds the roots of the weights.
        means = self.spins @ (self.slopes * self.roots).T
        u = self._uncentred(means.conj()) - self.roots * np.vdot(means, means).real / 2
        update = linalg.get_blas_funcs("her2" if gram.dtype.kind == "c" else "syr2", [gram])
        return np.asarray(update(-1.0, self.roots, u, lower=True, a=gram, overwrite_a=True))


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
