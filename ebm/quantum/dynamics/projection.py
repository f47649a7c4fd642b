"""The change of parameters that comes closest to a wanted change of the state."""

import numpy as np
from scipy import linalg

from ebm.quantum.optimize.reconfiguration import solve_shifted
from ebm.quantum.optimize.tangent import Array, Tangent
from ebm.sampling.workers import Workers

# As shares of the trace of S, which has no unit.
_SUMMED_CUTOFF = 1e-11
_SAMPLED_CUTOFF = 1e-7

_TINY = 1e-28  # for a space of one state, where S is zero
_SNR = 2.0  # a direction with this ratio of signal to noise keeps half its part


def project(tangent: Tangent, wanted: Array, n_samples: int | None, workers: Workers) -> Array:
    """The x that minimises |Y x - wanted|, without the directions that cannot be trusted.

    A direction with the eigenvalue l of S keeps the share l / (l + cutoff) of its part; and if
    there are samples, the share signal / (signal + noise) of that. Both are smooth, since a jump
    would stall the step control.
    """
    by_parameters = tangent.n_parameters <= tangent.n_samples
    matrix = tangent.metric(workers) if by_parameters else tangent.gram(workers)
    values = tangent.adjoint(wanted) if by_parameters else wanted
    share = _SUMMED_CUTOFF if n_samples is None else _SAMPLED_CUTOFF
    cutoff = share * np.trace(matrix).real + _TINY
    if n_samples is None:  # then no eigenvectors are needed
        solution = solve_shifted(matrix, values, cutoff)
    else:
        levels, vectors = linalg.eigh(matrix, overwrite_a=True, check_finite=False, driver="evd")
        levels, parts = np.maximum(levels, 1e-4 * cutoff), values @ vectors.conj()
        signals = np.abs(parts) ** 2 / (levels if by_parameters else 1)
        # The noise of a least-squares fit comes only from what the fit leaves unexplained.
        explained = signals @ (1 - (cutoff / (levels + cutoff)) ** 2)
        noise = _SNR**2 * max(np.vdot(wanted, wanted).real - explained, 0) / n_samples
        shares = np.divide(signals, signals + noise, out=0 * signals, where=signals > 0)
        solution = vectors @ (parts * shares / (levels + cutoff))
    return np.asarray(solution) if by_parameters else tangent.adjoint(solution)
