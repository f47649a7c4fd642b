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
    """Keeps evenly spaced rows of some series, and halves them when its room is used up."""

    every = 0

    def __init__(self, n_chains: int, n_T: int) -> None:
        self._room = max(min(_PER_TEMPERATURE, _IN_ALL // n_T) // n_chains, 2)
        self._count, self.stride = 0, 1
        self._parts: list[FloatArray] = []

    def reserve(self, n_sweeps: int) -> None:
        """Thin out enough for a record of this length in all."""
        while n_sweeps // self.stride > self._room:
            self.stride *= 2
            self._parts = [self.kept()[:, 1::2]] if self._parts else []

    def record(self, batch: Batch) -> None:
        self.add(batch.energy, batch.n_up)

    def add(self, *series: FloatArray) -> None:
        before, self._count = self._count, self._count + len(series[0])
        rows = slice(-(before + 1) % self.stride, None, self.stride)
        if len(series[0][rows]):
            self._parts.append(np.stack([each[rows] for each in series]))

    def kept(self) -> FloatArray:
        """(n_series, n_kept, n_columns)."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts, axis=1)]
        return self._parts[0]
