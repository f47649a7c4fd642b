"""How far a machine's means and pair correlations, in spins, lie from those of some rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ebm.arguments import FloatArray
from ebm.exact.enumeration import counted_states
from ebm.learning.comparison.doubts import with_verdict
from ebm.learning.data import Data
from ebm.learning.scoring.generation import generate
from ebm.learning.scoring.marginal import Marginal
from ebm.learning.scoring.result import independent
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel
from ebm.sampling.workers import Workers, serial_blas
from ebm.stats import Estimate

_MOST_LISTED, _CHEAP = 18, 1e9  # visible units, and about nanoseconds
_DRAWN_UNITS, _FEWEST_DRAWS, _MOST_DRAWS = 2**19, 1000, 2**14
_N_GROUPS = 64
_BLOCK = 2**20  # values held at once, of rows and of moments


class Law(NamedTuple):
    """All visible states with their probabilities if `is_exact`, and otherwise draws of them."""

    rows: Data
    is_exact: bool
    converged: bool


def law_of(model: TwoStateModel, rng: np.random.Generator, threads: int | None) -> Law:
    n, marginal = model.n_visible, Marginal(model)
    if n <= _MOST_LISTED and marginal.work(2**n) <= _CHEAP:
        bits = counted_states(np.arange(2**n), n, Layer(n, "binary"), np.int8)
        with Workers(threads) as workers:
            shares = softmax(marginal.log_weights(bits, workers))
        return Law(Data(bits, shares, math.inf), True, True)
    n_rows = int(np.clip(_DRAWN_UNITS // model.n_units, _FEWEST_DRAWS, _MOST_DRAWS))
    rows, converged = with_verdict(
        lambda: generate(model, n_rows, seed=rng, threads=threads, progress=False)
    )
    return Law(Data((rows > 0).view(np.int8), np.ones(n_rows), n_rows), False, converged)


def squared_errors(law: Law, rows: Data) -> list[Estimate]:
    """The mean of (machine - rows)^2 over the <s_i>, and over the <s_i s_j> with i < j.

    Draws are dealt into groups, and only different groups are multiplied. So their noise, which
    would add to a square, averages out.
    """
    if law.is_exact:
        return [independent(each.item(), 0.0) for each in _products([law.rows], rows)]
    n = _N_GROUPS
    groups, estimates = [law.rows.subset(slice(k, None, n)) for k in range(n)], []
    for products in _products(groups, rows):
        sums = products.sum(axis=1) - products.diagonal()
        left_out = (sums.sum() - 2 * sums) / ((n - 1) * (n - 2))
        error = left_out.std() * math.sqrt(n - 1)
        estimates.append(independent(sums.sum() / (n * (n - 1)), error, law.converged))
    return estimates


def _products(groups: list[Data], rows: Data) -> list[FloatArray]:
    """Mean products of two groups' deviations from the rows: for the means, and for the pairs."""
    n = rows.values.shape[1]
    with serial_blas():
        means = 2 * (np.array([group.means() for group in groups]) - rows.means())
        pairs, step = np.zeros((len(groups),) * 2), max(_BLOCK // (n * len(groups)), 1)
        for first in range(0, n, step):
            strips = np.array([_pairs(group, first, step) for group in groups])
            strips -= _pairs(rows, first, step)
            pairs += strips @ strips.T
        return [means @ means.T / n, pairs / max(n * (n - 1) // 2, 1)]


def _pairs(data: Data, first: int, width: int) -> FloatArray:
    """<s_i s_j> for `width` units i from `first` on, and all j > i."""
    n, shares = data.values.shape[1] - first, data.shares
    sums, step = np.zeros((min(width, n), n)), max(_BLOCK // n, 1)
    for start in range(0, len(data), step):
        spins = 2.0 * data.values[start : start + step, first:] - 1
        sums += (spins[:, :width].T * shares[start : start + step]) @ spins
    return sums[np.triu_indices(len(sums), 1, n)]
