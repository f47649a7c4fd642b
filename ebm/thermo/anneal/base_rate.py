"""A path to a model from independent units (Salakhutdinov and Murray, ICML 2008).

Cooling a trained RBM can cross a first-order transition, from blank images to digits. The laws
exp(b.x - beta (E + T b.x)) avoid it, where the log odds b give the units the model's own means.
Along them beta multiplies the energy E + T b.x, so the same annealing serves, from another Z at 0.
"""

import numpy as np

from ebm.arguments import FloatArray
from ebm.models.boltzmann import BoltzmannMachine
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel
from ebm.sampling.chains import Bits, Writable
from ebm.sampling.dynamics import Compiled
from ebm.sampling.loop import Loop
from ebm.thermo.anneal.annealer import Annealer

_FIT = 256  # chains, and sweeps, that find the means where work allows
_SIGMAS = 4.0


def quenched_means(annealer: Annealer, model: TwoStateModel, T: float, work: float) -> FloatArray:
    """How often each visible unit is 1 after a quench from random states, within about `work`."""
    n_chains = _FIT if _FIT / 4 * annealer.cost(_FIT) <= work else _FIT // 4
    n_sweeps = int(np.clip(work / annealer.cost(n_chains), 8, _FIT))
    chains = annealer.start(annealer.random_bits(n_chains))
    annealer.sweep(chains, np.full(n_sweeps, annealer.scale / T), [])
    return smoothed(chains.bits()[:, : model.n_visible].mean(axis=0), n_chains)


def smoothed(means: FloatArray, n_rows: float) -> FloatArray:
    """Laplace's rule, so that a base excludes no state.

    Means that may be 1/2 become 1/2: their noise, added up over all units, would tilt a machine
    with two opposite valleys wholly into one.
    """
    is_even = np.abs(2 * means - 1) < min(_SIGMAS / np.sqrt(n_rows), 0.5)
    n_rows = min(n_rows, 2**10)
    return np.where(is_even, 0.5, (n_rows * means + 1) / (n_rows + 2))


def base_rate_annealer(
    model: TwoStateModel,
    T: float,
    means: FloatArray,
    n_chains: int,
    loop: Loop,
    rng: np.random.Generator,
) -> Annealer:
    """An annealer along that path, to this one temperature. Hidden units begin uniform."""
    layer, log_odds = model.layers[0], np.zeros(model.n_units)
    log_odds[: len(means)] = np.log(means / (1 - means))
    fields = log_odds / (1 - layer.low)
    dynamics = _BaseRate(_with_fields(model, model.fields - T * fields), log_odds, n_chains, T)
    return Annealer(dynamics, model.n_units, float(-layer.free_energy(fields, 1).sum()), loop, rng)


def _with_fields(model: TwoStateModel, fields: FloatArray) -> TwoStateModel:
    if isinstance(model, RBM):
        a, b = np.split(fields, [model.n_visible])
        return RBM.from_weights(model.weights, a, b, model.units)
    return BoltzmannMachine.from_weights(model.couplings, fields, model.n_visible, model.units)


class _BaseRate:
    def __init__(self, rest: TwoStateModel, log_odds: FloatArray, n_chains: int, T: float) -> None:
        self._inner = Compiled(rest, np.zeros(0, np.intp), n_chains, T, "prior")
        self.scale, self.resolution = self._inner.scale, self._inner.resolution
        self._log_odds = log_odds

    def cost(self, n_chains: int) -> float:
        return self._inner.cost(n_chains)

    def start(self, bits: Bits, rng: np.random.Generator) -> Writable:
        return self._inner.start(bits, rng, self._log_odds)
