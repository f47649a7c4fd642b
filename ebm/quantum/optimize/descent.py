"""Steps of stochastic reconfiguration on one state."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from ebm.arguments import require_memory
from ebm.quantum.engine.averages import Sampling
from ebm.quantum.engine.ensembles import Chains, FullSum, Measurement
from ebm.quantum.engine.expectation import wave_for
from ebm.quantum.engine.wave import MAX_WEIGHT, RangeError
from ebm.quantum.operators.terms import Terms, elements
from ebm.quantum.optimize.control import Control
from ebm.quantum.optimize.products import FLOPS
from ebm.quantum.optimize.reconfiguration import costs
from ebm.quantum.optimize.tangent import Array, tangent
from ebm.quantum.optimize.thaw import thawed
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers

_PYTHON = 1.5e5  # the work of a step outside the kernels, in about nanoseconds
_WARM_UP = 32  # sweeps
_MEMORY = 10  # steps in the running mean of the parameters, at most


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
    n_samples
        For the next step, unless the full sum is about as cheap.
    power
        Of |psi|^2, which the chains follow.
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
            H, len(state.symmetries), settings.learning_rate, settings.diag_shift
        )
        self.steps: list[Step] = []
        self.work, self._n_averaged = 0.0, 0
        self.ensemble: Chains | FullSum | None = None
        self.n_samples, self.power = settings.sampling.n_samples or n_samples, 1.0
        self._require_room()

    @property
    def state(self) -> RBMState:
        return RBMState.of(self.ansatz, self.settled, self.H.flips)

    @property
    def is_exact(self) -> bool:
        return self.settings.sampling.sums_orbits(self.ansatz, self.n_samples)

    def _require_room(self) -> None:
        n_rows, (group, flips) = self.n_samples, self.ansatz.invariance
        if self.is_exact:
            n_rows = self.ansatz.space.dimension // len(group) // (1 + flips)
        width = 3 * sum(self.ansatz.shape) if self.ansatz.is_bare else 2 * self.parameters.size
        request = f"A step on {n_rows:,} configurations"
        require_memory(n_rows * width * self.parameters.itemsize, request, "Use fewer samples.")

    def _measure(self) -> Measurement:
        sampling, n_samples = self.settings.sampling, self.n_samples
        wave = wave_for(self.ansatz, self.parameters, [self.H], rough=not self.is_exact)
        if self.is_exact:
            if not isinstance(self.ensemble, FullSum):
                self.ensemble = FullSum(self.ansatz.space, self.ansatz)
            return self.ensemble.measure(wave, self._elements, self._workers)
        n_chains = sampling.n_chains or min(max(n_samples // 512 * 32, 32), 256, n_samples)
        chains = self.ensemble
        if not (isinstance(chains, Chains) and chains.n_chains == n_chains):
            self.ensemble = chains = Chains(self.ansatz, self.H.flips, n_chains, 0, self._rng)
            chains.power = self.power
            chains.warm_up(wave, _WARM_UP, self._workers)
        chains.n_samples = max(n_samples, n_chains)
        measured = chains.measure(wave, self._elements, self._workers)
        if self.control.is_automatic and np.isfinite(measured.weights).all():
            chains.broaden(measured.weights)
            self.power = chains.power
        return measured

    def step(self, ceiling: float = math.inf) -> bool:
        """One step. False, with nothing changed, if the energy is above the ceiling or is lost."""
        try:
            with np.errstate(all="ignore"):
                measured = self._measure()
                energy, variance = measured.moments()
            self.work += measured.cost + _PYTHON
            if not (energy <= ceiling and math.isfinite(variance)):
                return False
            parameters = self.parameters + self._change(measured, energy)
        except (RangeError, LinAlgError):
            return False
        if not np.abs(parameters.real).max() <= max(MAX_WEIGHT, np.abs(self.parameters.real).max()):
            return False
        self._n_averaged += 1
        control, n_samples = self.control, 0 if self.is_exact else self.n_samples
        is_noisy = control.is_automatic and n_samples
        share = 1 / min(1 + self._n_averaged / 16, _MEMORY) if is_noisy else 1.0
        self.parameters, self.settled = parameters, (1 - share) * self.settled + share * parameters
        self.steps.append(
            Step(energy, variance, n_samples, control.learning_rate, control.diag_shift)
        )
        return True

    def _change(self, measured: Measurement, energy: float) -> Array:
        is_real = self.parameters.dtype.kind == "f"
        derivatives = tangent(self.ansatz, measured, is_real)
        shape = derivatives.n_parameters, derivatives.n_samples, derivatives.gram_depth
        self.work += min(costs(*shape).values()) * (1 if is_real else 4) / FLOPS
        residuals = (measured.out.values[0] - energy) * np.sqrt(measured.weights)
        residuals = residuals.real if is_real else residuals
        change = self.control.change(derivatives, residuals, self.is_exact, self._workers)
        return change.reshape(self.parameters.shape)

    def check_mean(self) -> None:
        """Drop the running mean if it is worse: where the parameters drift along a curved valley,
        it lies off the floor."""
        if self.is_exact or not (self.control.is_automatic and self.steps):
            return
        latest, self.parameters = self.parameters, self.settled
        variance = np.mean([self._measure().moments()[1] for _ in range(2)])
        if not variance < np.mean([step.variance for step in self.steps[-_MEMORY:]]):
            self.parameters = self.settled = latest

    def thaw(self) -> bool:
        """Whether sites had frozen since the last call, and were freed. A user's are left alone."""
        chains = self.ensemble
        if not (isinstance(chains, Chains) and self.ansatz.is_chosen and self.control.is_automatic):
            return False
        freed = thawed(self.H, self.ansatz, self.parameters, chains, self._workers)
        chains.moved[:] = False
        if freed is not None:
            self.return_to(freed)
        return freed is not None

    def fork(self, parameters: Array) -> "Descent":
        state = RBMState.of(self.ansatz, parameters)
        return Descent(self.H, state, self.settings, self.n_samples, self._rng, self._workers)

    def return_to(self, parameters: Array) -> None:
        """Go on from earlier parameters, with new chains."""
        self.parameters = self.settled = parameters
        self._n_averaged = 0
        if not self.is_exact:
            self.ensemble = None
