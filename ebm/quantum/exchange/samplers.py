"""The NetKet sampler that suits a space."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import netket as nk
import numpy as np
from jax import numpy as jnp
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ebm.quantum.operators.terms import Sites
from ebm.quantum.space import Space

_N_STARTS = 1024


class PairRule(nk.sampler.rules.MetropolisRule):  # type: ignore[misc]
    """Flips two sites, for chains in a part of a Hilbert space. NetKet's rules would start them
    anywhere in the whole."""

    pairs: jax.Array
    starts: jax.Array
    exchanges: bool = nk.utils.struct.field(pytree_node=False)

    def __init__(self, space: Space, pairs: Sequence[Sites]) -> None:
        self.pairs, self.exchanges = jnp.array(pairs), space.total is not None
        self.starts = jnp.array(space.values(space.random(_N_STARTS, np.random.default_rng(0))))

    def random_state(self, sampler: Any, model: Any, variables: Any, state: Any, key: Any) -> Any:
        return jax.random.choice(key, self.starts, (sampler.n_batches,)).astype(sampler.dtype)

    def transition(
        self, sampler: Any, model: Any, variables: Any, state: Any, key: Any, states: jax.Array
    ) -> tuple[jax.Array, None]:
        pairs = jax.random.choice(key, self.pairs, (len(states),))
        sites = jnp.arange(states.shape[1])
        flipped = (sites == pairs[:, :1]) ^ (sites == pairs[:, 1:])
        if self.exchanges:
            ends = jnp.take_along_axis(states, pairs, axis=1)
            flipped &= ends[:, :1] != ends[:, 1:]
        opposite = int(sum(sampler.hilbert.local_states)) - states
        return jnp.where(flipped, opposite, states), None


def sampler_for(space: Space, hints: Sequence[Sites], n_chains: int) -> Any:
    # Where nearly every move is accepted, sweeps of an even length would keep a parity.
    options = {"n_chains": n_chains, "sweep_size": space.n_sites | 1}
    if space.is_free:
        return nk.sampler.MetropolisLocal(space.hilbert, **options)
    pairs = _connecting(space.n_sites, hints)
    if space.hilbert.constrained:
        return nk.sampler.MetropolisExchange(space.hilbert, clusters=pairs, **options)
    return nk.sampler.MetropolisSampler(space.hilbert, PairRule(space, pairs), **options)


def _connecting(n_sites: int, hints: Sequence[Sites]) -> Sequence[Sites]:
    """The pairs among the hints if they connect all sites, else all pairs."""
    if pairs := [flip for flip in hints if len(flip) == 2]:
        bonds = sparse.coo_matrix((np.ones(len(pairs)), np.transpose(pairs)), (n_sites, n_sites))
        if connected_components(bonds, directed=False)[0] == 1:
            return pairs
    return list(itertools.combinations(range(n_sites), 2)) or [(0, 0)]
