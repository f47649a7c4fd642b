"""Any RBM state as a Flax module, for the states that NetKet's own models cannot hold."""

from typing import Any

import jax
import netket as nk
from flax import linen
from jax import numpy as jnp

from ebm.quantum.ansatz import Ansatz


class ProjectedRBM(linen.Module):
    """ln psi with the ties, the sign rule and the sector of an ansatz. Its one parameter,
    "weights", is the ansatz's matrix."""

    ansatz: Ansatz
    param_dtype: Any = float

    @linen.compact
    def __call__(self, states: jax.Array) -> jax.Array:
        ansatz, space = self.ansatz, self.ansatz.space
        n_sites, n_filters, characters = space.n_sites, ansatz.n_filters, ansatz.branches[2]
        weights = self.param(
            "weights", linen.initializers.normal(0.01), ansatz.shape, self.param_dtype
        )
        spins = jnp.asarray(states, weights.real.dtype)
        spins = 1 - 2 * spins if space.is_qubits else spins
        inputs = jnp.concatenate([spins, -spins, jnp.ones_like(spins[..., :1])], axis=-1)
        inputs = inputs[..., ansatz.sources.reshape(len(characters), len(ansatz.ties), -1)]
        logs = nk.nn.activation.log_cosh(inputs @ weights[:, :n_filters]).sum(axis=(-2, -1))
        if not ansatz.spin_flip:
            logs += (inputs[..., :n_sites] @ weights[:n_sites, n_filters]).mean(axis=-1)

        scale = jax.lax.stop_gradient(logs.real.max(axis=-1))
        signs = 1 - 2 * ((1 - spins) / 2 @ ansatz.signed.T % 2)
        total = (characters * signs * jnp.exp(logs - scale[..., None])).sum(axis=-1)
        total = total if ansatz.is_unsigned else total + 0j
        is_nonzero = total != 0
        if space.total is not None:
            is_nonzero &= spins.sum(axis=-1) == space.total
        if space.parity is not None:
            is_nonzero &= spins.prod(axis=-1) == space.parity
        # The inner choice keeps the derivatives finite where psi is zero.
        return jnp.where(is_nonzero, scale + jnp.log(jnp.where(is_nonzero, total, 1)), -jnp.inf)
