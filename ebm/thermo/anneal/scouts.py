"""A test for hysteresis.

Cooling through a first-order transition can lead all chains into the same wrong valley, with
weights that look healthy. Quenched or ordered states often lie in the right one, and stay there
for a while when heated.
"""

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.thermo.anneal.annealer import Annealer

_N_SCOUTS = 32
_STAY = 16  # sweeps at each target
_MARGIN = 3.0  # standard deviations of a scout's energy


def missed_a_valley(
    annealer: Annealer, rungs: FloatArray, targets: FloatArray, lowest: FloatArray
) -> NDArray[np.bool_]:
    """For each target, whether scouts that climb the ladder backwards lie far below the `lowest`
    energy that the anneal saw there, or at a hotter target."""
    shares = np.linspace(0, 1, _N_SCOUTS)[:, None]
    bits = annealer.rng.random((_N_SCOUTS, annealer.n_units), np.float32) < shares
    scouts, beta = annealer.start(bits.view(np.int8)), targets.max()
    annealer.loop.progress.begin("checking", 0, 1)
    annealer.sweep(scouts, np.full(_STAY + len(rungs) // 8, beta), [])
    blur = 2 * annealer.dynamics.resolution / annealer.scale + 1e-12 * np.abs(lowest)
    missed = np.zeros(len(targets), bool)
    for k in np.argsort(-targets)[: np.count_nonzero(targets)]:
        annealer.sweep(scouts, rungs[(targets[k] < rungs) & (rungs < beta)][::-1], [])
        beta = targets[k]
        energy = annealer.energies(scouts, np.full(_STAY, beta))[_STAY // 2 :]
        spread = np.sqrt(energy.var(axis=0).mean())
        if energy[-1].min() < lowest[k] - _MARGIN * spread - blur[k]:
            missed |= targets >= beta
    return missed
