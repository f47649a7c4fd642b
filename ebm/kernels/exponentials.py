"""The exponential function on float64 vectors, since numba's own stays scalar."""

import math

import numpy as np

from ebm.kernels.jit import inline
from ebm.kernels.planes import Pair, either
from ebm.kernels.vectors import Lanes, clip, convert, reinterpret, splat

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's lowest bits
_LN2 = 0.6931471803691238, 1.9082149292705877e-10  # the first part times an integer is exact
_PI = 3.1415926534682512, 1.2154201013012384e-10

# Taylor series, highest power first, to below 1e-16 on the reduced ranges.
_EXP = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1))


@inline
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    value = splat(coefficients[0])
    for k in range(1, len(coefficients)):
        value = value * x + coefficients[k]
    return value


@inline
def exp(x: Lanes) -> Lanes:
    """e^x, with x held between -700 and 700."""
    x = clip(x, 700.0)
    shifted = x * (1 / math.log(2)) + _ROUNDER
    n = shifted - _ROUNDER
    power = reinterpret(reinterpret(shifted, np.int64) + 1023 << 52, np.float64)
    return _polynomial(_EXP, x - n * _LN2[0] - n * _LN2[1]) * power


def _turn(z: Pair) -> Lanes:
    shifted = z.im * (1 / math.pi) + _ROUNDER
    n = shifted - _ROUNDER
    rest = z.im - n * _PI[0] - n * _PI[1]
    sign = reinterpret(reinterpret(shifted, np.int64) << 63 | 1023 << 52, np.float64)
    return Pair(_polynomial(_COS, rest * rest), _polynomial(_SIN, rest * rest) * rest) * sign


phase = either(lambda x: splat(1.0), _turn)  # e^(i Im z)


@inline
def split_off(square: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two that brings the root of `square` near 1, and minus its logarithm."""
    half = reinterpret(square, np.int64) >> 53
    logarithm = (convert(half, np.float64) - 511) * math.log(2)
    return reinterpret(1534 - half << 52, np.float64), logarithm
