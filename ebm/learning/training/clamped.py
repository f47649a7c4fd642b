"""The first phase: averages with the visible units held at the data."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.exact.enumeration import counted_states
from ebm.learning.training.chains import LiveChains
from ebm.learning.training.wiring import Wiring
from ebm.models.layers import Layer
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Workers


class Batch(NamedTuple):
    picks: IntArray  # the rows' numbers
    bits: Bits
    shares: FloatArray  # of the update; one for each row of a full batch, 0 past the last row
    total: float


class Phase(Protocol):
    """Writes rows of means, whose outer products, times their shares, sum to the moments."""

    n_rows: int

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None: ...


class Independent:
    """Hidden units that do not interact are replaced by their means."""

    def __init__(self, wiring: Wiring, batch_size: int, rng: np.random.Generator) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, batch_size, rng)
        self.n_rows = batch_size

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None:
        shares[:] = batch.shares
        if len(self._wiring.hidden):
            self._chains.write(batch.bits)
            self._chains.run(0, workers)
            self._chains.read(self._wiring.summed, means)
        else:
            means[: len(batch.bits), self._wiring.visible] = batch.bits


class Listing:
    """All states of some units, with the others at 0."""

    def __init__(self, wiring: Wiring, places: IntArray, rng: np.random.Generator) -> None:
        self._biases, self._places, n = wiring.biases.values, places, len(places)
        self.states = counted_states(np.arange(2**n), n, Layer(n, "binary"), wiring.dtype)
        self.chains = LiveChains(wiring, 2**n, rng)
        self.chains.flags[: 2**n, places] = -self.states

    def log_weights(self, workers: Workers) -> tuple[NDArray[Any], NDArray[Any]]:
        """-E of each state, and its local fields."""
        self.chains.run(0, workers)
        fields = self.chains.fields()[: len(self.states)]
        doubled = fields[:, self._places] + self._biases[self._places]
        return np.einsum("ij,ij->i", self.states, doubled) / 2, fields


def normalized(log_weights: NDArray[Any]) -> NDArray[Any]:
    """Probabilities along the last axis. The floor keeps slow subnormal numbers out."""
    log_weights -= log_weights.max(axis=-1, keepdims=True)
    weights: NDArray[Any] = np.exp(np.maximum(log_weights, -50, out=log_weights), out=log_weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


class Enumerated:
    """A sum over all states of a few hidden units that interact.

    Rows of means get all moments right but those of hidden pairs. So these are taken out again, and
    put in through the states themselves.
    """

    def __init__(self, wiring: Wiring, batch_size: int, rng: np.random.Generator) -> None:
        self._wiring, self._listing = wiring, Listing(wiring, wiring.hidden, rng)
        self._chains = LiveChains(wiring, batch_size, rng)
        self.n_rows = 2 * batch_size + len(self._listing.states)

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None:
        hidden, states, n = self._wiring.hidden, self._listing.states, len(batch.shares)
        self._chains.write(batch.bits)
        self._chains.run(0, workers)
        pulls = self._chains.fields()[:n, hidden] - self._wiring.biases.values[hidden]
        posterior = normalized(pulls @ states.T + self._listing.log_weights(workers)[0])
        means[: len(batch.bits), self._wiring.visible] = batch.bits
        means[:n, hidden] = means[n : 2 * n, hidden] = posterior @ states
        means[2 * n :, hidden] = states
        shares[:n], shares[n : 2 * n] = batch.shares, -batch.shares
        shares[2 * n :] = shares[:n] @ posterior


class Sampled:
    """Each row has a chain of its own, which goes on whenever the row comes up (Neal, Artif.
    Intell. 56, 71, 1992)."""

    def __init__(
        self, wiring: Wiring, batch_size: int, n_data: int, n_sweeps: int, rng: np.random.Generator
    ) -> None:
        self._wiring, self._chains = wiring, LiveChains(wiring, batch_size, rng)
        self._kept = rng.integers(-1, 1, (n_data, len(wiring.hidden)), np.int8)
        self.n_rows, self._n_sweeps = batch_size, n_sweeps

    def fill(
        self, batch: Batch, means: NDArray[Any], shares: NDArray[Any], workers: Workers
    ) -> None:
        flags, hidden = self._chains.flags[: len(batch.bits)], self._wiring.hidden
        self._chains.write(batch.bits)
        flags[:, hidden] = self._kept[batch.picks]
        self._chains.run(self._n_sweeps, workers, clamped=True)
        self._kept[batch.picks] = flags[:, hidden]
        self._chains.read(self._wiring.summed, means)
        shares[:] = batch.shares
