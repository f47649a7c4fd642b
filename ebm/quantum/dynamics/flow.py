"""The equation of motion: S d(parameters)/dt = -i F, or -F in imaginary time."""

from typing import NamedTuple

import numpy as np

from ebm.arguments import require_memory
from ebm.quantum.dynamics.drive import Drive
from ebm.quantum.dynamics.projection import project
from ebm.quantum.engine.averages import WARM_UP, Sampling
from ebm.quantum.engine.ensembles import Chains, Ensemble, FullSum
from ebm.quantum.engine.wave import RangeError, Wave
from ebm.quantum.fitness import require_suited
from ebm.quantum.operators.terms import elements
from ebm.quantum.optimize.tangent import Array, Tangent, tangent
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers

_SAMPLES = 2**12  # by default, at least
_SAMPLES_PER_PARAMETER = 4
_N_CHAINS = 128
_DISCARDED = 2  # sweeps in which the chains catch up with new parameters


class StalledError(ArithmeticError):
    """The steps cannot go on. The message says why."""


class Slope(NamedTuple):
    """The velocity of the parameters at one point."""

    velocity: Array
    tangent: Tangent

    def length(self, change: Array) -> float:
        """The angle by which a small change of the parameters turns the state."""
        return float(np.linalg.norm(self.tangent.times(change.ravel())))


class Flow:
    """
    Attributes
    ----------
    n_samples
        For each slope; None for a full sum.
    is_frozen
        Whether the chains never make some flip of H in the initial state, and so cannot see it.
    """

    def __init__(
        self,
        drive: Drive,
        start: RBMState,
        imaginary: bool,
        sampling: Sampling,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self.drive, self.start, self.imaginary, self._workers = drive, start, imaginary, workers
        ansatz, size = start.ansatz, start.parameters.size
        self._elements = elements(drive.probes[:1], ansatz.space, start.dtype)
        n_samples = sampling.n_samples or max(_SAMPLES, _SAMPLES_PER_PARAMETER * size)
        n_samples = max(n_samples, sampling.n_chains or 0)
        self._ensemble: Ensemble
        self.n_samples, self.is_frozen = None, False
        if sampling.sums_orbits(ansatz, n_samples):
            self._ensemble = FullSum(ansatz.space, ansatz)
            _require_room(start, self._ensemble.n_samples)
            return
        _require_room(start, n_samples)
        n_chains = sampling.n_chains or min(_N_CHAINS, n_samples)
        self._ensemble = chains = Chains(ansatz, start.hints, n_chains, n_samples, rng)
        self.n_samples, chains.n_discarded = n_samples, _DISCARDED
        wave = Wave(ansatz, start.parameters)
        chains.warm_up(wave, WARM_UP, workers)
        chains.draw(wave, -(-n_samples // n_chains), workers)
        self.is_frozen = not all(chains.moved[list(flip)].all() for flip in start.hints)

    def slope(self, t: float, parameters: Array) -> Slope:
        derivatives, wanted = self._measure(t, parameters)
        velocity = project(derivatives, wanted, self.n_samples, self._workers)
        return Slope(velocity.reshape(parameters.shape), derivatives)

    def residual(self, t: float, parameters: Array, velocity: Array) -> float:
        """The speed at which the state leaves the exact path. It takes new samples, because a
        velocity fits its own too well."""
        derivatives, wanted = self._measure(t, parameters)
        return float(np.linalg.norm(derivatives.times(velocity.ravel()) - wanted))

    def _measure(self, t: float, parameters: Array) -> tuple[Tangent, Array]:
        ansatz = self.start.ansatz
        if not self.drive.is_constant:
            H = self.drive.at(t)
            try:
                require_suited(H, self.start)
            except ValueError:
                raise StalledError(
                    f"At t = {t:.6g}, H breaks a symmetry that it has at the requested times. Add "
                    "that time to them."
                ) from None
            self._elements = elements([H], ansatz.space, parameters.dtype)
        with np.errstate(all="ignore"):
            wave = Wave(ansatz, parameters, rough=self.n_samples is not None)
            measured = self._ensemble.measure(wave, self._elements, self._workers)
            energies, weights = measured.out.values[0], measured.weights
            force = (energies - weights @ energies) * np.sqrt(weights)
            if not np.isfinite(np.vdot(force, force)):
                raise RangeError
        if isinstance(self._ensemble, Chains):
            self._ensemble.broaden(weights)
        return tangent(ansatz, measured, False), -force if self.imaginary else -1j * force


def _require_room(state: RBMState, n_samples: int) -> None:
    size = state.parameters.size
    rows = sum(state.ansatz.shape) if state.ansatz.is_bare else size
    require_memory(
        16 * 4 * (min(size, n_samples) ** 2 + rows * n_samples),
        f"Evolving {size:,} parameters on {n_samples:,} configurations",
        "Lower alpha or n_samples, or use a state with symmetries.",
    )
