"""Averages over realisations of disorder."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any

import numpy as np

from ebm.arguments import count
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.seeds import Seed, generator, settle
from ebm.thermo.disorder.quenched import DisorderAverage
from ebm.thermo.disorder.realization import Realization, realize

_SEED_LIMIT = 2**31  # other libraries take such seeds too


def disorder_average(
    measure: Callable[[int], Any],
    n_samples: int = 100,
    seed: Seed = 0,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Any:
    """The mean of `measure` over realisations of disorder, with the error from their scatter.

    Parameters
    ----------
    measure
        Takes an int seed, which may serve both the disorder and the dynamics. Returns a number, an
        array, an `Estimate` or a dict of these, with the same keys and shapes each time.
    n_samples
        A longer average begins with the same samples.
    executor
        Any `concurrent.futures` executor. The result is the serial one, bit for bit.
    progress
        By default, one bar shows in terminals and notebooks, and none for the calls in `measure`.

    Returns
    -------
    A `DisorderAverage`, or a dict of them. Samples that did not converge stay in, since dropping
    the hard ones would bias the mean, and are listed in `.unconverged`.

    Notes
    -----
    An exception, or Ctrl-C, carries the work done so far: `.finished` maps seeds to values, and
    `.partial` is their average, or None for fewer than two.

    Examples
    --------
    >>> def measure(seed):
    ...     glass = ebm.edwards_anderson(ebm.lattice.chain(8), seed=seed)
    ...     return ebm.sample(glass, T=[1.0, 2.0], seed=seed).energy_per_site
    >>> average = disorder_average(measure, n_samples=5)
    >>> average.samples.shape, average.unconverged
    ((5, 2), [])
    """
    if not callable(measure):
        raise TypeError(f"measure must be a function of a seed, not a {type(measure).__name__}.")
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
        raise TypeError(
            f"executor must be None or an executor like ProcessPoolExecutor(4), not {executor!r}."
        )
    seed = settle(seed)
    seeds = _sample_seeds(seed, count("n_samples", n_samples, least=2))
    finished: dict[int, Realization] = {}
    futures: dict[int, Future[Realization]] = {}
    with Progress(progress, "samples") as bar:
        bar.begin("disorder", 0, 1)
        bar.plan(len(seeds))
        try:
            if executor is not None:
                for each in seeds:
                    futures[each] = executor.submit(realize, measure, each)
            for each in seeds:
                _keep(finished, each, futures[each].result() if futures else realize(measure, each))
                bar.advance(1)
        except BaseException as error:
            _rescue(error, seed, seeds, finished, futures)
            raise
    if warned := [each for each in seeds if finished[each].has_warned]:
        warnings.warn(
            f"Runs did not converge in {len(warned)} of {len(seeds)} samples, first in "
            f"measure({warned[0]}). They stay in the average, since dropping them would bias it. "
            "See .unconverged for the seeds, and give the runs a larger warmup and n_sweeps.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return _average(seed, finished)


def _sample_seeds(seed: Seed, n_samples: int) -> list[int]:
    """An odd stride never repeats a seed, as random draws would. Generators hash them anyway."""
    first, stride = generator(seed, "disorder_average").integers(_SEED_LIMIT, size=2).tolist()
    return [(first + k * (stride | 1)) % _SEED_LIMIT for k in range(n_samples)]


def _keep(finished: dict[int, Realization], seed: int, sample: Realization) -> None:
    first = next(iter(finished.values()), sample)
    if sample.layout != first.layout:
        raise ValueError(
            f"measure({seed}) returned shape {sample.layout}, but earlier samples have "
            f"{first.layout}. Return the same keys and shapes for every seed."
        )
    finished[seed] = sample


def _average(seed: int | np.random.SeedSequence, finished: dict[int, Realization]) -> Any:
    samples = list(finished.values())
    averages = {
        key: DisorderAverage.from_samples(
            seed,
            tuple(finished),
            np.array([sample.values[key] for sample in samples]),
            np.array([sample.verdicts[key] for sample in samples]),
        )
        for key in samples[0].values
    }
    return samples[0].as_given(averages)


def _rescue(
    error: BaseException,
    seed: int | np.random.SeedSequence,
    seeds: list[int],
    finished: dict[int, Realization],
    futures: dict[int, Future[Realization]],
) -> None:
    """Stop the waiting samples, and attach the finished ones to the exception."""
    index = min(len(finished), len(seeds) - 1)
    for future in futures.values():
        future.cancel()
    for each, future in futures.items():
        if future.done() and not future.cancelled() and future.exception() is None:
            with suppress(ValueError):
                _keep(finished, each, future.result())
    vars(error).update(
        finished={each: sample.as_given(sample.values) for each, sample in finished.items()},
        partial=_average(seed, finished) if len(finished) > 1 else None,
    )
    error.add_note(
        f"disorder_average stopped at sample {index}, measure({seeds[index]}). This exception "
        f"holds the {len(finished)} finished samples as .finished, and their average as .partial; "
        "at a prompt, use sys.last_value.partial."
    )
