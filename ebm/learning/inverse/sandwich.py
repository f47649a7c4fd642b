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

_WORK = 2e7  # in about nanoseconds: small problems get more probes than the fewest
_FEWEST_PROBES = {True: 48, False: 12}  # with and without a stored Hessian
_MOST_PROBES = 256
_VAGUEST = 1e-2  # precision: what no data and no penalty fix gets an error of 10
_TILE = 32, 2048  # edges and rows, whose gradients stay in the cache
_EDGE_COST = 4  # ns for one row's gradient on one edge, which then serves all probes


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
    # As in any regression, each of a unit's parameters has absorbed the residual of one row.
    n_free = max(n_draws - graph.degree - 1, n_draws / 2)
    residuals *= np.sqrt(spins.shares / (4 * n_free)).astype(spins.dtype)
    affordable = _WORK / (graph.cost * (len(spins.shares) + 20 * graph.max_degree))
    n_probes = int(np.clip(affordable, _FEWEST_PROBES[hessian.is_stored], _MOST_PROBES))

    def signs(n: int) -> NDArray[np.int8]:
        return rng.choice(np.array([-1, 1], np.int8), (n, n_probes))

    probes = _signed_sums(spins, residuals, signs(len(spins.shares)).astype(spins.dtype), advance)
    probes += np.sqrt(ridge / n_draws)[:, None] * signs(graph.size)
    steps = hessian.solve(np.column_stack([evaluate(spins, vector)[1], probes]), advance).T
    shifts = np.array([np.append(*spins.in_units(step, units)[2:]) for step in steps])
    variances = np.mean(shifts[1:] ** 2, axis=0)

    def own_variances(block: slice) -> NDArray[Any]:
        r, x = residuals[:, block], spins.x[:, block]
        return np.asarray(graph.pair_sums(r**2, x**2) + graph.pair_sums(r * x, r * x))

    edges = slice(graph.n_edges)
    known = spins.total(own_variances) + ridge[edges] / n_draws
    variances[edges] *= _luck(shifts[1:, edges], probes[edges].T, known)
    return np.asarray(np.sqrt(variances + shifts[0] ** 2))


def _signed_sums(
    spins: Spins, residuals: NDArray[Any], signs: NDArray[Any], advance: Callable[[], None]
) -> FloatArray:
    """The sum of the rows' gradients with each column of signs, of shape (size, n_probes)."""
    graph, x = spins.graph, spins.x

    def whole(column: NDArray[Any]) -> FloatArray:
        advance()
        return spins.total(lambda rows: graph.scores(residuals[:, rows] * column[rows], x[:, rows]))

    if graph.is_dense and graph.cost * signs.shape[1] < _EDGE_COST * graph.n_edges:
        return np.column_stack([whole(column) for column in signs.T])
    sums = np.zeros((graph.size, signs.shape[1]))
    sums[graph.n_edges :] = residuals @ signs

    def fill(first: int, last: int) -> None:
        for start in range(0, len(signs), _TILE[1]):
            rows = slice(start, start + _TILE[1])
            for k in range(first, min(last, graph.n_edges), _TILE[0]):
                i, j = graph.lower[k : k + _TILE[0]], graph.upper[k : k + _TILE[0]]
                gradients = residuals[i, rows] * x[j, rows] + residuals[j, rows] * x[i, rows]
                sums[k : k + len(i)] += gradients @ signs[rows]

    cost = _EDGE_COST * graph.n_edges * len(signs)
    spins.workers.split(fill, max(graph.n_edges, 1), _TILE[0], cost)
    return sums


def _luck(shifts: FloatArray, probes: FloatArray, known: FloatArray) -> FloatArray:
    """The factor that undoes the probes' own scatter, as far as each coupling follows its probe."""
    seen = np.mean(probes**2, axis=0)
    follows = np.mean(shifts * probes, axis=0) ** 2 / (seen * np.mean(shifts**2, axis=0))
    return np.asarray(1 + follows * (known / seen - 1))
