"""A measured number with its error bar."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, finite

_FIELDS = ("value", "error", "tau", "r_hat", "converged")


@dataclass(frozen=True, eq=False)
class Estimate:
    """A Monte Carlo average, or an array of them. All fields have the same shape.

    Attributes
    ----------
    value, error
        The estimate and its standard error, with autocorrelation counted.
    tau
        The integrated autocorrelation time in sweeps; 1/2 for independent draws.
    r_hat
        Split R-hat, which is 1 where the halves of all chains agree.
    converged
        Whether value and error can be trusted.

    Examples
    --------
    >>> Estimate(-1.565624, 0.00123, tau=2.0, r_hat=1.001, converged=True)
    -1.5656 ± 0.0012 (tau 2, R-hat 1.001)
    """

    value: Any
    error: Any
    tau: Any
    r_hat: Any
    converged: Any

    def map(self, function: Callable[[Any], Any]) -> "Estimate":
        """Rearrange all fields alike, for example by a reshape."""
        arrays = [np.asarray(function(np.asarray(getattr(self, name)))) for name in _FIELDS]
        return Estimate(*(array if array.ndim else array.item() for array in arrays))

    def scaled(self, factor: Any, shift: Any = 0.0) -> "Estimate":
        """The estimate of factor * x + shift."""
        value = factor * self.value + shift
        scaled = replace(self, value=value, error=abs(factor) * self.error)
        return scaled.map(lambda array: np.broadcast_to(array, np.shape(value)).copy())

    @staticmethod
    def concatenate(parts: Sequence["Estimate"]) -> "Estimate":
        """Join arrays of estimates along their first axis."""
        if len(parts) == 1:
            return parts[0]
        return Estimate(*(np.concatenate([getattr(p, name) for p in parts]) for name in _FIELDS))

    def __getitem__(self, index: Any) -> "Estimate":
        if np.ndim(self.value) == 0:
            raise TypeError("This Estimate is one number. Use its .value and .error.")
        return self.map(lambda array: array[index])

    # Arithmetic takes plain numbers only: two estimates from one run are correlated.
    __array_ufunc__ = None

    def __mul__(self, factor: ArrayLike) -> "Estimate":
        return self.scaled(_plain(factor))

    def __truediv__(self, divisor: ArrayLike) -> "Estimate":
        return self.scaled(1 / _plain(divisor))

    def __add__(self, shift: ArrayLike) -> "Estimate":
        return self.scaled(1.0, _plain(shift))

    def __sub__(self, shift: ArrayLike) -> "Estimate":
        return self.scaled(1.0, -_plain(shift))

    def __neg__(self) -> "Estimate":
        return self.scaled(-1.0)

    def __rsub__(self, shift: ArrayLike) -> "Estimate":
        return -self + shift

    __rmul__, __radd__ = __mul__, __add__

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        """Value ± error; without a format, both are rounded to two digits of the error."""
        if np.ndim(self.value):
            labels = np.array2string(
                np.arange(self.value.size).reshape(self.value.shape),
                formatter={"int": lambda k: format(self.map(lambda a: a.flat[k]), spec)},
                separator=", ",
                threshold=100,
            )
            return labels
        if np.iscomplexobj(self.value):
            return f"({self.value:{spec or '.6g'}}) ± {self.error:{spec or '.2g'}}"
        value, error = float(self.value), float(self.error)
        if spec or not (math.isfinite(value) and 0 < error < math.inf):
            return f"{value:{spec or '.6g'}} ± {error:{spec or '.2g'}}"
        power = math.floor(math.log10(max(abs(value), error)))
        power = 0 if -5 < power < 7 else power
        value, error = value / 10.0**power, error / 10.0**power
        digits = min(max(1 - math.floor(math.log10(error)), 0), 15)
        text = f"{value:.{digits}f} ± {error:.{digits}f}"
        return f"({text})e{power}" if power else text

    def __repr__(self) -> str:
        n_doubtful = np.size(self.converged) - np.count_nonzero(self.converged)
        if np.ndim(self.value):
            return f"{self}" + (f" ({n_doubtful} NOT CONVERGED)" if n_doubtful else "")
        verdict = ", NOT CONVERGED" if n_doubtful else ""
        return f"{self} (tau {self.tau:.3g}, R-hat {self.r_hat:.3f}{verdict})"


def _plain(operand: object) -> FloatArray:
    if isinstance(operand, Estimate):
        raise TypeError(
            "Estimates may be correlated, so their errors do not combine. Use their .value, or "
            "measure the combination with observables= or ebm.stats.jackknife."
        )
    return finite("The operand", np.asarray(operand))
