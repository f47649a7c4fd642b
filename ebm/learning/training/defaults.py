"""Chooses the settings that were left open. Budgets count work, so that seeds repeat."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ebm.arguments import require_memory
from ebm.learning.data import Data
from ebm.learning.training.chains import chain_cost
from ebm.learning.training.machine import Machine
from ebm.learning.training.settings import Settings

_MAX_LISTED = 20  # units whose states the exact method lists
_FEW_HIDDEN = 10  # up to which clamped averages are sums, also for the sampled methods
_FEW_LISTED = 12  # beyond which "auto" is never exact
_SMALL = 12, 24  # hidden and all units, up to which several starts are tried
_BATCH = 100
_LADDERS, _MOST_RUNGS = 32, 48
_MANY_CHAINS, _LARGE = 256, 400  # beyond so many units, the noise of few chains limits the rate
_UPDATES = 3000, 10_000, 50_000  # for "exact"; the usual least and most for the others
_EPOCHS = 50
_SAMPLING = {"k", "n_chains", "n_ladders", "n_rungs", "clamped_sweeps"}

# Work, in about nanoseconds of one core.
_OVERHEAD = 5e4  # of an update
_QUICK_UPDATE = 5e5  # below it, "auto" is exact
_MOST_WORK = 6e11


def choose(machine: Machine, data: Data, method: str, given: dict[str, Any]) -> Settings:
    is_adam, is_exact = given.get("optimizer", "adam") == "adam", method == "exact"
    batch_size = min(given.get("batch_size", len(data) if is_exact else _BATCH), len(data))
    n_hidden, n_units = machine.model.n_hidden, machine.model.n_units
    is_many = machine.hidden_interact and n_hidden > _FEW_HIDDEN
    k = given.get("k", {"tempering": 2, "pcd": 5}.get(method, 1))
    chosen = {
        "method": method,
        "n_updates": 0,
        "n_starts": 10 if 0 < n_hidden <= _SMALL[0] and n_units <= _SMALL[1] else 1,
        "k": k,
        "n_chains": _BATCH,
        "n_ladders": 0,
        "n_rungs": 1,
        "clamped_sweeps": 4 * (is_many and not is_exact),
        "optimizer": "adam",
        "learning_rate": _learning_rate(machine, method, k, is_adam),
        "schedule": "bell" if is_adam else "constant",
        # Chains lag behind the weights, and momentum makes the two oscillate.
        "momentum": 0.9 * (is_adam and is_exact),
        "centered": is_adam,
        "l1": 0.0,
        "l2": 0.0,
    }
    if method == "tempering":
        n_ladders = given.get("n_ladders", given.get("n_chains", _LADDERS))
        chosen |= {"n_ladders": n_ladders, "n_rungs": min(_n_rungs(machine), _MOST_RUNGS)}
        chosen["n_chains"] = max(n_ladders, _MANY_CHAINS * (n_units > _LARGE))
    chosen |= {name: given[name] for name in chosen.keys() & given.keys()}
    settings, n_batches = Settings(batch_size=batch_size, **chosen), -(-len(data) // batch_size)
    _require_reach(machine, settings)
    wanted = _UPDATES[0] if is_exact else np.clip(_EPOCHS * n_batches, *_UPDATES[1:])
    usual = int(min(wanted, max(_MOST_WORK / update_cost(machine, settings), _UPDATES[0] / 3)))
    n_updates = given["epochs"] * n_batches if "epochs" in given else given.get("n_updates", usual)
    return replace(settings, n_updates=n_updates)


def gentle(settings: Settings, given: dict[str, Any]) -> Settings:
    """The first steps shake a trained machine, and a short training cannot make up for that."""
    share = min(settings.n_updates / _UPDATES[0 if settings.method == "exact" else 1], 1)
    settings = replace(settings, learning_rate=settings.learning_rate * share)
    is_open = settings.n_chains == settings.n_ladders and not _SAMPLING & given.keys()
    if is_open and share <= 1 / 4:  # few chains would miss some of its modes
        return replace(settings, n_chains=4 * _LADDERS, n_ladders=4 * _LADDERS)
    return settings


def _n_rungs(machine: Machine) -> int:
    return 3 + math.ceil(0.6 * math.sqrt(machine.model.n_units))


def _learning_rate(machine: Machine, method: str, k: int, is_adam: bool) -> float:
    """All of a unit's couplings can move its field the same way at once. Persistent chains
    without a ladder follow only slow changes."""
    if not is_adam:
        return min(20 / machine.degree, 0.1) / (16 if machine.is_spin else 1)
    rate = {
        "exact": min(4 / machine.degree, 0.1),
        "tempering": min(3 / machine.degree, 0.05),
        "pcd": math.sqrt(min(k, 5) / 5) * 0.12 / math.sqrt(machine.degree),
        "cd": 0.12 / math.sqrt(machine.degree),
    }[method]
    return rate / (4 if machine.is_spin else 1)


def auto_method(machine: Machine, data: Data, given: dict[str, Any]) -> str:
    """Never "pcd": on data with separate modes, its chains freeze and the likelihood collapses."""
    n_hidden = machine.model.n_hidden
    if _n_rungs(machine) > _MOST_RUNGS and not n_hidden and given.keys() <= {"l1", "l2"}:
        return "pseudolikelihood"
    if _most_listed(machine) > _FEW_LISTED or _SAMPLING & given.keys():
        return "tempering"
    if "batch_size" in given:
        n_rows = given["batch_size"]
    elif data.is_grey or ({"epochs", "patience"} & given.keys() and len(data) > _BATCH):
        return "tempering"  # "exact" draws grey levels only once, and its epoch is one update
    else:
        n_rows = len(data.merged())
    rows = data.subset(slice(n_rows))
    is_quick = update_cost(machine, choose(machine, rows, "exact", given)) < _QUICK_UPDATE
    return "exact" if is_quick else "tempering"


def _most_listed(machine: Machine) -> int:
    """Units whose states either phase of the exact method lists."""
    return max(machine.n_listed, machine.model.n_hidden * machine.hidden_interact)


def _n_rows(machine: Machine, settings: Settings) -> tuple[int, int]:
    """Of the clamped phase, and of the free one, hot chains included."""
    n_clamped = settings.batch_size
    if machine.hidden_interact and not settings.clamped_sweeps:
        n_clamped = 2 * n_clamped + 2**machine.model.n_hidden
    if settings.method == "exact":
        return n_clamped, 2**machine.n_listed
    if settings.method == "cd":
        return n_clamped, settings.batch_size
    return n_clamped, settings.n_chains + settings.n_ladders * (settings.n_rungs - 1)


def update_cost(machine: Machine, settings: Settings) -> float:
    """In about nanoseconds of one core."""
    n_clamped, n_free = _n_rows(machine, settings)
    n_passes = n_clamped * (2 + settings.clamped_sweeps) + n_free * (2 + settings.k)
    cost = n_passes * chain_cost(machine.n_weights, machine.model.n_units + 64)
    if machine.hidden_interact and not settings.clamped_sweeps:
        cost += 5 * settings.batch_size * 2**machine.model.n_hidden
    return _OVERHEAD + cost * (2 if settings.method == "exact" else 1)


def _require_reach(machine: Machine, settings: Settings) -> None:
    n_hidden = machine.model.n_hidden
    if settings.method == "exact" and (n_listed := _most_listed(machine)) > _MAX_LISTED:
        raise ValueError(
            f'method="exact" would list all states of {n_listed} units, but reaches '
            f'{_MAX_LISTED}. Use method="auto".'
        )
    n_bytes = sum(_n_rows(machine, settings)) * 40 * (machine.model.n_units + 128)
    if machine.hidden_interact and not settings.clamped_sweeps:
        n_bytes += 16 * settings.batch_size * 2**n_hidden
    remedy = "Use a smaller batch_size or n_chains, or a smaller model."
    require_memory(n_bytes + 80 * machine.start.size, "This training", remedy)
