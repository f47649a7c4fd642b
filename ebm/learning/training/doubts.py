"""What a finished fit warns of."""

import numpy as np
from scipy.special import logsumexp

from ebm.learning.data import Data
from ebm.learning.result import Fit
from ebm.learning.scoring.marginal import Marginal
from ebm.learning.training.monitor import some_rows
from ebm.sampling.workers import Workers

_ROWS, _MOST_WORK = 256, 1e9
_UPDATES = 1000  # before which the check would be a large part of the time


def doubt(result: Fit, data: Data, rng: np.random.Generator, workers: Workers) -> str | None:
    if result.stopped == "diverged":
        return (
            f"The training diverged within {result.n_updates:,} updates, so the model is the last "
            f"sound one. Use a learning_rate below {result.settings['learning_rate']:.3g}."
        )
    if result.method not in ("cd", "pcd") or result.n_updates < _UPDATES:
        return None
    marginal, rows = Marginal(result.model), some_rows(data, _ROWS, rng).drawn(rng).merged()
    if marginal.work(len(rows)) > _MOST_WORK:
        return None
    # Z is at least the sum over these rows, which bounds their likelihood without any sampling.
    log_weights = marginal.log_weights(rows.values, workers)
    bound = rows.shares @ log_weights - logsumexp(log_weights)
    if bound > -result.model.n_visible * np.log(2) - 1:
        return None
    return (
        f"The fit scores at most {bound:.3g} nats per row, which is worse than coin flips. The "
        f'chains of method={result.method!r} cannot weigh separate modes. Use method="auto".'
    )
