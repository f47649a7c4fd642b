"""The global flip, for models whose energy it keeps."""

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch, Bits, Chains
from ebm.sampling.workers import Workers


class ReversedChains:
    """After each sweep, reverses all units of each chain with probability 1/2.

    Sweeps treat a state and its mirror image alike, so it is enough to reverse what is read.
    """

    def __init__(self, chains: Chains, n_visible: int, rng: np.random.Generator) -> None:
        self._chains, self._n_visible, self._rng = chains, n_visible, rng
        self.n_chains, self.cost = chains.n_chains, chains.cost
        self._reversed = np.zeros(self.n_chains, np.int8)

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        batch = self._chains.advance(T, keep, workers)
        n_up, bits = batch.n_up, batch.bits
        # Whole words for each sweep, so that chunking does not change the stream.
        words = self._rng.bit_generator.random_raw((len(keep), -(-self.n_chains // 64)))
        coins = np.unpackbits(words.view(np.uint8), axis=1, count=self.n_chains).view(np.int8)
        self._reversed = coins[-1]
        n_up -= coins * float(self._n_visible)
        bits ^= coins[keep][..., None]
        np.abs(n_up, out=n_up)
        return batch

    def bits(self) -> Bits:
        return self._chains.bits() ^ self._reversed[:, None]
