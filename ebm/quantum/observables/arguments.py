"""Checks of the arguments that the observables share."""

from typing import Any

from ebm.arguments import choice
from ebm.quantum.fitness import require_state
from ebm.quantum.space import Space
from ebm.quantum.state import RBMState


def space_of(state: RBMState) -> Space:
    require_state("state", state)
    return state.ansatz.space


def checked_axes(axes: Any) -> str:
    """The Pauli matrices whose correlations are added up, a letter each."""
    return "".join(sorted(set(choice("axes", axes, ("xx", "yy", "zz", "xyz")))))
