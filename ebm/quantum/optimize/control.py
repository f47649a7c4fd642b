"""The size of a step of stochastic reconfiguration, and its diagonal shift."""

import math

import numpy as np

from ebm.quantum.operators.terms import Terms
from ebm.quantum.optimize.reconfiguration import solve
from ebm.quantum.optimize.tangent import Array, Tangent
from ebm.sampling.workers import Workers

_FIRST_TIME, _LONGEST_TIME = 0.4, 1.0  # in units of 1 / strength and of 1 / softness
_SHIFT = 0.025
_AGREEMENT = -0.3  # the cosine between successive steps that the time settles at
_TURN = 0.2  # the angle by which one step may turn the state
_MOVE = 0.5  # the norm by which it may change the weights


class Control:
    """Turns residuals sqrt(w) (E_loc - E) into a change of the parameters.

    A step is imaginary time: 2 * learning_rate, as in NetKet. A rate that the user gave is not
    limited.

    Parameters
    ----------
    H
        Its scales make the defaults independent of the unit of energy.
    n_ties
        The weights that move with each parameter.
    """

    def __init__(
        self, H: Terms, n_ties: int, learning_rate: float | None, diag_shift: float | None
    ) -> None:
        self._H, self._n_ties = H, n_ties
        self._given_rate, self._given_shift = learning_rate, diag_shift
        self._time, self._caution = _FIRST_TIME / H.strength, 1.0
        self._last: Array | None = None
        self.learning_rate, self.diag_shift = math.nan, math.nan  # of the last step

    @property
    def is_automatic(self) -> bool:
        return self._given_rate is None

    def change(self, tangent: Tangent, residuals: Array, is_exact: bool, workers: Workers) -> Array:
        # The curvature of ln cosh, which the metric leaves out, grows with time * residuals.
        # A shift that grows alike keeps it harmless, and vanishes at an eigenstate.
        spread = float(np.linalg.norm(residuals)) * max(self._time, _FIRST_TIME / self._H.strength)
        shift = self._given_shift
        self.diag_shift = (
            _SHIFT * self._caution * self._n_ties * spread + 1e-10 if shift is None else shift
        )
        direction = solve(tangent, residuals, self.diag_shift, workers, rough=not is_exact)
        self.learning_rate = self._given_rate or self._rate(tangent, direction)
        return -2 * self.learning_rate * direction

    def _rate(self, tangent: Tangent, direction: Array) -> float:
        motion = tangent.times(direction)
        speed = float(np.linalg.norm(motion))
        if self._last is not None:
            before = tangent.times(self._last)
            if norms := speed * np.linalg.norm(before):
                # Steps that undo each other are too long, and steps that agree are too short.
                agreement = np.vdot(before, motion).real / norms
                self._time *= math.exp(0.1 * min(agreement - _AGREEMENT, 0.3))
        self._time = min(self._time, _LONGEST_TIME / self._caution / self._H.softness)
        self._last = direction
        size = float(np.linalg.norm(direction)) * self._n_ties**0.5
        return 0.5 / max(1 / self._time, speed / _TURN, size / _MOVE)

    def take_care(self) -> None:
        """After a step has gone astray."""
        self._caution *= 2
        self._last = None
