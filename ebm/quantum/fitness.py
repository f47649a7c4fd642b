"""Whether a user's state or sector suits a Hamiltonian."""

from typing import Any

from ebm.quantum import design
from ebm.quantum.operators.reading import require_closed
from ebm.quantum.operators.terms import Terms
from ebm.quantum.sector import Permutations, Sector
from ebm.quantum.state import RBMState


def require_state(name: str, state: Any) -> None:
    if not isinstance(state, RBMState):
        hints = {"MCState": " Use RBMState.from_netket.", "GroundState": " Pass its .state."}
        kind = type(state).__name__
        raise TypeError(f"{name} must be an RBMState, not a {kind}.{hints.get(kind, '')}")


def require_suited(H: Terms, state: Any) -> None:
    """Refuse a state on another space, or with a symmetry that H does not keep."""
    require_state("state", state)
    state.ansatz.space.require_within(H.space, "H")
    require_closed(H, state.ansatz.space)
    _require_symmetric(H, "the state's symmetries", state.symmetries, state.ansatz.spin_flip)
    if state.sector is not None:
        _require_symmetric(H, "the sector", state.sector.group, bool(state.sector.spin_flip))


def require_kept(H: Terms, sector: Sector | None) -> None:
    require_closed(H, design.within(H.space, sector))
    if sector is not None:
        _require_symmetric(H, "the sector", sector.group, bool(sector.spin_flip))


def _require_symmetric(H: Terms, name: str, group: Permutations | None, flips: bool) -> None:
    if group is not None and len(group) > 1 and not (kept := H.keeps(group)).all():
        raise ValueError(
            f"H does not keep {name}: it changes under {(~kept).sum()} of the {len(group)} "
            f"permutations, such as {group[~kept][0]}. Use a group that H has, or none."
        )
    if flips and not H.keeps_spin_flip:
        raise ValueError(
            f"H does not keep {name}: it changes when all spins are flipped, as a field along Z "
            "does. Leave out spin_flip."
        )
