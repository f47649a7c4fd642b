"""Checks the arguments of `compare`."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import require_positive_temperature, temperature
from ebm.learning.data import Data, checked_data, table
from ebm.learning.parameters import checked_machine
from ebm.learning.training.fit import fit
from ebm.learning.training.request import DIRECT, checked_options
from ebm.models.interface import Model, checked_model
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel


@dataclass(frozen=True)
class Request:
    """`options` are those for `fit` that were given. `test` is None if it was left out."""

    machines: dict[str, TwoStateModel]
    train: Data
    test: Data | None
    validation: Data | None
    truth: Model | None
    T: float
    options: dict[str, Any]
    threads: int | None


def rows_for(model: TwoStateModel, data: Data) -> NDArray[Any]:
    """In the model's own units."""
    return data.values if data.is_grey else model.layers[0].from_bits(data.values, np.int8)


def checked_request(
    machines: Mapping[str, TwoStateModel],
    train: Any,
    test: Any,
    truth: Model | None,
    T: float | None,
    options: dict[str, Any],
    threads: int | None,
) -> Request:
    machines, given = _checked_machines(machines), _checked_options(options)
    width = next(iter(machines.values())).n_visible
    train = _checked_rows("train", train, width, given.pop("weights", None))
    test = None if test is None else _checked_rows("test", test, width)
    if (validation := given.pop("validation", None)) is not None:
        validation = _checked_rows("validation", validation, width)
    spins = [name for name, model in machines.items() if model.units == "spin"]
    for name, rows in {"train": train, "validation": validation}.items():
        if spins and rows is not None and rows.is_grey:
            raise ValueError(
                f"{name} holds grey levels, but the units of machines[{spins[0]!r}] are spins. "
                'Build it with units="binary".'
            )
    T = _checked_truth(truth, T, width)
    return Request(machines, train, test, validation, truth, T, given, threads)


def _checked_machines(machines: object) -> dict[str, TwoStateModel]:
    if not isinstance(machines, Mapping):
        raise TypeError(
            'machines must map names to machines, as in {"full": full, "restricted": rbm}, but is '
            f"a {type(machines).__name__}."
        )
    if not machines:
        raise ValueError("machines is empty. Give at least one.")
    first = next(iter(machines))
    for name, model in machines.items():
        if not isinstance(name, str):
            raise TypeError(f"machines has the name {name!r}, but names must be strings.")
        if checked_machine(model, f"machines[{name!r}]").n_visible != machines[first].n_visible:
            raise ValueError(
                f"machines[{name!r}] has {model.n_visible} visible units, but machines[{first!r}] "
                f"has {machines[first].n_visible}. All must describe the same columns."
            )
    return dict(machines)


def _checked_options(options: dict[str, Any]) -> dict[str, Any]:
    known = inspect.signature(fit).parameters.keys() - {"model", "data"}
    if unknown := [name for name in options if name not in known]:
        raise TypeError(f"Neither compare nor fit takes an argument {unknown[0]!r}.")
    own = {name: options[name] for name in ("method", "weights") if options.get(name) is not None}
    rest = {name: value for name, value in options.items() if name not in own}
    if rest.get("patience") is not None:
        raise ValueError(
            "patience would stop each machine after a number of updates of its own. Leave it out: "
            "validation= alone chooses one length for all."
        )
    given = checked_options(own.get("method", "auto"), rest) | own
    if given.get("method") in DIRECT:
        raise ValueError(
            f"method={given['method']!r} takes no steps, so it has no length to match. Use "
            "ebm.fit, and compare the fitted models with n_updates=0."
        )
    return given


def _checked_rows(name: str, data: Any, width: int, weights: ArrayLike | None = None) -> Data:
    """The rows say which units they are in, since the machines need not agree."""
    rows = table(name, data, width)
    layer = Layer(width, "spin" if (rows == -1).any() else "binary")
    checked = checked_data(name, rows, layer, weights)
    return checked.reweighted(checked.weights)


def _checked_truth(truth: Model | None, T: float | None, width: int) -> float:
    if truth is None and T is not None:
        raise ValueError("T is the temperature of the true model. Pass truth= too, or leave T out.")
    if truth is not None and not callable(getattr(truth, "energy", None)):
        raise TypeError(f"truth must be the model behind the rows, not a {type(truth).__name__}.")
    if truth is not None and (n_visible := checked_model(truth).n_visible) != width:
        raise ValueError(f"truth has {n_visible} visible units, but the machines have {width}.")
    T = 1.0 if T is None else temperature("T", T)
    require_positive_temperature(T, "The law of truth")
    return T
