"""A path to an RBM from independent visible units (Salakhutdinov and Murray, ICML 2008).

Cooling a trained RBM can cross a first-order transition, from blank images to digits. The laws
exp(b.v / T - beta (E + b.v)) avoid it, where b gives the visible units the machine's own means.
Along them beta multiplies the energy E + b.v, so the same annealing serves, from another Z at 0.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.models.rbm import RBM
from ebm.sampling.chains import Batch, Bits, Writable
from ebm.sampling.dynamics import dynamics_for
from ebm.sampling.workers import Workers
from ebm.thermo.anneal.annealer import Annealer, Sweeps

_DIGITS = 2.0 ** np.arange(23, -29, -1)  # of the factor on b
_SWEEPS = 8  # at each rung, since setting the factor costs several
_FIT = 256  # chains, and sweeps, that find the means


def with_base_rate(annealer: Annealer, rbm: RBM, T: float, n_chains: int) -> Annealer:
    """An annealer along that path, to this one temperature."""
    chains = annealer.start(annealer.random_bits(_FIT))
    annealer.sweep(chains, np.full(_FIT, annealer.scale / T), [])
    n_up, layer = chains.bits()[:, : rbm.n_visible].sum(axis=0), rbm.layers[0]
    fields = np.log((n_up + 1) / (_FIT - n_up + 1)) / (1 - layer.low)
    log_z = rbm.n_hidden * np.log(2) - layer.free_energy(fields, 1.0).sum()
    dynamics = _BaseRate(rbm, annealer.dynamics, T * fields, T, n_chains)
    return replace(annealer, dynamics=dynamics, first_log_z=float(log_z))


class _BaseRate:
    """Kernels divide all fields by one temperature. So b enters through extra, clamped hidden
    units, which spell in binary the factor that makes up for that."""

    def __init__(self, rbm: RBM, plain: Sweeps, fields: FloatArray, T: float, n_chains: int):
        self.rbm, self.fields, self.T = rbm, fields, T
        self.scale, self.resolution, low = plain.scale, plain.resolution, rbm.layers[0].low
        extra = fields[:, None] * _DIGITS / (1 - low)
        extended = RBM.from_weights(
            np.hstack([rbm.weights, extra]),
            rbm.visible_bias - low * extra.sum(axis=1),
            np.append(rbm.hidden_bias, 0 * _DIGITS),
            rbm.units,
        )
        self.inner = dynamics_for(extended, np.arange(rbm.n_units, extended.n_units), n_chains, T)

    def cost(self, n_chains: int) -> float:
        return (_SWEEPS + 1) * self.inner.cost(n_chains) + 1e5

    def start(self, bits: Bits, rng: np.random.Generator) -> Writable:
        return _Chains(self, bits, rng)


class _Chains:
    """They share one temperature, and report energies only."""

    def __init__(self, path: _BaseRate, bits: Bits, rng: np.random.Generator) -> None:
        self._path, self._bits = path, bits
        self.n_chains, self.cost = len(bits), path.cost(len(bits))
        self._inner = path.inner.start(self._with_factor(0), rng)

    def _with_factor(self, factor: float) -> Bits:
        digits = (factor // _DIGITS % 2).astype(np.int8)
        return np.hstack([self._bits, np.tile(digits, (self.n_chains, 1))])

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        energy = [self._step(each, workers) for each in np.broadcast_to(T[:, 0], len(keep))]
        return Batch(np.array(energy), np.empty(0), np.empty(0, np.int8))

    def _step(self, T: float, workers: Workers) -> FloatArray:
        path, rbm = self._path, self._path.rbm
        factor = np.clip(T / path.T - 1, 0, 2 * _DIGITS[0] - 1) // _DIGITS[-1] * _DIGITS[-1]
        self._inner.write(self._with_factor(factor))
        row = np.full((1, self.n_chains), path.T * (1 + factor))
        energy: FloatArray = self._inner.advance(row, np.zeros(_SWEEPS, bool), workers).energy[-1]
        self._bits = self._inner.bits()[:, : rbm.n_units]
        visible = rbm.layers[0].from_bits(self._bits[:, : rbm.n_visible], np.float64)
        energy += (1 + factor) * np.einsum("ij,j", visible, path.fields)
        return energy

    def bits(self) -> Bits:
        return self._bits

    def write(self, bits: Bits) -> None:
        self._bits = bits
