"""Chains at a set of temperatures, with the record of what they have measured."""

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.chains import Bits, Chains
from ebm.sampling.gibbs import gibbs_for
from ebm.sampling.loop import Loop, Recorder
from ebm.sampling.record import Record
from ebm.sampling.request import Request
from ebm.sampling.reversal import ReversedChains
from ebm.sampling.tempering import TemperedChains

_RECORDING_COST = 10  # for each chain and sweep


class Simulation:
    """Runs the request's temperatures `which` side by side: chain c at T[t] is c * n_T + t."""

    def __init__(self, request: Request, which: slice, rng: np.random.Generator) -> None:
        self.request, self._rng = request, rng
        self.T = np.atleast_1d(request.T)[which]
        schedule = self.T if request.schedule is None else request.schedule
        coldest = float(min(self.T.min(), schedule.min()))
        n_chains = request.n_chains * len(self.T)
        self.gibbs = gibbs_for(request.model, request.clamped, n_chains, coldest)
        # A start or a schedule asks about the dynamics, which other moves would change.
        self.may_add_moves = (
            request.method == "auto" and request.start is None and request.schedule is None
        )
        self.n_warm = 0
        self.transit = 1  # sweeps that a new state needs to reach T
        self.record = Record(request, self.gibbs, self.T, self.transit, keep_samples=True)
        self._adopt(self.gibbs.start(self._first_bits(which), rng), "gibbs")

    def _first_bits(self, which: slice) -> Bits:
        request, n_units = self.request, self.request.model.n_units
        shape = request.n_chains, len(self.T), -(-n_units // 8)
        random_bytes = self._rng.integers(0, 256, shape, np.uint8)
        bits = np.unpackbits(random_bytes, axis=2, count=n_units).view(np.int8)
        if request.start is not None:
            start = request.start[which] if len(request.start) > 1 else request.start
            bits[..., : start.shape[2]] = start.transpose(1, 0, 2)
        bits[..., request.clamped] = request.clamped_bits[:, None]
        return bits.reshape(-1, n_units)

    def _adopt(self, chains: Chains, moves: str) -> None:
        self.chains, self.moves = chains, moves
        if self.may_add_moves and self.gibbs.is_symmetric and self.T.all():
            self.chains = ReversedChains(chains, self.request.model.n_visible, self._rng)
            self.moves += " + global flips"

    def start_tempering(self, rungs: FloatArray) -> None:
        tempered = TemperedChains(self.gibbs, self.chains.bits(), rungs, self._rng)
        self._adopt(tempered, "gibbs + tempering")
        self.transit = tempered.transit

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
        self.record = Record(self.request, self.gibbs, self.T, self.transit, keep_samples)

    def warm(self, loop: Loop, n_sweeps: int, schedule: FloatArray | None = None) -> None:
        """Sweep without measuring, at T or through a schedule stretched over the sweeps."""
        self._run(loop, range(n_sweeps), schedule, n_sweeps, [])
        self.n_warm += n_sweeps

    def measure(self, loop: Loop, n_sweeps: int) -> None:
        self._run(loop, self.record.grow(n_sweeps), None, n_sweeps, self.record.recorders)

    def anneal(self, loop: Loop, n_sweeps: int, schedule: FloatArray) -> None:
        """Record the history of a schedule. Only the final states enter the estimates."""
        sweeps = self.record.grow(n_sweeps)
        self.record.trusted = False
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
