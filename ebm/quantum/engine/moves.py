"""The moves of a sweep."""

from collections.abc import Sequence

import numpy as np

from ebm.quantum.operators.terms import Sites
from ebm.quantum.space import Space

_LONGEST_HINT = 6  # sites


def sweep(
    space: Space, hints: Sequence[Sites], rng: np.random.Generator
) -> tuple[list[Sites], list[Sites]]:
    """The sets of sites to flip in every sweep, and those to try now and then.

    `hints` are a Hamiltonian's flips. Single flips, or pairs along a random ring, connect the whole
    space whatever the hints are. With a fixed total, a pair is an exchange.
    """
    n_sites = space.n_sites
    usable = [flip for flip in hints if 1 < len(flip) <= _LONGEST_HINT]
    if not space.is_free:
        usable = [flip for flip in usable if len(flip) % 2 == 0]
    chosen = [usable[k] for k in rng.permutation(len(usable))[:n_sites]]
    if space.is_free:
        return [(site,) for site in range(n_sites)] + chosen, []
    order = rng.permutation(n_sites).tolist()
    ring: list[Sites] = [(order[k - 1], order[k]) for k in range(n_sites) if n_sites > 1]
    return (chosen, ring) if 2 * len(chosen) >= n_sites else (chosen + ring, [])
