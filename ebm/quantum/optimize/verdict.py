"""Reasons not to trust a ground state."""

from ebm.quantum.optimize.course import Course
from ebm.quantum.optimize.energy import Energy

_FAR = 0.25  # a V-score above it is nowhere near an eigenstate
_POOR = 0.1  # and one above this means an error of more than about 1%
_SLIGHT = 1e-4


def is_sound(course: Course, energy: Energy, score: float) -> bool:
    """Whether the measurement can be trusted, and is of something like an eigenstate."""
    return bool(energy.mean.converged and score <= _FAR and not _is_frozen(course, energy))


def doubts(
    course: Course, energy: Energy, score: float, stopped: str, n_open: int, lacks_signs: bool
) -> tuple[str, ...]:
    is_inexact = course.local_score(energy.mean.value, energy.variance.value) > _SLIGHT
    reasons = [
        (
            stopped == "diverged",
            "The steps diverged, so the state is an earlier one. Lower learning_rate or raise "
            "diag_shift.",
        ),
        (
            stopped == "budget",
            "The energy was still falling when the budget ran out. Pass result.state to go on.",
        ),
        (not energy.mean.converged, "The chains of the final energy are frozen or mix slowly."),
        (
            _is_frozen(course, energy),
            "The state is frozen: it all but vanishes where H leads. Start from smaller weights.",
        ),
        (score > _POOR, f"With a V-score of {score:.2g}, the state is far from any eigenstate."),
        (
            lacks_signs and is_inexact,
            "H has a sign problem, and real weights cannot change this state's signs. Leave out "
            "state, or use a complex one.",
        ),
        (
            n_open > 0,
            f"{n_open} other sectors were stopped before they could be ruled out. See trials, "
            "and follow one with sector=.",
        ),
    ]
    return tuple(reason for holds, reason in reasons if holds)


def _is_frozen(course: Course, energy: Energy) -> bool:
    """By second-order perturbation theory, the hidden variance is worth variance / strength."""
    H = course.descent.H
    return energy.hidden_variance / H.strength > _SLIGHT * H.softness
