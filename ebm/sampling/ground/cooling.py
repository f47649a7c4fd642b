"""The temperatures of a search, from what a flip costs in quenched states.

That cost follows the couplings' scale in any model. It also knows what the couplings alone do not
say: whether they add up as in a ferromagnet, at random as in a glass, or cancel against a field.
"""

import numpy as np

from ebm.arguments import FloatArray
from ebm.kernels.descent import TIE
from ebm.sampling.ground.landscape import Landscape
from ebm.sampling.ground.reduction import Signs

_HOT, _COLD = 0.25, 0.07  # T over a site's cost, between which glasses do their freezing
_STIFF = 0.9  # the quantile of costs that must be fluid at first
_RAMP = 1024  # steps
_SITES, _STEPS = 16, 8  # sites that get a ramp of their own, by number and again by cost
_QUENCH = 16  # steps at T = 0


def site_costs(landscape: Landscape, states: Signs) -> FloatArray:
    """Each site's geometric mean of its flip costs other than 0, sorted."""
    costs = np.abs([landscape.flip_costs(state) for state in states])
    unit = costs.max() or 1.0  # logarithms of ratios, so that the unit of energy changes no bit
    counted = costs > TIE * unit
    logs = np.log(costs / unit, where=counted, out=np.zeros_like(costs)).sum(axis=0)
    means = np.exp(logs / np.maximum(counted.sum(axis=0), 1))[counted.any(axis=0)]
    return np.sort(means) * unit if len(means) else np.ones(1)


class Cooling:
    """One linear ramp for the bulk of the sites, and a fifth of the time for all other scales."""

    def __init__(self, costs: FloatArray) -> None:
        levels, stakes = np.linspace(0, 1, _SITES), np.cumsum(costs)
        by_number = np.quantile(costs, levels, method="nearest")
        by_cost = costs[np.searchsorted(stakes, levels * stakes[-1])]
        own = np.outer(np.append(by_number, by_cost), np.linspace(1.2 * _HOT, _COLD / 2, _STEPS))
        median, stiff = np.quantile(costs, [0.5, _STIFF])
        ramp = np.linspace(_HOT * stiff, _COLD * median, _RAMP)
        self._steps = np.append(np.sort(np.append(ramp, own))[::-1], np.zeros(_QUENCH))
        self.coldest = _COLD * float(np.quantile(costs, 0.01))  # that the kernels must resolve

    def at(self, shares: FloatArray) -> FloatArray:
        """The temperatures after these shares of an anneal."""
        return self._steps[(shares * (len(self._steps) - 1)).astype(np.intp)]

    def rungs(self, count: int) -> FloatArray:
        """A rising ladder over the same range."""
        return self.at(np.linspace(0.98, 0.02, count))
