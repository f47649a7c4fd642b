"""Errors that a jackknife does not see."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ebm.stats.joint import JointEstimate


def with_common_error(estimate: JointEstimate, error: ArrayLike) -> JointEstimate:
    """Adds an independent error that moves all entries together."""
    deviations = np.vstack([estimate.deviations, np.broadcast_to(error, estimate.value.shape)])
    return replace(estimate, error=np.hypot(estimate.error, error), deviations=deviations)
