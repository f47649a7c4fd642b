"""Where the rungs of an anneal go. A pilot run decides, so that the anneal itself is unbiased."""

import math
from typing import NamedTuple

import numpy as np

from ebm.arguments import FloatArray
from ebm.thermo.anneal.annealer import Annealer, Rungs

# Chains, and sweeps in a stretch; each stop has one stretch to settle and two to compare.
_PILOTS = (64, 8), (16, 8), (16, 2), (8, 1)
_KNEE = 2.0  # the pilot's stops are even in beta up to here, and geometric beyond
_EVEN_SHARE = 0.15  # of the rungs, which cover what the pilot has missed
_CROWDED_SHARE = 0.75
_STRIDE_LENGTH = 0.5  # the spread of ln(weight) that one stride may add


class Path(NamedTuple):
    """Inverse temperatures, and the thermodynamic length from T = infinity to each."""

    beta: FloatArray
    distance: FloatArray

    def rungs(self, n_steps: int) -> Rungs:
        """Even steps in length, which makes the variance of ln(weight) least."""
        length = self.distance[-1]
        beta = np.interp(np.linspace(0, length, n_steps + 1), self.distance, self.beta)
        return Rungs(beta, max(int(n_steps * _STRIDE_LENGTH / length), 1))

    def crowded(self) -> "Path":
        """With more rungs near the end. A trained machine slows down sharply just before T = 1,
        over times far longer than the pilot's stretches."""
        even = np.linspace(0, 1, 65)
        beta = self.beta[-1] * (1 - (1 - even) ** 3)
        measured = np.interp(beta, self.beta, self.distance)
        return Path(beta, measured + _CROWDED_SHARE * (self.distance[-1] * even - measured))


def survey(annealer: Annealer, coldest: float, work: float = math.inf) -> Path:
    """Measure the length's density, the root of 2 tau Var E, from beta = 0 to `coldest`.

    It comes from how a chain's energy changes between two stretches. The spread between chains
    would not do: once they are frozen in different valleys, more rungs gain nothing. The pilot
    shrinks to stay within `work`.
    """
    reach = math.asinh(coldest / _KNEE)
    even = np.linspace(0, 1, 16 + math.ceil(4 * min(reach, 32)))
    beta = _KNEE * np.sinh(reach * even)
    beta[-1] = coldest
    affordable = (p for p in _PILOTS if 3 * len(beta) * p[1] * annealer.cost(p[0]) <= work)
    n_chains, stretch = next(affordable, _PILOTS[-1])
    chains = annealer.start(annealer.random_bits(n_chains))
    energy = annealer.energies(chains, beta.repeat(3 * stretch))
    _, early, late = energy.reshape(len(beta), 3, stretch, -1).mean(axis=2).swapaxes(0, 1)
    density = (late - early).std(axis=1) * math.sqrt(stretch / 2)
    density[density < 1e-12 * np.abs(energy).max()] = 0  # rounding in frozen chains
    distance = np.append(0, (np.diff(beta) * (density[1:] + density[:-1]) / 2).cumsum())
    return Path(beta, distance + max(_EVEN_SHARE * distance[-1], 1) * even)
