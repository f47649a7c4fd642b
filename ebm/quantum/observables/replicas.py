"""The expectation value of swapping some sites between two states."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.vectors import LANES
from ebm.quantum.engine.averages import Quantity, Sampling, sampled
from ebm.quantum.engine.wave import Wave
from ebm.quantum.operators.terms import ROUNDING, elements
from ebm.quantum.space import Spins
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers
from ebm.stats.estimate import Estimate


def amplitude_cost(wave: Wave) -> float:
    """About the nanoseconds for ln psi of one configuration."""
    return wave.measure_cost(elements([], wave.ansatz.space, wave.dtype)) / LANES + 100


def sampled_swap(
    states: tuple[RBMState, RBMState],
    swapped: NDArray[np.bool_],
    sampling: Sampling,
    rng: np.random.Generator,
    workers: Workers,
    least_errors: float | None = None,
) -> Estimate:
    """The mean of x = a(s') b(t') / (a(s) b(t)), for s and t from the two states.

    The ratio x has heavy tails. But a pair and its swapped image have weights in the ratio
    1 : |x|^2, and the values x and 1/x. Their mean, 2 Re x / (1 + |x|^2), lies between -1 and 1.

    A result less than `least_errors` errors above zero is not converged.
    """
    a, b = (Wave(state.ansatz, state.parameters) for state in states)

    def logs(s: Spins, t: Spins) -> NDArray[Any]:
        return a.log_amplitudes(s, workers) + b.log_amplitudes(t, workers)

    def values(s: Spins, t: Spins) -> FloatArray:
        before, after = logs(s, t), logs(np.where(swapped, t, s), np.where(swapped, s, t))
        log_x = np.where(np.isfinite(before), after, -np.inf) - np.nan_to_num(before, neginf=0)
        size = np.exp(-np.abs(log_x.real))
        return np.asarray(2 * np.cos(log_x.imag) * size / (1 + size**2))[None, :, None]

    def reviewed(estimate: Estimate, n_samples: int) -> Estimate:
        # Configurations that were never drawn may hold the weight of one independent draw.
        error = np.hypot(estimate.error, np.fmax(2 * estimate.tau, 1) / n_samples)
        is_resolved = least_errors is None or estimate.value >= least_errors * error
        return replace(estimate, error=error, converged=estimate.converged & is_resolved)

    cost, everywhere = 2 * (amplitude_cost(a) + amplitude_cost(b)), tuple(range(len(swapped)))
    quantity = Quantity(
        values, 1, 1, cost, flipped=everywhere, resolution=ROUNDING, review=reviewed
    )
    waves = [(a, states[0].hints), (b, states[1].hints)]
    return sampled(waves, quantity, sampling, rng, workers)[0]
