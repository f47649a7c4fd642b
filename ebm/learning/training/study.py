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
from ebm.learning.training.start import fresh_start
from ebm.sampling.loop import Loop

_N_ENTRIES = 200  # in the history, unless the epochs were given
_START_SHARE, _LEAST_TRIAL = 10, 50  # a start is tried for a tenth of the updates, if that many
_OWN_LENGTH = {"epochs", "n_updates", "patience"}


class Study:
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
        self._method, self._is_auto = method, is_auto
        self._is_fresh = ("learning_rate" not in given or "n_starts" in given) and machine.is_new
        self._rows = self._prepared(data)
        self.settings = self._settings(self._rows)
        if not self._is_fresh and given.get("n_starts", 1) > 1:
            raise ValueError(
                "n_starts draws new weights, but this model has been trained. Leave it out, or "
                "pass a new machine."
            )
        self._final: Training | None = None
        self._best: tuple[float, Training | None] = -np.inf, None  # of the finished trials
        self.is_shortened = False

    def _prepared(self, data: Data) -> Data:
        is_whole = self._method == "exact" and "batch_size" not in self._given
        return data.drawn(self._rng).merged() if is_whole else data

    def _settings(self, rows: Data, **more: int) -> Settings:
        settings = defaults.choose(self._machine, rows, self._method, self._given | more)
        if self._is_fresh:
            return settings
        settings = replace(settings, n_starts=1)
        if "learning_rate" in self._given:
            return settings
        return defaults.gentle(settings, self._given)

    def _training(self, data: Data, settings: Settings, seed: int | None = None) -> Training:
        rng = self._rng if seed is None else np.random.default_rng(seed)
        is_fresh = self._is_fresh and settings.n_updates
        start = fresh_start(self._machine, data, rng) if is_fresh else self._machine.start
        return Training(self._machine, start, data, settings, rng)

    def _try(self, trial: Training, scorer: Scorer, loop: Loop, n_updates: int) -> dict[str, float]:
        if not self._best[1]:
            self._best = -np.inf, trial  # better than nothing, should Ctrl-C come now
        trial.run(loop, Watch(0, n_updates=n_updates))
        scores = scorer(trial.model(), trial.update_cost * n_updates / 2, loop.workers)
        if (score := scores.get("validation", scores["log_likelihood"])) > self._best[0]:
            self._best = score, trial
        return scores

    def furthest(self) -> Training | None:
        """After Ctrl-C: the real training, unless the best trial came further."""
        found = filter(None, (self._final, self._best[1]))
        return max(found, key=lambda training: training.n_updates, default=None)

    def run(self, loop: Loop) -> Training:
        given = self._given
        if splits := self._splits():
            n_updates = self._best_length(splits, loop)
            self.is_shortened = n_updates < self.settings.n_updates
            self.settings = self._settings(self._rows, n_updates=n_updates)
        n_entries = None if {"epochs", "patience"} & given.keys() else _N_ENTRIES
        watch = Watch(n_entries, *map(given.get, ("validation", "patience", "callback")))
        self.settings, seed = self._best_beginning(loop)
        loop.progress.begin("training", 0, 1)
        self._final = self._training(self._rows, self.settings, seed)
        self._final.run(loop, watch)
        return self._final

    def _best_beginning(self, loop: Loop) -> tuple[Settings, int | None]:
        """The settings and seed of the best trial, which the real training then repeats."""
        rivals, n_updates = self._rivals()
        if len(rivals) == 1:
            return self.settings, None
        scorer, scores = Scorer(self._rows, None, self._rng), []
        seeds = self._rng.integers(2**63, size=len(rivals)).tolist()
        for number, settings in enumerate(rivals):
            loop.progress.begin("trying a start", number, len(rivals))
            trial = self._training(self._rows, settings, seeds[number])
            scores.append(self._try(trial, scorer, loop, n_updates)["log_likelihood"])
        best = int(np.argmax(scores))
        return rivals[best], seeds[best]

    def _rivals(self) -> tuple[list[Settings], int]:
        """Settings to try, and for how many updates."""
        own, n_trial = self.settings, self.settings.n_updates // _START_SHARE
        if self._is_fresh:  # a few hidden units often settle into a poor code
            has_choice = self._machine.model.n_hidden and n_trial >= _LEAST_TRIAL
            return [own] * (own.n_starts if has_choice else 1), n_trial
        # Only a trial tells whether the model already suits these data, or has far to go.
        usual = defaults.choose(self._machine, self._rows, self._method, self._given)
        if not self.is_shortened and usual.learning_rate > 4 * own.learning_rate > 0:
            return [own, replace(usual, n_starts=1)], own.n_updates
        return [own], 0

    def _splits(self) -> list[length.Split]:
        if _OWN_LENGTH & self._given.keys():
            return []
        if "validation" in self._given:
            return [(self._data, self._given["validation"])]
        if self._is_auto and length.may_overfit(self._data, self._machine.n_parameters):
            return list(length.splits(self._data, self._rng))
        return []

    def _best_length(self, splits: list[length.Split], loop: Loop) -> int:
        folds = [(self._prepared(train), Scorer(train, held, self._rng)) for train, held in splits]

        def trial(n_updates: int) -> dict[str, float]:
            scores = []
            for number, (rows, scorer) in enumerate(folds):
                loop.progress.begin("trying a length", number, len(folds))
                training = self._training(rows, self._settings(rows, n_updates=n_updates))
                scores.append(self._try(training, scorer, loop, n_updates))
            return {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}

        return length.best_length(self.settings.n_updates, trial)
