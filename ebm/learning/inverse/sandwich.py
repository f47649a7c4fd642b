"""The errors of a pseudolikelihood fit: the diagonal of H^-1 B H^-1, from random probes.

B is the covariance of the gradient. A probe gives each row's gradient a random sign, and H^-1 turns
their sum into one draw of the estimate's noise, with all cross terms.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.learning.inverse.hessian import Hessian
from ebm.learning.inverse.penalty import Penalty
from ebm.learning.inverse.pseudolikelihood import evaluate
from ebm.learning.inverse.spins import Spins
from ebm.seeds import generator

_WORK = 5e7  # in about nanoseconds: small problems get more probes than the fewest
_FEWEST_PROBES = {True: 48, False: 12}  # with and without a stored Hessian
_MOST_PROBES = 512
_VAGUEST = 1e-2  # precision: what no data and no penalty fix gets an error of 10


def sandwich_errors(
    spins: Spins,
    vector: FloatArray,
    penalty: Penalty,
    n_draws: float,
    units: str,
    advance: Callable[[], None],
) -> FloatArray:
    """Errors of the couplings, then the fields, in `units`, for `n_draws` independent rows.

    They add three things in quadrature: the noise of the rows, the width of the prior where the
    rows leave a parameter open, and the Newton step that dropping the penalties would allow.
    """
    graph, rng = spins.graph, generator(0, "sandwich")  # errors are a function of the data alone
    expected = np.tanh(spins.local_fields(vector)(spins.x))
    ridge = np.maximum(penalty.ridge, _VAGUEST / penalty.worth)
    hessian = Hessian(spins, expected, ridge)
    residuals = spins.residuals(spins.x, expected)
    residuals *= np.sqrt(spins.shares / (4 * n_draws)).astype(spins.dtype)

    def probe() -> FloatArray:
        signs = rng.choice(np.array([-1, 1], spins.dtype), len(spins.shares))
        noise = spins.total(lambda k: graph.scores(residuals[:, k] * signs[k], spins.x[:, k]))
        advance()
        return np.asarray(noise + np.sqrt(ridge / n_draws) * rng.choice([-1, 1], graph.size))

    def own_variances(block: slice) -> NDArray[Any]:
        r, x = residuals[:, block], spins.x[:, block]
        return np.asarray(graph.pair_sums(r**2, x**2) + graph.pair_sums(r * x, r * x))

    affordable = _WORK / (graph.cost * (len(spins.shares) + 20 * graph.max_degree))
    n_probes = int(np.clip(affordable, _FEWEST_PROBES[hessian.is_stored], _MOST_PROBES))
    sides = np.column_stack([evaluate(spins, vector)[1], *(probe() for _ in range(n_probes))])
    steps = hessian.solve(sides, advance).T
    shifts = np.array([np.append(*spins.in_units(step, units)[2:]) for step in steps])
    variances = np.mean(shifts[1:] ** 2, axis=0)
    edges = slice(graph.n_edges)
    known = spins.total(own_variances) + ridge[edges] / n_draws
    variances[edges] *= _luck(shifts[1:, edges], sides.T[1:, edges], known)
    return np.asarray(np.sqrt(variances + shifts[0] ** 2))


def _luck(shifts: FloatArray, probes: FloatArray, known: FloatArray) -> FloatArray:
    """The factor that undoes the probes' own scatter, as far as each coupling follows its probe."""
    seen = np.mean(probes**2, axis=0)
    follows = np.mean(shifts * probes, axis=0) ** 2 / (seen * np.mean(shifts**2, axis=0))
    return np.asarray(1 + follows * (known / seen - 1))
