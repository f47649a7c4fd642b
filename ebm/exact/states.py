"""The whole distribution of a small model, and independent draws from it."""

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, count, require_memory, temperature
from ebm.exact.enumeration import Enumeration, counted_states
from ebm.exact.layered import Layered, unbonded_units
from ebm.exact.levels import Levels
from ebm.models.interface import CheckedModel, CustomModel, Model, checked_model
from ebm.seeds import Seed, generator

MAX_TABULATED = 24


def _require_small(model: CheckedModel) -> None:
    if model.n_units > MAX_TABULATED:
        raise ValueError(
            f"This model has {model.n_units} units, but a table of all states reaches only "
            f"{MAX_TABULATED}. Use ebm.exact.solve for averages, or ebm.sample for states."
        )


def all_states(model: Model) -> NDArray[np.int32]:
    """All states, (2^n_units, n_units), counting in binary with unit 0 as the highest digit.

    >>> all_states(ebm.Ising(ebm.lattice.chain(2))).tolist()
    [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    """
    checked = checked_model(model)
    _require_small(checked)
    n_units = checked.n_units
    require_memory(2**n_units * (80 + 4 * n_units), "A table of all states", "Use probabilities.")
    states: NDArray[np.int32] = counted_states(
        np.arange(2**n_units), n_units, checked.layers[0], np.int32
    )
    return states


def probabilities(model: Model, T: float) -> FloatArray:
    """P(x) for each row of `all_states`. At T = 0 the ground states share it equally.

    >>> probabilities(ebm.Ising(ebm.lattice.chain(2)), T=0).tolist()
    [0.5, 0.0, 0.0, 0.5]
    """
    checked, T = checked_model(model), temperature("T", T)
    _require_small(checked)
    blocks = [block for _, block in Enumeration(checked).blocks()]
    states = blocks[0]._replace(floor=np.concatenate([block.floor.ravel() for block in blocks]))
    return states.shares(states.union(T), T)


def draw(model: Model, T: float, n_samples: int, *, seed: Seed = None) -> NDArray[np.int32]:
    """Independent states from the exact distribution, (n_samples, n_units).

    It reaches 24 units, not counting those that can be summed out, such as an RBM's larger layer.

    >>> draw(ebm.RBM(100, 5, seed=0), T=1.0, n_samples=3, seed=0).shape
    (3, 105)
    """
    checked, T, n_samples = checked_model(model), temperature("T", T), count("n_samples", n_samples)
    rng, layer, n_units = generator(seed, "exact.draw"), checked.layers[0], checked.n_units
    require_memory(n_samples * (80 + 40 * n_units), f"{n_samples:,} draws", "Draw fewer at a time.")
    if not isinstance(checked, CustomModel) and n_units > 16:
        summed = unbonded_units(checked)
        n_listed = n_units - int(summed.sum())
        if n_listed <= MAX_TABULATED and 2**n_listed * n_units <= 2**32:
            solver = Layered(checked, summed)
            sets = Levels(*np.hstack([np.broadcast_arrays(*b) for *_, b in solver.blocks(T)]))
            shares = sets.shares(sets.union(T), T)
            listed, fields = solver.given(rng.choice(len(shares), n_samples, p=shares))
            return solver.join(listed, layer.draw(solver.snap_ties(fields, T), T, rng))
    shares = probabilities(model, T)
    states: NDArray[np.int32] = counted_states(
        rng.choice(len(shares), n_samples, p=shares), n_units, layer, np.int32
    )
    return states
