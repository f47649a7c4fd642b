"""Third-order Runge-Kutta steps with an embedded error (Bogacki and Shampine)."""

import math

from ebm.quantum.dynamics.flow import Flow, Slope, StalledError
from ebm.quantum.engine.wave import RangeError
from ebm.quantum.optimize.tangent import Array
from ebm.quantum.state import RBMState

_SUMMED_TOLERANCE, _SAMPLED_TOLERANCE = 1e-4, 1e-3
_SLACK = 0.1  # by default a step may also err by this share of what the RBM misses anyway
_ROUNDING = 1e-13  # a step below this share of t is lost in it

# Times are in units of 1 / (the local energy scale of H).
_FIRST, _LONGEST = 0.01, 0.5
_PATIENCE, _HEADWAY = 200, 0.1  # so many tries must advance this far, at the default tolerance
_MEMORY = 4.0  # how long imaginary time is taken to remember an error


class Stepper:
    """
    Attributes
    ----------
    distance
        The integral of the residual along the path that was taken.
    drift
        The same for each sqrt(site), which is what local observables feel. In imaginary time it
        fades, as errors do there.
    """

    def __init__(self, flow: Flow, tolerance: float | None, dt: float | None) -> None:
        self._flow, self._dt, self.parameters = flow, dt, flow.start.parameters
        usual = _SUMMED_TOLERANCE if flow.n_samples is None else _SAMPLED_TOLERANCE
        self._tolerance, self._unit = tolerance or usual, 1 / flow.drive.strength
        self._headway = _HEADWAY * self._unit * min(self._tolerance / usual, 1) ** 0.5
        self._slack = 0.0 if tolerance else _SLACK
        self._root_sites = math.sqrt(flow.start.ansatz.space.n_sites)
        self._size = dt or _FIRST * self._unit
        self._slope: Slope | None = None
        self.t = self.distance = self.drift = self._residual = 0.0
        self.n_steps = self._n_tries = 0
        self._milestone = 0.0

    @property
    def state(self) -> RBMState:
        start = self._flow.start
        return RBMState.of(start.ansatz, self.parameters, start.hints)

    def try_step(self, goal: float) -> None:
        """Step towards the goal and never past it; or stay, and shorten the next try."""
        lands = goal - self.t <= self._size * (1 + 1e-9)
        size = goal - self.t if lands else self._size
        end = goal if lands else self.t + size
        try:
            parameters, slope, error = self._stages(size, end)
            excess = error / (
                self._tolerance * self._root_sites + self._slack * size * self._residual
            )
            if self._dt or excess <= 1:
                self._accept(end, parameters, slope)
        except RangeError:
            if self._dt:
                raise StalledError(f"The steps diverged with dt={self._dt:g}. Lower it.") from None
            excess = math.inf
        if not self._dt:
            if excess > 1 or not lands:  # a step that was cut short says little about the next
                factor = min(max(0.85 * (excess + 1e-9) ** (-1 / 3), 0.2), 2.0)
                self._size = min(size * factor, _LONGEST * self._unit)
            self._require_headway(goal)

    def _stages(self, size: float, end: float) -> tuple[Array, Slope, float]:
        flow, t, here = self._flow, self.t, self.parameters
        if self._slope is None:
            self._slope = flow.slope(t, here)
            self._residual = flow.residual(t, here, self._slope.velocity)
        k1 = self._slope.velocity
        k2 = flow.slope(t + size / 2, here + size / 2 * k1).velocity
        k3 = flow.slope(t + 3 * size / 4, here + 3 * size / 4 * k2).velocity
        there = here + size * (2 * k1 + 3 * k2 + 4 * k3) / 9
        last = flow.slope(end, there)
        error = size * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * last.velocity) / 72
        return there, last, last.length(error)

    def _accept(self, end: float, parameters: Array, slope: Slope) -> None:
        assert self._slope is not None
        size, first, last = end - self.t, self._slope.velocity, slope.velocity
        # Halfway along the cubic through both ends, the residual also holds the step's true error.
        halfway = self._flow.residual(
            end - size / 2,
            (self.parameters + parameters) / 2 + size * (first - last) / 8,
            1.5 * (parameters - self.parameters) / size - (first + last) / 4,
        )
        residual = self._flow.residual(end, parameters, last)
        added = size * (self._residual + 4 * halfway + residual) / 6
        fading = math.exp(-size / self._unit / _MEMORY) if self._flow.imaginary else 1.0
        self.distance += added
        self.drift = self.drift * fading + added / self._root_sites
        self.t, self.parameters, self._slope, self._residual = end, parameters, slope, residual
        self.n_steps += 1

    def _require_headway(self, goal: float) -> None:
        self._n_tries += 1
        if self.t == goal or self.t > self._milestone + self._headway:
            self._n_tries, self._milestone = 0, self.t
        elif self._n_tries >= _PATIENCE or self._size < _ROUNDING * self.t:
            raise StalledError(
                f"The step size collapsed to {self._size:.1g}, as it does where the RBM nears a "
                "singular point. Try another alpha, a larger tolerance or more samples."
            )
