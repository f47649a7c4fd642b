"""The energy and its variance at the end of an optimisation, from new samples in float64."""

from typing import Any, NamedTuple

import numpy as np

from ebm.arguments import FloatArray
from ebm.kernels.vectors import LANES
from ebm.quantum.engine.averages import Quantity, Sampling, exactly, sampled
from ebm.quantum.engine.ensembles import FullSum, Measurement
from ebm.quantum.engine.expectation import Locals
from ebm.quantum.engine.wave import Wave
from ebm.quantum.optimize.descent import Descent
from ebm.quantum.space import Spins
from ebm.sampling.workers import Workers
from ebm.stats.estimate import Estimate

_LEAST, _MOST = 2**12, 2**20  # samples
_VANISHING = 1e-10


class Energy(NamedTuple):
    """Of H without its constant."""

    mean: Estimate
    variance: Estimate
    hidden_variance: float = 0.0  # the part from configurations too rare for a step to see


class _Moments:
    """Two items, for which one function gives the mean and the variance of the local energy.

    The samples follow a power of |psi|^2. Energies and weights are counted from the first sample's,
    which keeps a small variance accurate.
    """

    def __init__(self, locals_: Locals, power: float) -> None:
        self._locals, self._power = locals_, power
        self.origin: tuple[float, float] | None = None

    def values(self, spins: Spins) -> FloatArray:
        energies, sizes = self._locals.with_log_sizes(spins)
        likeliest = sizes.argmax()
        self.origin = self.origin or (energies[likeliest, 0].real, sizes[likeliest])
        excess = energies[:, 0] - self.origin[0]
        w = np.exp(2 * (1 - self._power) * (sizes - self.origin[1]))
        items = [w, 0 * w, w * excess.real], [w, w * excess.real, w * np.abs(excess) ** 2]
        return np.stack(items, axis=2)

    @staticmethod
    def function(weight: Any, first: Any, second: Any) -> Any:
        return second / weight - (first / weight) ** 2


def measure_energy(
    descent: Descent, work: float, rng: np.random.Generator, workers: Workers
) -> Energy:
    """For about that much work."""
    state, asked, ensemble = descent.state, descent.settings.sampling, descent.ensemble
    locals_, wave = Locals(state, [descent.H], workers), Wave(state.ansatz, state.parameters)
    n_samples = int(work / (locals_.cost + wave.sweep_cost() / LANES))
    n_samples = max(min(n_samples, _MOST), _LEAST, asked.n_samples or 0)
    if isinstance(ensemble, FullSum):
        return _summed(locals_, ensemble, workers)
    if asked.sums_orbits(state.ansatz, n_samples):
        return _summed(locals_, FullSum(state.ansatz.space, state.ansatz), workers)
    power = (1 + descent.power) / 2  # half as flat as before, since now every sample counts
    moments = _Moments(locals_, power)
    quantity = Quantity(
        moments.values, 3, 2, locals_.cost, moments.function, locals_.flipped, locals_.resolution
    )
    sampling = Sampling(n_chains=max(asked.n_chains or 0, 32 if n_samples < 2**14 else 64))
    walkers = [(wave, state.hints)]
    estimate = sampled(walkers, quantity, sampling, rng, workers, n_samples, 8 * work, power)
    assert moments.origin is not None
    return Energy(estimate[0] + moments.origin[0], estimate[1] * (estimate[1].value > 0))


def _summed(locals_: Locals, states: FullSum, workers: Workers) -> Energy:
    out = locals_.wave.measure(states.blocks, locals_.elements, workers)
    weights = states.weigh(out)
    mean, variance = Measurement(states.blocks, weights, out, 0.0).moments()
    rare = weights < _VANISHING * weights.max()
    hidden = weights[rare] @ np.abs(out.values[0, rare] - mean) ** 2
    return Energy(exactly(mean), exactly(variance), float(hidden))
