"""The input of finite-size scaling: one curve against T for each size."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ebm.arguments import FloatArray, finite, first_where, number
from ebm.stats.estimate import Estimate
from ebm.stats.joint import JointEstimate

MIN_POINTS = 3


@dataclass(frozen=True, eq=False)
class SizeCurve:
    """A quantity at rising temperatures, for the linear size L."""

    L: float
    T: FloatArray
    y: Estimate

    def __getitem__(self, points: Any) -> "SizeCurve":
        return SizeCurve(self.L, self.T[points], self.y[points])

    @cached_property
    def deviations(self) -> FloatArray:
        """(point, n), whose rows' products give the covariance."""
        if not isinstance(self.y, JointEstimate):
            return np.diag(self.y.error)
        return np.asarray(np.linalg.qr(self.y.deviations, mode="r")).T  # the same, but smaller

    @cached_property
    def whitener(self) -> FloatArray:
        """The weights of a fit, as a lower triangular matrix that makes the noise about white.

        A measured covariance is often singular, and too small in some directions by chance. Extra
        noise on the diagonal keeps fits from leaning on those; it grows with the number of points,
        so that a finer grid claims no more knowledge.
        """
        extra = np.full(len(self.T), 1e-7 * np.abs(self.y.value).max() or 1.0) ** 2
        if isinstance(self.y, JointEstimate):
            extra += self.y.error**2 * len(self.T) * (1 / len(self.y.deviations) + 1 / 200)
        covariance = self.deviations @ self.deviations.T + np.diag(extra)
        whitener: FloatArray = np.linalg.inv(np.linalg.cholesky(covariance))
        return whitener


def read_curves(data: Mapping[Any, Any], quantity: str) -> tuple[SizeCurve, ...]:
    """Checked curves, from the smallest size to the largest."""
    if not isinstance(data, Mapping):
        raise TypeError(
            f"data must be a dict from the size L to a run, not a {type(data).__name__}."
        )
    if not isinstance(quantity, str):
        raise TypeError(f"quantity must be a name such as 'binder', not {quantity!r}.")
    if len(data) < 2:
        raise ValueError(
            f"Scaling compares sizes, but data holds only L = {list(data)}. Give at least two."
        )
    curves = sorted((_read(L, entry, quantity) for L, entry in data.items()), key=lambda c: c.L)
    low, high = shared_range(*curves)
    if low >= high:
        ranges = ", ".join(f"L = {c.L:g} covers {c.T[0]:g} to {c.T[-1]:g}" for c in curves)
        raise ValueError(
            f"The temperature ranges do not overlap: {ranges}. Sample every size around Tc."
        )
    return tuple(curves)


def shared_range(*curves: SizeCurve) -> tuple[float, float]:
    return max(curve.T[0] for curve in curves), min(curve.T[-1] for curve in curves)


def _read(size: Any, entry: Any, quantity: str) -> SizeCurve:
    L, name = number("A size in data", size), f"data[{size}]"
    if L <= 0:
        raise ValueError(f"A size in data must be positive, not {size}.")
    if isinstance(entry, tuple | list) and len(entry) == 2:
        T, y = entry
    elif hasattr(entry, "T") and hasattr(entry, quantity):
        T, y = entry.T, getattr(entry, quantity)
    elif quantity in getattr(entry, "observables", ()):
        T, y = entry.T, entry.observables[quantity]
    else:
        raise TypeError(
            f"{name} is a {type(entry).__name__}, which lacks .T or .{quantity}. Give a run that "
            "has this quantity, or a pair (T, Estimate)."
        )
    if not isinstance(y, Estimate):
        raise TypeError(f"{name} must give an Estimate, with errors, not a {type(y).__name__}.")
    T = finite(f"T of {name}", T)
    if T.ndim > 1 or np.shape(y.value) != T.shape:
        raise ValueError(
            f"{name} has T of shape {T.shape} and values of shape {np.shape(y.value)}. "
            "Give one value for each temperature."
        )
    if (n_points := len(np.unique(T))) < MIN_POINTS:
        raise ValueError(
            f"{name} has too few temperatures ({n_points}). Sample at least {MIN_POINTS} around Tc."
        )
    if n_points < len(T):
        raise ValueError(f"{name} repeats a temperature. Give each once.")
    if (T <= 0).any():
        raise ValueError(f"T of {name} holds {first_where(T, T <= 0)}. Scaling needs T > 0.")
    finite(f"The value of {name}", y.value)
    finite(f"The error of {name}", y.error)
    if isinstance(y, JointEstimate):  # leaves behind what a subclass holds, such as all its samples
        y = JointEstimate.map(y, np.asarray)
    return SizeCurve(L, T, y.map(lambda array: np.broadcast_to(array, T.shape)))[np.argsort(T)]
