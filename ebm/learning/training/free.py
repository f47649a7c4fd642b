"""The second phase: the model's own averages. Each method is one way to get them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Bipartite
from ebm.learning.training.chains import LiveChains
from ebm.learning.training.clamped import Batch, Listing, normalized
from ebm.learning.training.wiring import Wiring
from ebm.models.layers import Layer
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Workers

_RETUNE = 256  # sweeps between two placings of a ladder's rungs


class Exact:
    """All states of some units, with means for the `summed` ones, which share no bond."""

    def __init__(self, wiring: Wiring, summed: NDArray[np.bool_], rng: np.random.Generator) -> None:
        self._listing = Listing(wiring, wiring.places[~summed], rng)
        self._summed = wiring.places[summed]
        self._flags, self._layer = wiring.flags(self._summed), Layer(len(self._summed), "binary")
        self.n_rows = len(self._listing.states)

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None:
        log_weights, fields = self._listing.log_weights(workers)
        log_weights -= self._layer.free_energy(fields[:, self._summed], 1.0).sum(axis=1)
        shares[:] = normalized(log_weights) * -batch.total
        self._listing.chains.read(self._flags, means)


class Contrastive:
    """Chains that begin at the batch's rows (Hinton, Neural Comput. 14, 1771, 2002)."""

    def __init__(
        self, wiring: Wiring, batch_size: int, k: int, n_settling: int, rng: np.random.Generator
    ) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, batch_size, rng)
        self.n_rows, self._k = batch_size, k
        # A block step begins with the hidden side anyway.
        self._n_settling = n_settling - isinstance(wiring.graph, Bipartite)

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None:
        self._chains.write(batch.bits)
        if self._n_settling:
            self._chains.run(self._n_settling, workers, clamped=True)
        self._chains.run(self._k, workers)
        self._chains.read(self._wiring.summed, means)
        shares[:] = -batch.shares


class Persistent:
    """Chains that go on from update to update (Tieleman, ICML 2008), each with a ladder of hotter
    ones if it is tempered (Desjardins et al., AISTATS 2010)."""

    def __init__(
        self, wiring: Wiring, starts: Bits, k: int, n_rungs: int, rng: np.random.Generator
    ) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, len(starts), rng, n_rungs)
        self._chains.write(starts.repeat(n_rungs, axis=0))
        self.n_rows, self._k = len(starts), k
        self._beta, self._tuned_at = np.linspace(1, 1e-6, n_rungs), 0
        self._chains.T[0, self._chains.ladders.holders] = 1 / self._beta

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None:
        self._chains.run(self._k, workers)
        self._chains.read(self._wiring.summed, means)
        shares[:] = -batch.total / self.n_rows
        if len(self._beta) > 2 and self._chains.ladders.clock[0] >= self._tuned_at + _RETUNE:
            self._place_rungs()

    def _place_rungs(self) -> None:
        """Move the rungs so that all pairs refuse swaps equally often."""
        ladders = self._chains.ladders
        n_offers = (ladders.clock[0] - self._tuned_at) / 2
        refusals = np.maximum(1 - ladders.counts[:, :-1].mean(axis=0) / n_offers, 0.01)
        barrier = np.append(0, refusals.cumsum())
        self._beta = np.interp(np.linspace(0, barrier[-1], len(barrier)), barrier, self._beta)
        self._chains.T[0, ladders.holders] = 1 / self._beta
        ladders.counts[...], self._tuned_at = 0, int(ladders.clock[0])
