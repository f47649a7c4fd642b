"""The results of `log_partition` and `free_energy`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ebm.models.interface import Model
from ebm.stats import Estimate, JointEstimate
from ebm.tables import format_table


@dataclass(frozen=True, eq=False, repr=False)
class LogPartition(JointEstimate):
    """An `Estimate` of ln Z.

    Attributes
    ----------
    method
        "exact", "anneal" or "population".
    base
        Where the anneal began: "uniform" or "fitted". None if exact.
    effective_sample_size
        (sum w)^2 / sum w^2 over the independent chains, or populations. Infinite if exact.
    n_steps, n_chains
        Those of the anneal that gave the value; 0 if exact.
    seed
        The seed that repeats it.
    """

    method: str
    base: str | None
    effective_sample_size: Any
    n_steps: int
    n_chains: int
    seed: Any

    def map(self, function: Callable[[Any], Any]) -> "LogPartition":
        size = np.asarray(function(np.asarray(self.effective_sample_size)))
        changed: dict[str, Any] = {"effective_sample_size": size if size.ndim else size.item()}
        return LogPartition(**vars(self) | vars(super().map(function)) | changed)

    def __repr__(self) -> str:
        return f"{self} ({_origin(self)})"


def _origin(log_z: LogPartition) -> str:
    if log_z.method == "exact":
        return "exact"
    size = np.min(log_z.effective_sample_size)
    base = " from a fitted base" if log_z.base == "fitted" else ""
    return (
        f"{log_z.method}{base}: {log_z.n_steps:,} rungs, {log_z.n_chains:,} chains, "
        f"effective sample size {size:.0f}{'' if np.all(log_z.converged) else ', NOT CONVERGED'}"
    )


@dataclass(frozen=True, eq=False, repr=False)
class FreeEnergy:
    """Thermodynamic potentials, each an `Estimate` with an entry for each T.

    Attributes
    ----------
    log_partition
        ln Z, with the method and the effective sample size.
    free_energy, entropy, energy
        The totals F = -T ln Z, S = ln Z + <E> / T and <E>. The rows of their `deviations` pair up,
        which gives the covariance between quantities as well as between temperatures.
    """

    model: Model = field(repr=False)
    T: Any
    log_partition: LogPartition
    free_energy: JointEstimate
    entropy: JointEstimate
    energy: JointEstimate

    @property
    def method(self) -> str:
        return self.log_partition.method

    @property
    def converged(self) -> bool:
        """Whether the values and errors at all temperatures can be trusted."""
        return bool(np.all(self.log_partition.converged))

    @property
    def free_energy_per_site(self) -> Estimate:
        return self._per_site(self.free_energy)

    @property
    def entropy_per_site(self) -> Estimate:
        return self._per_site(self.entropy)

    @property
    def energy_per_site(self) -> Estimate:
        return self._per_site(self.energy)

    def _per_site(self, total: Estimate) -> Estimate:
        return total.scaled(1 / self.model.n_units)

    def __repr__(self) -> str:
        estimates = {
            "ln Z": self.log_partition,
            "f": self.free_energy_per_site,
            "s": self.entropy_per_site,
            "e": self.energy_per_site,
        }
        columns = {"T": [f"{T:.5g}" for T in np.atleast_1d(self.T)]}
        for heading, estimate in estimates.items():
            points = map(estimate.map(np.atleast_1d).__getitem__, range(np.size(self.T)))
            columns[heading] = [f"{p}" if p.error else f"{p.value:.7g}" for p in points]
        if self.method != "exact":
            verdicts = np.atleast_1d(self.log_partition.converged)
            columns["converged"] = ["yes" if verdict else "NO" for verdict in verdicts]
        return f"Free energy ({_origin(self.log_partition)})\n{format_table(columns)}"
