"""Checks of the arguments that the observables share."""

from typing import Any

from ebm.arguments import choice
from ebm.quantum.space import Space
from ebm.quantum.state import RBMState


def space_of(state: Any) -> Space:
    if not isinstance(state, RBMState):
        raise TypeError(
            f"state must be an RBMState, not a {type(state).__name__}. Use result.state for a "
            "result, or RBMState.from_netket for a NetKet state."
        )
    return state.ansatz.space


def checked_axes(axes: Any) -> str:
    """The Pauli matrices whose correlations are added up, a letter each."""
    return "".join(sorted(set(choice("axes", axes, ("xx", "yy", "zz", "xyz")))))
