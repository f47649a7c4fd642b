"""Calls `fit` on the terms that all machines share."""

from typing import Any

from ebm import seeds
from ebm.learning.comparison.doubts import with_verdict
from ebm.learning.comparison.request import Request, rows_for
from ebm.learning.data import Data
from ebm.learning.result import Fit
from ebm.learning.training.fit import fit
from ebm.learning.training.machine import Machine
from ebm.learning.training.run import Epoch
from ebm.sampling.progress import Progress


class Terms:
    """Making them raises what `fit` would raise for any machine, and trains nothing.

    `batch_size` is None where every machine takes all rows in each step, and `n_updates`
    where the length was left open.
    """

    def __init__(self, request: Request, seed: seeds.Seed) -> None:
        self._request, self._seed = request, seed
        self._options = dict(request.options)
        epochs = self._options.pop("epochs", None)
        self.n_updates: int | None = self._options.pop("n_updates", None)
        self._callback = self._options.pop("callback", None)
        self.batch_size: int | None = self._options.pop("batch_size", None)
        n_starts = self._options.pop("n_starts", None)
        blanks = [
            self.fit(name, request.train, "blank", n_updates=0, n_starts=n_starts)
            for name in request.machines
        ]
        self._n_starts = max(each.settings["n_starts"] for each in blanks)
        if self.batch_size or any(each.method != "exact" for each in blanks):
            sampled = [each for each in blanks if each.method != "exact"] or blanks
            self.batch_size = min(each.settings["batch_size"] for each in sampled)
        if epochs is not None:
            n_rows = len(request.train)
            self.n_updates = epochs * -(-n_rows // (self.batch_size or n_rows))

    def fit(self, name: str, rows: Data, purpose: str, **more: Any) -> Fit:
        """A seed follows from the name, so a machine's training does not depend on its place."""
        model = self._request.machines[name]
        rng = seeds.generator(self._seed, f"compare: {purpose} of {name}")
        options: dict[str, Any] = {"batch_size": self.batch_size, "seed": rng, "progress": False}
        options |= {"weights": rows.weights, "threads": self._request.threads, "n_starts": 1}
        options |= self._options | more
        result, _ = with_verdict(lambda: fit(model, rows_for(model, rows), **options))
        if result.stopped == "interrupted":
            raise KeyboardInterrupt
        return result

    def _validation(self, name: str) -> Any:
        rows = self._request.validation
        return None if rows is None else rows_for(self._request.machines[name], rows)

    def warm_up(self, name: str) -> None:
        """Compile and load the machine's kernels, so that no training is timed with that."""
        rows, validation = self._request.train, self._validation(name)
        self.fit(name, rows, "warm-up", n_updates=2, validation=validation)

    def train(self, name: str, number: int, n_updates: int, bar: Progress) -> Fit:
        done = 0

        def watch(epoch: Epoch) -> object:
            nonlocal done
            bar.advance(epoch.updates - done)
            done = epoch.updates
            return self._callback and self._callback(epoch)

        bar.plan(n_updates)
        more = {"n_updates": n_updates, "validation": self._validation(name), "callback": watch}
        more["n_starts"] = self._n_starts if Machine(self._request.machines[name]).is_new else 1
        return self.fit(name, self._request.train, f"training {number}", **more)

    def own_length(self, name: str, progress: bool | None) -> int:
        """What `fit` would choose for this machine alone. The training itself is not needed."""
        more = {"validation": self._validation(name), "callback": lambda _: True}
        pilot = self.fit(name, self._request.train, "pilot", progress=progress, **more)
        return int(pilot.settings["n_updates"])
