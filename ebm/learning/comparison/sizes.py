"""Counts of parameters, and machines that match them."""

import math
from collections.abc import Callable

from ebm.learning.parameters import checked_machine, parameters_of
from ebm.models.boltzmann import BoltzmannMachine
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel
from ebm.seeds import Seed


def n_parameters(model: TwoStateModel) -> int:
    """The numbers that `ebm.fit` trains: a coupling for each edge, and a field for each unit.

    >>> n_parameters(ebm.RBM(4, 3)), n_parameters(ebm.BoltzmannMachine(4, 3))
    (19, 28)
    """
    return parameters_of(checked_machine(model)).size


def matched_rbm(model: TwoStateModel, *, seed: Seed = None) -> RBM:
    """The new RBM on the same visible units whose count of parameters is closest to the model's.

    >>> matched_rbm(ebm.BoltzmannMachine(4, 3))
    <RBM: 4 visible + 5 hidden binary units>
    """
    wanted, n = n_parameters(model), model.n_visible
    n_hidden = _closest(lambda m: n * m + n + m, wanted, max((wanted - n) // (n + 1), 1))
    return RBM(n, n_hidden, model.units, seed=seed)


def matched_full(model: TwoStateModel, *, seed: Seed = None) -> BoltzmannMachine:
    """The new, fully connected machine that is closest likewise. It may have no hidden units.

    >>> matched_full(ebm.RBM(4, 5))
    <BoltzmannMachine: 4 visible + 3 hidden binary units>
    """
    wanted, n = n_parameters(model), model.n_visible
    below = (math.isqrt(8 * wanted + 1) - 1) // 2
    n_units = _closest(lambda m: m * (m + 1) // 2, wanted, max(below, n))
    return BoltzmannMachine(n, n_units - n, model.units, seed=seed)


def _closest(size: Callable[[int], int], wanted: int, below: int) -> int:
    return min(below, below + 1, key=lambda m: abs(size(m) - wanted))
