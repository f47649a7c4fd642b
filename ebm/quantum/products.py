"""Large matrix products on several threads, in fixed blocks, so that they always round alike."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.sampling.workers import Workers

_ROWS = 128
FLOPS = 80  # in a nanosecond, roughly


def square(rows: NDArray[Any], workers: Workers) -> NDArray[Any]:
    """rows @ rows^H"""
    size, adjoint = len(rows), rows.conj().T if rows.dtype.kind == "c" else rows.T
    result = np.empty((size, size), rows.dtype)
    n_strips = -(-size // _ROWS)

    def task(first: int, last: int) -> None:
        for k in range(first, last):
            start = _ROWS * (k // 2 if k % 2 else n_strips - 1 - k // 2)  # long and short in turn
            end = start + _ROWS
            np.matmul(rows[start:end], adjoint[:, :end], out=result[start:end, :end])
            result[:start, start:end] = result[start:end, :start].T.conj()

    workers.split(task, n_strips, 1, size * rows.size * (rows.itemsize / 8) ** 2 / FLOPS)
    return result
