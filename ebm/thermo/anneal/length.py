"""Anneals as asked, or ever slower until the errors hold. Budgets count work, so seeds repeat."""

from dataclasses import dataclass

import numpy as np

from ebm.arguments import FloatArray, IntArray
from ebm.thermo.anneal.annealer import Annealer, Rungs
from ebm.thermo.anneal.errors import Annealed, analyze_weights, least_effective_size
from ebm.thermo.anneal.path import Path
from ebm.thermo.anneal.scouts import missed_a_valley

DEFAULT_CHAINS = {"anneal": 256, "population": 1024}

_N_GROUPS = {"anneal": 256, "population": 32}
_FIRST_WORK = 1e7  # even the smallest model gets this much, for a small error
_MAX_STEPS = 2**20
_GOAL = 0.6  # effective share of the sample at which a trial is slow enough
_MAX_SIGMAS = 4.0


@dataclass(frozen=True)
class Trials:
    """Anneals of one model, by one method, to the inverse temperatures `targets`."""

    annealer: Annealer
    targets: FloatArray
    method: str
    n_chains: int

    @property
    def _resamples(self) -> bool:
        return self.method == "population"

    @property
    def _sizes(self) -> IntArray:
        n_groups = min(_N_GROUPS[self.method], self.n_chains // (1 + self._resamples))
        return np.diff(np.arange(n_groups + 1) * self.n_chains // n_groups)

    def run(self, rungs: Rungs) -> Annealed:
        annealer, n_steps = self.annealer, len(rungs.beta) - 1
        annealer.loop.progress.begin(f"{n_steps:,} rungs", 0, 1)
        weights, states = annealer.anneal(rungs, self.targets, self._sizes, self._resamples)
        return analyze_weights(
            annealer, weights, states, self.targets, self._sizes, self._resamples, rungs.beta
        )

    def run_once(self, rungs: Rungs) -> Annealed:
        return self._scouted(self.run(rungs), rungs)

    def _scouted(self, result: Annealed, rungs: Rungs) -> Annealed:
        if not result.converged.any():
            return result
        missed = missed_a_valley(self.annealer, rungs.beta, self.targets, result.lowest)
        return result._replace(converged=result.converged & ~missed)

    def run_until_trusted(self, path: Path, work: float) -> Annealed:
        """Lengthen the ladder until a trial looks right, and report a fresh, longer one that
        agrees with it. Reporting the first that looks right would favour lucky weights."""
        cost = self.annealer.cost(self.n_chains)
        left = budget = int(np.clip(work / cost, 64, _MAX_STEPS))
        n_independent = len(self._sizes) if self._resamples else self.n_chains
        is_too_few = least_effective_size(n_independent) > 0.9 * n_independent
        # The variance of ln(weight) is about length^2 / n_steps for one chain.
        needed = path.distance[-1] ** 2 * n_independent / self.n_chains
        trial = self.run(path.rungs(int(min(max(needed, _FIRST_WORK / cost, 16), budget / 5))))
        while True:
            left -= trial.n_steps
            share = trial.effective_size.min() / n_independent
            # In a glass the share grows so slowly that a mere honest error has to do.
            is_ready = share >= _GOAL or (trial.converged.all() and left < budget * 15 / 16)
            n_steps = trial.n_steps * (2 if is_ready or share > _GOAL / 2 else 4)
            is_last = 3 * n_steps > left
            rungs = path.rungs(left if is_last and not is_ready else n_steps)
            result = self.run(rungs)
            gap = np.abs(result.log_z.value - trial.log_z.value)
            agrees = gap <= _MAX_SIGMAS * np.hypot(result.log_z.error, trial.log_z.error) + 1e-9
            if is_last or (is_ready and agrees.all() and (result.converged.all() or is_too_few)):
                return self._scouted(result._replace(converged=result.converged & agrees), rungs)
            trial = result
