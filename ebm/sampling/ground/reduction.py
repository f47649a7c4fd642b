"""Smaller models in spins, in which some units of a model are fixed or move together."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray, IntArray
from ebm.models.interface import CheckedModel, CustomModel
from ebm.models.ising import Ising
from ebm.models.two_state import TwoStateModel
from ebm.sampling.chains import Bits
from ebm.sampling.structure import structure_of

Signs: TypeAlias = NDArray[np.int8]  # states as ±1, whatever the model's units

_PASSES = 8  # in which pinned units may pin their neighbours


class Reduction(NamedTuple):
    """Unit i is signs[i] times the spin groups[i], or just signs[i] where that is -1."""

    groups: IntArray
    signs: Signs

    def expand(self, spins: Signs) -> Signs:
        expanded: Signs = self.signs * np.where(self.groups < 0, 1, spins[..., self.groups])
        return expanded

    def of(self, model: CheckedModel) -> CheckedModel:
        """The model of the remaining spins. Its energies differ by a constant."""
        if isinstance(model, CustomModel):
            return CustomModel(_Reduced(model, self))
        ising = model if model.units == "spin" else model.to_ising()
        if (self.groups == np.arange(model.n_units)).all() and (self.signs > 0).all():
            return ising
        moving = np.flatnonzero(self.groups >= 0)
        shape = int(self.groups.max()) + 1, model.n_units
        sums = sparse.csr_array((1.0 * self.signs[moving], (self.groups[moving], moving)), shape)
        J = sparse.csr_array(ising.couplings)
        h = sums @ (ising.fields + J @ (self.signs * (self.groups < 0)))
        once = sparse.triu(sums @ J @ sums.T, 1)
        return Ising.from_couplings(once + once.T, h)


class _Reduced:
    units = "spin"

    def __init__(self, model: CustomModel, reduction: Reduction) -> None:
        self._model, self._reduction = model, reduction
        self.n_units = int(reduction.groups.max()) + 1

    def energy(self, states: Any) -> FloatArray:
        bits = self._reduction.expand(states) > 0
        return self._model.energy(self._model.layers[0].from_bits(bits, np.float64))


def without_fixed_units(model: CheckedModel, clamped: IntArray, bits: Bits) -> Reduction:
    """Fixes the clamped units, and those whose field outweighs all their couplings.

    A huge field then neither sets the temperatures nor swamps the precision of the rest.
    """
    fixed = np.zeros(model.n_units, np.int8)
    fixed[clamped] = 2 * bits - 1
    if isinstance(model, TwoStateModel) and (len(clamped) or _may_be_pinned(model)):
        J, h, _ = structure_of(model).spins
        sizes = abs(J)
        for _ in range(_PASSES):
            field = h + J @ fixed
            pinned = (fixed == 0) & (np.abs(field) >= sizes @ (fixed == 0))
            if not pinned.any():
                break
            fixed[pinned] = np.where(field[pinned] < 0, -1, 1)
    free = fixed == 0
    return Reduction(np.where(free, np.cumsum(free) - 1, -1), fixed + free)


def _may_be_pinned(model: TwoStateModel) -> bool:
    return bool(model.units != "spin" or model.fields.any() or not structure_of(model).reach.all())
