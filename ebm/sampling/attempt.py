"""One attempt of a search: a population from random states, annealed or tempered."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.budget import Budget
from ebm.sampling.chains import Batch, Bits, Chains
from ebm.sampling.dynamics import Dynamics
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.reduction import Signs
from ebm.sampling.tempering import TemperedChains

_SELECTIONS = 32  # in an anneal; each replaces the worst quarter by copies of the best
_SHORTEST = 32  # sweeps in a leg, which pay for copying the states in and out
_LEG_WORK = 5e7  # about nanoseconds, after which the target is looked at


class _Energies:
    """The lowest energy of a leg with its sweep and chain, and each chain's recent energies."""

    every = 0

    def __init__(self) -> None:
        self.lowest, self.where, self.n_sweeps = np.inf, (0, 0), 0

    def record(self, batch: Batch) -> None:
        sweep, chain = divmod(int(batch.energy.argmin()), batch.energy.shape[1])
        if batch.energy[sweep, chain] < self.lowest:
            self.lowest, self.where = batch.energy[sweep, chain], (self.n_sweeps + sweep, chain)
        self.n_sweeps += len(batch.energy)
        self.last, self.late = batch.energy[-1], batch.energy[len(batch.energy) // 2 :].mean(axis=0)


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
        longest = max(_LEG_WORK / self.dynamics.cost(len(bits)), _SHORTEST)
        usual = min(max(length / _SELECTIONS, _SHORTEST), longest)
        record = _Energies()
        while share < 1:
            left = max(min(length, budget.left), 1)
            size = int(min(usual, left, budget.stride))
            shares = 1 - (1 - share) * (1 - np.arange(1, size + 1) / left)
            leg = _Leg(bits, int(rng.integers(2**63)), self.schedule(shares))
            with budget.spending(size):
                bits, energies = self._run(leg, loop)
            if energies.lowest < record.lowest:
                record, record_leg = energies, leg
            if energies.lowest <= goal:
                break
            is_due = int(share * _SELECTIONS) < int(shares[-1] * _SELECTIONS) < _SELECTIONS
            if is_due and self.rungs is None:
                order, count = np.argsort(energies.late, kind="stable"), len(bits) // 4
                bits[order[len(bits) - count :]] = bits[order[:count]]
            share, length = shares[-1], length - size
        bits = bits[np.argsort(energies.last, kind="stable")]
        if record.lowest < energies.last.min():
            (sweep, chain), silent = record.where, Loop(loop.workers, Progress(False))
            again = self._run(record_leg._replace(T=record_leg.T[: sweep + 1]), silent)[0]
            bits = np.vstack([again[chain], bits])
        states: Signs = 2 * bits - 1
        return states

    def _run(self, leg: _Leg, loop: Loop) -> tuple[Bits, _Energies]:
        chains, energies = self._start(leg.bits, np.random.default_rng(leg.seed)), _Energies()
        T = np.broadcast_to(leg.T[:, None], (len(leg.T), len(leg.bits)))
        loop.run(chains, self.shape[1], range(len(T)), lambda k: T[k.start : k.stop], [energies])
        return chains.bits(), energies

    def _start(self, bits: Bits, rng: np.random.Generator) -> Chains:
        if self.rungs is None:
            return self.dynamics.start(bits, rng)
        ladders = bits.reshape(-1, len(self.rungs), bits.shape[1])
        return TemperedChains(self.dynamics, ladders, self.rungs, np.arange(len(self.rungs)), rng)
