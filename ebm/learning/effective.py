"""The pair couplings that hidden units induce between the visible ones."""

import math

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.learning.parameters import checked_machine
from ebm.models.couplings import require_dense
from ebm.models.ising import Ising
from ebm.models.two_state import TwoStateModel
from ebm.sampling.workers import serial_blas

_LAST_K = 24  # where 1 / sinh(pi k / 2) is lost in rounding
_MARGIN = 19  # the field beyond which ln(2 cosh f) rounds to |f|
_SIGMAS = 9  # beyond which a sum of random signs has no weight
_NEGLIGIBLE = 1e-18
_LARGEST_FIELD = 1e5  # the nodes grow in proportion
_BLOCK = 2**20  # values held at once


def effective_couplings(machine: TwoStateModel) -> Ising:
    """The Ising model that is nearest to a machine's free energy F(v) at T = 1.

    With <.> the plain mean over all visible states in spins, its parameters are the Fourier-Walsh
    coefficients J_ij = -<F s_i s_j>, h_i = -<F s_i> and offset = <F>, exact to rounding. What it
    leaves out are the terms of three and more spins.

    Parameters
    ----------
    machine
        An RBM, or any machine whose hidden units are not joined to each other; 0/1 or ±1.

    Returns
    -------
    Ising
        On n_visible spins, with dense couplings.

    Examples
    --------
    >>> rbm = ebm.RBM.from_weights([[1.0], [1.0]], units="spin")
    >>> J = effective_couplings(rbm).couplings[0, 1]
    >>> bool(np.isclose(J, np.log(np.cosh(2)) / 2))
    True
    """
    n = checked_machine(machine, "machine").n_visible
    require_dense(n)
    spins = machine.to_ising()
    couplings = sparse.csr_array(spins.couplings)
    if couplings[n:, n:].count_nonzero():
        raise ValueError(
            "machine has couplings between hidden units, so its free energy is no sum over them. "
            'Draw rows from it, and fit those with method="pseudolikelihood".'
        )
    hidden, biases = couplings[n:, :n], spins.fields[n:]
    if (largest := np.max(abs(hidden).sum(axis=1) + abs(biases), initial=0)) > _LARGEST_FIELD:
        raise ValueError(
            f"machine has a hidden field of up to {largest:.3g}, but the limit is "
            f"{_LARGEST_FIELD:g}. Check that its training did not diverge."
        )
    J, h, offset = couplings[:n, :n].toarray(), spins.fields[:n].copy(), spins.offset
    with serial_blas():
        for unit, bias in enumerate(biases):
            own = slice(*hidden.indptr[unit : unit + 2])
            sites = hidden.indices[own]
            constant, fields, pairs = _walsh(hidden.data[own], bias)
            offset -= constant
            h[sites] += fields
            J[np.ix_(sites, sites) if len(sites) < n else ...] += pairs
    upper = np.triu(J, 1)
    return Ising.from_couplings(upper + upper.T, h, offset)


def _walsh(w: FloatArray, b: float) -> tuple[float, FloatArray, FloatArray]:
    """The coefficients of degree 0, 1 and 2 of ln 2 cosh(b + w.s). The diagonal means nothing.

    ln cosh f is the integral over k > 0 of (1 - cos kf) / (k sinh(pi k / 2)), and the mean of
    exp(ik w.s) is the product of cos(k w_i), in which a factor s_i turns cos into i sin. The
    midpoint rule only adds images of f at multiples of 2 pi / step, which are kept out of reach.
    """
    reach = abs(b) + min(np.abs(w).sum(), _SIGMAS * np.linalg.norm(w))
    step = 2 * np.pi / (reach + _MARGIN)
    nodes = np.arange(step / 2, _LAST_K, step)
    constant, fields, pairs = math.log(2), np.zeros(len(w)), np.zeros((len(w), len(w)))
    for k in np.array_split(nodes, 1 + len(nodes) * len(w) // _BLOCK):
        weights = step / (k * np.sinh(np.pi * k / 2))
        cosines = np.cos(np.outer(k, w))
        product = cosines.prod(axis=1)
        constant += weights @ (1 - np.cos(k * b) * product)
        weights *= product
        # With many weights, the product soon vanishes even without its two smallest factors.
        counts = np.abs(weights) > _NEGLIGIBLE * np.abs(cosines).min(axis=1, initial=1) ** 2
        k, weights = k[counts], weights[counts]
        tangents = np.sin(np.outer(k, w)) / cosines[counts]
        fields += weights * np.sin(k * b) @ tangents
        pairs += tangents.T * (weights * np.cos(k * b)) @ tangents
    return constant, fields, pairs
