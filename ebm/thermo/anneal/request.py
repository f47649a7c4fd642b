"""Checks the arguments that `log_partition` and `free_energy` share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ebm import seeds
from ebm.arguments import (
    FloatArray,
    choice,
    count,
    first_where,
    require_memory,
    require_positive_temperature,
    temperatures,
)
from ebm.models.interface import CheckedModel, CustomModel, Model, checked_model
from ebm.sampling.progress import Progress
from ebm.sampling.workers import Workers
from ebm.thermo.anneal.length import DEFAULT_CHAINS


@dataclass(frozen=True)
class AnnealRequest:
    """`method` stays "auto" only if nothing asks for sampling, and `base` only if it is open."""

    model: Model
    checked: CheckedModel
    T: FloatArray
    method: str
    base: str
    n_chains: int | None
    n_steps: int | None
    schedule: FloatArray | None
    seed: int | np.random.SeedSequence
    threads: int | None
    progress: bool | None

    @property
    def is_open(self) -> bool:
        """Whether the ladder's length is left to choose."""
        return self.n_steps is None and self.schedule is None


def checked_request(
    model: Model,
    T: ArrayLike,
    method: str,
    base: str,
    n_chains: int | None,
    n_steps: int | None,
    schedule: ArrayLike | None,
    seed: seeds.Seed,
    threads: int | None,
    progress: bool | None,
) -> AnnealRequest:
    checked, T = checked_model(model), temperatures("T", T)
    require_positive_temperature(T, "ln Z")
    choice("method", method, ("auto", "exact", *DEFAULT_CHAINS))
    options = {"n_chains": n_chains, "n_steps": n_steps, "schedule": schedule}
    options["base"] = (
        None if choice("base", base, ("auto", "uniform", "fitted")) == "auto" else base
    )
    if given := [name for name, value in options.items() if value is not None]:
        if method == "exact":
            raise ValueError(f'method="exact" samples nothing. Leave out {" and ".join(given)}.')
        method = "anneal" if method == "auto" else method
    if isinstance(checked, CustomModel) or T.size > 1 or np.isinf(T).any():
        if base == "fitted":
            raise ValueError(
                'base="fitted" needs a built-in model and one finite T. Use base="uniform".'
            )
        base = "uniform"
    if n_chains is not None:
        n_chains = count("n_chains", n_chains, least=4 if method == "population" else 2)
        require_room(n_chains, checked.n_units, T.size)
    if n_steps is not None:
        if schedule is not None:
            raise ValueError("schedule already fixes the number of rungs. Leave out n_steps.")
        n_steps = checked_steps("n_steps", n_steps)
    if schedule is not None:
        schedule = _checked_schedule(schedule, float(T.min()))
    with Workers(threads), Progress(False if progress is True else progress):
        settled = seeds.settle(seed)  # the exact path refuses the same bad arguments
    return AnnealRequest(
        model, checked, T, method, base, n_chains, n_steps, schedule, settled, threads, progress
    )


def checked_steps(name: str, value: int) -> int:
    n_steps = count(name, value)
    require_memory(48 * n_steps, f"A ladder of {name}={n_steps:,}", "Use fewer steps.")
    return n_steps


def require_room(n_chains: int, n_units: int, n_temperatures: int) -> None:
    require_memory(
        n_chains * (12 * n_units + 64 * n_temperatures + 100),
        f"Annealing {n_chains:,} chains",
        "Use a smaller n_chains, or fewer temperatures.",
    )


def _checked_schedule(schedule: ArrayLike, coldest: float) -> FloatArray:
    rungs = np.atleast_1d(temperatures("schedule", schedule))
    if (rises := np.append(False, rungs[1:] > rungs[:-1])).any():
        raise ValueError(
            f"schedule rises to {first_where(rungs, rises)}. List temperatures from hot to cold."
        )
    if rungs[-1] < coldest * (1 - 1e-12):  # 1 / linspace(...) may round past its end
        raise ValueError(
            f"schedule ends at {rungs[-1]:g}, below the lowest T, {coldest:g}. End it at that T."
        )
    return np.maximum(rungs, coldest)
