"""All the trainings of one call of `fit`: trials of length and start, and then the real one."""

from dataclasses import replace
from typing import Any

import numpy as np

from ebm.learning.data import Data
from ebm.learning.training import defaults, length
from ebm.learning.training.machine import Machine
from ebm.learning.training.monitor import Scorer
from ebm.learning.training.run import Training, Watch
from ebm.learning.training.settings import Settings
from ebm.learning.training.start import fresh_start, is_new
from ebm.sampling.loop import Loop

_N_ENTRIES = 200  # in the history, unless the epochs were given
_START_SHARE, _LEAST_TRIAL = 10, 50  # a start is tried for a tenth of the updates, if that many
_OWN_LENGTH = {"epochs", "n_updates", "patience"}


class Study:
    """`latest` is the training in progress, so that an interrupt can keep it."""

    def __init__(
        self,
        machine: Machine,
        data: Data,
        method: str,
        is_auto: bool,
        given: dict[str, Any],
        rng: np.random.Generator,
    ) -> None:
        self._machine, self._data, self._given, self._rng = machine, data, given, rng
        self._method, self._is_open = method, is_auto and not {"l1", "l2"} & given.keys()
        self._is_fresh = ("learning_rate" not in given or "n_starts" in given) and is_new(machine)
        self._rows, self.settings = self._plan(data)
        self.latest: Training | None = None
        self.is_shortened = False

    def _plan(self, data: Data) -> tuple[Data, Settings]:
        if self._method == "exact" and "batch_size" not in self._given:
            data = data.drawn(self._rng).merged()
        return data, defaults.choose(self._machine, data, self._method, self._given)

    def _train(
        self, data: Data, settings: Settings, loop: Loop, watch: Watch, seed: int | None = None
    ) -> Training:
        rng = self._rng if seed is None else np.random.default_rng(seed)
        is_fresh = self._is_fresh and settings.n_updates
        start = fresh_start(self._machine, data, rng) if is_fresh else self._machine.start
        self.latest = training = Training(self._machine, start, data, settings, rng)
        training.run(loop, watch)
        return training

    def run(self, loop: Loop) -> None:
        given = self._given
        if splits := self._splits():
            n_updates = self._best_length(splits, loop)
            self.is_shortened = n_updates < self.settings.n_updates
            self.settings = replace(self.settings, n_updates=n_updates)
        n_entries = None if {"epochs", "patience"} & given.keys() else _N_ENTRIES
        watch = Watch(n_entries, *map(given.get, ("validation", "patience", "callback")))
        seed = self._best_seed(loop)
        loop.progress.begin("training", 0, 1)
        self._train(self._rows, self.settings, loop, watch, seed)

    def _best_seed(self, loop: Loop) -> int | None:
        """A few hidden units often settle into a poor code, so several beginnings are tried."""
        n_starts, n_updates = self.settings.n_starts, self.settings.n_updates // _START_SHARE
        has_choice = n_starts > 1 and self._is_fresh and self._machine.model.n_hidden
        if not has_choice or n_updates < _LEAST_TRIAL:
            return None
        scorer, scores = Scorer(self._rows, None, self._rng), {}
        watch = Watch(0, n_updates=n_updates)
        for number, seed in enumerate(self._rng.integers(2**63, size=n_starts).tolist()):
            loop.progress.begin("trying a start", number, n_starts)
            trial = self._train(self._rows, self.settings, loop, watch, seed)
            work = trial.work / (2 * _START_SHARE)
            scores[seed] = scorer(trial.model(), work, loop.workers)["log_likelihood"]
        return int(max(scores, key=scores.__getitem__))

    def _splits(self) -> list[length.Split]:
        if _OWN_LENGTH & self._given.keys():
            return []
        if "validation" in self._given:
            return [(self._data, self._given["validation"])]
        if self._is_open and length.may_overfit(self._data, self._machine.start.size):
            return list(length.splits(self._data, self._rng))
        return []

    def _best_length(self, splits: list[length.Split], loop: Loop) -> int:
        folds = [(*self._plan(train), Scorer(train, held, self._rng)) for train, held in splits]

        def trial(n_updates: int) -> dict[str, float]:
            scores = []
            for number, (rows, settings, scorer) in enumerate(folds):
                loop.progress.begin("trying a length", number, len(folds))
                training = self._train(rows, replace(settings, n_updates=n_updates), loop, Watch(0))
                scores.append(scorer(training.model(), training.work / 2, loop.workers))
            return {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}

        return length.best_length(self.settings.n_updates, trial)
