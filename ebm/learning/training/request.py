"""Checks the arguments of `fit` that are settings."""

from typing import Any

import numpy as np

from ebm.arguments import choice, count, number
from ebm.learning.training.optimizer import SCHEDULES

DIRECT = "pseudolikelihood", "mean-field"  # they solve for the couplings, and take no steps

_PERSISTENT = "auto", "pcd", "tempering"
_SAMPLED = (*_PERSISTENT, "cd")
_STEPPED = (*_SAMPLED, "exact")
_METHODS = ("auto", "exact", "cd", "pcd", "tempering", *DIRECT)
_SERVES = {
    "k": _SAMPLED,
    "clamped_sweeps": _SAMPLED,
    "n_chains": _PERSISTENT,
    "n_ladders": ("auto", "tempering"),
    "n_rungs": ("auto", "tempering"),
    "l1": _METHODS,
    "l2": _METHODS,
}
_LEAST = {
    "epochs": 0,
    "n_updates": 0,
    "batch_size": 1,
    "n_starts": 1,
    "k": 1,
    "n_chains": 1,
    "n_ladders": 1,
    "n_rungs": 2,
    "clamped_sweeps": 1,
    "patience": 1,
}


def checked_options(method: str, options: dict[str, Any]) -> dict[str, Any]:
    """Those that were given."""
    choice("method", method, _METHODS)
    given = {name: value for name, value in options.items() if value is not None}
    if idle := [name for name in given if method not in _SERVES.get(name, _STEPPED)]:
        raise ValueError(f"method={method!r} has no use for {' or '.join(idle)}. Leave it out.")
    if "epochs" in given and "n_updates" in given:
        raise ValueError("epochs already fixes the number of updates. Leave out n_updates.")
    if "patience" in given and "validation" not in given:
        raise ValueError("patience watches the validation rows. Pass validation= too.")
    for name, value in given.items():
        if name in _LEAST:
            given[name] = count(name, value, _LEAST[name])
        elif name in ("learning_rate", "momentum", "l1", "l2"):
            given[name] = number(name, value)
            if given[name] < 0:
                raise ValueError(f"{name} must not be negative, but is {value}.")
    if given.get("n_ladders", 0) > given.get("n_chains", np.inf):
        raise ValueError("n_ladders exceeds n_chains, but each ladder needs a chain at T = 1.")
    if given.get("momentum", 0) >= 1:
        raise ValueError(f"momentum must be below 1, not {given['momentum']}. A usual one is 0.9.")
    choice("optimizer", given.get("optimizer", "adam"), ("adam", "sgd"))
    if not isinstance(given.get("centered", True), bool | np.bool_):
        raise TypeError(f"centered must be True or False, not {given['centered']!r}.")
    if not callable(given.get("callback", print)):
        raise TypeError(f"callback must be a function of one argument, not {given['callback']!r}.")
    _check_schedule(given.get("schedule", "bell"))
    return given


def _check_schedule(schedule: Any) -> None:
    if not callable(schedule):
        choice("schedule", schedule, tuple(SCHEDULES))
        return
    for done in (0.0, 0.5, 0.99):
        if number(f"schedule({done})", schedule(done)) < 0:
            raise ValueError(f"schedule({done}) is negative, but must be a factor on the rate.")
