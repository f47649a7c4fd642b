"""The global flip, and what it would cost where it is not made."""

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.models.two_state import TwoStateModel
from ebm.sampling.chains import Batch, Bits, Chains
from ebm.sampling.structure import structure_of
from ebm.sampling.workers import Workers


class ReversedChains:
    """After each sweep, offers each chain a heat-bath choice between its state and the reverse.

    Only what is read is reversed. Without a field that is enough, since sweeps treat both states
    alike. In a field the chains must also reverse for real, by cluster moves; this then shows the
    rare reversed states as often as they are due.
    """

    def __init__(self, chains: Chains, n_visible: int, h: float, rng: np.random.Generator) -> None:
        self._chains, self._n_visible, self._h, self._rng = chains, n_visible, h, rng
        self.n_chains, self.cost = chains.n_chains, chains.cost + 15 * chains.n_chains * bool(h)
        self._reversed = np.zeros(self.n_chains, np.int8)

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        batch = self._chains.advance(T, keep, workers)
        energy, n_up, bits = batch.energy, batch.n_up, batch.bits
        if self._h:
            cost = 2 * self._h * (2 * n_up - self._n_visible)
            coins = (cost / T < self._rng.logistic(size=cost.shape)).view(np.int8)
            energy += coins * cost
        else:  # whole words for each sweep, so that chunking does not change the stream
            words = self._rng.bit_generator.random_raw((len(keep), -(-self.n_chains // 64)))
            coins = np.unpackbits(words.view(np.uint8), axis=1, count=self.n_chains).view(np.int8)
        self._reversed = coins[-1]
        n_up -= coins * float(self._n_visible)
        bits ^= coins[keep][..., None]
        np.abs(n_up, out=n_up)
        return batch

    def bits(self) -> Bits:
        return self._chains.bits() ^ self._reversed[:, None]


def reversal_slope(model: TwoStateModel, bits: Bits, n_T: int) -> FloatArray:
    """For each T, the energy that reversing the states costs, per unit of their |m|."""
    h, visible = structure_of(model).spin_fields, bits[:, : model.n_visible]
    costs = np.einsum("ij,j", bits, 4 * h) - 2 * h.sum()
    m = np.abs(2 * visible.mean(axis=1) - 1)
    costs, m = (each.reshape(-1, n_T).mean(axis=0) for each in (np.abs(costs), m))
    slope: FloatArray = costs / np.maximum(m, 1 / model.n_visible)
    return slope
