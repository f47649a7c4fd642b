"""What a search can do with single states of a model in spins, between its sweeps."""

from typing import TypeAlias

import numpy as np

from ebm.arguments import FloatArray, IntArray
from ebm.kernels.descent import TIE, Rows, descend_once, label_clusters
from ebm.models.interface import CheckedModel, CustomModel
from ebm.models.two_state import TwoStateModel
from ebm.sampling.ground.reduction import Reduction, Signs
from ebm.sampling.structure import structure_of

MAX_PARENTS = 8  # whose disagreements at a site fit in one byte


class Pairwise:
    """Energies leave out the offset. No sum goes through BLAS, whose threads change roundings."""

    def __init__(self, model: TwoStateModel) -> None:
        self.model, structure = model, structure_of(model)
        self._J, self._h, self._unit = J, h, _ = structure.spins
        self._rows = Rows(J.indptr.astype(np.int64), J.indices.astype(np.uint32), J.data, h)
        self._tie = TIE * float(structure.reach.sum())
        self.cost = 2e4 + 15 * model.n_units + 3 * J.nnz  # of one graft, in about nanoseconds

    def energy(self, spins: Signs) -> float:
        return -float((spins * (self._h + self._J @ spins / 2)).sum()) * self._unit

    def tie(self, energy: float) -> float:
        """How far rounding may have moved an energy."""
        return self._tie

    def flip_costs(self, spins: Signs) -> FloatArray:
        costs: FloatArray = 2 * self._unit * spins * (self._h + self._J @ spins)
        return costs

    def descend(self, spins: Signs) -> None:
        """Flip single spins until none lowers the energy."""
        sites = np.arange(len(spins), dtype=np.int32)
        while descend_once(self._rows, sites, spins):
            pass

    def graft(self, spins: Signs, donor: Signs) -> None:
        """Reverse those clusters of disagreement, or of agreement, that lower the energy."""
        self._label(spins ^ donor, spins)

    def contraction(self, parents: list[Signs]) -> Reduction:
        """One spin for each cluster that moves as a whole from parent to parent.

        All spins up is the first parent. Houdayer and Martin, Phys. Rev. Lett. 83, 1030 (1999).
        """
        keys = np.packbits(np.not_equal(parents, parents[0]), axis=0)[0].view(np.int8)
        return Reduction(self._label(keys, np.zeros(0, np.int8)), parents[0].copy())

    def _label(self, keys: Signs, spins: Signs) -> IntArray:
        labels = np.full(len(keys), -1, np.int32)
        label_clusters(self._rows, keys, labels, np.empty(len(keys) + 1, np.int32), spins)
        return labels


class Opaque:
    """The same for a model that offers nothing but its energy, and so has no clusters."""

    _AT_ONCE = 256  # states in one call

    def __init__(self, model: CustomModel) -> None:
        self.model = model

    def energy(self, spins: Signs) -> float:
        return float(self.model.energy(spins[None].astype(np.float64))[0])

    def tie(self, energy: float) -> float:
        return TIE * abs(energy)

    def flip_costs(self, spins: Signs) -> FloatArray:
        sites = np.arange(len(spins))
        parts = np.array_split(sites, -(-len(sites) // self._AT_ONCE))
        flipped = (
            np.where(part[:, None] == sites, -spins, spins).astype(np.float64) for part in parts
        )
        return np.concatenate([self.model.energy(x) for x in flipped]) - self.energy(spins)

    def descend(self, spins: Signs) -> None:
        energy, before = self.energy(spins), np.inf
        while energy < before:
            before = energy
            for site in np.flatnonzero(self.flip_costs(spins) < -self.tie(energy)):
                spins[site] *= -1
                if (trial := self.energy(spins)) < energy:
                    energy = trial
                else:
                    spins[site] *= -1


Landscape: TypeAlias = Pairwise | Opaque


def landscape_of(model: CheckedModel) -> Landscape:
    return Opaque(model) if isinstance(model, CustomModel) else Pairwise(model)
