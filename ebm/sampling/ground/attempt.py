"""One attempt of a search: a population from random states, annealed or tempered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.chains import Bits, Chains
from ebm.sampling.dynamics import Dynamics
from ebm.sampling.ground.budget import Budget
from ebm.sampling.ground.reduction import Signs
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.tempering import TemperedChains

_SELECTIONS = 32  # in an anneal; each replaces the worst quarter by copies of the best
_SHORTEST, _LONGEST = 32, 4096  # sweeps in a leg; enough to pay for copying the states in and out
_LEG_WORK = 5e7  # about nanoseconds, after which the target is looked at


class _Leg(NamedTuple):
    """All that decides a stretch of sweeps. Running it again costs less than keeping its states."""

    bits: Bits
    seed: int
    T: FloatArray


@dataclass(frozen=True)
class Population:
    """Anneals along `schedule`, or if there are `rungs`, tempers on ladders of those."""

    dynamics: Dynamics
    shape: tuple[int, int]  # chains and units
    schedule: Callable[[FloatArray], FloatArray]
    rungs: FloatArray | None = None

    def attempt(
        self, length: int, budget: Budget, loop: Loop, goal: float, rng: np.random.Generator
    ) -> Signs:
        """The lowest state of any sweep, and then the final ones from low to high.

        It ends early at an energy of `goal`, and cools faster where the clock runs short.
        """
        bits, share = rng.integers(0, 2, self.shape, np.int8), 0.0
        longest = min(_LEG_WORK / self.dynamics.cost(len(bits)), _LONGEST)
        usual, lowest = max(min(length / _SELECTIONS, longest), _SHORTEST), np.inf
        while share < 1:
            left = max(min(length, budget.left), 1)
            size = int(min(usual, left, budget.stride))
            shares = 1 - (1 - share) * (1 - np.arange(1, size + 1) / left)
            leg = _Leg(bits, int(rng.integers(2**63)), self.schedule(shares))
            with budget.spending(size):
                bits, energies = self._run(leg, loop)
            if energies.min() < lowest:
                sweep, chain = divmod(int(energies.argmin()), len(bits))
                lowest, to_lowest = energies[sweep, chain], leg._replace(T=leg.T[: sweep + 1])
            if lowest <= goal:
                break
            is_due = int(share * _SELECTIONS) < int(shares[-1] * _SELECTIONS) < _SELECTIONS
            if is_due and self.rungs is None:
                order = np.argsort(energies[size // 2 :].mean(axis=0), kind="stable")
                count = len(bits) // 4
                bits[order[len(bits) - count :]] = bits[order[:count]]
            share, length = shares[-1], length - size
        bits = bits[np.argsort(energies[-1], kind="stable")]
        if lowest < energies[-1].min():
            again, _ = self._run(to_lowest, Loop(loop.workers, Progress(False)))
            bits = np.vstack([again[chain], bits])
        states: Signs = 2 * bits - 1
        return states

    def _run(self, leg: _Leg, loop: Loop) -> tuple[Bits, FloatArray]:
        chains = self._start(leg.bits, np.random.default_rng(leg.seed))
        T = np.broadcast_to(leg.T[:, None], (len(leg.T), len(leg.bits)))
        energies = loop.energies(chains, self.shape[1], len(T), lambda k: T[k.start : k.stop])
        return chains.bits(), energies

    def _start(self, bits: Bits, rng: np.random.Generator) -> Chains:
        if self.rungs is None:
            return self.dynamics.start(bits, rng)
        ladders = bits.reshape(-1, len(self.rungs), bits.shape[1])
        return TemperedChains(self.dynamics, ladders, self.rungs, np.arange(len(self.rungs)), rng)
