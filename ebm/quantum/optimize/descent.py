"""Steps of stochastic reconfiguration on one state."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ebm.quantum.engine.averages import Sampling
from ebm.quantum.engine.ensembles import Chains, FullSum, Measurement
from ebm.quantum.engine.expectation import wave_for
from ebm.quantum.engine.wave import MAX_WEIGHT, Wave
from ebm.quantum.operators.terms import Terms, elements
from ebm.quantum.optimize.control import Control
from ebm.quantum.optimize.products import FLOPS
from ebm.quantum.optimize.reconfiguration import costs
from ebm.quantum.optimize.tangent import Array, tangent
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers

_PYTHON = 1.5e5  # the work of a step outside the kernels, in about nanoseconds
_MEMORY = 40  # steps in the running mean of the parameters, at most


@dataclass(frozen=True)
class Settings:
    sampling: Sampling
    learning_rate: float | None = None
    diag_shift: float | None = None


class Step(NamedTuple):
    """What was measured before a step, and how it was made. The energy lacks H's constant."""

    energy: float
    variance: float
    n_samples: int  # 0 for a full sum
    learning_rate: float
    diag_shift: float


class Descent:
    """
    Attributes
    ----------
    parameters, settled
        The latest ones, and their running mean, in which the noise of the samples cancels.
    work
        About the nanoseconds spent so far, counted and not timed.
    """

    def __init__(
        self,
        H: Terms,
        state: RBMState,
        settings: Settings,
        n_samples: int,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.H, self.ansatz, self.settings = H, state.ansatz, settings
        self.parameters = self.settled = state.parameters
        self._rng, self._workers = rng, workers
        self._elements = elements([H], self.ansatz.space, state.dtype if H.is_real else complex)
        self.control = Control(
            H.strength, len(state.symmetries), settings.learning_rate, settings.diag_shift
        )
        self.steps: list[Step] = []
        self.work, self._n_averaged = 0.0, 0
        self.ensemble: Chains | FullSum | None = None
        self.set_samples(settings.sampling.n_samples or n_samples)

    @property
    def state(self) -> RBMState:
        return RBMState.of(self.ansatz, self.settled, self.H.flips)

    @property
    def is_exact(self) -> bool:
        return isinstance(self.ensemble, FullSum)

    def set_samples(self, n_samples: int) -> None:
        """Use this many from now on, or the full sum if that is about as cheap."""
        self.n_samples, sampling, space = n_samples, self.settings.sampling, self.ansatz.space
        if sampling.sums_orbits(self.ansatz, n_samples):
            self.ensemble = FullSum(space, self.ansatz)
            return
        n_chains = sampling.n_chains or min(max(n_samples // 512 * 32, 32), 256, n_samples)
        if isinstance(self.ensemble, Chains) and self.ensemble.n_chains == n_chains:
            self.ensemble.n_samples = n_samples
            return
        power = self.ensemble.power if isinstance(self.ensemble, Chains) else 1.0
        self.ensemble = Chains(self.ansatz, self.H.flips, n_chains, n_samples, self._rng)
        self.ensemble.power = power
        wave = Wave(self.ansatz, self.parameters, rough=True)
        self.ensemble.warm_up(wave, 32, self._workers)

    def measure(self) -> Measurement:
        assert self.ensemble is not None
        wave = wave_for(self.ansatz, self.parameters, [self.H], rough=not self.is_exact)
        return self.ensemble.measure(wave, self._elements, self._workers)

    def step(self, ceiling: float = math.inf) -> bool:
        """One step. False, with nothing changed, if the energy is above the ceiling or is lost."""
        with np.errstate(all="ignore"):
            measured = self.measure()
            energy, variance = measured.moments()
        self.work += measured.cost + _PYTHON
        if not (energy <= ceiling and math.isfinite(variance)):
            return False
        is_real = self.parameters.dtype.kind == "f"
        derivatives = tangent(self.ansatz, measured, is_real)
        residuals = (measured.out.values[0] - energy) * np.sqrt(measured.weights)
        change = self.control.change(
            derivatives, residuals.real if is_real else residuals, self.is_exact, self._workers
        )
        shape = derivatives.n_parameters, derivatives.n_samples, derivatives.gram_depth
        self.work += min(costs(*shape).values()) * (1 if is_real else 4) / FLOPS
        parameters = self.parameters + change.reshape(self.parameters.shape)
        if not np.abs(parameters.real).max() <= max(MAX_WEIGHT, np.abs(self.parameters.real).max()):
            return False
        self._n_averaged += 1
        is_noisy = self.control.is_automatic and not self.is_exact
        if is_noisy and isinstance(self.ensemble, Chains):
            self.ensemble.broaden(measured.weights)
        share = 1 / min(1 + self._n_averaged / 16, _MEMORY) if is_noisy else 1.0
        self.parameters, self.settled = parameters, (1 - share) * self.settled + share * parameters
        n_samples = 0 if self.is_exact else self.n_samples
        control = self.control
        self.steps.append(
            Step(energy, variance, n_samples, control.learning_rate, control.diag_shift)
        )
        return True

    def return_to(self, parameters: Array) -> None:
        """Go on from earlier parameters, with new chains."""
        self.parameters = self.settled = parameters
        self._n_averaged = 0
        if not self.is_exact:
            self.ensemble = None
            self.set_samples(self.n_samples)
