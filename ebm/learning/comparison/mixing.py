"""How long plain Gibbs sweeps at T = 1 take to forget the visible state."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ebm.arguments import FloatArray
from ebm.learning.comparison.sizes import n_parameters
from ebm.learning.data import Data
from ebm.learning.scoring.result import independent
from ebm.models.two_state import TwoStateModel
from ebm.sampling.run import Run
from ebm.sampling.sample import sample
from ebm.stats import Estimate

_N_CHAINS, _N_BLOCKS = 128, 8
_SETTLING = 64  # sweeps in which the hidden units adapt to the start
_SHORTEST, _LONGEST = 16, 1024  # sweeps in a block
_GROWTH = 4
_WORK = 4e9  # of one attempt, in about nanoseconds
_SPAN = 5  # tau that a block must last
_PRECISION = 0.15  # relative error at which to stop


def mixing_time(
    model: TwoStateModel, law: Data, rng: np.random.Generator, threads: int | None
) -> Estimate:
    """tau = 1/2 + sum_{t > 0} C(t) / C(0), where C(t) = sum_i Cov(v_i(0), v_i(t)).

    Chains start from the machine's own law, so those that are stuck in different valleys disagree.
    Then the estimate is not converged, and its value is a lower bound.
    """
    gibbs: Callable[..., Run] = partial(
        sample, model, 1.0, method="gibbs", warmup=0, seed=rng, threads=threads, progress=False
    )
    n_visible, length = model.n_visible, _SHORTEST
    states = model.layers[0].from_bits(law.values[rng.choice(len(law), _N_CHAINS, p=law.shares)])
    if model.n_hidden:
        states = gibbs(n_sweeps=_SETTLING, clamp=(np.arange(n_visible), states)).states
    block_work = _N_CHAINS * _N_BLOCKS * (20 * model.n_units + n_parameters(model) / 10)
    longest = min(_LONGEST, _WORK / block_work)

    def attempt() -> tuple[FloatArray, FloatArray]:
        nonlocal states
        means = np.empty((_N_CHAINS, _N_BLOCKS, n_visible))
        for block in range(_N_BLOCKS):
            run = gibbs(n_sweeps=length, start=states, keep_every=1)
            means[:, block], states = (run.samples[..., :n_visible] > 0).mean(axis=1), run.states
        return _taus(means, length)

    while True:
        near, whole = attempt()
        tau, excess = _over_chains(near), _over_chains(whole - near)
        # A few stuck chains make the excess large, but also its error.
        mixes = excess.value <= min(3 * excess.error, tau.value / 2) and _SPAN * tau.value <= length
        if (mixes and tau.error <= _PRECISION * tau.value) or length * _GROWTH > longest:
            break
        length *= _GROWTH
    # Low values pass those tests more often, so the answer comes from new sweeps.
    return _over_chains(attempt()[0]) if mixes else _over_chains(whole, converged=False)


def _taus(means: FloatArray, length: int) -> tuple[FloatArray, FloatArray]:
    """Each chain's tau within a block, and over its whole length, from (chain, block, unit).

    The variance of a block's mean and twice its covariance with the next weigh C(t) fully up to
    the block's length. Windows fitted to each unit's own noise, as in `ebm.stats`, would share a
    bias that is larger than the error of their average.
    """
    center = means.mean(axis=(0, 1))
    deviations, variance = means - center, (center * (1 - center)).sum()
    if not variance:  # a law with one state has nothing to forget
        return np.full(len(means), 0.5), np.full(len(means), 0.5)
    own = np.square(deviations).sum(axis=2).mean(axis=1)
    onward = (deviations[:, 1:] * deviations[:, :-1]).sum(axis=2).mean(axis=1)
    whole = _N_BLOCKS * np.square(deviations.mean(axis=1)).sum(axis=1)
    return (own + 2 * onward) * length / (2 * variance), whole * length / (2 * variance)


def _over_chains(values: FloatArray, converged: bool = True) -> Estimate:
    return independent(values.mean(), values.std(ddof=1) / math.sqrt(len(values)), converged)
