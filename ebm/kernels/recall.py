"""Deterministic Hopfield dynamics."""

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import kernel

Floats = NDArray[np.float64]


@kernel
def align_once(couplings: Floats, ties: Floats, spins: Floats, fields: Floats) -> int:
    """Give each spin in turn the sign of its field, unless that is within `ties` of zero.

    Returns the number of flips. `fields` is kept up to date.
    """
    n_flips = 0
    for site in range(len(spins)):
        if spins[site] * fields[site] < -ties[site]:
            spins[site] = -spins[site]
            row, change = couplings[site], 2 * spins[site]
            for other in range(len(spins)):
                fields[other] += change * row[other]
            n_flips += 1
    return n_flips
