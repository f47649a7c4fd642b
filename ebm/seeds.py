"""From a user's seed to a random generator for one purpose."""

import zlib
from typing import TypeAlias

import numpy as np

from ebm.arguments import count

Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None


def settle(seed: Seed) -> int | np.random.SeedSequence:
    """A seed that repeats: None and generators become the entropy drawn from them."""
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if seed is None or isinstance(seed, np.random.Generator):
        return int.from_bytes(np.random.default_rng(seed).bytes(16))
    return count("seed", seed, least=0)


def generator(seed: Seed, purpose: str) -> np.random.Generator:
    """A generator salted by its purpose, so that one seed gives independent streams."""
    settled = settle(seed)
    root = np.random.SeedSequence(settled) if isinstance(settled, int) else settled
    key = (*root.spawn_key, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(root.entropy, spawn_key=key))
