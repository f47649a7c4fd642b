"""The energy and its variance at the end of an optimisation, from new samples in float64."""

from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.kernels.vectors import LANES
from ebm.quantum.averages import Quantity, Sampling, sampled, summed
from ebm.quantum.descent import Descent
from ebm.quantum.ensembles import MAX_STATES, FullSum
from ebm.quantum.expectation import Locals
from ebm.quantum.space import Spins
from ebm.quantum.wave import Wave
from ebm.sampling.workers import Workers
from ebm.stats.estimate import Estimate

_LEAST, _MOST = 2**12, 2**20  # samples


def measure_energy(
    descent: Descent, work: float, rng: np.random.Generator, workers: Workers
) -> tuple[Estimate, Estimate]:
    """The mean and the variance of H without its constant, for about that much work."""
    state, asked = descent.state, descent.settings.sampling
    locals_, wave = Locals(state, [descent.H], workers), Wave(state.ansatz, state.parameters)
    origin = descent.steps[-1].energy if descent.steps else 0.0  # keeps a small variance accurate

    def values(spins: Spins) -> FloatArray:
        deviations = locals_(spins) - origin
        return np.stack([deviations.real, np.abs(deviations) ** 2]).repeat(2, axis=2)

    def moments(first: Any, second: Any) -> Any:
        """Item 0 is the mean and item 1 the variance, along the axis of the items."""
        is_mean = np.arange(2).reshape((2, 1, 1) if first.ndim == 3 else 2) == 0
        return np.where(is_mean, first, second - first**2)

    quantity = Quantity(values, 2, 2, locals_.cost, moments, locals_.flipped, locals_.resolution)
    n_samples = int(work / (locals_.cost + wave.sweep_cost() / LANES))
    n_samples = max(min(n_samples, _MOST), _LEAST, asked.n_samples or 0)
    space, (group, flips) = state.ansatz.space, state.ansatz.invariance
    affordable = min(4 * n_samples * len(group) * (1 + flips), MAX_STATES)
    if isinstance(descent.ensemble, FullSum):
        estimate = summed(wave, descent.ensemble, quantity, workers)
    elif asked.full_sum is None and space.dimension <= affordable:
        estimate = summed(wave, FullSum(space, state.ansatz), quantity, workers)
    else:
        sampling = Sampling(n_chains=max(asked.n_chains or 0, 32 if n_samples < 2**14 else 64))
        walkers = [(wave, state.hints)]
        estimate = sampled(walkers, quantity, sampling, rng, workers, n_samples, budget=8 * work)
    mean, variance = estimate[0], estimate[1]
    return mean + origin, variance if variance.value > 0 else variance * 0
