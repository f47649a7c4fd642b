"""A classical model in a transverse field."""

from typing import Any

import netket as nk
import numpy as np
from scipy import sparse

from ebm.arguments import one_or_each
from ebm.models.two_state import TwoStateModel


def transverse_field(model: TwoStateModel, gamma: Any = 1.0) -> Any:
    """H = E(Z) - gamma sum X, as a NetKet operator.

    Parameters
    ----------
    model
        A classical model. Its hidden units become sites too, and a binary 1 is Z = +1.
    gamma
        The transverse field: one number, or one for each site.

    Examples
    --------
    >>> H = transverse_field(ebm.Ising(ebm.lattice.chain(6)), gamma=1.0)
    >>> float(np.linalg.eigvalsh(H.to_dense())[0].round(6))
    -7.727407
    """
    if not isinstance(model, TwoStateModel):
        raise TypeError(
            f"model must be a model with couplings and fields, not a {type(model).__name__}."
        )
    gammas = one_or_each("gamma", gamma, model.n_units, "site")
    ising = model.to_ising()
    bonds = sparse.triu(ising.couplings, format="coo")
    matrices = [-np.array([[h, g], [g, -h]]) for h, g in zip(ising.fields, gammas, strict=True)]
    matrices += [np.diag([-J, J, J, -J]) for J in bonds.data]
    places = [[site] for site in range(model.n_units)] + np.transpose(bonds.coords).tolist()
    hilbert = nk.hilbert.Spin(0.5, model.n_units)
    return nk.operator.LocalOperator(hilbert, matrices, places, ising.offset, mel_cutoff=0.0)
