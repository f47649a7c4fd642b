"""From the settings, which are in the model's own units, to each update's rules in 0/1 units."""

import math
from collections.abc import Callable

from ebm.kernels.steps import Rule
from ebm.learning.training.settings import Settings

SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda done: 1.0,
    "linear": lambda done: 1 - done,
    "bell": lambda done: (1 - done**2) ** 4,  # its long tail settles the weights of separate modes
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}

_MEMORY = 0.99


class Optimizer:
    def __init__(self, settings: Settings, is_spin: bool) -> None:
        self._settings, schedule = settings, settings.schedule
        self._schedule = SCHEDULES[schedule] if isinstance(schedule, str) else schedule
        # A coupling between spins is a quarter of the weight between bits, and a field half.
        self._scales = (4.0, 2.0) if is_spin else (1.0, 1.0)
        # Dividing a tiny noisy gradient by its size would drive saturated units further out.
        self._epsilon = 1e-10 if settings.method == "exact" else 1e-2

    def rate(self, update: int) -> float:
        return self._settings.learning_rate * self._schedule(update / self._settings.n_updates)

    def rules(self, update: int) -> tuple[Rule, Rule]:
        """For the weights and for the biases."""
        settings, rate, (weight, bias) = self._settings, self.rate(update), self._scales
        momentum = settings.momentum
        if settings.optimizer == "adam":
            boosts = 1 / (1 - momentum ** (update + 1)), 1 / (1 - _MEMORY ** (update + 1))
            shared, power = (momentum, boosts[0], _MEMORY, boosts[1], self._epsilon), 1
        else:
            rate /= 1 - momentum  # the velocity is a sum of gradients, not their mean
            shared, power = (momentum, 1.0, 0.0, 1.0, 0.0), 2
        return (
            Rule(rate * weight**power, *shared, settings.l1 / weight, settings.l2 / weight**2),
            Rule(rate * bias**power, *shared, 0.0, 0.0),
        )
