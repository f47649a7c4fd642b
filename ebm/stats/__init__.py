"""Error bars for correlated measurements."""

from ebm.stats.estimate import Estimate
from ebm.stats.joint import JointEstimate
from ebm.stats.series import jackknife, mean

__all__ = ["Estimate", "JointEstimate", "jackknife", "mean"]
