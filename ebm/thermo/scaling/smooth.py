"""Polynomials on a bent axis, which follow a step between plateaus with few terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from ebm.arguments import FloatArray


def steepest_stretch(x: FloatArray, y: FloatArray) -> tuple[float, float]:
    """The centre and half width of the stretch of x in which y does most of its changing."""
    travel = np.append(0, np.cumsum(np.abs(np.diff(y)) + 1e-300))
    low, centre, high = np.interp(np.array([0.15, 0.5, 0.85]) * travel[-1], travel, x)
    return float(centre), float(high - low) / 2


@dataclass(frozen=True)
class Axis:
    """Maps a window of x to (-1, 1): evenly near the centre, and logarithmically far from it."""

    window: tuple[float, float]
    centre: float
    width: float

    def __call__(self, x: Any) -> Any:
        low, high, u = (np.arcsinh((each - self.centre) / self.width) for each in (*self.window, x))
        return (2 * u - low - high) / (high - low)

    def basis(self, x: Any, degree: int) -> FloatArray:
        """(point, term)."""
        return chebyshev.chebvander(self(x), degree)


@dataclass(frozen=True, eq=False)
class Smooth:
    """A fitted function, to be called with x inside `window`."""

    axis: Axis
    coefficients: FloatArray

    @property
    def window(self) -> tuple[float, float]:
        return self.axis.window

    def __call__(self, x: Any) -> Any:
        return chebyshev.chebval(self.axis(np.asarray(x)), self.coefficients)

    def slope(self, x: Any) -> Any:
        step = 1e-5 * self.axis.width
        return (self(x + step) - self(x - step)) / (2 * step)
