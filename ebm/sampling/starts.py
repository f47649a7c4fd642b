"""The states that chains begin in."""

import numpy as np

from ebm.arguments import IntArray
from ebm.sampling.chains import Bits
from ebm.sampling.request import Request


def first_bits(
    request: Request, rows: IntArray, n_T: int, rng: np.random.Generator, start: Bits | None = None
) -> Bits:
    """(n_rows, n_T, n_units): random, then overwritten by those rows of `start` and the clamp."""
    n_units = request.model.n_units
    random_bytes = rng.integers(0, 256, (len(rows), n_T, -(-n_units // 8)), np.uint8)
    bits = np.unpackbits(random_bytes, axis=2, count=n_units).view(np.int8)
    if start is not None:
        bits[..., : start.shape[2]] = start.transpose(1, 0, 2)[rows % start.shape[1]]
    bits[..., request.clamped] = request.clamped_bits[rows % len(request.clamped_bits), None]
    return bits
