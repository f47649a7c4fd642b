"""The entry to the inverse Ising methods."""

import time
from dataclasses import replace

import numpy as np

from ebm.arguments import FloatArray, require_memory
from ebm.learning.data import Data
from ebm.learning.history import History
from ebm.learning.inverse import pseudolikelihood
from ebm.learning.inverse.graph import Graph
from ebm.learning.inverse.mean_field import MeanField
from ebm.learning.inverse.memory import rows_per_draw
from ebm.learning.inverse.penalty import Penalty, penalty_for, rows_worth
from ebm.learning.inverse.sandwich import sandwich_errors
from ebm.learning.inverse.spins import Spins
from ebm.learning.parameters import as_matrix, parameters_of, with_parameters
from ebm.learning.result import Fit
from ebm.models.two_state import TwoStateModel
from ebm.sampling.progress import Progress
from ebm.sampling.workers import Workers, serial_blas

_PRECISE = 0.01, 1000  # the gradient in sigmas, and the steps, at which pseudolikelihood stops
_ROUGH = 0.2, 30  # the same, where it only measures the bias of mean field


def infer(
    model: TwoStateModel,
    data: Data,
    method: str,
    l1: float | None,
    l2: float | None,
    threads: int | None,
    progress: bool | None,
) -> Fit:
    """Fit the couplings on the model's edges and its fields to rows of bits, with errors.

    The objective is the mean per row minus l1 sum |J| + (l2 / 2) sum J^2, in the model's units.
    Without `l2`, a weak prior keeps the parameters finite. The model's own values are not used.
    After Ctrl-C the result holds the fit so far, and no errors.
    """
    if model.n_hidden:
        raise ValueError(
            f"method={method!r} needs every unit in the data, but the model has {model.n_hidden} "
            'hidden ones. Use method="auto", or ebm.BoltzmannMachine(n_visible) without them.'
        )
    started = time.perf_counter()
    graph, rows = Graph(*parameters_of(model)[:2], model.n_units), data.merged()
    n_bytes = 20 * rows.values.size + (1000 if graph.is_dense else 2500) * graph.size  # as traced
    require_memory(n_bytes, f"A fit of {graph.n_edges:,} couplings", "Use fewer rows or edges.")
    penalty = penalty_for(graph, rows_worth(rows, model.n_units), model.units, l1, l2)
    errors, stopped = None, "finished"
    with Workers(threads) as workers, Progress(progress, "steps") as bar, serial_blas():
        job = _Job(Spins(rows, penalty.worth, graph, workers), penalty, bar, started)
        solve = job.by_mean_field if method == "mean-field" else job.by_pseudolikelihood
        try:
            errors = graph.split(solve(data, model.units))
        except KeyboardInterrupt:
            stopped = "interrupted"
        fitted = job.spins.in_units(job.vector, model.units)
    return Fit(
        with_parameters(model, fitted),
        History.from_rows(job.history),
        method,
        stopped,
        len(job.history),
        time.perf_counter() - started,
        job.settings,
        None,
        errors and as_matrix(model, fitted._replace(couplings=errors[0])),
        errors and errors[1],
    )


class _Job:
    """Holds the fit so far. Both methods return the errors of the couplings, then the fields."""

    def __init__(self, spins: Spins, penalty: Penalty, bar: Progress, started: float) -> None:
        self.spins, self._penalty, self._bar, self._started = spins, penalty, bar, started
        self.vector = pseudolikelihood.independent(spins, penalty)
        self.history: list[dict[str, float]] = []
        self.settings: dict[str, float] = {}

    def by_pseudolikelihood(self, data: Data, units: str) -> FloatArray:
        self._bar.begin("couplings", 0, 2)
        self.vector = pseudolikelihood.maximize(self.spins, self._penalty, *_PRECISE, self._record)
        self._bar.begin("errors", 1, 2)
        n_draws = self._count_draws(data, self.vector)
        return sandwich_errors(self.spins, self.vector, self._penalty, n_draws, units, self._tick)

    def by_mean_field(self, data: Data, units: str) -> FloatArray:
        """Its bias does not fall with the rows, so the distance to a consistent fit is added."""
        estimate = MeanField(self.spins, self._penalty)
        self._record(estimate.vector, pseudolikelihood.evaluate(self.spins, estimate.vector)[2])
        self._bar.begin("errors", 0, 1)
        penalty = replace(self._penalty, l1=0.0)
        consistent = pseudolikelihood.maximize(self.spins, penalty, *_ROUGH, self._tick)
        bias = np.append(*self.spins.in_units(self.vector - consistent, units)[2:])
        variances = estimate.variances(units) / self._count_draws(data, consistent)
        return np.asarray(np.sqrt(variances + bias**2))

    def _count_draws(self, data: Data, vector: FloatArray) -> float:
        n_draws = data.size / rows_per_draw(data, self.spins, vector)
        self.settings["independent_rows"] = n_draws
        return n_draws

    def _record(self, vector: FloatArray, error: float) -> None:
        self.vector, step = vector, len(self.history) + 1.0
        seconds = time.perf_counter() - self._started
        self.history.append(
            {"epoch": step, "updates": step, "seconds": seconds, "reconstruction_error": error}
        )
        self._tick()

    def _tick(self, *_: object) -> None:
        self._bar.plan(10)  # the steps that remain are not known
        self._bar.advance(1)
