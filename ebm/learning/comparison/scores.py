"""Everything that is measured on one trained machine."""

from dataclasses import dataclass

import numpy as np

from ebm.arguments import FloatArray
from ebm.learning.comparison.doubts import with_verdict
from ebm.learning.comparison.mixing import mixing_time
from ebm.learning.comparison.moments import law_of, squared_errors
from ebm.learning.comparison.request import Request, rows_for
from ebm.learning.data import Data
from ebm.learning.result import Fit
from ebm.learning.scoring.divergence import is_in_reach, kl_divergence
from ebm.learning.scoring.likelihood import log_likelihood
from ebm.learning.scoring.result import independent
from ebm.models.interface import checked_model
from ebm.models.two_state import TwoStateModel
from ebm.stats import Estimate

_KL_WORK = 1e10  # about nanoseconds


@dataclass(frozen=True)
class Scores:
    """The errors are those of sampling the machine; the rows' own noise is not in them."""

    fit: Fit
    per_row: FloatArray
    log_likelihood: Estimate
    kl: float | None
    means_square: Estimate
    correlations_square: Estimate
    tau: Estimate


class Examiner:
    """Scores every machine on the same rows, and for grey levels on the same draws of them."""

    def __init__(self, request: Request, rng: np.random.Generator) -> None:
        self._request = request
        self.rows: Data = request.train if request.test is None else request.test
        self._bits = self.rows.drawn(rng)

    def __call__(self, result: Fit, rng: np.random.Generator) -> Scores:
        model, threads = result.model, self._request.threads
        rows, weights = rows_for(model, self._bits), self._bits.weights
        found, _ = with_verdict(
            lambda: log_likelihood(
                model, rows, weights=weights, seed=rng, threads=threads, progress=False
            )
        )
        law = law_of(model, rng, threads)
        means, correlations = squared_errors(law, self.rows)
        return Scores(
            fit=result,
            per_row=found.per_row.reshape(-1, len(self.rows)).mean(axis=0),
            log_likelihood=independent(found.value, found.annealing_error, found.converged),
            kl=self._kl(model),
            means_square=means,
            correlations_square=correlations,
            tau=mixing_time(model, law.rows, rng, threads),
        )

    def _kl(self, model: TwoStateModel) -> float | None:
        truth, threads = self._request.truth, self._request.threads
        if not is_in_reach(model, self.rows if truth is None else checked_model(truth), _KL_WORK):
            return None
        if truth is not None:
            return kl_divergence(model, truth, T=self._request.T, threads=threads)
        rows = rows_for(model, self.rows)
        return kl_divergence(model, rows, weights=self.rows.weights, threads=threads)
