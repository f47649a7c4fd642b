"""Single measurements of the energy and the magnetisation, thinned to a bounded number."""

from dataclasses import dataclass

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch

_PER_TEMPERATURE = 2**17
_IN_ALL = 2**23


@dataclass(frozen=True, eq=False)
class Series:
    """The total energy and m after every `every` sweeps, each (n_chains, n_kept).

    `every` doubles as a run grows, which holds a temperature to 2^17 measurements. Where `paired`,
    Houdayer's move has tied chain c to chain c + n_chains / 2.
    """

    energy: FloatArray
    magnetization: FloatArray
    every: int
    paired: bool


class Thinner:
    every = 0

    def __init__(self, n_chains: int, n_T: int, n_T_in_run: int) -> None:
        self._n_T = n_T
        self._room = max(min(_PER_TEMPERATURE, _IN_ALL // n_T_in_run) // n_chains, 2)
        self._count, self._stride = 0, 1
        self._parts: list[FloatArray] = []  # each (2, n_kept, n_chains * n_T)

    def record(self, batch: Batch) -> None:
        before, self._count = self._count, self._count + len(batch.energy)
        while self._count // self._stride > self._room:
            self._stride *= 2
            self._parts = [self._kept()[:, 1::2]] if self._parts else []
        rows = slice(-(before + 1) % self._stride, None, self._stride)
        if len(batch.energy[rows]):
            self._parts.append(np.stack([batch.energy[rows], batch.n_up[rows]]))

    def _kept(self) -> FloatArray:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts, axis=1)]
        return self._parts[0]

    def series(self, item: int, n_visible: int, offset: float, paired: bool) -> Series:
        energy, n_up = self._kept()[:, :, item :: self._n_T].transpose(0, 2, 1)
        return Series(energy + offset, 2 * n_up / n_visible - 1, self._stride, paired)
