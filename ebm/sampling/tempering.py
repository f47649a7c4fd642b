"""Replica exchange (Hukushima and Nemoto, J. Phys. Soc. Jpn. 65, 1604, 1996).

Each chain gets a ladder of hotter copies of its own, so the chains stay independent.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch, Bits
from ebm.sampling.dynamics import Dynamics
from ebm.sampling.workers import Workers

_WORK_BETWEEN_SWAPS = 1e5  # enough to hide the time that a swap spends in Python


def ladder(T: float, hot: float, n_units: int) -> FloatArray:
    """Geometric rungs from T up, close enough to swap where the specific heat is of order 1."""
    n_rungs = 1 + math.ceil(math.log(hot / T) * max(math.sqrt(n_units / 3), 2))
    return T * (hot / T) ** np.linspace(0, 1, n_rungs)


class TemperedChains:
    """Chains at the ladder's lowest temperature, whatever `advance` is given.

    `bits` holds the starts of all rungs, (n_rungs, n_chains, n_units).
    """

    def __init__(
        self, dynamics: Dynamics, bits: Bits, rungs: FloatArray, rng: np.random.Generator
    ) -> None:
        self.n_chains, self._rungs, self._rng = bits.shape[1], rungs, rng
        self._replicas = dynamics.start(np.concatenate(bits), rng.spawn(1)[0])
        self._holders = np.arange(self._replicas.n_chains).reshape(len(rungs), -1)
        self._energy = np.zeros(self._replicas.n_chains)
        self._period = math.ceil(_WORK_BETWEEN_SWAPS / self._replicas.cost)
        self._n_sweeps = 0
        self.transit = self._period * len(rungs)  # the fewest sweeps from one end to the other
        self.cost = self._replicas.cost + _WORK_BETWEEN_SWAPS / self._period

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        parts = []
        temperatures = np.empty((1, self._replicas.n_chains))
        while len(keep):
            n_swaps, since_swap = divmod(self._n_sweeps, self._period)
            if n_swaps and not since_swap:
                self._swap(self._energy, parity=n_swaps % 2)
            now, keep = np.split(keep, [self._period - since_swap])
            temperatures[0, self._holders] = self._rungs[:, None]
            energy, n_up, bits, _ = self._replicas.advance(temperatures, now, workers)
            parts.append([array.take(self._holders[0], axis=1) for array in (energy, n_up, bits)])
            self._n_sweeps, self._energy = self._n_sweeps + len(now), energy[-1].copy()
        return Batch(*map(np.concatenate, zip(*parts, strict=True)))

    def _swap(self, energy: FloatArray, parity: int) -> None:
        cold, hot = self._holders[parity:-1:2], self._holders[parity + 1 :: 2]
        gaps = 1 / self._rungs[parity:-1:2] - 1 / self._rungs[parity + 1 :: 2]
        swap = gaps[:, None] * (energy[hot] - energy[cold]) < self._rng.exponential(size=cold.shape)
        cold[swap], hot[swap] = hot[swap], cold[swap]

    def bits(self) -> Bits:
        bits: Bits = self._replicas.bits()[self._holders[0]]
        return bits
