"""Clears domain walls out of a warm-up, where frustration keeps cluster moves from doing so."""

import numpy as np

from ebm.models.interface import CheckedModel
from ebm.models.ising import Ising
from ebm.sampling.simulation import Simulation

_MIN_UNITS = 400  # smaller models are left to tempering
_WALL = 20.0  # in units of T


def clear_walls(simulation: Simulation) -> bool:
    """Give chains that the last trial left far above all others a copy of another's state.

    That needs a majority which agrees on the lowest energy. The next trial makes the copies
    independent again. Returns whether any chain changed.
    """
    request, moves = simulation.request, simulation.moves
    if moves.tempered or len(request.clamped) or not request.may_add_moves:
        return False
    if request.model.n_units < _MIN_UNITS or not _is_crystal(request.model):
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


def _is_crystal(model: CheckedModel) -> bool:
    """Whether all sites are alike. Elsewhere, a high valley may make up for it by its entropy."""
    if not isinstance(model, Ising) or model.lattice is None or np.ptp(model.fields):
        return False
    J, shells = model.couplings[*model.lattice.edges.T], model.lattice.shells
    return not np.diff(J)[np.diff(shells) == 0].any()
