"""Maximises (1/2) sum_i <ln P(s_i | the other spins)> over symmetric couplings.

Each coupling enters two of the terms. The half gives it the likelihood's gradient at J = 0, so
that a penalty means about the same for both.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from ebm.arguments import FloatArray
from ebm.learning.inverse.penalty import Penalty
from ebm.learning.inverse.spins import Spins

# Called with each new vector, and its mean of (v - P(v = 1 | the other units))^2.
Report = Callable[[FloatArray, float], None]


def evaluate(spins: Spins, vector: FloatArray) -> tuple[float, FloatArray, float]:
    """Minus the objective without penalties, its gradient, and the reconstruction error."""
    local_fields = spins.local_fields(vector)

    def term(block: slice) -> NDArray[Any]:
        x, shares = np.ascontiguousarray(spins.x[:, block]), spins.shares[block]
        f = local_fields(x)
        expected = np.tanh(f)
        residuals = spins.residuals(x, expected)
        # -ln P = ln(2 / (1 + |tanh f|)), and 2 |f| more where the spin opposes its field.
        f *= residuals + expected
        opposed = np.minimum(f, 0, out=f).sum(axis=0, dtype=float)
        np.abs(expected, out=expected)
        expected += 1
        expected /= 2
        # Sums in single precision would hide the last steps' gains from the line search.
        loss = -shares @ (np.log(expected, out=expected).sum(axis=0, dtype=float) + 2 * opposed)
        squares = shares @ np.einsum("in,in->n", residuals, residuals)
        residuals *= shares.astype(spins.dtype)
        return np.append(spins.graph.scores(residuals, x), [loss, squares])

    sums = spins.total(term)
    return sums[-2] / 2, -sums[:-2] / 2, sums[-1] / (4 * spins.graph.n_units)


def independent(spins: Spins, penalty: Penalty) -> FloatArray:
    """The vector of spins that are not coupled."""
    means = spins.means * (1 - 1 / (penalty.worth + 1))
    return np.append(np.zeros(spins.graph.n_edges), np.arctanh(means))


def maximize(
    spins: Spins, penalty: Penalty, sigmas: float, max_steps: int, report: Report
) -> FloatArray:
    """L-BFGS, until no gradient exceeds `sigmas` times its statistical noise."""
    graph, start = spins.graph, independent(spins, penalty)
    variances = 1 - np.tanh(graph.split(start)[1]) ** 2
    curvature = np.append(variances[graph.lower] * variances[graph.upper], variances / 2)
    scale = (curvature + penalty.ridge) ** -0.5
    # With L1, J is the difference of two parts that are not negative, whose bounds give exact 0.
    n_split = graph.n_edges if penalty.l1 else 0
    slopes = penalty.l1 * scale[:n_split]
    error = math.nan

    def vector_of(z: FloatArray) -> FloatArray:
        vector = z[n_split:].copy()
        vector[:n_split] -= z[:n_split]
        return np.asarray(vector * scale)

    def objective(z: FloatArray) -> tuple[float, FloatArray]:
        nonlocal error
        vector = vector_of(z)
        loss, gradient, error = evaluate(spins, vector)
        pull = penalty.ridge * vector
        loss += pull @ vector / 2 + slopes @ (z[:n_split] + z[n_split : 2 * n_split])
        gradient = (gradient + pull) * scale
        negative = slopes - gradient[:n_split]
        gradient[:n_split] += slopes
        return loss, np.append(negative, gradient)

    lowest = np.repeat([0, -np.inf], [2 * n_split, graph.size - n_split])
    tolerance = sigmas / math.sqrt(penalty.worth)
    found = optimize.minimize(
        objective,
        np.append(np.zeros(n_split), start / scale),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(lowest, np.inf) if n_split else None,
        callback=lambda z: report(vector_of(z), error),
        options={"maxiter": max_steps, "gtol": tolerance, "ftol": 0, "maxls": 10},
    )
    return vector_of(found.x)
