"""A Hamiltonian that may depend on time."""

from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.quantum.operators.reading import read_hamiltonian
from ebm.quantum.operators.terms import Terms

_GOLDEN = (5**0.5 - 1) / 2  # its multiples miss the zeros of any periodic drive
_N_PROBES = 16


class Drive:
    """
    Attributes
    ----------
    probes
        H at the requested times and some others, which stand for it before the run.
    strength
        The largest local energy scale among them.
    """

    def __init__(self, H: Any, times: FloatArray) -> None:
        self.is_constant = hasattr(H, "hilbert") or not callable(H)  # operators are callable too
        self._function = H
        if self.is_constant:
            self.probes = [read_hamiltonian(H)]
        else:
            shares = np.arange(_N_PROBES) * _GOLDEN % 1
            self.probes = [self.at(t) for t in np.union1d(shares * times[-1], times)]
        self.strength = max((each.strength for each in self.probes if each.listed), default=1.0)

    def at(self, t: float) -> Terms:
        return self.probes[0] if self.is_constant else read_hamiltonian(self._function(float(t)))
