"""Quantities that are functions of several means."""

from ebm.arguments import FloatArray


def variance(mean: FloatArray, mean_square: FloatArray) -> FloatArray:
    return mean_square - mean**2


def binder_ratio(m2: FloatArray, m4: FloatArray) -> FloatArray:
    return 1 - m4 / (3 * m2**2)
