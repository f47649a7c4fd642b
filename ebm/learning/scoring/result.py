"""What `log_likelihood` returns."""

import math
from dataclasses import dataclass
from typing import Any

from ebm.arguments import FloatArray
from ebm.stats import Estimate


def independent(value: float, error: float, converged: bool = True) -> Estimate:
    """An estimate from independent draws, for which tau and R-hat have their ideal values."""
    return Estimate(float(value), float(error), 0.5, 1.0, bool(converged))


def row_error(values: FloatArray, shares: FloatArray, size: float) -> float:
    """Of the mean over rows that are worth `size` independent ones. One row shows no spread."""
    variance = (shares * (values - (shares * values).sum()) ** 2).sum()
    return math.sqrt(variance / (size - 1)) if size > 1 else 0.0


@dataclass(frozen=True, eq=False, repr=False)
class LogLikelihood(Estimate):
    """An `Estimate` of the mean ln P(row), in nats. Its error covers the rows and the annealing.

    Attributes
    ----------
    per_row
        ln P of each given row, (n_rows,). Differences between two models give a paired error.
    annealing_error
        The Monte Carlo part of the error; 0 if exact.
    method
        "exact", or "anneal" if ln Z or the sum over the hidden units was sampled.
    log_partition
        ln Z, as an `Estimate`.
    reverse
        The value by reverse annealing, which tends to be too low. None unless ln Z was annealed.
    seed
        The seed that repeats it.
    """

    per_row: FloatArray
    annealing_error: float
    method: str
    log_partition: Estimate
    reverse: Estimate | None
    seed: Any

    def __repr__(self) -> str:
        notes = ["exact" if self.method == "exact" else f"annealing ± {self.annealing_error:.2g}"]
        notes += [f"reverse {self.reverse}"] if self.reverse else []
        notes += [] if self.converged else ["NOT CONVERGED"]
        return f"{self} nats per row ({', '.join(notes)})"
