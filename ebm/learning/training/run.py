"""One training from start to end: its epochs, its history, and the reasons to stop."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ebm.learning.data import Data
from ebm.learning.parameters import Parameters
from ebm.learning.training.defaults import update_cost
from ebm.learning.training.machine import Machine
from ebm.learning.training.monitor import Reconstruction, Scorer
from ebm.learning.training.settings import Settings
from ebm.learning.training.trainer import Trainer
from ebm.models.two_state import TwoStateModel
from ebm.sampling.loop import Loop

_LARGEST = 300  # weight, in kT; no amount of data calls for more
_CHECK_EVERY = 64  # updates
_N_SCORES = 32
_FREE_SCORES = 12  # listed units, up to which a likelihood costs next to nothing


@dataclass(frozen=True)
class Epoch:
    """What a callback is given: the history's newest row, and on demand the model."""

    epoch: int
    updates: int
    seconds: float
    learning_rate: float
    reconstruction_error: float
    log_likelihood: float = np.nan
    validation: float = np.nan
    validation_error: float = np.nan
    _build: Any = field(default=None, repr=False)

    @cached_property
    def model(self) -> TwoStateModel:
        model: TwoStateModel = self._build()
        return model


@dataclass(frozen=True)
class Watch:
    """`n_entries` limits the history's rows, and `n_updates` cuts the training short."""

    n_entries: int | None
    validation: Data | None = None
    patience: int | None = None
    callback: Callable[[Epoch], object] | None = None
    n_updates: int | None = None


class Training:
    """Whatever stops it, `model` is the last one that was found sound, or the best if patient."""

    def __init__(
        self,
        machine: Machine,
        start: Parameters,
        data: Data,
        settings: Settings,
        rng: np.random.Generator,
    ) -> None:
        self._machine, self._data, self._settings = machine, data, settings
        # Watching has a stream of its own, so that it changes nothing in the training.
        training_rng, self._rng = rng.spawn(2)
        self._trainer = Trainer(machine, start, data, settings, training_rng)
        self._sound = self._trainer.wiring.snapshot()
        self._largest_bias = _LARGEST * len(start.fields) + 2 * np.abs(start.fields).max()
        self._best: tuple[float, int, Any] | None = None
        self.history: list[dict[str, float]] = []
        self.stopped, self.update_cost = "finished", update_cost(machine, settings)

    @property
    def n_updates(self) -> int:
        return self._trainer.n_updates

    def model(self) -> TwoStateModel:
        return self._built(self._best[2] if self._best else self._sound)

    def _built(self, snapshot: Any) -> TwoStateModel:
        return self._machine.built(self._trainer.wiring.parameters(snapshot))

    def keep_if_sound(self) -> bool:
        snapshot = self._trainer.wiring.snapshot()
        weight, bias = (np.abs(values).max(initial=0) for values in snapshot)
        if weight < _LARGEST + 2 * self._machine.largest and bias < self._largest_bias:
            self._sound = snapshot
            return True
        return False

    def run(self, loop: Loop, watch: Watch) -> None:
        trainer, began = self._trainer, time.perf_counter()
        n_updates = watch.n_updates or self._settings.n_updates
        n_epochs = -(-n_updates // trainer.n_batches)
        scored = self._scored_epochs(n_epochs, watch)
        stride = -(-n_epochs // watch.n_entries) if watch.n_entries else 1
        if watch.n_entries != 0:
            rebuilt = Reconstruction(self._machine, trainer.wiring, self._data, self._rng)
        if scored:
            scorer = Scorer(self._data, watch.validation, self._rng)
            work = self.update_cost * n_updates / (4 * len(scored))
        if watch.patience and scored:
            first = scorer(self.model(), work, loop.workers)["validation"]
            self._best = first, 0, self._sound
        loop.progress.plan(n_updates)
        for epoch in range(1, n_epochs + 1):
            is_last = epoch == n_epochs
            is_entry = watch.n_entries != 0 and (is_last or epoch % stride == 0 or epoch in scored)
            batches = trainer.batches()[: n_updates - trainer.n_updates]
            for number, picks in enumerate(batches, 1):
                trainer.update(picks, loop.workers)
                loop.progress.advance(1)
                is_due = number == len(batches) and (is_entry or is_last)
                if (is_due or trainer.n_updates % _CHECK_EVERY == 0) and not self.keep_if_sound():
                    self.stopped = "diverged"
                    return
            if not is_entry:
                continue
            row = {
                "epoch": epoch,
                "updates": trainer.n_updates,
                "seconds": time.perf_counter() - began,
                "learning_rate": trainer.optimizer.rate(trainer.n_updates - 1),
                "reconstruction_error": rebuilt.error(loop.workers),
            }
            if epoch in scored:
                row |= scorer(self._built(self._sound), work, loop.workers)
            self.history.append(row)
            if reason := self._reason_to_stop(row, watch):
                self.stopped = reason
                return

    def _scored_epochs(self, n_epochs: int, watch: Watch) -> set[int] | range:
        machine = self._machine
        if watch.validation is None and (
            watch.n_entries == 0 or machine.n_listed > _FREE_SCORES or machine.model.n_units > 64
        ):
            return set()
        if watch.patience or n_epochs <= _N_SCORES:
            return range(1, n_epochs + 1)
        early = np.geomspace(1, n_epochs, _N_SCORES // 2)
        return set(np.append(early, np.linspace(1, n_epochs, _N_SCORES // 2)).round().astype(int))

    def _reason_to_stop(self, row: dict[str, Any], watch: Watch) -> str | None:
        snapshot = self._sound
        if self._best and row["validation"] > self._best[0]:
            self._best = row["validation"], row["epoch"], snapshot
        if watch.callback and watch.callback(Epoch(**row, _build=lambda: self._built(snapshot))):
            return "callback"
        if watch.patience and self._best and row["epoch"] - self._best[1] >= watch.patience:
            return "early stopping"
        return None
