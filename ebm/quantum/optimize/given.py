"""A user's state, made ready for an optimisation."""

from dataclasses import replace
from typing import Any

import numpy as np

from ebm.quantum import design
from ebm.quantum.engine.averages import Sampling
from ebm.quantum.engine.expectation import Locals, average_locals
from ebm.quantum.operators.terms import Sites, Terms
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers

_IDLE = 1e-4


def off_the_saddle(state: RBMState, rng: np.random.Generator) -> RBMState:
    """With new small weights for filters that have none, since their gradient vanishes."""
    ansatz, n_sites = state.ansatz, state.ansatz.space.n_sites
    weights = np.s_[:n_sites, : ansatz.n_filters]
    is_idle = np.abs(state.parameters[weights]).max(axis=0) < _IDLE
    parameters = state.parameters.copy()
    parameters[weights] += ansatz.random(state.dtype, rng)[weights] * is_idle
    return RBMState.of(ansatz, parameters, state.hints)


def with_sign_rule(
    H: Terms, state: RBMState, rule: Sites, rng: np.random.Generator, workers: Workers
) -> RBMState:
    """The state with the sign rule of H, if the rule was left open and it lowers the energy."""
    ansatz = replace(state.ansatz, sign_rule=rule)
    if state.ansatz.has_fixed_rule or rule == state.sign_rule or not design.is_nonzero(ansatz):
        return state
    signed = RBMState.of(ansatz, state.parameters, H.flips)
    if has_fixed_signs(state):
        return signed

    def energy(each: RBMState) -> Any:
        return average_locals(each, Locals(each, [H], workers), Sampling(512), rng, workers).value

    return signed if energy(signed) < energy(state) else state


def has_fixed_signs(state: RBMState) -> bool:
    """Whether no change of its weights can move a sign."""
    return state.dtype.kind == "f" and (
        len(state.ansatz.branches[0]) == 1 or state.ansatz.is_unsigned
    )
