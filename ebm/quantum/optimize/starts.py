"""The states that enter the race: new ones, the user's, or both."""

from dataclasses import replace

import numpy as np

from ebm.quantum.fitness import require_kept, require_state, require_suited
from ebm.quantum.operators.signs import SignRule
from ebm.quantum.operators.terms import Terms
from ebm.quantum.optimize.candidates import candidates
from ebm.quantum.optimize.given import with_sign_rule
from ebm.quantum.sector import Sector
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers


def new_starts(
    H: Terms, signs: SignRule, sector: Sector | None, alpha: float | None, rng: np.random.Generator
) -> list[RBMState]:
    require_kept(H, sector)
    return [
        RBMState.of(replace(ansatz, is_chosen=sector is None), ansatz.random(dtype, rng))
        for ansatz, dtype in candidates(H, signs, sector, alpha)
    ]


def warm_starts(
    H: Terms,
    signs: SignRule,
    state: RBMState,
    stays: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> list[RBMState]:
    """A shape and a sector that were chosen for another H bind nobody: unless the state `stays`,
    the other sectors are tried beside it, or instead of it if this H breaks its symmetry."""
    require_state("state", state)
    if stays or not state.ansatz.is_chosen:
        require_suited(H, state)
        return [with_sign_rule(H, state, signs.sites, rng, workers)]
    state.ansatz.space.require_within(H.space, "H")
    rivals = new_starts(H, signs, None, None, rng)
    try:
        require_suited(H, state)
    except ValueError:
        return rivals
    rivals = [each for each in rivals if _place(each) != _place(state)]
    return [with_sign_rule(H, state, signs.sites, rng, workers), *rivals]


def _place(state: RBMState) -> tuple[object, ...]:
    """Equal for states that can reach the same lowest energy."""
    space, sector = state.ansatz.space, state.sector or Sector()
    elements = [] if sector.group is None else map(tuple, sector.group)
    characters = dict(zip(elements, sector.characters.round(6), strict=False))
    return state.dtype, space.total, space.parity, sector.spin_flip, characters
