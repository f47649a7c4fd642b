"""The energy and its variance at the end of an optimisation, from new samples in float64."""

from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.kernels.vectors import LANES
from ebm.quantum.engine.averages import Quantity, Sampling, sampled, summed
from ebm.quantum.engine.ensembles import Chains, FullSum
from ebm.quantum.engine.expectation import Locals
from ebm.quantum.engine.wave import Wave
from ebm.quantum.optimize.descent import Descent
from ebm.quantum.space import Spins
from ebm.sampling.workers import Workers
from ebm.stats.estimate import Estimate

_LEAST, _MOST = 2**12, 2**20  # samples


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
) -> tuple[Estimate, Estimate]:
    """The mean and the variance of H without its constant, for about that much work."""
    state, asked, ensemble = descent.state, descent.settings.sampling, descent.ensemble
    locals_, wave = Locals(state, [descent.H], workers), Wave(state.ansatz, state.parameters)
    n_samples = int(work / (locals_.cost + wave.sweep_cost() / LANES))
    n_samples = max(min(n_samples, _MOST), _LEAST, asked.n_samples or 0)
    if isinstance(ensemble, Chains) and asked.sums_orbits(state.ansatz, n_samples):
        ensemble = FullSum(state.ansatz.space, state.ansatz)
    # Half as flat as in training, since here every effective sample counts.
    power = (1 + ensemble.power) / 2 if isinstance(ensemble, Chains) else 1.0
    moments = _Moments(locals_, power)
    quantity = Quantity(
        moments.values, 3, 2, locals_.cost, moments.function, locals_.flipped, locals_.resolution
    )
    if isinstance(ensemble, FullSum):
        estimate = summed(wave, ensemble, quantity, workers)
    else:
        sampling = Sampling(n_chains=max(asked.n_chains or 0, 32 if n_samples < 2**14 else 64))
        walkers = [(wave, state.hints)]
        estimate = sampled(walkers, quantity, sampling, rng, workers, n_samples, 8 * work, power)
    assert moments.origin is not None
    return estimate[0] + moments.origin[0], estimate[1] * (estimate[1].value > 0)
