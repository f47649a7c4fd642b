"""Chains at a set of temperatures, with the record of what they have measured."""

from dataclasses import replace

import numpy as np

from ebm.arguments import FloatArray, IntArray
from ebm.sampling.chains import Bits, Chains
from ebm.sampling.dynamics import Dynamics, dynamics_for
from ebm.sampling.loop import Loop, Recorder
from ebm.sampling.moves import Moves, is_frustrated
from ebm.sampling.overlaps import OverlapMeter
from ebm.sampling.record import Record
from ebm.sampling.request import Request
from ebm.sampling.starts import first_bits
from ebm.sampling.tempering import TemperedChains

_RECORDING_COST = 10  # for each chain and sweep
_SCOUTS, _SCOUT_SWEEPS = 64, 32


class Simulation:
    """Runs the request's temperatures `which` side by side: chain c at T[t] is c * n_T + t."""

    def __init__(self, request: Request, which: slice, rng: np.random.Generator) -> None:
        self.request, self._which, self.rng = request, which, rng
        self.T = np.atleast_1d(request.T)[which]
        self._rows = np.append(np.arange(request.n_chains), request.twinned)
        self.n_warm = 0
        self._scouted: FloatArray | None = None
        if request.is_ladder:
            self.start_tempering(np.sort(self.T), shown=np.argsort(np.argsort(self.T)))
        else:
            self.dynamics = self._dynamics_for(len(self.T))
            bits = self._first_bits(len(self.T)).reshape(-1, request.model.n_units)
            core = self.dynamics.start(bits, rng)
            self.moves = Moves(request, core, self.T, self.dynamics.is_symmetric, rng)
        self.record = Record(request, self.dynamics, self.T, self.moves, keep_samples=True)

    def _dynamics_for(self, n_T: int) -> Dynamics:
        request = self.request
        coldest = min(
            self.T.min(), (self.T if request.schedule is None else request.schedule).min()
        )
        n_chains = len(self._rows) * n_T
        return dynamics_for(request.model, request.clamped, n_chains, float(coldest), request.sweep)

    def _first_bits(self, n_T: int) -> Bits:
        """New starts for all chains and their twins."""
        start = self.request.start
        start = start[self._which] if start is not None and len(start) > 1 else start
        return first_bits(self.request, self._rows, n_T, self.rng, start)

    def start_tempering(self, rungs: FloatArray, shown: IntArray, bits: Bits | None = None) -> None:
        """By default each rung starts afresh, so that ladders hold valleys that cooling misses."""
        request, rng = self.request, self.rng.spawn(1)[0]
        if bits is None:
            bits = self._first_bits(len(rungs))
            bits = bits[:, np.argsort(shown)] if request.is_ladder else bits
        self.dynamics = self._dynamics_for(len(rungs))
        tempered = TemperedChains(self.dynamics, bits, rungs, shown, rng)
        if request.is_ladder and (n_pairs := request.n_chains // 2 * len(rungs)):
            tempered.watch_overlaps(OverlapMeter(request.model, tempered.replicas, n_pairs))
        self.moves = Moves(request, tempered, self.T, self.dynamics.is_symmetric, rng)

    def crowd(self, n_chains: int) -> "Simulation":
        """A new simulation like this one, with more chains."""
        shared = self.request.clamped_bits[:1]
        request = replace(self.request, n_chains=n_chains, keep_every=None, clamped_bits=shared)
        return Simulation(request, self._which, self.rng.spawn(1)[0])

    def follow(self, crowd: "Simulation") -> None:
        """Take over a crowd's moves, and the states of its first chains."""
        bits = crowd.moves.replicas.bits()
        if tempered := crowd.moves.tempered:
            starts = bits[tempered.ladders.holders[: self.request.n_chains]]
            self.start_tempering(tempered.rungs, tempered.ladders.shown, starts)
        else:
            self.moves.replicas.write(bits[: self.request.n_chains])
        self.n_warm += crowd.n_warm

    @property
    def chains(self) -> Chains:
        return self.moves.chains

    @property
    def paired(self) -> bool:
        return self.moves.paired

    def missed_a_valley(self, loop: Loop) -> bool:
        """Whether a sudden quench to the highest T gets far below the chains' energy there.

        Cooling through a first-order transition leads all chains into the same wrong valley, and a
        ladder that is frozen throughout stays wherever it began.
        """
        request, n_units, item = self.request, self.request.model.n_units, int(self.T.argmax())
        if self._scouted is None or not request.is_ladder:
            rows = np.arange(min(request.n_chains, _SCOUTS) if len(request.twinned) else _SCOUTS)
            rng, T = self.rng.spawn(1)[0], np.full((1, len(rows)), self.T[item])
            scouts = self.dynamics.start(first_bits(request, rows, 1, rng)[:, 0], rng)
            self._scouted = loop.energies(scouts, n_units, _SCOUT_SWEEPS, lambda _: T)[-1]
        own = None
        if len(request.twinned):  # each clamp has an energy of its own
            T, self.n_warm = np.tile(self.T, (1, request.n_chains)), self.n_warm + _SCOUT_SWEEPS
            own = loop.energies(self.chains, n_units, _SCOUT_SWEEPS, lambda _: T).min(axis=0)
            own = own[: len(self._scouted)]
        return self.record.lies_far_above(self._scouted, item, own)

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
        self.record = Record(self.request, self.dynamics, self.T, self.moves, keep_samples)

    def warm(self, loop: Loop, n_sweeps: int, schedule: FloatArray | None = None) -> None:
        """Sweep without measuring, at T or through a schedule stretched over the sweeps."""
        self.moves.set_warming(schedule is None)
        self._run(loop, range(n_sweeps), schedule, n_sweeps, [])
        self.moves.set_warming(False)
        self.n_warm += n_sweeps

    def measure(self, loop: Loop, n_sweeps: int) -> None:
        tempered, record = self.moves.tempered, self.record
        if tempered and not record.n_sweeps:
            tempered.restart_counts()
        self._run(loop, record.grow(n_sweeps), None, n_sweeps, record.recorders)
        if tempered and self.request.is_ladder:
            travels = tempered.round_trips.mean() >= 1 or not is_frustrated(self.request.model)
            record.mixes = bool(
                travels and (record.has_witnesses or not self.missed_a_valley(loop))
            )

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

        if self.moves.tempered:
            self.moves.tempered.measures_overlaps = self.record.overlaps in recorders
        loop.run(self.chains, self.request.model.n_units, sweeps, temperatures, recorders)
