"""Layers of units, and what a unit does in a given field."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import FloatArray, choice, first_where, numbers

_LOW_VALUE = {"spin": -1, "binary": 0}
_DESCRIPTION = {"spin": "spins (-1 or +1)", "binary": "binary (0 or 1)"}
_CONVERSION = {
    "spin": ' Pass 2 * {} - 1, or use a model with units="binary".',
    "binary": ' Pass ({} + 1) // 2, or use a model with units="spin".',
}


@dataclass(frozen=True)
class Layer:
    """`size` units of one type: "spin" (±1) or "binary" (0/1)."""

    size: int
    units: str

    def __post_init__(self) -> None:
        choice("units", self.units, tuple(_LOW_VALUE))

    @property
    def low(self) -> int:
        """The value of a unit that is not 1."""
        return _LOW_VALUE[self.units]

    def check(self, name: str, states: ArrayLike) -> NDArray[Any]:
        """States of shape (..., size), which hold only this layer's two values."""
        array = numbers(name, states)
        if array.ndim == 0 or array.shape[-1] != self.size:
            raise ValueError(
                f"{name} has shape {array.shape}, but its last axis must have {self.size} units."
            )
        wrong = (array != 1) & (array != self.low)
        if wrong.any():
            is_other_type = (array[wrong] == -1 - self.low).all()
            raise ValueError(
                f"{name} holds {first_where(array, wrong)}, but this model's units are "
                f"{_DESCRIPTION[self.units]}."
                + (_CONVERSION[self.units].format(name) if is_other_type else "")
            )
        return array

    def from_bits(self, bits: NDArray[Any], dtype: type = np.int32) -> NDArray[Any]:
        """Unit values from 0 and 1. The default type is wide enough for products like s @ s."""
        values: NDArray[Any] = bits.astype(dtype, order="C")
        if self.low:
            values *= 2
            values -= 1
        return values

    def probability(self, fields: FloatArray, T: float) -> FloatArray:
        """P(x = 1) for a unit of energy -field * x; at T = 0 a tie gives 1/2."""
        with np.errstate(divide="ignore", over="ignore"):
            odds = np.divide(fields, T, out=np.zeros_like(fields), where=fields != 0)
            against: FloatArray = np.exp((self.low - 1) * odds)
        return 1 / (1 + against)

    def mean(self, fields: FloatArray, T: float) -> FloatArray:
        return self.low + (1 - self.low) * self.probability(fields, T)

    def draw(self, fields: FloatArray, T: float, rng: np.random.Generator) -> NDArray[np.int32]:
        return self.from_bits(rng.random(fields.shape) < self.probability(fields, T))

    def free_energy(self, fields: FloatArray, T: float) -> FloatArray:
        """-T ln sum_x exp(field * x / T) for each unit, which at T = 0 is its lowest energy."""
        lowest: FloatArray = -np.maximum(fields, self.low * fields)
        if T == 0:
            return lowest
        excited: FloatArray = np.log1p(np.exp((self.low - 1) * np.abs(fields) / T))
        return lowest - T * excited
