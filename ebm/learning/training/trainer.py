"""The two-phase rule, one batch at a time."""

from typing import Any

import numpy as np

from ebm.kernels.gradients import Rows
from ebm.kernels.vectors import LANES, aligned_zeros
from ebm.learning.data import Data, draw_bits
from ebm.learning.parameters import Parameters
from ebm.learning.training import clamped, free
from ebm.learning.training.machine import Machine
from ebm.learning.training.optimizer import Optimizer
from ebm.learning.training.phase import Batch, Phase
from ebm.learning.training.settings import Settings
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Workers

_OFFSET_RATE = 0.02  # at which the offsets follow the means in the data


class Trainer:
    def __init__(
        self,
        machine: Machine,
        start: Parameters,
        data: Data,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self._machine, self._data, self._settings, self._rng = machine, data, settings, rng
        self.wiring = machine.wiring(
            start, np.float64 if settings.method == "exact" else np.float32
        )
        self.batch_size = settings.batch_size
        self.n_batches = -(-len(data) // self.batch_size)
        self.optimizer = Optimizer(settings, machine.is_spin)
        self.n_updates = 0
        # Weights decide how often a row comes up. It then counts alike in any batch, short or not.
        even = np.full(len(data), 1 / self.batch_size)
        self._shares = even if self.n_batches > 1 else data.shares

        self._phases = self._clamped_phase(), self._free_phase()
        n_clamped, n_free = (phase.n_rows for phase in self._phases)
        # The extra columns keep the rows from all falling into one set of the cache.
        width, dtype = self.wiring.n_places + LANES, self.wiring.dtype
        means = aligned_zeros((-(-(n_clamped + n_free) // LANES) * LANES, width), dtype)
        shares: Any = np.zeros(len(means), dtype)
        for phase, first in zip(self._phases, (0, n_clamped), strict=True):
            phase.attach(means[first : first + phase.n_rows], shares[first : first + phase.n_rows])
        self._sums = aligned_zeros((2, width), dtype)
        self._rows = Rows(means, shares, *aligned_zeros((2, self.wiring.n_places), dtype))
        if machine.is_spin:
            self._rows.offsets[self.wiring.places] = 0.5  # a spin is a bit measured from 1/2

    def _clamped_phase(self) -> Phase:
        wiring, n_sweeps = self.wiring, self._settings.clamped_sweeps
        if not len(wiring.hidden):
            return clamped.Observed(wiring, self.batch_size)
        if n_sweeps:
            return clamped.Sampled(wiring, self.batch_size, len(self._data), n_sweeps, self._rng)
        phase = clamped.Enumerated if self._machine.hidden_interact else clamped.Independent
        return phase(wiring, self.batch_size, self._rng)

    def _free_phase(self) -> Phase:
        wiring, settings, rng = self.wiring, self._settings, self._rng
        if settings.method == "exact":
            return free.Exact(wiring, self._machine.summed, rng)
        if settings.method == "cd":
            n_settling = self._machine.n_settling
            return free.Contrastive(wiring, self.batch_size, settings.k, n_settling, rng)
        starts = self.bits(self._data.picks(settings.n_chains, rng))
        if settings.method == "pcd":
            return free.Persistent(wiring, starts, settings.k, rng)
        return free.Tempered(wiring, starts, settings.k, rng, settings.n_rungs, settings.n_ladders)

    def bits(self, picks: Any) -> Bits:
        rows = self._data.values.take(picks, axis=0)
        return draw_bits(rows, self._rng) if self._data.is_grey else rows

    def batches(self) -> list[Any]:
        """The rows of each update in a new epoch."""
        n, size = len(self._data), self.batch_size
        order = self._data.picks(n, self._rng) if size < n else np.arange(n)
        return [order[start : start + size] for start in range(0, n, size)]

    def update(self, picks: Any, workers: Workers) -> None:
        shares = self._shares[picks]
        if len(picks) < self.batch_size:
            shares = np.append(shares, np.zeros(self.batch_size - len(picks)))
        batch = Batch(picks, self.bits(picks), shares, float(np.add.reduce(shares)))
        workers.share([job for phase in self._phases for job in phase.begin(batch)])
        for phase, sums in zip(self._phases, self._sums, strict=True):
            phase.end(batch)
            np.dot(phase.shares, phase.means, out=sums)
        if self._machine.n_tied:
            self._tie()
        offsets, excess = self._rows[2:]
        in_data, in_model = self._sums[:, : len(excess)]
        np.add(in_data, in_model, out=excess)
        if self._settings.centered:
            rate = max(1 / (self.n_updates + 1), _OFFSET_RATE)
            offsets += rate * (in_data / batch.total - offsets)
        self.wiring.move(self._rows, self.optimizer.rules(self.n_updates), workers)
        self.n_updates += 1

    def _tie(self) -> None:
        """Give both copies of a hidden unit the mean of their columns.

        Their gradients, offsets and steps then have the same bits. Left alone, they would differ
        by rounding, which grows wherever the copies gain by parting.
        """
        first, n = self.wiring.hidden[0], self._machine.n_tied
        for rows in self._rows.means, self._sums:
            one, other = rows[:, first : first + n], rows[:, first + n : first + 2 * n]
            one[...] = other[...] = (one + other) / 2
