"""Estimates whose errors are correlated, such as the points of a reweighted curve."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.stats.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class JointEstimate(Estimate):
    """An `Estimate` that knows the covariance of its entries, which fits and crossings need.

    Attributes
    ----------
    deviations
        (n, *shape). The covariance of two entries is the sum over n of their products.
    """

    deviations: FloatArray

    @staticmethod
    def from_jackknife(
        value: Any, left_out: FloatArray, tau: Any = 0.5, r_hat: Any = 1.0, converged: Any = True
    ) -> "JointEstimate":
        """From the value of all data, and the values (n, *shape) with each of n parts left out."""
        deviations = (left_out - left_out.mean(axis=0)) * np.sqrt(1 - 1 / len(left_out))
        fields = value, np.sqrt(np.square(deviations).sum(axis=0)), tau, r_hat, converged
        plain = Estimate(*np.broadcast_arrays(*fields)).map(np.copy)
        return JointEstimate(**vars(plain), deviations=deviations)

    def with_common_error(self, error: Any) -> "JointEstimate":
        """With an independent error added, which moves all entries together."""
        deviations = np.vstack([self.deviations, np.broadcast_to(error, self.value.shape)])
        return replace(self, error=np.hypot(self.error, error), deviations=deviations)

    def _plain(self) -> Estimate:
        return Estimate(self.value, self.error, self.tau, self.r_hat, self.converged)

    def map(self, function: Callable[[Any], Any]) -> "JointEstimate":
        # Rearranging the entries' numbers serves all rows of deviations at once.
        entries = function(np.arange(np.size(self.value)).reshape(np.shape(self.value)))
        deviations = self.deviations.reshape(len(self.deviations), -1)[:, entries]
        return JointEstimate(**vars(self._plain().map(function)), deviations=deviations)

    def scaled(self, factor: Any, shift: Any = 0.0) -> "JointEstimate":
        plain = self._plain().scaled(factor, shift)
        spread = self.map(lambda array: np.broadcast_to(array, np.shape(plain.value)))
        return JointEstimate(**vars(plain), deviations=spread.deviations * factor)
