"""Reverse annealing from rows of data (Burda, Grosse and Salakhutdinov, AISTATS 2015).

A hurried forward anneal gives too low a ln Z, and so flatters a machine. Heating it from a row of
data errs the other way: on average it bounds from below the probability that cooling ends in that
row. Only ln Z is taken from a few rows; the free energies of all rows serve as a control variate.
"""

import math
from typing import NamedTuple

from ebm.arguments import FloatArray
from ebm.learning.scoring.marginal import log_mean_exp
from ebm.sampling.chains import Bits
from ebm.thermo.anneal.plan import Outcome

N_ROWS = 32

_MAX_SIGMAS = 3.0
_NEGLIGIBLE = 0.02  # nats; the two directions need not agree better, however small their errors


class Reversed(NamedTuple):
    log_z: float  # without the model's offset
    error: float
    agrees: bool


def chains_per_row(n_chains: int) -> int:
    return max(n_chains // N_ROWS, 2)


def reverse_anneal(forward: Outcome, states: Bits, log_weights: FloatArray) -> Reversed:
    """Climb the forward ladder backwards. Chain k starts from row k % N_ROWS, with hidden units
    drawn given it; `log_weights` (N_ROWS, n_each) correct that draw."""
    _, result, annealer = forward
    annealer.loop.progress.begin("reverse", 0, 1)
    gains = annealer.log_weights(annealer.start(states), result.beta[::-1]).reshape(-1, N_ROWS).T
    log_z = annealer.first_log_z - log_mean_exp(gains + log_weights) + log_mean_exp(log_weights)
    error, forward_error = log_z.std(ddof=1) / math.sqrt(N_ROWS), result.log_z.error.item()
    # Rows in a valley that cooling missed raise the error with the gap, so they must not excuse it.
    sigma = math.hypot(forward_error, min(error, 2 * forward_error))
    # Even a right anneal ends in a law this far, at most, from the model's. A gap below 0 says
    # nothing against it: cooling can favour rows that the model itself does not.
    allowed = math.log(len(result.log_weights) / result.effective_size.item())
    gap = log_z.mean() - result.log_z.value.item()
    agrees = gap <= allowed + _MAX_SIGMAS * sigma + _NEGLIGIBLE
    return Reversed(float(log_z.mean()), float(error), bool(agrees))
