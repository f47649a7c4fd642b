"""Where the training of a new machine begins."""

import numpy as np
from scipy.special import logit

from ebm.learning.data import Data
from ebm.learning.parameters import Parameters
from ebm.learning.training.machine import Machine

_SPREAD, _MOST_SPREAD = 1.5, 0.5  # of a hidden unit's weights: over root degree, and at most


def fresh_start(machine: Machine, data: Data, rng: np.random.Generator) -> Parameters:
    """Nearly independent units with the data's means, and hidden units that differ.

    Zero weights are a saddle, and a very flat one for data with no pair correlations.
    """
    start, upper = machine.start, machine.start.upper
    means = np.full(len(start.fields), 0.5)
    means[: machine.n_visible] = (data.means() * data.size + 0.5) / (data.size + 1)
    spread = np.minimum(_SPREAD / np.sqrt(np.bincount(upper)[upper]), _MOST_SPREAD)
    # Both the model's seed and the fit's take part.
    own = start.couplings / (np.sqrt(np.mean(np.append(start.couplings, 0) ** 2)) or 1)
    noise = (own + rng.standard_normal(len(upper))) / np.sqrt(2)
    if machine.n_tied:
        copies = noise.reshape(machine.n_visible, 2, machine.n_tied)
        copies[:, 1] = copies[:, 0]
    weights = noise * spread * (upper >= machine.n_visible)
    pulls = (np.bincount(i, weights * means[j], len(means)) for i, j in (start[:2], start[1::-1]))
    return start._replace(couplings=weights, fields=logit(means) - sum(pulls))
