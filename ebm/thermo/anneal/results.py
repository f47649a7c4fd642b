"""From an exact solution or an anneal to the results, in the model's own units."""

from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.stats import JointEstimate
from ebm.thermo.anneal.errors import from_deviations
from ebm.thermo.anneal.plan import Outcome
from ebm.thermo.anneal.potentials import LogPartition
from ebm.thermo.anneal.request import AnnealRequest


def _shaped(
    request: AnnealRequest, value: FloatArray, deviations: FloatArray, converged: Any = True
) -> JointEstimate:
    """The estimate, with no axis if T is one number."""
    estimate = from_deviations(value, deviations, converged)
    return estimate.map(lambda array: array.reshape(request.T.shape))


def exactly(request: AnnealRequest, value: Any) -> JointEstimate:
    return _shaped(request, np.full(request.T.size, value), np.zeros((1, request.T.size)))


def exact_log_partition(request: AnnealRequest, value: Any) -> LogPartition:
    return LogPartition(
        **vars(exactly(request, value)),
        method="exact",
        base=None,
        effective_sample_size=np.full(request.T.shape, np.inf)[()],
        n_steps=0,
        n_chains=0,
        seed=request.seed,
    )


def annealed_log_partition(request: AnnealRequest, outcome: Outcome) -> LogPartition:
    attempt, result, _ = outcome
    value = result.log_z.value - request.checked.offset / request.T
    return LogPartition(
        **vars(_shaped(request, value, result.log_z.deviations, result.converged)),
        method=attempt.method,
        base=attempt.base,
        effective_sample_size=result.effective_size.reshape(request.T.shape)[()],
        n_steps=result.n_steps,
        n_chains=attempt.n_chains,
        seed=request.seed,
    )


def annealed_totals(request: AnnealRequest, outcome: Outcome) -> list[JointEstimate]:
    """F, S and <E>."""
    result, scale = outcome.result, outcome.annealer.scale
    T, offset, log_z, energy = request.T, request.checked.offset, result.log_z, result.energy
    beta = scale / T
    parts = (
        (offset - T * log_z.value, -np.where(beta > 0, T, 0) * log_z.deviations),
        (log_z.value + beta * energy.value, log_z.deviations + beta * energy.deviations),
        (offset + scale * energy.value, scale * energy.deviations),
    )
    return [_shaped(request, *part, result.converged) for part in parts]
