"""The second phase: the model's own averages. Each method is one way to get them."""

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Bipartite
from ebm.learning.training.chains import LiveChains
from ebm.learning.training.phase import Batch, Listing, Phase, normalized
from ebm.learning.training.wiring import Wiring
from ebm.models.layers import Layer
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Job

_RETUNE = 256  # sweeps between two placings of a ladder's rungs


class Exact(Phase):
    """All states of some units, with means for the `summed` ones, which share no bond."""

    def __init__(self, wiring: Wiring, summed: NDArray[np.bool_], rng: np.random.Generator) -> None:
        self._listing = Listing(wiring, wiring.places[~summed], rng)
        self._summed = wiring.places[summed]
        self._flags, self._layer = wiring.flags(self._summed), Layer(len(self._summed), "binary")
        self.n_rows = len(self._listing.states)

    def _plan(self) -> list[Job]:
        return [*self._listing.jobs, self._listing.chains.reading(self._flags, self.means)]

    def end(self, batch: Batch) -> None:
        free_energy = self._layer.free_energy(self._listing.fields[:, self._summed], 1.0)
        log_weights = self._listing.log_weights() - free_energy.sum(axis=1)
        self.shares[:] = normalized(log_weights) * -batch.total


class Contrastive(Phase):
    """Chains that begin at the batch's rows (Hinton, Neural Comput. 14, 1771, 2002)."""

    def __init__(
        self, wiring: Wiring, batch_size: int, k: int, n_settling: int, rng: np.random.Generator
    ) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, batch_size, rng)
        self.n_rows, self._k = batch_size, k
        # A block step begins with the hidden side anyway.
        self._n_settling = n_settling - isinstance(wiring.graph, Bipartite)

    def _plan(self) -> list[Job]:
        chains = self._chains
        jobs = [chains.sweeping(self._n_settling, clamped=True)] if self._n_settling else []
        return [*jobs, chains.sweeping(self._k), chains.reading(self._wiring.summed, self.means)]

    def begin(self, batch: Batch) -> list[Job]:
        self._chains.write(batch.bits)
        return self._jobs

    def end(self, batch: Batch) -> None:
        self.shares[:] = -batch.shares


class Persistent(Phase):
    """Chains that go on from update to update (Tieleman, ICML 2008)."""

    def __init__(
        self, wiring: Wiring, starts: Bits, k: int, rng: np.random.Generator, n_rungs: int = 1
    ) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, len(starts), rng, n_rungs)
        self._chains.write(starts.repeat(n_rungs, axis=0))
        self.n_rows, self._k = len(starts), k

    def _plan(self) -> list[Job]:
        sweeping = self._chains.sweeping(self._k, is_unbroken=True)
        return [sweeping, self._chains.reading(self._wiring.summed, self.means)]

    def begin(self, batch: Batch) -> list[Job]:
        is_first = not self._chains.ladders.clock[0]
        return [self._chains.sweeping(0), *self._jobs] if is_first else self._jobs

    def end(self, batch: Batch) -> None:
        self.shares[:] = -batch.total / self.n_rows
        self._chains.ladders.clock[0] += self._k


class Tempered(Persistent):
    """Persistent chains with ladders of hotter ones (Desjardins et al., AISTATS 2010).

    Chains beyond `n_ladders` have none of their own, and take turns at the others' cold ends. They
    lower the noise for a small part of a ladder's cost.
    """

    def __init__(
        self,
        wiring: Wiring,
        starts: Bits,
        k: int,
        rng: np.random.Generator,
        n_rungs: int,
        n_ladders: int,
    ) -> None:
        super().__init__(wiring, starts[:n_ladders], k, rng, n_rungs)
        rest, self.n_rows, self._turn = starts[n_ladders:], len(starts), 0
        self._others = Persistent(wiring, rest, k, rng) if len(rest) else None
        self._beta, self._tuned_at = np.linspace(1, 1e-6, n_rungs), 0
        self._chains.T[0, self._chains.ladders.holders] = 1 / self._beta

    def _plan(self) -> list[Job]:
        if others := self._others:
            others.attach(self.means[-others.n_rows :], self.shares[-others.n_rows :])
        return super()._plan()

    def begin(self, batch: Batch) -> list[Job]:
        return super().begin(batch) + (self._others.begin(batch) if self._others else [])

    def end(self, batch: Batch) -> None:
        if others := self._others:
            others.end(batch)
            own = self._chains.ladders.holders[: others.n_rows, 0]
            theirs = (self._turn + np.arange(len(own))) % others.n_rows
            self._chains.trade(own, others._chains, theirs)
            self._turn += len(own)
        super().end(batch)
        if self._chains.ladders.clock[0] >= self._tuned_at + _RETUNE:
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
