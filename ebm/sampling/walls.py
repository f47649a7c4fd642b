"""Clears domain walls out of a warm-up, where frustration keeps cluster moves from doing so."""

import numpy as np

from ebm.models.two_state import TwoStateModel
from ebm.sampling.simulation import Simulation
from ebm.sampling.structure import structure_of

# Smaller or denser models have no walls to speak of, and their valleys are left to tempering.
_MIN_UNITS, _MAX_DEGREE = 400, 32
_WALL = 20.0  # in units of T


def clear_walls(simulation: Simulation) -> bool:
    """Give chains that the last trial left far above all others a copy of another's state.

    That needs a majority which agrees on the lowest energy, as in an ordered phase and never in a
    glass. The next trial makes the copies independent again. Returns whether any chain changed.
    """
    request, moves, model = simulation.request, simulation.moves, simulation.request.model
    if not (isinstance(model, TwoStateModel) and request.may_add_moves):
        return False
    has_walls = model.n_units >= _MIN_UNITS and structure_of(model).max_degree <= _MAX_DEGREE
    if not has_walls or moves.tempered or len(request.twinned):
        return False
    energy = simulation.record.thinner.kept()[0]
    energy = energy[len(energy) // 2 :]
    excess = energy.mean(axis=0) - np.median(energy.mean(axis=0))
    noise = np.median(energy.std(axis=0)) + 2 * simulation.dynamics.resolution
    sound = np.flatnonzero(np.abs(excess) <= noise / 2)
    walled = np.flatnonzero(excess > max(2 * noise, _WALL * simulation.T[0]))
    if not len(walled) or 2 * len(sound) <= len(excess) or excess.min() < -noise:
        return False
    bits = moves.replicas.bits()
    bits[walled] = bits[sound[: len(walled)]]
    moves.replicas.write(bits)
    return True
