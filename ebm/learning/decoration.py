"""The exact RBM of an Ising model: a hidden spin on each bond."""

import numpy as np
from scipy import sparse

from ebm.arguments import require_memory, temperature
from ebm.learning.parameters import checked_machine
from ebm.models.layers import Layer
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel


def rbm_from_ising(model: TwoStateModel, T: float = 1.0, units: str | None = None) -> RBM:
    """The RBM whose visible marginal, at its own T = 1, is exactly exp(-E(x) / T) / Z of `model`.

    Bond (i, j) gets a hidden spin with weights w and sign(J_ij) w, where cosh 2w = exp(2 |J_ij| /
    T). Summing it out leaves J_ij s_i s_j / T and a constant.

    Parameters
    ----------
    model
        Any model with pair couplings. All its units become visible ones.
    T
        Above 0.
    units
        Of the RBM: "binary" or "spin". By default, the model's.

    Returns
    -------
    RBM
        With weights of shape (n_units, n_bonds), or one idle hidden unit if there are no bonds.

    Examples
    --------
    >>> rbm = rbm_from_ising(ebm.Ising(ebm.lattice.chain(3)), T=2.0)
    >>> rbm
    <RBM: 3 visible + 3 hidden spin units>
    >>> float(np.diff(rbm.free_energy([[1, 1, 1], [1, 1, -1]]))[0].round(12))
    2.0
    """
    spins = checked_machine(model).to_ising()
    layer = Layer(model.n_units, model.units if units is None else units)
    T = temperature("T", T)
    bonds = sparse.triu(spins.couplings, format="coo")
    if T <= 1e-300 * np.abs(np.append(bonds.data, spins.fields)).max():
        raise ValueError(f"T is {T:g}, at which the weights would be infinite. Use a higher T.")
    shape = layer.size, max(bonds.nnz, 1)
    require_memory(
        17 * shape[0] * shape[1],
        f"An RBM with a hidden unit for each of {bonds.nnz:,} bonds",
        "Use a smaller or sparser model.",
    )
    strength = np.abs(bonds.data) / T
    # arccosh(exp(2 strength)) / 2, in a form that neither overflows nor cancels
    w = strength + np.log1p(np.sqrt(-np.expm1(-4 * strength))) / 2
    W, hidden = np.zeros(shape), np.arange(bonds.nnz)
    W[bonds.row, hidden], W[bonds.col, hidden] = w, np.sign(bonds.data) * w
    a = spins.fields / T
    if layer.units == "spin":
        return RBM.from_weights(W, a, 0.0, "spin")
    a, b = 2 * (a - W.sum(axis=1)), -2 * W.sum(axis=0)
    W *= 4
    return RBM.from_weights(W, a, b, "binary")
