"""Large matrix products on several threads, in fixed strips, so that they always round alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.sampling.workers import Workers

FLOPS = 70  # in a nanosecond, roughly

_STRIP = 64  # columns


def squares(factors: Sequence[NDArray[Any]], workers: Workers) -> NDArray[Any]:
    """The entrywise product of each A @ A^H. As LAPACK wants it: in Fortran order, and valid only
    in the lower triangle."""
    size = len(factors[0])
    transposed = np.zeros((size, size), factors[0].dtype)
    n_strips = -(-size // _STRIP)

    def task(first: int, last: int) -> None:
        for k in range(first, last):
            start = _STRIP * (k // 2 if k % 2 else n_strips - 1 - k // 2)  # short and long in turn
            strip = transposed[start : start + _STRIP, start:]
            products = ((A[start : start + _STRIP].conj(), A[start:].T) for A in factors)
            np.matmul(*next(products), out=strip)
            for pair in products:
                strip *= np.matmul(*pair)

    depth = sum(A.shape[1] * (4 if A.dtype.kind == "c" else 1) for A in factors)
    workers.split(task, n_strips, 1, size**2 * depth / FLOPS)
    return transposed.T
