"""The course of an optimisation: more samples when it stalls, a way back, and when to stop.

It is judged in windows of steps, each with a quarter of the work before it. The variance of the
energy shows progress long after the energy's own changes are lost in its noise.
"""

import math
from typing import NamedTuple

import numpy as np

from ebm.quantum.optimize.descent import Descent
from ebm.quantum.optimize.tangent import Array
from ebm.sampling.progress import Progress

FIRST_SAMPLES, MOST_SAMPLES = 256, 2048
ERROR_PER_V_SCORE = 0.125  # the usual relative error of the energy

_SHORTEST = 25  # steps in a window
_PATIENCE = 200, 5e8  # the steps and the work before which a stall may be a saddle
_EXACT = 1e-13  # V-score
_MOST_RETURNS = 8
# A V-score is good enough once this much work is done. Work is in about nanoseconds.
_GOALS = (1e-6, 1e9), (3e-5, 3e9), (2e-4, 3e10)


class Window(NamedTuple):
    energy: float
    error: float
    variance: float
    parameters: Array  # at its end


class Course:
    """`stopped` is None while it runs, and then "converged" or "diverged"."""

    def __init__(self, descent: Descent, progress: Progress) -> None:
        self.descent, self._progress = descent, progress
        self.stopped: str | None = None
        self.last: Window | None = None
        self._best: Window | None = None
        self._start = descent.parameters
        self._first, self._first_work = 0, 0.0  # of the open window
        self._n_stalls = self._n_returns = 0

    def run(self, n_steps: float = math.inf, work: float = math.inf, may_stop: bool = True) -> None:
        """Go on until the total of steps or of work is reached."""
        descent = self.descent
        while len(descent.steps) < n_steps and descent.work < work:
            if self.stopped == "diverged" or (self.stopped and may_stop):
                break
            if not descent.step(self._ceiling()):
                self.go_back()
                continue
            self._progress.plan(1)
            self._progress.advance(1)
            is_long = len(descent.steps) - self._first >= _SHORTEST
            if is_long and descent.work >= 1.25 * self._first_work:
                self._judge()
        if self.last is None and len(descent.steps) > self._first:
            self._judge()

    def try_mirror(self, n_steps: int) -> None:
        """An ordered state may point the wrong way, and no small step turns it. So give psi(-s)
        some steps, and go on from there if that is lower."""
        descent, ansatz = self.descent, self.descent.ansatz
        is_even = descent.H.keeps_spin_flip or not ansatz.space.is_flippable
        if is_even or not (n_steps and descent.steps and descent.control.is_automatic):
            return
        rival = Course(descent.fork(ansatz.mirrored(descent.settled)), self._progress)
        rival.run(n_steps)
        if not rival.descent.steps:
            return
        ours, theirs = (_window(each, n_steps // 2 + 1) for each in (descent, rival.descent))
        if theirs.energy < ours.energy - 3 * math.hypot(ours.error, theirs.error):
            self._best, self.stopped, self._n_stalls = theirs, None, 0
            self._restart()

    def settle(self) -> None:
        """Choose the parameters to return: an earlier window's if they were clearly better."""
        self.descent.check_mean()
        best, last = self._best, self.last
        if not (self.descent.control.is_automatic and best and last):
            return
        if last.energy - best.energy > 4 * math.hypot(best.error, last.error):
            self.descent.settled = best.parameters

    def v_score(self, window: Window) -> float:
        return v_score(self.descent.ansatz.space.n_sites, window.energy, window.variance)

    def local_score(self, energy: float, variance: float) -> float:
        """The V-score without the energy of large diagonal terms, which would hide errors."""
        H = self.descent.H
        return v_score(H.space.n_sites, min(abs(energy), H.space.n_sites * H.softness), variance)

    def _ceiling(self) -> float:
        if not (self._best and self.descent.control.is_automatic):
            return math.inf
        spread = math.sqrt(self._best.variance) + 0.01 * abs(self._best.energy)
        return self._best.energy + 2 * spread + 1e-9 * self.descent.H.strength

    def go_back(self) -> None:
        """To the best state so far, after a step that went astray."""
        descent = self.descent
        self._n_returns += 1
        if not descent.control.is_automatic or self._n_returns > _MOST_RETURNS:
            self.stopped = "diverged"
        descent.control.take_care()
        self._restart()

    def _restart(self) -> None:
        descent = self.descent
        descent.return_to(self._best.parameters if self._best else self._start)
        self._first, self._first_work, self.last = len(descent.steps), descent.work, self._best

    def _judge(self) -> None:
        descent = self.descent
        n_steps = len(descent.steps) - self._first
        window = _window(descent, n_steps - n_steps // 3)  # its start still belongs to the last one
        is_leaving = self.last is None or window.variance > 1.5 * self.last.variance  # a saddle
        is_stalled = self.last is not None and not self._has_gained(self.last, window)
        self._first, self._first_work, self.last = len(descent.steps), descent.work, window
        if not self._best or window.energy - window.error < self._best.energy + self._best.error:
            self._best = window
        if descent.thaw():
            self._best, self.stopped, self._n_stalls = None, None, 0
            self._start = descent.parameters
            return
        self._n_stalls = self._n_stalls + 1 if is_stalled else 0
        is_open = descent.settings.sampling.n_samples is None and not descent.is_exact
        if is_stalled and is_open and descent.n_samples < MOST_SAMPLES:
            descent.n_samples *= 2
            self._n_stalls = 0
        score = self.local_score(window.energy, window.variance)
        is_good = not is_leaving and any(score < x and descent.work >= work for x, work in _GOALS)
        is_late = len(descent.steps) >= _PATIENCE[0] and descent.work >= _PATIENCE[1]
        self.stopped = (
            "converged" if score < _EXACT or is_good or (is_late and self._n_stalls >= 2) else None
        )

    def _has_gained(self, before: Window, after: Window) -> bool:
        """The longer it has taken, the more a window must gain."""
        share = 0.02 + 0.06 * math.sqrt(self.descent.work / 1e11)
        left = ERROR_PER_V_SCORE * min(self.v_score(after), 1) * abs(after.energy)
        margin = max(3 * math.hypot(before.error, after.error), share * left)
        return (
            after.variance < (1 - share) * before.variance or after.energy < before.energy - margin
        )


def _window(descent: Descent, n_steps: int) -> Window:
    """Of the last steps."""
    energies, variances = np.array(descent.steps[-n_steps:])[:, :2].T
    noise = 0.0 if descent.is_exact else energies.std() * math.sqrt(2 / len(energies))
    return Window(energies.mean(), noise, variances.mean(), descent.settled)


def v_score(n_sites: int, energy: float, variance: float) -> float:
    """N Var H / E^2, with E measured from the mean of the whole spectrum."""
    return (
        n_sites * (math.sqrt(variance) / energy) ** 2 if energy else math.inf if variance else 0.0
    )
