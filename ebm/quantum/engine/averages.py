"""Averages over |psi|^2 with their errors: by a full sum where that is cheap, else by sampling."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, count
from ebm.kernels.vectors import LANES
from ebm.quantum.ansatz import Ansatz
from ebm.quantum.engine.ensembles import MAX_STATES, Chains, FullSum
from ebm.quantum.engine.wave import Wave, from_blocks
from ebm.quantum.operators.terms import Sites, elements
from ebm.quantum.space import Space
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers
from ebm.stats.analysis import analyze
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate

DEFAULT_SAMPLES = 2**14
WARM_UP = 128  # sweeps

# Work is counted in about nanoseconds.
_CHEAP_SUM = 1e9
_BUDGET = 3e10
_BATCH_WORK = 1e8
_BATCH_VALUES = 2**21
_N_CHAINS = 64


@dataclass(frozen=True)
class Sampling:
    """What a user may fix. None leaves it open."""

    n_samples: int | None = None
    n_chains: int | None = None
    full_sum: bool | None = None

    @staticmethod
    def checked(space: Space, n_samples: Any, n_chains: Any, full_sum: Any) -> "Sampling":
        if full_sum not in (None, True, False):
            raise TypeError(f"full_sum must be True, False or None, not {full_sum!r}.")
        n_samples = None if n_samples is None else count("n_samples", n_samples, least=2)
        n_chains = None if n_chains is None else count("n_chains", n_chains)
        if full_sum and (n_samples or n_chains):
            raise ValueError("A full sum draws no samples. Leave out n_samples and n_chains.")
        if n_samples and n_chains and n_chains > n_samples:
            raise ValueError(f"n_chains={n_chains} is more than n_samples={n_samples}.")
        if full_sum and space.dimension > MAX_STATES:
            raise ValueError(
                f"{space} has about 10^{math.log10(space.dimension):.0f} states, but a full sum "
                f"takes at most {MAX_STATES:,}. Leave out full_sum."
            )
        return Sampling(n_samples, n_chains, False if n_samples or n_chains else full_sum)

    def sums(self, space: Space, cost: float) -> bool:
        """Whether to sum, given the work for one configuration."""
        if self.full_sum is None:
            return space.dimension <= min(MAX_STATES, _CHEAP_SUM / cost)
        return self.full_sum

    def sums_orbits(self, ansatz: Ansatz, n_samples: int) -> bool:
        """Whether to sum over the orbits of a state's symmetries, rather than draw that many."""
        if self.full_sum is None:
            group, flips = ansatz.invariance
            affordable = 4 * n_samples * len(group) * (1 + flips)
            return ansatz.space.dimension <= min(affordable, MAX_STATES)
        return self.full_sum


class Quantity(NamedTuple):
    """function(mean of series 0, mean of series 1, ...), for each of several items.

    `values` takes one array of configurations for each state, and gives (series, n, item).
    """

    values: Callable[..., FloatArray]
    n_series: int
    n_items: int
    cost: float  # for one configuration
    function: Callable[..., Any] = np.positive
    flipped: Sites = ()  # chains that never flip these sites miss a part of the answer
    resolution: float = 0.0
    review: Callable[[Estimate, int], Estimate] | None = None  # of a result from so many samples


def exactly(value: Any) -> Estimate:
    ones = np.ones(np.shape(value))
    return Estimate(value, 0 * ones, ones / 2, ones, ones > 0).map(np.asarray)


def summed(wave: Wave, states: FullSum, quantity: Quantity, workers: Workers) -> Estimate:
    nothing = elements([], wave.ansatz.space, wave.dtype)
    weights = states.weigh(wave.measure(states.blocks, nothing, workers))
    spins, size = from_blocks(states.blocks), _batch(quantity)
    means: Any = sum(
        weights[start : start + size] @ quantity.values(spins[start : start + size])
        for start in range(0, len(spins), size)
    )
    return exactly(quantity.function(*means))


def sampled(
    waves: Sequence[tuple[Wave, Sequence[Sites]]],
    quantity: Quantity,
    sampling: Sampling,
    rng: np.random.Generator,
    workers: Workers,
    least: int = DEFAULT_SAMPLES,
    budget: float | None = None,
    power: float = 1.0,
) -> Estimate:
    """From new chains for each wave, which comes with the hints for its moves.

    Without `n_samples` it takes `least`, and starts over with more while the verdict is bad.
    The chains follow |psi|^2 to that `power`.
    """
    n_samples = sampling.n_samples or least
    n_chains = sampling.n_chains or min(_N_CHAINS, max(n_samples // 128, LANES), n_samples)
    walkers = [(w, Chains(w.ansatz, hints, n_chains, 0, rng)) for w, hints in waves]
    cost = quantity.cost + sum(w.sweep_cost() for w, _ in waves) / LANES
    step = max(_batch(quantity._replace(cost=cost)) // n_chains, 1)
    budget = _BUDGET if budget is None else budget
    n_warm_up, n_sweeps = WARM_UP, -(-n_samples // n_chains)
    while True:
        bins = Bins(quantity.n_series, n_chains, quantity.n_items)
        for wave, chains in walkers:
            chains.power = power
            chains.warm_up(wave, n_warm_up, workers)
        for start in range(0, n_sweeps, step):
            size = min(step, n_sweeps - start)
            drawn = [chains.draw(wave, size, workers) for wave, chains in walkers]
            values = quantity.values(*(spins.reshape(size * n_chains, -1) for spins in drawn))
            bins.add(values.reshape(quantity.n_series, size, -1).swapaxes(0, 1).copy())
        estimate = analyze(
            bins, quantity.function, resolution=quantity.resolution, trust_constant=True
        )
        if not all(chains.moved[list(quantity.flipped)].all() for _, chains in walkers):
            estimate = replace(estimate, converged=np.zeros(quantity.n_items, bool))
        if quantity.review:
            estimate = quantity.review(estimate, n_sweeps * n_chains)
        n_warm_up, n_sweeps = 0, 4 * n_sweeps
        if sampling.n_samples or estimate.converged.all() or n_sweeps * n_chains * cost > budget:
            return estimate


def warn_unless_converged(estimate: Estimate, sampling: Sampling) -> None:
    """Called by a public function."""
    if sampling.n_samples is None and not np.all(estimate.converged):
        warnings.warn(
            "The chains are frozen, mix slowly or rarely meet what is measured, and the budget is "
            "used up. The estimate is marked as not converged; give n_samples for a longer run.",
            ConvergenceWarning,
            stacklevel=3,
        )


def _batch(quantity: Quantity) -> int:
    """Configurations at once: few enough for the memory and for Ctrl-C."""
    size = min(_BATCH_WORK / quantity.cost, _BATCH_VALUES / quantity.n_series / quantity.n_items)
    return LANES * max(min(int(size), 2**16) // LANES, 2)


def joined(real: Estimate, imaginary: Estimate) -> Estimate:
    """A complex estimate. Its error is the distance expected from the true value."""
    value: NDArray[Any] = real.value + 1j * imaginary.value
    return Estimate(
        value,
        np.hypot(real.error, imaginary.error),
        np.maximum(real.tau, imaginary.tau),
        np.maximum(real.r_hat, imaginary.r_hat),
        real.converged & imaginary.converged,
    )
