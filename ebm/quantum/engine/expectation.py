"""Expectation values of operators."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import FloatArray
from ebm.kernels.local import Outputs
from ebm.kernels.vectors import LANES
from ebm.quantum.ansatz import Ansatz
from ebm.quantum.engine.averages import Quantity, Sampling, joined, sampled, summed
from ebm.quantum.engine.ensembles import FullSum
from ebm.quantum.engine.wave import RangeError, Wave, to_blocks
from ebm.quantum.operators.reading import OpaqueOperatorError, is_hermitian, operator_space, read
from ebm.quantum.operators.terms import Sites, Terms, elements
from ebm.quantum.space import Spins
from ebm.sampling.workers import Workers
from ebm.stats.estimate import Estimate


class State(Protocol):
    ansatz: Ansatz
    parameters: NDArray[Any]
    hints: tuple[Sites, ...]


class Locals:
    """The local values of operators, without their constants, as a function of configurations."""

    def __init__(self, state: State, operators: Sequence[Terms], workers: Workers) -> None:
        self.wave = wave_for(state.ansatz, state.parameters, operators)
        self.elements = elements(operators, state.ansatz.space, self.wave.dtype)
        self._workers = workers
        self.cost = self.wave.measure_cost(self.elements) / LANES
        self.flipped = tuple({i for each in operators for flip in each.flips for i in flip})
        self.constants = np.array([each.constant for each in operators])
        self.is_hermitian = np.array([each.non_hermitian is None for each in operators])
        self.resolution = max(each.tolerance for each in operators) * state.ansatz.space.n_sites

    def __call__(self, spins: Spins) -> NDArray[Any]:
        """(configuration, operator)"""
        return self._measure(spins).values[:, : len(spins)].T

    def with_log_sizes(self, spins: Spins) -> tuple[NDArray[Any], FloatArray]:
        """The local values, and ln |psi| from the same pass."""
        out = self._measure(spins)
        sizes = np.log(np.abs(out.amplitudes) + 1e-300) + out.scales
        return out.values[:, : len(spins)].T, sizes[: len(spins)]

    def _measure(self, spins: Spins) -> Outputs:
        out = self.wave.measure(to_blocks(spins), self.elements, self._workers)
        if not np.isfinite(out.values).all():
            raise RangeError
        return out


class _OpaqueLocals(Locals):
    """For operators, such as permutations, of which NetKet gives only the matrix elements."""

    def __init__(self, state: State, operators: Sequence[Any], workers: Workers) -> None:
        super().__init__(state, [Terms(state.ansatz.space, [])] * len(operators), workers)
        self._operators = operators
        self.cost *= 1 + sum(each.max_conn_size for each in operators)
        self.flipped, self.resolution = tuple(range(state.ansatz.space.n_sites)), 1e-12
        self.is_hermitian = np.array([is_hermitian(each) for each in operators])

    def __call__(self, spins: Spins) -> NDArray[Any]:
        own = self.wave.log_amplitudes(spins, self._workers)
        own[np.isinf(own)] = np.inf  # a node has no weight
        columns = []
        for operator in self._operators:
            space = operator_space("operator", operator)
            others, matrix = map(np.asarray, operator.get_conn_padded(space.values(spins)))
            flat = space.spins("states", others).reshape(-1, space.n_sites)
            logs = self.wave.log_amplitudes(flat, self._workers).reshape(matrix.shape)
            columns.append((matrix * np.exp(logs - own[:, None])).sum(axis=1))
        return np.stack(columns, axis=1)


def wave_for(
    ansatz: Ansatz, parameters: NDArray[Any], operators: Sequence[Terms], rough: bool = False
) -> Wave:
    """The kernels have one kind of number, so a complex operator makes a real state complex."""
    is_real = all(each.is_real for each in operators)
    return Wave(ansatz, parameters if is_real else parameters.astype(complex), rough=rough)


def read_locals(state: State, operators: Sequence[Any], workers: Workers) -> Locals:
    if not operators:
        raise ValueError("The list of operators is empty.")
    for operator in operators:
        state.ansatz.space.require_within(operator_space("operator", operator), "the operator")
    try:
        return Locals(state, [read("operator", each) for each in operators], workers)
    except OpaqueOperatorError:
        return _OpaqueLocals(state, operators, workers)


def local_values(state: State, operator: Any, states: ArrayLike) -> NDArray[Any]:
    space = state.ansatz.space
    spins = space.spins("states", states)
    if not space.holds(spins).all():
        raise ValueError(f"states holds a configuration outside {space}, where psi is zero.")
    with Workers(None) as workers:
        locals_ = read_locals(state, [operator], workers)
        values = locals_(spins.reshape(-1, space.n_sites)) + np.real_if_close(locals_.constants)
    return np.asarray(values).reshape(spins.shape[:-1])[()]


def expectation(
    state: State, operator: Any, sampling: Sampling, rng: np.random.Generator, workers: Workers
) -> Estimate:
    is_list = isinstance(operator, list | tuple)
    locals_ = read_locals(state, operator if is_list else [operator], workers)
    estimate = average_locals(state, locals_, sampling, rng, workers)
    return estimate if is_list else estimate[0]


def average_locals(
    state: State, locals_: Locals, sampling: Sampling, rng: np.random.Generator, workers: Workers
) -> Estimate:
    """One entry for each operator."""
    n_operators, is_real = len(locals_.constants), locals_.is_hermitian.all()

    def values(spins: Spins) -> FloatArray:
        found = locals_(spins)
        parts = [found.real] if is_real else [found.real, found.imag * ~locals_.is_hermitian]
        return np.hstack(parts)[None]

    estimate = average(
        state, locals_, values, 1, n_operators * (1 if is_real else 2), sampling, rng, workers
    )
    if is_real:
        return estimate.scaled(1.0, locals_.constants.real)
    return joined(estimate[:n_operators], estimate[n_operators:]).scaled(1.0, locals_.constants)


def average(
    state: State,
    locals_: Locals,
    values: Callable[[Spins], FloatArray],
    n_series: int,
    n_items: int,
    sampling: Sampling,
    rng: np.random.Generator,
    workers: Workers,
    function: Callable[..., Any] = np.positive,
) -> Estimate:
    """A function of the means of series that are made from local values."""
    cost, space = locals_.cost + 5 * n_series * n_items, state.ansatz.space
    quantity = Quantity(
        values, n_series, n_items, cost, function, locals_.flipped, locals_.resolution
    )
    if sampling.sums(space, cost):
        return summed(locals_.wave, FullSum(space), quantity, workers)
    wave = Wave(state.ansatz, state.parameters)
    return sampled([(wave, state.hints)], quantity, sampling, rng, workers)
