"""The one rule by which parameters move: Adam, or plain steps with momentum."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ebm.kernels.jit import inline, kernel
from ebm.kernels.vectors import LANES, Lanes, clip, load, sqrt, store, zeros

_FLOOR = 1e-30  # keeps the averages of a zero gradient from decaying into slow subnormal numbers


class Rule(NamedTuple):
    rate: float
    momentum: float  # the share of the mean gradient that an update keeps
    boost: float  # makes up for that mean's start at 0
    memory: float  # the same as `momentum` for the mean square; 0 if steps are not divided by it
    square_boost: float
    epsilon: float
    l1: float
    l2: float


class Moving(NamedTuple):
    """Parameters, and the running means of their gradients and of the squares."""

    values: NDArray[Any]
    means: NDArray[Any]
    squares: NDArray[Any]


@inline
def change(moving: Moving, at: int, gradient: Lanes, rule: Rule) -> Lanes:
    """The step uphill for the values from `at` on, which the caller adds."""
    old, rate = load(moving.values, at), zeros(moving.values) + rule.rate
    gradient -= old * rule.l2
    if rule.memory:
        square = load(moving.squares, at) * rule.memory
        square += gradient * gradient * (1 - rule.memory) + _FLOOR
        store(moving.squares, at, square)
        rate /= sqrt(square * rule.square_boost) + rule.epsilon
    if rule.momentum:
        gradient = gradient * (1 - rule.momentum) + _FLOOR
        gradient += load(moving.means, at) * rule.momentum
        store(moving.means, at, gradient)
    step = gradient * rule.boost * rate
    if rule.l1:
        pull = clip(old + step, rate * rule.l1)
        step = (old + step - pull) - old  # in this order, so that a value can become exactly 0
    return step


@kernel
def move_all(moving: Moving, gradient: NDArray[Any], rule: Rule) -> None:
    """Take one step, and leave it in place of the gradient."""
    for at in range(0, len(gradient), LANES):
        step = change(moving, at, load(gradient, at), rule)
        store(moving.values, at, load(moving.values, at) + step)
        store(gradient, at, step)
