"""Training a machine on rows of data."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm import seeds
from ebm.learning.data import checked_data
from ebm.learning.history import History
from ebm.learning.inverse.infer import infer
from ebm.learning.parameters import checked_machine
from ebm.learning.result import Fit
from ebm.learning.training.defaults import auto_method
from ebm.learning.training.doubts import doubt
from ebm.learning.training.machine import Machine
from ebm.learning.training.request import DIRECT, checked_options
from ebm.learning.training.run import Epoch
from ebm.learning.training.study import Study
from ebm.models.two_state import TwoStateModel
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers, serial_blas


def fit(
    model: TwoStateModel,
    data: Any,
    *,
    method: str = "auto",
    weights: ArrayLike | None = None,
    validation: Any = None,
    patience: int | None = None,
    epochs: int | None = None,
    n_updates: int | None = None,
    n_starts: int | None = None,
    batch_size: int | None = None,
    k: int | None = None,
    n_chains: int | None = None,
    n_ladders: int | None = None,
    n_rungs: int | None = None,
    clamped_sweeps: int | None = None,
    optimizer: str | None = None,
    learning_rate: float | None = None,
    schedule: str | Callable[[float], float] | None = None,
    momentum: float | None = None,
    centered: bool | None = None,
    l1: float | None = None,
    l2: float | None = None,
    callback: Callable[[Epoch], object] | None = None,
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Raise the likelihood of the data, along d ln P / d J_ij = <x_i x_j>_data - <x_i x_j>_model.

    With only the data given, it picks the method, the start, the rate and the length. Ctrl-C
    returns the training so far.

    Parameters
    ----------
    model
        The machine to start from. Its nonzero couplings are the edges that are trained. Unless
        `learning_rate` is given, a new one first gets fields for the data's means, and random
        hidden weights.
    data
        (n_rows, n_visible): an array, lists or a DataFrame, in the model's units. For 0/1 units,
        values between are probabilities.
    method
        Where the model's averages come from: "exact", a sum over states; "cd", chains that begin
        at the data; "pcd", chains that persist; "tempering", persistent chains with hotter twins.
        "pseudolikelihood" and "mean-field" solve for the couplings of a model without hidden
        units, and give their errors.
    weights
        One for each row. Whole numbers count repetitions, and others are relative.
    validation
        Rows that are scored during the training. If the length is left open, they choose it.
    patience
        Stop after this many epochs without a better validation score, and return the best.
    epochs, n_updates
        The length, in passes over the data or in steps.
    n_starts
        Random starts to try for a new machine, even with a `learning_rate`. The best after a tenth
        of the length is trained. By default 10 for small machines with hidden units, else 1.
    batch_size
        Rows in a step: 100, or all of them for "exact".
    k, n_chains
        Sweeps in a step, and persistent chains at T = 1.
    n_ladders, n_rungs
        For "tempering", the chains that have hotter twins, and the temperatures of each.
    clamped_sweeps
        Sample the hidden units given each row, with this many sweeps. By default that is done only
        where more than 10 hidden units interact.
    optimizer
        "adam", the default, or "sgd" for plain gradient steps.
    learning_rate, schedule
        The rate is `learning_rate` times a factor: "bell" (Adam's default), "cosine" and "linear"
        fall from 1 to 0; "constant" (the default of "sgd"); or a function of the share done.
    momentum, centered
        A centred gradient measures each unit from its mean in the data, which Adam does by
        default. Momentum is 0, but 0.9 for Adam on the exact gradient.
    l1, l2
        The mean log-likelihood is lowered by l1 sum |J| + l2 / 2 sum J^2.
    callback
        Called with an `Epoch` for each row of the history. A true result stops the training.
    seed
        One seed gives the same bits on any number of threads.
    threads
        By default, one for each core that the process may use.
    progress
        By default, a bar shows in terminals and notebooks.

    Examples
    --------
    >>> rows = [[1, 1], [1, 1], [1, 1], [0, 0], [0, 0], [0, 0], [0, 1], [1, 0]]
    >>> result = fit(ebm.BoltzmannMachine(2, seed=0), rows, seed=0)
    >>> ebm.exact.probabilities(result.model, T=1.0).round(3).tolist()
    [0.375, 0.125, 0.125, 0.375]
    """
    options = {name: value for name, value in locals().items() if name not in _NOT_OPTIONS}
    began = time.perf_counter()
    layer, given = checked_machine(model).layers[0], checked_options(method, options)
    rows, seed = checked_data("data", data, layer, weights), seeds.settle(seed)
    if validation is not None:
        given["validation"] = checked_data("validation", validation, layer)
    rows, rng = rows.reweighted(rows.weights), seeds.generator(seed, "fit")
    is_auto = method == "auto"
    if method not in DIRECT:
        machine = Machine(model)
        method = auto_method(machine, rows, given) if is_auto else method
    if method in DIRECT:
        l1, l2 = given.get("l1"), given.get("l2")
        found = infer(model, rows.drawn(rng), method, l1, l2, threads, progress)
        return replace(found, seed=seed)
    with Workers(threads) as workers, Progress(progress, "updates") as bar, serial_blas():
        study = Study(machine, rows, method, is_auto, given, rng)
        result = _train(study, Loop(workers, bar), began)
        with suppress(KeyboardInterrupt):  # the training is worth more than its check
            if message := doubt(result, rows, rng, workers):
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return replace(result, seed=seed)


_NOT_OPTIONS = "model", "data", "method", "weights", "seed", "threads", "progress"


def _train(study: Study, loop: Loop, began: float) -> Fit:
    try:
        with np.errstate(over="ignore", invalid="ignore"):  # divergence is caught by its weights
            training = study.run(loop)
    except KeyboardInterrupt:
        if (furthest := study.furthest()) is None:
            raise
        loop.workers.close()
        furthest.keep_if_sound()
        training, furthest.stopped = furthest, "interrupted"
    settings = dict(vars(study.settings))
    if callable(settings["schedule"]):
        settings["schedule"] = "a function"  # which might not pickle
    is_early = study.is_shortened and training.stopped == "finished"
    return Fit(
        model=training.model(),
        history=History.from_rows(training.history),
        method=settings.pop("method"),
        stopped="early stopping" if is_early else training.stopped,
        n_updates=training.n_updates,
        seconds=time.perf_counter() - began,
        settings=settings,
        seed=None,
    )
