"""Threads for kernels that release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import Self

import numba
from threadpoolctl import ThreadpoolController

from ebm.arguments import count

_WORTH_A_THREAD = 2e5  # work, in about nanoseconds, below which handing over costs more
_LONGEST_TASK = 5e7  # a started task cannot be interrupted


class Workers:
    """Splits a range of chains between threads. The pool lives for one call, so forks are safe."""

    def __init__(self, threads: int | None) -> None:
        default = numba.config.NUMBA_NUM_THREADS  # the cores that this process may run on
        self.threads = count("threads", default if threads is None else threads)
        self._pool: ThreadPoolExecutor | None = None

    def split(self, task: Callable[[int, int], None], size: int, grain: int, cost: float) -> None:
        """Call task(first, last) on ranges that cover `size` and begin at multiples of `grain`."""
        n_grains = -(-size // grain)
        threads = max(min(self.threads, n_grains, int(cost / _WORTH_A_THREAD) + 1), 1)
        n_tasks = min(threads * (1 + int(cost / threads / _LONGEST_TASK)), n_grains)
        bounds = [min(n_grains * k // n_tasks * grain, size) for k in range(n_tasks + 1)]
        if threads == 1:
            list(map(task, bounds[:-1], bounds[1:]))
            return
        # The calling thread takes one of the tasks, which saves waking another.
        ranges = iter(list(pairwise(bounds)))

        def work() -> None:
            for first, last in ranges:
                task(first, last)

        self._pool = self._pool or ThreadPoolExecutor(self.threads - 1, "ebm")
        helpers = [self._pool.submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            list(ranges)  # after Ctrl-C, the helpers find nothing left to start
        for helper in helpers:
            helper.result()

    def close(self) -> None:
        """Wait for the tasks that an interrupt has left running."""
        if self._pool:
            self._pool.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds


def serial_blas() -> AbstractContextManager[object]:
    """Within it, matrix products use one thread, so that they round alike on any machine size."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit
