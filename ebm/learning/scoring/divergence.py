"""The exact Kullback-Leibler divergence from data, or from a known model, to a machine."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, softmax

from ebm.arguments import require_positive_temperature, temperature
from ebm.exact.enumeration import counted_states
from ebm.exact.solvers import is_within, solve
from ebm.learning.data import Data, checked_data
from ebm.learning.scoring.marginal import MOST_WORK, Marginal, log_mean_exp
from ebm.learning.scoring.score import STATE_WORK
from ebm.models.interface import CheckedModel, Model, checked_model
from ebm.models.layers import Layer
from ebm.sampling.workers import Workers, serial_blas

_BLOCK = 2**16  # visible states


def kl_divergence(
    model: Model,
    truth: Any,
    *,
    weights: ArrayLike | None = None,
    T: float | None = None,
    threads: int | None = None,
) -> float:
    """D(truth || model) = sum_v p(v) ln(p(v) / P(v)) over the visible units, exactly, in nats.

    Parameters
    ----------
    model
        The machine, whose law P is taken at T = 1 and summed over its hidden units.
    truth
        Rows (n_rows, n_visible) in the model's units, whose frequencies are p. Or a model with as
        many visible units, of either type: -1 stands for 0.
    weights
        (n_rows,), if `truth` is rows.
    T
        The temperature of `truth`, if it is a model. By default 1.

    Examples
    --------
    >>> coins = ebm.BoltzmannMachine.from_weights(np.zeros((2, 2)))
    >>> round(kl_divergence(coins, [[0, 0], [1, 1]]), 6)  # ln 2
    0.693147
    >>> round(kl_divergence(coins, ebm.Ising(ebm.lattice.chain(2)), T=2.0), 6)
    0.110944
    """
    checked = checked_model(model)
    source = _checked_truth(checked, truth, weights, T)
    T = 1.0 if T is None else temperature("T", T)
    require_positive_temperature(T, "The law of truth")
    if not is_in_reach(checked, source):
        raise ValueError(
            f"An exact KL divergence is out of reach for {checked.n_visible} visible and "
            f"{checked.n_units - checked.n_visible} hidden units. From rows it needs an exact ln Z "
            "and few interacting hidden units; from a model, about 28 visible units at most. "
            "Use ebm.log_likelihood, which differs from -KL by the entropy of the truth alone."
        )
    with Workers(threads) as workers, serial_blas():
        if isinstance(source, Data):
            divergence = _from_rows(checked, source.merged(), workers)
        else:
            divergence = _from_model(Marginal(checked), Marginal(source, T), workers)
    return max(divergence, 0.0)  # against rounding, where the two laws agree


def is_in_reach(model: CheckedModel, truth: Data | CheckedModel, work: float = MOST_WORK) -> bool:
    """Whether the divergence is defined and takes at most about `work` nanoseconds."""
    if isinstance(truth, Data):
        if truth.is_grey or Marginal(model).work(len(truth.merged())) > work:
            return False
        return is_within(model, work / STATE_WORK)
    n_states = 2.0 ** min(model.n_visible, 100)
    return sum(Marginal(each).work(n_states) for each in (model, truth)) <= work


def _checked_truth(
    model: CheckedModel, truth: Any, weights: ArrayLike | None, T: float | None
) -> Data | CheckedModel:
    # A DataFrame may have a column of any name, but none that can be called.
    if callable(getattr(truth, "energy", None)):
        if weights is not None:
            raise ValueError("truth is a model, which has no rows to weigh. Leave out weights.")
        if (source := checked_model(truth)).n_visible != model.n_visible:
            raise ValueError(
                f"truth has {source.n_visible} visible units, but the model has {model.n_visible}."
            )
        return source
    if T is not None:
        raise ValueError("T is the temperature of a true model, but truth is rows. Leave out T.")
    if (data := checked_data("truth", truth, model.layers[0], weights)).is_grey:
        raise ValueError(
            "truth holds grey levels, but frequencies need rows of 0 and 1. Round or draw them, "
            "or use ebm.log_likelihood."
        )
    return data


def _from_rows(model: CheckedModel, data: Data, workers: Workers) -> float:
    log_p = Marginal(model).log_weights(data.values, workers) - solve(model, 1.0).log_partition
    return float(-entr(data.shares).sum() - data.shares @ log_p)


def _from_model(machine: Marginal, truth: Marginal, workers: Workers) -> float:
    """One pass over the visible states gives both normalisations and the mean log ratio."""
    n_visible, parts = truth.model.n_visible, []
    for start in range(0, 2**n_visible, _BLOCK):
        numbers = np.arange(start, min(start + _BLOCK, 2**n_visible))
        bits = counted_states(numbers, n_visible, Layer(n_visible, "binary"), np.int8)
        p, q = truth.log_weights(bits, workers), machine.log_weights(bits, workers)
        parts.append((log_mean_exp(p), log_mean_exp(q), softmax(p) @ (p - q)))
    p, q, ratios = np.transpose(parts)
    return float(softmax(p) @ ratios - log_mean_exp(p) + log_mean_exp(q))
