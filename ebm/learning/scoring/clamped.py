"""Annealing with the known units of each row held fixed, where too many open units interact."""

from typing import NamedTuple

import numpy as np

from ebm.arguments import FloatArray
from ebm.learning.scoring.marginal import log_mean_exp
from ebm.models.interface import CheckedModel
from ebm.sampling.chains import Bits, Writable
from ebm.sampling.dynamics import Compiled, dynamics_for
from ebm.sampling.loop import Loop
from ebm.thermo.anneal.annealer import Annealer
from ebm.thermo.anneal.path import survey

MISSING = -1  # in rows of bits

_BLOCK = 2**21  # units of all chains that run together
_N_PILOT = 64  # rows
_LEAST_CHAINS, _MOST_CHAINS, _ALL_CHAINS = 8, 256, 2048  # for a row; and for all, if rows are few
_GOAL = 0.1  # for the variance of a weight over its mean squared
_MOST_SPREAD = 0.5  # the same; beyond it, a row's few chains miss too much of the tail
_LEAST_STEPS = 16


class _Clamped:
    """Sweeps in which chain k holds row k % n_rows."""

    def __init__(self, model: CheckedModel, rows: Bits) -> None:
        is_known = rows != MISSING
        always = is_known.all(axis=0)
        self._rows, self._differ = rows, bool((is_known != always).any())
        method = "prior" if self._differ else "gibbs"
        self._inner = dynamics_for(model, np.flatnonzero(always), _ALL_CHAINS, 1.0, method)
        self.scale, self.resolution = self._inner.scale, self._inner.resolution

    def cost(self, n_chains: int) -> float:
        return self._inner.cost(n_chains)

    def start(self, bits: Bits, rng: np.random.Generator) -> Writable:
        held = np.full(bits.shape, MISSING, np.int8)
        held[:, : self._rows.shape[1]] = self._rows[np.arange(len(bits)) % len(self._rows)]
        bits = np.where(held == MISSING, bits, held)
        if not self._differ:
            return self._inner.start(bits, rng)
        assert isinstance(self._inner, Compiled)
        return self._inner.start(bits, rng, np.array([-np.inf, np.inf, 0], np.float32)[held])


def _annealer(model: CheckedModel, rows: Bits, loop: Loop, rng: np.random.Generator) -> Annealer:
    return Annealer.uniform(_Clamped(model, rows), model.n_units, loop, rng)


class RowSums(NamedTuple):
    """For each row, ln of the sum of exp(-E) over the hidden units, and its variance."""

    values: FloatArray
    variances: FloatArray
    converged: bool = True

    def error(self, shares: FloatArray) -> float:
        """Of the mean over the rows."""
        return float(np.sqrt((shares**2 * self.variances).sum()))


class RowAnnealer:
    """Several chains for each row of visible bits, which may be `MISSING`."""

    def __init__(
        self, model: CheckedModel, rows: Bits, loop: Loop, rng: np.random.Generator, least: int = 0
    ) -> None:
        self.model, self.rows, self._loop, self._rng = model, rows, loop, rng
        self.n_each = max(min(_ALL_CHAINS // len(rows), _MOST_CHAINS), least, _LEAST_CHAINS)
        self.pilot = _annealer(model, rows[rng.permutation(len(rows))[:_N_PILOT]], loop, rng)
        self.cost = self.pilot.cost(len(rows) * self.n_each)  # of one rung

    def blocks(self, n_rows: int) -> list[slice]:
        step = max(_BLOCK // (self.model.n_units * self.n_each), 1)
        return [slice(start, start + step) for start in range(0, n_rows, step)]

    def anneal(self, rows: Bits, beta: FloatArray, n_each: int) -> tuple[Writable, FloatArray]:
        """The chains, and the logarithms (n_rows, n_each) of their weights."""
        annealer = _annealer(self.model, rows, self._loop, self._rng)
        chains = annealer.start(annealer.random_bits(len(rows) * n_each))
        return chains, annealer.log_weights(chains, beta).reshape(n_each, -1).T

    def sums(self, beta: FloatArray) -> RowSums:
        """For whole rows. A log of a mean is too low by half its variance, which is added back."""
        blocks, model = self.blocks(len(self.rows)), self.model
        self._loop.progress.begin("hidden units", 0, 1)
        self._loop.progress.plan(len(blocks) * len(beta))
        log_weights = np.vstack([self.anneal(self.rows[b], beta, self.n_each)[1] for b in blocks])
        log_means = log_mean_exp(log_weights)
        spreads = np.exp(log_weights - log_means[:, None]).var(axis=1, ddof=1)
        variances = spreads / self.n_each
        first = (model.n_units - model.n_visible) * np.log(2) - model.offset
        return RowSums(
            first + log_means + variances / 2,
            variances + self.pilot.dynamics.resolution**2,
            bool(spreads.mean() <= _MOST_SPREAD),
        )

    def trusted_sums(self, work: float, n_steps: int | None) -> tuple[RowSums, FloatArray]:
        """The sums and their rungs, which grow in number within `work` unless that is given."""
        path = survey(self.pilot, self.pilot.scale)
        most = n_steps or max(int(work / self.cost), _LEAST_STEPS)
        n_steps = n_steps or int(np.clip(path.distance[-1] ** 2 / _GOAL, _LEAST_STEPS, most))
        while True:
            beta = path.rungs(n_steps).beta
            sums = self.sums(beta)
            if sums.converged or 2 * n_steps > most:
                return sums, beta
            n_steps = min(4 * n_steps, most)
