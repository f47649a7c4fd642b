"""What the two phases of an update have in common."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.exact.enumeration import counted_states
from ebm.learning.training.chains import LiveChains
from ebm.learning.training.wiring import Wiring
from ebm.models.layers import Layer
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Job


class Batch(NamedTuple):
    picks: IntArray  # the rows' numbers
    bits: Bits
    shares: FloatArray  # of the update; one for each row of a full batch, 0 past the last row
    total: float


class Phase(ABC):
    """Writes rows of means, whose outer products, times their shares, sum to the moments.

    The jobs of both phases are shared out together, between `begin` and `end`.
    """

    n_rows: int

    def attach(self, means: NDArray[Any], shares: NDArray[Any]) -> None:
        self.means, self.shares = means, shares
        self._jobs = self._plan()

    @abstractmethod
    def _plan(self) -> list[Job]: ...

    def begin(self, batch: Batch) -> list[Job]:
        return self._jobs

    @abstractmethod
    def end(self, batch: Batch) -> None: ...


class Listing:
    """All states of some units, with the others at 0."""

    def __init__(self, wiring: Wiring, places: IntArray, rng: np.random.Generator) -> None:
        self._biases, self._places, n = wiring.biases.values, places, len(places)
        self.states = counted_states(np.arange(2**n), n, Layer(n, "binary"), wiring.dtype)
        self.chains = LiveChains(wiring, 2**n, rng)
        self.chains.flags[: 2**n, places] = -self.states
        self.fields = self.chains.fields[: 2**n]
        self.jobs = [self.chains.sweeping(0), self.chains.probing()]

    def log_weights(self) -> NDArray[Any]:
        """-E of each state, once the jobs have run."""
        doubled = self.fields[:, self._places] + self._biases[self._places]
        halves: NDArray[Any] = np.einsum("ij,ij->i", self.states, doubled) / 2
        return halves


def normalized(log_weights: NDArray[Any]) -> NDArray[Any]:
    """Probabilities along the last axis. The floor keeps slow subnormal numbers out."""
    log_weights -= log_weights.max(axis=-1, keepdims=True)
    weights: NDArray[Any] = np.exp(np.maximum(log_weights, -50, out=log_weights), out=log_weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
