"""Chains at a set of temperatures, with the record of what they have measured."""

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch, Bits, Chains
from ebm.sampling.dynamics import dynamics_for
from ebm.sampling.loop import Loop, Recorder
from ebm.sampling.record import Record
from ebm.sampling.request import Request
from ebm.sampling.reversal import ReversedChains
from ebm.sampling.tempering import TemperedChains
from ebm.sampling.twins import TwinnedChains

_RECORDING_COST = 10  # for each chain and sweep
_SCOUTS = 64


class _Energies:
    """Each chain's latest and lowest energy."""

    every = 0

    def __init__(self, n_chains: int) -> None:
        self.latest = self.lowest = np.full(n_chains, np.inf)

    def record(self, batch: Batch) -> None:
        self.latest = batch.energy[-1]
        self.lowest = np.minimum(self.lowest, batch.energy.min(axis=0))


class Simulation:
    """Runs the request's temperatures `which` side by side: chain c at T[t] is c * n_T + t."""

    def __init__(self, request: Request, which: slice, rng: np.random.Generator) -> None:
        self.request, self._which, self._rng = request, which, rng
        self.T = np.atleast_1d(request.T)[which]
        schedule = self.T if request.schedule is None else request.schedule
        coldest = float(min(self.T.min(), schedule.min()))
        self._rows = np.append(np.arange(request.n_chains), request.twinned)
        n_chains = len(self._rows) * len(self.T)
        self.dynamics = dynamics_for(request.model, request.clamped, n_chains, coldest)
        # A start or a schedule asks about the dynamics, which other moves would change.
        self.may_add_moves = (
            request.method == "auto" and request.start is None and request.schedule is None
        )
        self.n_warm = 0
        self.paired = False  # whether a move ties chain c to chain c + n_chains / 2
        self.transit = 1  # sweeps that a new state needs to reach T
        self.record = Record(request, self.dynamics, self.T, self.transit, keep_samples=True)
        self._adopt(self.dynamics.start(self._first_bits(), rng), "gibbs")

    def _first_bits(self) -> Bits:
        """New starts for all chains and their twins."""
        request, rows, n_units = self.request, self._rows, self.request.model.n_units
        random_bytes = self._rng.integers(
            0, 256, (len(rows), len(self.T), -(-n_units // 8)), np.uint8
        )
        bits = np.unpackbits(random_bytes, axis=2, count=n_units).view(np.int8)
        if request.start is not None:
            start = request.start[self._which] if len(request.start) > 1 else request.start
            bits[..., : start.shape[2]] = start.transpose(1, 0, 2)[rows % start.shape[1]]
        bits[..., request.clamped] = request.clamped_bits[rows % len(request.clamped_bits), None]
        return bits.reshape(-1, n_units)

    def _adopt(self, chains: Chains, moves: str) -> None:
        request, n_T = self.request, len(self.T)
        self.chains, self.moves = chains, moves
        if len(request.twinned):
            self.chains = TwinnedChains(
                chains, np.ravel(request.twinned[:, None] * n_T + range(n_T))
            )
        elif self.may_add_moves and self.dynamics.is_symmetric and self.T.any():
            self.chains = ReversedChains(chains, request.model.n_visible, self._rng.spawn(1)[0])
            self.moves += " + global flips"

    def start_tempering(self, rungs: FloatArray) -> None:
        """Every rung starts afresh, so that a ladder holds valleys that cooling misses."""
        bits = np.stack([self._first_bits() for _ in rungs])
        tempered = TemperedChains(self.dynamics, bits, rungs, self._rng.spawn(1)[0])
        self._adopt(tempered, "gibbs + tempering")
        self.transit = tempered.transit

    def scout(self, loop: Loop, n_sweeps: int) -> FloatArray:
        """The energies that new chains reach at T, each clamped like the run's chain of its row."""
        bits = self._first_bits()[: min(self.request.n_chains, _SCOUTS)]
        scouts, energies = self.dynamics.start(bits, self._rng.spawn(1)[0]), _Energies(len(bits))
        T = np.full((1, len(bits)), self.T[0])
        loop.run(scouts, self.request.model.n_units, range(n_sweeps), lambda _: T, [energies])
        return energies.latest

    def lowest_energies(self, loop: Loop, n_sweeps: int) -> FloatArray:
        """The lowest energy of each chain during some more sweeps of warm-up."""
        energies = _Energies(self.chains.n_chains)
        self._run(loop, range(n_sweeps), None, n_sweeps, [energies])
        self.n_warm += n_sweeps
        return energies.lowest

    @property
    def cost(self) -> float:
        """The work of one measured sweep."""
        averages = sum(each.cost for each in self.record.averages.values())
        return self.chains.cost + _RECORDING_COST * self.chains.n_chains + averages

    def bits(self) -> Bits:
        """The current states, (n_T, n_chains, n_units)."""
        return self.chains.bits().reshape(self.request.n_chains, len(self.T), -1).transpose(1, 0, 2)

    def restart_record(self, keep_samples: bool) -> None:
        """Count what has been measured so far as warm-up."""
        self.n_warm += self.record.n_sweeps
        self.record = Record(self.request, self.dynamics, self.T, self.transit, keep_samples)

    def warm(self, loop: Loop, n_sweeps: int, schedule: FloatArray | None = None) -> None:
        """Sweep without measuring, at T or through a schedule stretched over the sweeps."""
        self._run(loop, range(n_sweeps), schedule, n_sweeps, [])
        self.n_warm += n_sweeps

    def measure(self, loop: Loop, n_sweeps: int) -> None:
        self._run(loop, self.record.grow(n_sweeps), None, n_sweeps, self.record.recorders)

    def observe(self, loop: Loop, sweeps: range, recorders: list[Recorder]) -> None:
        """Make more sweeps for other recorders than the run's own."""
        self._run(loop, sweeps, None, len(sweeps), recorders)

    def anneal(self, loop: Loop, n_sweeps: int, schedule: FloatArray) -> None:
        """Record the history of a schedule. Only the final states enter the estimates."""
        sweeps = self.record.grow(n_sweeps)
        self.record.doubtful_until = np.inf
        self._run(loop, sweeps[:-1], schedule, n_sweeps, self.record.history)
        self._run(loop, sweeps[-1:], schedule, n_sweeps, self.record.recorders)

    def _run(
        self,
        loop: Loop,
        sweeps: range,
        schedule: FloatArray | None,
        length: int,
        recorders: list[Recorder],
    ) -> None:
        def temperatures(chunk: range) -> FloatArray:
            if schedule is None:
                return np.tile(self.T, (1, self.request.n_chains))
            # Rounded so that the last sweep is at the last temperature.
            steps = ((np.arange(chunk.start, chunk.stop) + 1) * len(schedule) - 1) // length
            return np.broadcast_to(schedule[steps, None], (len(chunk), self.chains.n_chains))

        loop.run(self.chains, self.request.model.n_units, sweeps, temperatures, recorders)
