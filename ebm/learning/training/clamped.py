"""The first phase: averages with the visible units held at the data."""

import numpy as np

from ebm.learning.training.chains import LiveChains
from ebm.learning.training.phase import Batch, Listing, Phase, normalized
from ebm.learning.training.wiring import Wiring
from ebm.sampling.workers import Job


class Observed(Phase):
    """There are no hidden units."""

    def __init__(self, wiring: Wiring, batch_size: int) -> None:
        self._visible, self.n_rows = wiring.visible, batch_size

    def _plan(self) -> list[Job]:
        return []

    def end(self, batch: Batch) -> None:
        self.means[: len(batch.bits), self._visible] = batch.bits
        self.shares[:] = batch.shares


class Independent(Phase):
    """Hidden units that do not interact are replaced by their means."""

    def __init__(self, wiring: Wiring, batch_size: int, rng: np.random.Generator) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, batch_size, rng)
        self.n_rows = batch_size

    def _plan(self) -> list[Job]:
        return [self._chains.sweeping(0), self._chains.reading(self._wiring.summed, self.means)]

    def begin(self, batch: Batch) -> list[Job]:
        self._chains.write(batch.bits)
        return self._jobs

    def end(self, batch: Batch) -> None:
        self.shares[:] = batch.shares


class Enumerated(Independent):
    """A sum over all states of a few hidden units that interact.

    Rows of means get all moments right but those of hidden pairs. So these are taken out again, and
    put in through the states themselves.
    """

    def __init__(self, wiring: Wiring, batch_size: int, rng: np.random.Generator) -> None:
        super().__init__(wiring, batch_size, rng)
        self._listing = Listing(wiring, wiring.hidden, rng)
        self.n_rows = 2 * batch_size + len(self._listing.states)

    def _plan(self) -> list[Job]:
        self.means[-len(self._listing.states) :, self._wiring.hidden] = self._listing.states
        return [self._chains.sweeping(0), self._chains.probing(), *self._listing.jobs]

    def end(self, batch: Batch) -> None:
        hidden, states, n = self._wiring.hidden, self._listing.states, len(batch.shares)
        pulls = self._chains.fields[:n, hidden] - self._wiring.biases.values[hidden]
        posterior = normalized(pulls @ states.T + self._listing.log_weights())
        self.means[: len(batch.bits), self._wiring.visible] = batch.bits
        self.means[:n, hidden] = self.means[n : 2 * n, hidden] = posterior @ states
        self.shares[:n], self.shares[n : 2 * n] = batch.shares, -batch.shares
        self.shares[2 * n :] = self.shares[:n] @ posterior


class Sampled(Independent):
    """Each row has a chain of its own, which goes on whenever the row comes up (Neal, Artif.
    Intell. 56, 71, 1992)."""

    def __init__(
        self, wiring: Wiring, batch_size: int, n_data: int, n_sweeps: int, rng: np.random.Generator
    ) -> None:
        super().__init__(wiring, batch_size, rng)
        self._kept = rng.integers(-1, 1, (n_data, len(wiring.hidden)), np.int8)
        self._n_sweeps = n_sweeps

    def _plan(self) -> list[Job]:
        sweeping = self._chains.sweeping(self._n_sweeps, clamped=True)
        return [sweeping, self._chains.reading(self._wiring.summed, self.means)]

    def begin(self, batch: Batch) -> list[Job]:
        self._chains.flags[: len(batch.bits), self._wiring.hidden] = self._kept[batch.picks]
        return super().begin(batch)

    def end(self, batch: Batch) -> None:
        self._kept[batch.picks] = self._chains.flags[: len(batch.bits), self._wiring.hidden]
        super().end(batch)
