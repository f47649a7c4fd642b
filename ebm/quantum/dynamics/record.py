"""The measurements at the requested times."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ebm.quantum.engine.averages import Sampling
from ebm.quantum.engine.expectation import Locals, average_locals, expectation, read_locals
from ebm.quantum.operators.terms import Terms
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers
from ebm.stats.estimate import Estimate


class Snapshot(NamedTuple):
    t: float
    state: RBMState
    distance: float
    drift: float
    energy: Estimate
    observables: dict[str, Estimate]


class Observer:
    """It measures with chains of its own, so observables do not change the path."""

    def __init__(
        self,
        observables: Any,
        state: RBMState,
        sampling: Sampling,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        self._operators = {} if observables is None else observables
        if not isinstance(self._operators, Mapping):
            raise TypeError(
                'observables must be a dict such as {"x": operator}, '
                f"not a {type(observables).__name__}."
            )
        for name, each in self._operators.items():
            try:
                read_locals(state, each if isinstance(each, list | tuple) else [each], workers)
            except (TypeError, ValueError) as error:
                raise type(error)(f"observables[{name!r}]: {error}") from None
        self._workers, self._means = workers, (sampling, rng, workers)

    def measure(self, state: RBMState, H: Terms) -> tuple[Estimate, dict[str, Estimate]]:
        energy = average_locals(state, Locals(state, [H], self._workers), *self._means)[0]
        named = self._operators.items()
        return energy, {name: expectation(state, each, *self._means) for name, each in named}


def stacked(estimates: Sequence[Estimate], is_trusted: Sequence[bool]) -> Estimate:
    """Along a new first axis. An entry is converged only if its state is trusted."""
    return Estimate.concatenate(
        [
            replace(each, converged=each.converged & trusted).map(lambda array: array[None])
            for each, trusted in zip(estimates, is_trusted, strict=True)
        ]
    )
