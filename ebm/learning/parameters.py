"""What training may change in a model, and the model that new values make."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray, IntArray
from ebm.models import couplings
from ebm.models.boltzmann import BoltzmannMachine
from ebm.models.ising import Ising
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel


class Parameters(NamedTuple):
    """A coupling for each edge, with lower < upper, and a field for each unit."""

    lower: IntArray
    upper: IntArray
    couplings: FloatArray
    fields: FloatArray

    @property
    def size(self) -> int:
        return len(self.couplings) + len(self.fields)

    def substituted(self, scale: float, shift: float) -> "Parameters":
        """For new units y, where x = scale * y + shift. Energies change by a constant."""
        if (scale, shift) == (1, 0):
            return self
        sums = sum(np.bincount(end, self.couplings, len(self.fields)) for end in self[:2])
        fields = scale * (self.fields + shift * sums)
        return self._replace(couplings=self.couplings * scale**2, fields=fields)


def checked_machine(model: object, name: str = "model") -> TwoStateModel:
    if not isinstance(model, TwoStateModel):
        raise TypeError(
            f"{name} must be an ebm.RBM, ebm.BoltzmannMachine or ebm.Ising, not a "
            f"{type(model).__name__}."
        )
    return model


def parameters_of(model: TwoStateModel) -> Parameters:
    """The edges are an RBM's pairs across its layers, and another model's nonzero couplings.

    A dense matrix of zeros stands for all pairs, and J = 0 on a lattice for all its bonds.
    """
    if isinstance(model, RBM):
        lower = np.arange(model.n_visible).repeat(model.n_hidden)
        upper = np.tile(np.arange(model.n_visible, model.n_units), model.n_visible)
        return Parameters(lower, upper, model.weights.ravel(), model.fields)
    J = model.couplings
    if isinstance(J, np.ndarray):
        lower, upper = np.nonzero(np.triu(J if J.any() else np.ones(J.shape, bool), 1))
        return Parameters(lower, upper, J[lower, upper], model.fields)
    if isinstance(model, Ising) and model.n_units > 1 and not J.count_nonzero():
        if model.lattice is None:
            raise ValueError("J = 0 leaves this graph no couplings to train. Start from J=0.01.")
        ones = parameters_of(Ising(model.lattice, h=model.fields))
        return ones._replace(couplings=0 * ones.couplings)
    half = sparse.triu(J, format="coo")
    return Parameters(half.row.astype(np.intp), half.col.astype(np.intp), half.data, model.fields)


def as_matrix(model: TwoStateModel, parameters: Parameters) -> couplings.Couplings:
    """The couplings as a symmetric matrix, dense or sparse like the model's."""
    lower, upper, values, _ = parameters
    J = couplings.from_bonds(model.n_units, np.column_stack([lower, upper]), values)
    return J if sparse.issparse(model.couplings) else J.toarray()  # type: ignore[union-attr]


def with_parameters(model: TwoStateModel, parameters: Parameters) -> TwoStateModel:
    """A model of the same kind. A Hopfield network becomes a Boltzmann machine of spins."""
    if isinstance(model, RBM):
        a, b = np.split(parameters.fields, [model.n_visible])
        return RBM.from_weights(parameters.couplings.reshape(len(a), len(b)), a, b, model.units)
    J, h = as_matrix(model, parameters), parameters.fields
    if isinstance(model, Ising):
        fitted = Ising.from_couplings(J, h, model.offset)
        return fitted._freeze(lattice=model.lattice, sites=model.sites)
    return BoltzmannMachine.from_weights(J, h, model.n_visible, model.units, model.offset)
