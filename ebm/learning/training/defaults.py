"""Chooses the settings that were left open. Budgets count work, so that seeds repeat."""

import math
from typing import Any

import numpy as np

from ebm.arguments import require_memory
from ebm.learning.data import Data
from ebm.learning.training.chains import chain_cost
from ebm.learning.training.machine import Machine
from ebm.learning.training.settings import Settings

MAX_LISTED = 20  # units whose states the exact method lists
_FEW_HIDDEN = 10  # up to which clamped averages are sums, also for the sampled methods
_QUICK_UPDATE = 4e5  # about nanoseconds; "auto" is exact below it
_OVERHEAD = 5e4
_BATCH = 100


def choose(machine: Machine, data: Data, method: str, given: dict[str, Any]) -> Settings:
    n_units, is_adam = machine.model.n_units, given.get("optimizer", "adam") == "adam"
    batch_size = min(given.get("batch_size", len(data) if method == "exact" else _BATCH), len(data))
    is_many = machine.hidden_interact and machine.model.n_hidden > _FEW_HIDDEN
    degree = np.bincount(np.append(*machine.start[:2]), minlength=1).max()
    chosen = {
        "method": method,
        "n_updates": 0,
        "batch_size": batch_size,
        "k": 1,
        "n_chains": 128 if method == "pcd" else 32,
        "n_rungs": 1 if method != "tempering" else 2 + math.ceil(math.sqrt(n_units)),
        "clamped_sweeps": 4 * (is_many and method != "exact"),
        "optimizer": "adam",
        "learning_rate": ((0.4 if method == "exact" else 0.15) if is_adam else 1.0)
        / math.sqrt(degree + 1),
        "schedule": "linear" if is_adam else "constant",
        "momentum": 0.9 * (is_adam and method == "exact"),
        "centered": is_adam,
        "l1": 0.0,
        "l2": 0.0,
    }
    if machine.is_spin:
        chosen["learning_rate"] /= 4 if is_adam else 16
    chosen |= {name: given[name] for name in chosen.keys() & given.keys() - {"batch_size"}}
    if "epochs" in given:
        chosen["n_updates"] = given["epochs"] * -(-len(data) // batch_size)
    elif "n_updates" not in given:
        chosen["n_updates"] = 5000
    settings = Settings(**chosen)
    _require_reach(machine, settings)
    return settings


def auto_method(machine: Machine, data: Data, given: dict[str, Any]) -> str:
    if "n_rungs" in given:
        return "tempering"
    if not {"k", "n_chains", "clamped_sweeps"} & given.keys() and machine.n_listed <= 10:
        return "exact"
    return "tempering" if machine.model.n_units <= 400 else "pcd"


def _n_rows(machine: Machine, settings: Settings) -> tuple[int, int]:
    """Of the clamped phase, and of the free one, hot chains included."""
    n_clamped = settings.batch_size
    if machine.hidden_interact and not settings.clamped_sweeps:
        n_clamped = 2 * n_clamped + 2**machine.model.n_hidden
    if settings.method == "exact":
        return n_clamped, 2**machine.n_listed
    if settings.method == "cd":
        return n_clamped, settings.batch_size
    return n_clamped, settings.n_chains * settings.n_rungs


def update_cost(machine: Machine, settings: Settings) -> float:
    """In about nanoseconds of one core."""
    n_clamped, n_free = _n_rows(machine, settings)
    n_passes = n_clamped * (2 + settings.clamped_sweeps) + n_free * (2 + settings.k)
    cost = n_passes * chain_cost(machine.n_weights, machine.model.n_units + 64)
    return _OVERHEAD + cost * (3 if settings.method == "exact" else 1)


def _require_reach(machine: Machine, settings: Settings) -> None:
    n_hidden = machine.model.n_hidden
    if settings.method == "exact":
        n_listed = max(machine.n_listed, n_hidden * machine.hidden_interact)
        if n_listed > MAX_LISTED:
            raise ValueError(
                f'method="exact" would list all states of {n_listed} units, but reaches '
                f'{MAX_LISTED}. Use method="auto".'
            )
    n_bytes = sum(_n_rows(machine, settings)) * 40 * (machine.model.n_units + 128)
    if machine.hidden_interact and not settings.clamped_sweeps:
        n_bytes += 16 * settings.batch_size * 2**n_hidden
    remedy = "Use a smaller batch_size or n_chains, or a smaller model."
    require_memory(n_bytes + 80 * machine.start.size, "This training", remedy)
