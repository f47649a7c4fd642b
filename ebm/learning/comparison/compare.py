"""Training several machines alike, and scoring them side by side."""

import warnings
from collections.abc import Mapping
from typing import Any

from ebm import seeds
from ebm.arguments import count
from ebm.learning.comparison.entry import entries
from ebm.learning.comparison.length import common_length
from ebm.learning.comparison.request import checked_request
from ebm.learning.comparison.result import Comparison
from ebm.learning.comparison.scores import Examiner, Scores
from ebm.learning.comparison.sizes import n_parameters
from ebm.learning.comparison.terms import Terms
from ebm.models.interface import Model
from ebm.models.two_state import TwoStateModel
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning


def compare(
    machines: Mapping[str, TwoStateModel],
    train: Any,
    test: Any = None,
    *,
    n_seeds: int = 3,
    truth: Model | None = None,
    T: float | None = None,
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Train machines with one number of updates and one batch size, and tabulate their scores.

    Ctrl-C returns the machines that are finished, if there are any.

    Parameters
    ----------
    machines
        Names and machines with the same number of visible units, each 0/1 or ±1.
    train, test
        (n_rows, n_visible), as 0/1 or ±1 whatever the machines' units. Without `test`, the
        training rows are scored. The test rows have no say in the training or its length.
    n_seeds
        Trainings of each machine.
    truth, T
        The model behind the rows, and its temperature, by default 1. KL divergences are from its
        law, or without it from the frequencies of the scored rows.
    seed, threads, progress
        As for `ebm.fit`.
    **options
        Other arguments of `ebm.fit`, for all machines. Without `n_updates` or `epochs`, a small
        sample gets the length that costs the machines least on held-out or `validation` rows.

    Examples
    --------
    >>> machines = {"pairs": ebm.BoltzmannMachine(3), "restricted": ebm.RBM(3, 4)}
    >>> result = compare(machines, ebm.datasets.parity(3), n_updates=500, n_seeds=2, seed=0)
    >>> result.best, round(result["pairs"].kl.value, 2)  # pairs miss one bit, ln 2
    ('restricted', 0.69)
    """
    request = checked_request(machines, train, test, truth, T, options, threads)
    n_seeds, seed = count("n_seeds", n_seeds), seeds.settle(seed)
    terms = Terms(request, seed)
    examine = Examiner(request, seeds.generator(seed, "compare: rows"))
    n_updates = terms.n_updates
    if n_updates is None:
        n_updates = common_length(request, terms, seed, progress)
    scored: dict[str, list[Scores]] = {}
    with Progress(progress, "updates") as bar:
        try:
            for name in request.machines:
                terms.warm_up(name)
                trials = []
                for number in range(n_seeds):
                    bar.begin(name, len(scored) * n_seeds + number, len(machines) * n_seeds)
                    rng = seeds.generator(seed, f"compare: scores {number} of {name}")
                    trials.append(examine(terms.train(name, number, n_updates, bar), rng))
                scored[name] = trials
        except KeyboardInterrupt:
            if not scored:
                raise
    sizes = {name: n_parameters(model) for name, model in request.machines.items()}
    rows = "training" if test is None else "test"
    result = Comparison(
        entries=entries(scored, sizes, examine.rows),
        n_updates=n_updates,
        batch_size=terms.batch_size or len(request.train),
        n_seeds=n_seeds,
        scored=rows,
        n_rows=len(examine.rows),
        kl_from=f"the {rows} rows" if truth is None else f"the true model at T = {request.T:g}",
        unfinished=tuple(name for name in request.machines if name not in scored),
        seed=seed,
    )
    _warn_if_doubtful(result)
    return result


def _warn_if_doubtful(result: Comparison) -> None:
    doubtful = [entry for entry in result.entries if not entry.log_likelihood.converged]
    if doubtful:
        details = " ".join(f"{entry.name!r}: {'; '.join(entry.problems)}." for entry in doubtful)
        warnings.warn(
            f"Some likelihoods cannot be trusted. {details} After divergence, use a lower "
            "learning_rate; otherwise score result.fits by ebm.log_likelihood with more n_steps.",
            ConvergenceWarning,
            stacklevel=3,
        )
