"""New rows from a machine: exact draws, or annealed chains picked by their weights."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ebm import seeds
from ebm.arguments import FloatArray, IntArray, choice, count, require_memory
from ebm.learning.datasets import remembers
from ebm.learning.scoring.marginal import MOST_WORK, Marginal
from ebm.models.interface import Model
from ebm.sampling.chains import Bits
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers
from ebm.thermo.anneal import plan
from ebm.thermo.anneal.request import AnnealRequest, checked_request

_CHEAP = 1e9  # work that nobody waits for, in about nanoseconds
_ROWS_IN_BUDGET = 1000  # beyond these, the budget grows with the rows
_BLOCK = 2**22  # units of all chains that run together
_MOST_KEPT = 2**26  # bytes of ancestors, unless the rows themselves need more


def generate(
    model: Model,
    n_rows: int,
    *,
    method: str = "auto",
    n_steps: int | None = None,
    base: str = "auto",
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> NDArray[np.int32]:
    """Draws from P(v) at T = 1, in the model's units, of shape (n_rows, n_visible).

    Parameters
    ----------
    method
        "exact"; "anneal", which picks among annealed chains by their weights, so that valleys
        between which no chain moves get their shares; or "auto", which is exact where cheap.
    n_steps, base
        As in `ebm.log_partition`. By default the ladder grows until its weights can be trusted,
        and a `ConvergenceWarning` says if the budget ran out. With `n_steps`, nothing is checked.
    seed, threads, progress
        As for `ebm.sample`.

    Examples
    --------
    >>> twins = ebm.Ising.from_couplings([[0, 9], [9, 0]])
    >>> np.unique(generate(twins, 100, seed=0), axis=0).tolist()
    [[-1, -1], [1, 1]]
    """
    choice("method", method, ("auto", "exact", "anneal"))
    request = checked_request(
        model, 1.0, method, base, None, n_steps, None, seed, threads, progress
    )
    checked, n_rows = request.checked, count("n_rows", n_rows)
    require_memory(n_rows * (16 * checked.n_units + 64), f"n_rows={n_rows:,}", "Ask for fewer.")
    marginal = Marginal(checked).given(np.arange(0))
    is_exact = marginal.work(1) <= {"auto": _CHEAP, "exact": MOST_WORK / 3}.get(request.method, 0)
    if method == "exact" and not is_exact:
        raise ValueError(
            f"Exact draws would list the states of {marginal.n_listed} interacting units, which is "
            'too many. Use method="auto".'
        )
    rng = seeds.generator(request.seed, "generate")
    with Workers(threads) as workers, Progress(progress) as bar:
        if is_exact:
            bits = marginal.posterior(np.zeros((1, 0), np.int8), n_rows, workers, rng)[1][:, 0]
        else:
            bits = _annealed(replace(request, method="anneal"), n_rows, Loop(workers, bar), rng)
    return checked.layers[0].from_bits(bits[:, : checked.n_visible])


def _annealed(request: AnnealRequest, n_rows: int, loop: Loop, rng: np.random.Generator) -> Bits:
    outcome = plan.first_trusted(plan.outcomes(request, loop, rng))
    _, result, annealer = outcome
    work = plan.WORK / 2 * max(n_rows / _ROWS_IN_BUDGET, 1)
    bits, shares = _ancestors(outcome, 2 * n_rows, work)
    marks = (np.arange(n_rows) + rng.random()) / n_rows
    parents = np.minimum(shares.cumsum().searchsorted(marks, side="right"), len(bits) - 1)
    bits, size = bits[parents], 1 / np.square(shares).sum()

    # Copies of one ancestor drift apart at T = 1.
    n_sweeps = int(np.clip(work / annealer.cost(n_rows), 1, result.n_steps))
    step = max(_BLOCK // annealer.n_units, 1)
    loop.progress.begin("rows", 0, 1)
    for start in range(0, n_rows, step):
        chains = annealer.start(bits[start : start + step])
        annealer.sweep(chains, np.full(n_sweeps, annealer.scale), [])
        bits[start : start + step] = chains.bits()

    trouble = None
    if not result.converged.all():
        trouble = "the anneal did not converge, so separate valleys may have the wrong shares"
    elif size < n_rows and _copies_resemble(bits[:, : request.checked.n_visible], parents):
        trouble = f"the rows stem from about {size:.0f} independent chains, and are correlated"
    if trouble and request.is_open:
        warnings.warn(
            f"Within the default budget, {trouble}. Ask for fewer rows in each call, or give "
            f"n_steps above {result.n_steps:,} with base={outcome.attempt.base!r}.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return bits[rng.permutation(n_rows)]


def _ancestors(outcome: plan.Outcome, wanted: int, work: float) -> tuple[Bits, FloatArray]:
    """Annealed states and their shares, of the `wanted` effective number if the work allows."""
    attempt, result, annealer = outcome
    states, log_weights = [result.states], result.log_weights
    one_chain = len(result.beta) * annealer.cost(attempt.n_chains) / attempt.n_chains
    n_cheap = min(_CHEAP / one_chain, _MOST_KEPT / (annealer.n_units + 32))
    left = int(min(work / one_chain, max(4 * wanted, n_cheap)))
    while True:
        shares: FloatArray = softmax(log_weights)
        size = 1 / np.square(shares).sum()
        if size >= wanted or left <= 0:
            return np.concatenate(states), shares
        n_chains = max(int(len(shares) * (wanted / size - 1)), attempt.n_chains // 4)
        n_chains = min(n_chains, left, max(_BLOCK // annealer.n_units, 1))
        annealer.loop.progress.begin("more chains", 0, 1)
        chains = annealer.start(annealer.random_bits(n_chains))
        log_weights = np.append(log_weights, annealer.log_weights(chains, result.beta))
        states.append(chains.bits())
        left -= n_chains


def _copies_resemble(bits: Bits, parents: IntArray) -> bool:
    """Whether two rows of one ancestor overlap more than two of different ones."""
    _, first, counts = np.unique(parents, return_index=True, return_counts=True)
    first = first[counts > 1]
    return len(first) < 2 or remembers(bits[first[:, None] + np.arange(2)] > 0)
