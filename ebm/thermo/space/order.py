"""The sign pattern of staggered order."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ebm.arguments import FloatArray, finite, first_where
from ebm.lattice import Lattice
from ebm.models.interface import CheckedModel
from ebm.models.ising import Ising
from ebm.models.two_state import TwoStateModel
from ebm.sampling.structure import structure_of


def checked_signs(signs: ArrayLike, model: CheckedModel) -> FloatArray:
    array = finite("signs", signs).ravel()
    if len(array) not in (model.n_visible, model.n_units):
        raise ValueError(
            f"signs has {len(array)} entries. Give one for each of the {model.n_visible} "
            f"{'units' if model.n_visible == model.n_units else 'visible units, or for all'}."
        )
    if (wrong := ~np.isin(array, (-1, 0, 1))).any() or not array.any():
        raise ValueError(
            f"signs holds {first_where(array, wrong) if array.any() else 'only zeros'}. "
            "Give +1 or -1 for the units that count, and 0 for the rest."
        )
    return array


def checkerboard(model: CheckedModel, lattice: Lattice | None) -> FloatArray | None:
    """Opposite signs on the two halves of the lattice's nearest neighbours, or else of the model.

    The lattice comes first, so that further neighbours and missing bonds do not hide the pattern.
    """
    graphs = [model] if isinstance(model, TwoStateModel) else []
    if lattice is not None:
        bonds = lattice.edges[lattice.shells == 0]
        upper = sparse.csr_array((np.ones(len(bonds)), bonds.T), (lattice.n_sites,) * 2)
        graphs.insert(0, Ising.from_couplings(upper + upper.T))
    for graph in graphs:
        if sides := structure_of(graph).sides:
            signs = np.ones(graph.n_units)
            signs[sides[0]] = -1
            return signs
    return None
