"""The initial state, rewritten in a shape that can follow the dynamics. Its amplitudes stay."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.quantum import design
from ebm.quantum.ansatz import Ansatz, sign_characters
from ebm.quantum.fitness import require_suited
from ebm.quantum.operators.symmetry import find_group
from ebm.quantum.operators.terms import Terms
from ebm.quantum.sector import Permutations
from ebm.quantum.state import RBMState

_IDLE = 1e-5  # a unit that changes ln psi by less does nothing, and can start afresh
_N_PROBES = 1024  # configurations on which that is tested
_HOLD = 0.1, 0.4  # the range of a new unit's one weight; larger ones come nearer to poles of tanh
_NUDGE = 1e-6
_LEAST_ALPHA, _AMPLE_ALPHA = 2, 4
_LEAST_FILTERS, _AMPLE_FILTERS = 4, 12
_CHEAP = 480  # weights, and hidden units in all copies


def prepared(
    state: RBMState,
    hamiltonians: Sequence[Terms],
    alpha: float | None,
    may_be_real: bool,
    rng: np.random.Generator,
) -> RBMState:
    """With the ties that all the Hamiltonians keep, enough hidden units, and none at a saddle."""
    for H in hamiltonians:
        state.ansatz.space.require_within(H.space, "H")
    ansatz, parameters = _retied(state, hamiltonians, rng)
    n_sites, n_ties = ansatz.space.n_sites, len(ansatz.ties)
    if alpha is None:
        n_filters = max(_default_filters(ansatz), -(-state.n_hidden // n_ties))
    else:
        n_filters = design.checked_filters(alpha, n_sites, n_ties)
    if n_filters < ansatz.n_filters:
        raise ValueError(
            f"alpha={alpha:g} can only add hidden units, but the state already uses "
            f"{ansatz.n_filters * n_ties / n_sites:g} for each site."
        )
    fresh = _holding(ansatz, n_filters - ansatz.n_filters, rng)
    parameters = np.hstack([fresh, parameters])
    ansatz = design.require_room(replace(ansatz, n_filters=n_filters))
    hints = dict.fromkeys(flip for H in hamiltonians for flip in H.flips)
    start = RBMState.of(ansatz, parameters if may_be_real else parameters + 0j, list(hints))
    for H in hamiltonians:
        require_suited(H, start)
    return start


def _default_filters(ansatz: Ansatz) -> int:
    """Ample where that is cheap."""
    n_sites, n_copies = ansatz.space.n_sites, len(ansatz.sources)
    ample = max(_AMPLE_ALPHA * n_sites // n_copies, _AMPLE_FILTERS)
    least = -(-_LEAST_ALPHA * n_sites // n_copies)
    return max(min(ample, _CHEAP // max(n_sites, n_copies)), least, _LEAST_FILTERS)


def _retied(
    state: RBMState, hamiltonians: Sequence[Terms], rng: np.random.Generator
) -> tuple[Ansatz, NDArray[Any]]:
    """Without idle units, and tied only by what both the state and the Hamiltonians keep."""
    ansatz, space = state.ansatz, state.ansatz.space
    W, a, b = ansatz.expanded(state.parameters)
    is_used = _in_use(W, b, rng)
    ties, spin_flip = ansatz.ties, ansatz.spin_flip
    if not is_used.any() and len(ansatz.branches[0]) == 1:
        # A product state shows its symmetries, and each makes the run cheaper.
        ties = find_group(hamiltonians[len(hamiltonians) // 2], 8 * space.n_sites)
        ties, spin_flip = ties[(a[ties] == a).all(axis=1)], not a.any()
    kept = sign_characters(space, ansatz.sign_rule, ties) != 0
    for H in hamiltonians:
        kept &= H.keeps(ties)
    spin_flip = spin_flip and space.is_flippable and all(H.keeps_spin_flip for H in hamiltonians)
    if is_used.any():
        is_used &= np.repeat(_leads_coset(ties, ties[kept]), ansatz.n_filters)
    parameters = np.block([[W[:, is_used], a[:, None]], [b[is_used], 0.0]])
    ansatz = replace(ansatz, n_filters=int(is_used.sum()), ties=ties[kept], spin_flip=spin_flip)
    return ansatz, parameters[:-1, :-1] if spin_flip else parameters


def _in_use(W: NDArray[Any], b: NDArray[Any], rng: np.random.Generator) -> NDArray[np.bool_]:
    """The hidden units that shape the state. None does if their product is a constant."""
    spins = rng.choice([-1.0, 1.0], (_N_PROBES, len(W)))
    with np.errstate(all="ignore"):
        logs = np.log(np.cosh(b + spins @ W))
        is_flat = logs.sum(axis=1).std() < _IDLE
    sizes = np.abs(W).sum(axis=0)
    return np.asarray((sizes * (sizes + np.abs(np.tanh(b))) > _IDLE) & ~is_flat)


def _leads_coset(group: Permutations, subgroup: Permutations) -> NDArray[np.bool_]:
    """Marks copies of a filter from which the subgroup makes all the others, each once."""
    leads = np.zeros(len(group), bool)
    made: set[bytes] = set()
    for k, element in enumerate(group):
        if element.tobytes() not in made:
            leads[k] = True
            made.update(row.tobytes() for row in subgroup[:, element])
    return leads


def _holding(ansatz: Ansatz, n_filters: int, rng: np.random.Generator) -> NDArray[Any]:
    """Filters with one weight w each. cosh(w s_i) is a constant, so they leave the state alone;
    but its derivative by another weight is tanh(w) s_i s_k, where at W = 0 it would vanish."""
    sites = np.unique(ansatz.ties.min(axis=0))  # one of each orbit
    # The nudge lets a filter lose the mirror symmetry about its site.
    filters = _NUDGE * rng.normal(size=(ansatz.shape[0], n_filters))
    filters[np.resize(sites, n_filters), np.arange(n_filters)] = np.linspace(*_HOLD, n_filters)
    return filters
