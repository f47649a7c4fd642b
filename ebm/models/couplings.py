"""Coupling matrices, dense or sparse: checking them, and building them from bonds."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray, IntArray, finite, numbers, require_memory

Couplings: TypeAlias = "FloatArray | sparse.csr_array[np.float64, tuple[int, int]]"


def checked(name: str, matrix: Any) -> Couplings:
    """A float64 copy of a symmetric matrix with a zero diagonal, sparse if it came so."""
    given = matrix if sparse.issparse(matrix) else numbers(name, matrix)
    if given.ndim != 2 or given.shape[0] != given.shape[1] or given.shape[0] == 0:
        raise ValueError(f"{name} must be a nonempty square matrix, but has shape {given.shape}.")
    J = _finite_sparse(name, given) if sparse.issparse(given) else finite(name, given)
    diagonal = J.diagonal()
    if diagonal.any():
        i = np.flatnonzero(diagonal)[0]
        raise ValueError(
            f"{name}[{i}, {i}] is {diagonal[i]:g}, but the diagonal must be zero. "
            "It is a constant for spins and a field for 0/1 units: move it there."
        )
    mismatch = abs(J - J.T)
    if mismatch.max() == 0:
        return J
    # Matrices computed in floating point are often symmetric only up to rounding.
    rounding = 1e-6 if given.dtype == np.float32 else 1e-12
    if mismatch.max() > rounding * abs(J).max():
        i, j = np.unravel_index(mismatch.argmax(), J.shape)
        raise ValueError(
            f"{name} must be symmetric, but {name}[{i}, {j}] = {J[i, j]:g} and "
            f"{name}[{j}, {i}] = {J[j, i]:g}. If it holds each bond once, pass {name} + {name}.T."
        )
    symmetric: Couplings = (J + J.T) / 2
    return symmetric


def _finite_sparse(name: str, matrix: Any) -> Any:
    J = sparse.csr_array(matrix, copy=True)
    J.data = numbers(name, J.data).astype(np.float64, copy=False)
    J.sum_duplicates()
    J.eliminate_zeros()
    if not np.isfinite(J.data).all():
        entries = J.tocoo()
        k = np.argmin(np.isfinite(entries.data))
        raise ValueError(
            f"{name} holds {entries.data[k]} (row {entries.row[k]}, column {entries.col[k]}), "
            "but every value must be finite."
        )
    return J


def from_bonds(n_sites: int, edges: IntArray, values: FloatArray) -> Couplings:
    """The symmetric sparse matrix of a list of distinct bonds."""
    half = sparse.csr_array((values, (edges[:, 0], edges[:, 1])), shape=(n_sites, n_sites))
    return half + half.T


def gaussian(n_units: int, deviation: float, rng: np.random.Generator) -> FloatArray:
    """Independent Gaussian couplings between all pairs."""
    require_dense(n_units)
    upper = np.triu(rng.normal(0, deviation, (n_units, n_units)), 1)
    return upper + upper.T


def require_dense(n_units: int) -> None:
    require_memory(
        24 * n_units**2,
        f"Coupling all pairs of {n_units} units",
        "Use fewer units, or sparse couplings.",
    )
