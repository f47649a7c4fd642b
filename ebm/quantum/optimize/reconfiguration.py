"""The linear system of stochastic reconfiguration, (S + shift) x = Y^H e, by the cheapest way."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, cg

from ebm.quantum.optimize.tangent import Array, Tangent
from ebm.sampling.workers import Workers

_LARGEST_MATRIX = 6000  # rows
_ITERATIONS = 400  # what conjugate gradients typically cost, in products at full speed
_CUTOFF = 1e-12  # directions below this share of the largest eigenvalue are rounding


def costs(n_parameters: int, n_samples: int, gram_depth: int) -> dict[str, float]:
    """The floating-point operations of each way that fits in memory."""
    ways = {
        "iterative": 4.0
        * _ITERATIONS
        * n_samples
        * n_parameters
        * (4 if gram_depth == n_parameters else 1)
    }
    for way, size, depth in (
        ("parameters", n_parameters, n_samples),
        ("samples", n_samples, gram_depth),
    ):
        if size <= _LARGEST_MATRIX:
            ways[way] = size**2 * (depth + size / 2)
    return ways


def solve(
    tangent: Tangent,
    residuals: Array,
    shift: float,
    workers: Workers,
    way: str | None = None,
    rough: bool = False,
) -> Array:
    """The x that minimises |Y x - residuals|^2 + shift |x|^2; of several, the shortest.

    `rough` allows a relative error near 1e-3, which the noise of samples far exceeds.
    """
    ways = costs(tangent.n_parameters, tangent.n_samples, tangent.gram_depth)
    if shift < 1e-4 and len(ways) > 1:  # too ill-conditioned for iterations
        del ways["iterative"]
    way = way or min(ways, key=ways.__getitem__)
    if way == "parameters":
        metric = tangent.metric(workers, resolution=shift * rough)
        return solve_shifted(metric, tangent.adjoint(residuals), shift)
    if way == "samples":
        gram = tangent.gram(workers, resolution=shift * rough)
        return tangent.adjoint(solve_shifted(gram, residuals, shift))
    force = tangent.adjoint(residuals)
    shifted = LinearOperator(
        (len(force),) * 2,
        lambda x: tangent.adjoint(tangent.times(x)) + shift * x,
        dtype=force.dtype,
    )
    return np.asarray(cg(shifted, force, rtol=1e-5 if rough else 1e-9, maxiter=10 * _ITERATIONS)[0])


def solve_shifted(matrix: Array, values: Array, shift: float) -> Array:
    """It overwrites the matrix, which is positive semidefinite."""
    if shift > _CUTOFF * np.trace(matrix).real:
        matrix[np.diag_indices_from(matrix)] += shift
        factor = linalg.cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)
        return np.asarray(linalg.cho_solve(factor, values.astype(matrix.dtype), check_finite=False))
    levels, vectors = linalg.eigh(matrix, overwrite_a=True, check_finite=False)
    kept = levels > max(_CUTOFF * levels[-1], 1e-24)
    vectors = vectors[:, kept]
    return np.asarray(vectors @ (values @ vectors.conj() / (levels[kept] + shift)))
