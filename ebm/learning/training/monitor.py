"""Measures a training between its epochs."""

import numpy as np
from scipy.special import expit

from ebm.learning.data import Data
from ebm.learning.scoring.score import score
from ebm.learning.training.chains import LiveChains
from ebm.learning.training.machine import Machine
from ebm.learning.training.wiring import Wiring
from ebm.models.two_state import TwoStateModel
from ebm.sampling.workers import Workers

_RECONSTRUCTED = 256  # rows
_SCORED = 2000  # distinct training rows
_LEAST_WORK = 1e8  # of one score, in about nanoseconds


def some_rows(data: Data, n_rows: int, rng: np.random.Generator) -> Data:
    if len(data) <= n_rows:
        return data
    return Data(data.values[data.picks(n_rows, rng)], np.ones(n_rows), min(n_rows, data.size))


class Reconstruction:
    """The mean square error of each visible unit's probability, given all other units."""

    def __init__(
        self, machine: Machine, wiring: Wiring, data: Data, rng: np.random.Generator
    ) -> None:
        rows = some_rows(data, _RECONSTRUCTED, rng)
        self._values, self._shares = rows.values, rows.shares
        self._bits = rows.drawn(rng).values[: len(rows)]
        self._chains, self._visible = LiveChains(wiring, len(rows), rng), wiring.visible
        self._jobs = self._chains.sweeping(machine.n_settling, clamped=True), self._chains.probing()

    def error(self, workers: Workers) -> float:
        self._chains.write(self._bits)
        workers.share(self._jobs)
        guesses = expit(self._chains.fields[: len(self._bits), self._visible])
        return float(self._shares @ np.square(guesses - self._values).mean(axis=1))


class Scorer:
    """Log-likelihoods of training and validation rows, each call within some work."""

    def __init__(self, train: Data, validation: Data | None, rng: np.random.Generator) -> None:
        train = train if train.is_grey or len(train) > 50 * _SCORED else train.merged()
        sets = [some_rows(train, _SCORED, rng), *([] if validation is None else [validation])]
        self._sets, self._rng = [each.drawn(rng).merged() for each in sets], rng

    def __call__(self, model: TwoStateModel, work: float, workers: Workers) -> dict[str, float]:
        (train, _), *others = score(model, self._sets, max(work, _LEAST_WORK), self._rng, workers)
        scores = {"log_likelihood": train}
        for value, error in others:
            scores |= {"validation": value, "validation_error": error}
        return scores
