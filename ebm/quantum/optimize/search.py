"""A race between symmetry sectors, for a Hamiltonian that does not tell which holds the lowest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ebm.quantum.optimize.course import ERROR_PER_V_SCORE, Course
from ebm.quantum.sector import Sector

TRIAL_SAMPLES = 128

_FIRST_STEPS = 25
_DOUBT = 4.0  # how many times its usual error a sector's energy may still fall


@dataclass(frozen=True)
class Trial:
    """How far a sector got. The energy is that of its last steps, and no fresh measurement."""

    sector: Sector | None
    energy: float
    error: float
    v_score: float
    n_steps: int


class Race:
    """Sectors run in rounds, each as long as all before it. One drops out when it can no longer
    reach the leader, or when it is among the highest and the budget cannot carry all."""

    def __init__(self, courses: Sequence[Course]) -> None:
        self.courses = courses

    @property
    def leader(self) -> Course:
        """Of two that agree, the earlier, which is the likelier."""
        lowest = min(self.courses, key=_energy)
        margin = _error(lowest) + 1e-9 * abs(_energy(lowest))
        return next((c for c in self.courses if _energy(c) <= _energy(lowest) + margin), lowest)

    def n_open(self, winner: Course) -> int:
        """The sectors that were cut short while they might still have won."""
        reach = _energy(winner) - 3 * _error(winner)
        return sum(not c.stopped and _hope(c) < reach for c in self.courses if c is not winner)

    def run(self, budget: float, most_steps: float) -> None:
        running, n_steps = list(self.courses), _FIRST_STEPS
        while len(running) > 1:
            for course in running:
                if self._work() < budget:
                    course.run(min(n_steps, most_steps))
            if n_steps >= most_steps:
                return
            leader = self.leader
            reach = _energy(leader) + 3 * _error(leader)
            rivals = [c for c in running if c is not leader and not c.stopped and _hope(c) < reach]
            rivals.sort(key=_energy)
            # The next round doubles each one's work, and may take half of what is left.
            left = (budget - self._work()) / 2 - leader.descent.work
            running, n_steps = [leader], 2 * n_steps
            for rival in rivals:
                if (left := left - rival.descent.work) > 0:
                    running.append(rival)

    def trials(self, constant: float) -> tuple[Trial, ...]:
        """The lowest first."""
        return tuple(
            Trial(
                course.descent.ansatz.sector,
                course.last.energy + constant,
                course.last.error,
                course.v_score(course.last),
                len(course.descent.steps),
            )
            for course in sorted(self.courses, key=_energy)
            if course.last and len(self.courses) > 1
        )

    def _work(self) -> float:
        return sum(course.descent.work for course in self.courses)


def _energy(course: Course) -> float:
    return course.last.energy if course.last else math.inf


def _error(course: Course) -> float:
    return course.last.error if course.last else 0.0


def _hope(course: Course) -> float:
    """The lowest energy that it may still reach. One that falls fast is given more room."""
    if course.last is None:
        return -math.inf
    steps, last, H = course.descent.steps, course.last, course.descent.H
    n_sites = H.space.n_sites
    fall = max(steps[len(steps) // 2].energy - last.energy, 0)
    scale = max(min(abs(last.energy), n_sites * H.softness), H.softness)
    usual = ERROR_PER_V_SCORE * n_sites * last.variance / scale
    return last.energy - 3 * last.error - _DOUBT * usual - 2 * fall
