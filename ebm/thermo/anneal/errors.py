"""From the weights of an anneal to ln Z and the energy, with their errors and a verdict."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.sampling.chains import Bits
from ebm.stats import JointEstimate
from ebm.thermo.anneal.annealer import Annealer, Weights


class Annealed(NamedTuple):
    """Estimates at each target, in the annealer's units and without the model's offset."""

    log_z: JointEstimate
    energy: JointEstimate  # its deviations pair with those of ln Z, row by row
    effective_size: FloatArray
    converged: NDArray[np.bool_]
    beta: FloatArray  # of the rungs
    lowest: FloatArray  # energy seen
    states: Bits  # after the last rung
    log_weights: FloatArray  # of those states

    @property
    def n_steps(self) -> int:
        return len(self.beta) - 1


def least_effective_size(n_independent: int) -> float:
    """Below this, a few weights decide the mean, and their spread says little of its error.

    It grows with the sample, since under a heavy tail the apparent size grows too, but slower.
    """
    return max(20, 3 * math.sqrt(n_independent))


def analyze_weights(
    annealer: Annealer,
    weights: Weights,
    states: Bits,
    targets: FloatArray,
    sizes: IntArray,
    resampled: bool,
    beta: FloatArray,
) -> Annealed:
    """A jackknife over the groups of chains, which are independent."""
    starts, n_chains = sizes.cumsum() - sizes, int(sizes.sum())
    peaks = weights.log_sums.max(axis=1)
    shares = np.exp(weights.log_sums.T - peaks)
    totals = shares.sum(axis=0)
    shares /= totals
    log_z = annealer.first_log_z + (peaks + np.log(totals / n_chains / weights.n_rungs))
    energy = (shares * weights.energy.T).sum(axis=0)

    group_shares = np.add.reduceat(shares, starts)
    rest = np.maximum(1 - group_shares, 1e-12)  # 0 where one group holds all the weight
    log_z_shifts = np.log(rest / (1 - sizes[:, None] / n_chains))
    energy_shifts = np.add.reduceat(shares * (energy - weights.energy.T), starts) / rest
    independent = group_shares if resampled else shares
    effective_size = 1 / np.square(independent).sum(axis=0)

    # Frozen chains show no spread, yet miss excitations as rare as one in all their draws.
    resolution, n_draws = annealer.dynamics.resolution / annealer.scale, n_chains * weights.n_rungs
    unseen = bool(annealer.dynamics.scale) * np.log(n_draws) / n_draws / np.maximum(targets, 1)
    return Annealed(
        _estimate(log_z, log_z_shifts * (targets > 0), targets * resolution),
        _estimate(energy, energy_shifts, unseen + resolution),
        effective_size,
        (effective_size >= least_effective_size(len(independent))) | (targets == 0),
        beta,
        weights.lowest,
        states,
        weights.running,
    )


def _estimate(value: FloatArray, shifts: FloatArray, least_error: FloatArray) -> JointEstimate:
    """The jackknife's estimate, with one more deviation that lifts the error to its least."""
    spread = JointEstimate.from_jackknife(value, shifts)
    missing = np.sqrt(np.maximum(least_error**2 - spread.error**2, 0))
    return from_deviations(value, np.vstack([spread.deviations, missing]))


def from_deviations(
    value: FloatArray, deviations: FloatArray, converged: NDArray[np.bool_] | bool = True
) -> JointEstimate:
    """An estimate from independent groups, for which tau and R-hat have their ideal values."""
    error, ones = np.hypot.reduce(deviations, initial=0), np.ones_like(value)
    return JointEstimate(value, error, ones / 2, ones, (ones > 0) & converged, deviations)
