"""Frees sites that an overshoot has frozen. Their flips are no longer sampled, so no step can."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.quantum.ansatz import Ansatz
from ebm.quantum.engine.ensembles import Chains
from ebm.quantum.engine.wave import Wave
from ebm.quantum.operators.terms import Terms, elements
from ebm.sampling.workers import Workers

_FROZEN, _THAWED = 0.1, 0.5  # shares of the least amplitude that a flip should have
_SHRINK, _ROUNDS = 0.85, 30


def thawed(
    H: Terms, ansatz: Ansatz, parameters: NDArray[Any], chains: Chains, workers: Workers
) -> NDArray[Any] | None:
    """Parameters with smaller weights on the frozen sites, or None if there are none.

    In first order, a flip has the amplitude element / cost, and it costs at most twice the site's
    strength. So a site that is rightly pinned stays as it is.
    """
    sites = np.array([f[0] for f in H.flips if len(f) == 1 and not chains.moved[f[0]]], int)
    if not len(sites) or len(ansatz.branches[0]) > 1:
        return None
    flips = [[((site,), *term) for term in H.table[site,].items()] for site in sites.tolist()]
    arrays = elements([Terms(ansatz.space, each) for each in flips], ansatz.space, parameters.dtype)
    # The flip's local value is element * amplitude.
    least = np.array([min(abs(c) for *_, c in each) for each in flips]) ** 2 / (
        2 * H.strengths[sites]
    )
    result, share = None, _FROZEN
    for _ in range(_ROUNDS):
        values = Wave(ansatz, parameters).measure(chains.states, arrays, workers).values
        sizes = np.abs(values).mean(axis=1)
        if not (is_frozen := (sizes > 0) & (sizes < share * least)).any():
            break
        result, share = parameters.copy(), _THAWED
        result[np.unique(ansatz.ties[:, sites[is_frozen]])] *= _SHRINK
        parameters = result
    return result
