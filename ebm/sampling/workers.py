"""Threads for kernels that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import NamedTuple, Self

import numba
from threadpoolctl import ThreadpoolController

from ebm.arguments import count

_WORTH_A_THREAD = 2e5  # work, in about nanoseconds, below which handing over costs more
_LONGEST_TASK = 5e7  # a started task cannot be interrupted


class Job(NamedTuple):
    task: Callable[[int, int], None]
    size: int
    grain: int
    cost: float

    @property
    def n_grains(self) -> int:
        return -(-self.size // self.grain)

    def run_part(self, part: int, n_parts: int) -> None:
        n_grains = self.n_grains
        first, last = n_grains * part // n_parts, n_grains * (part + 1) // n_parts
        if first < last:
            self.task(first * self.grain, min(last * self.grain, self.size))


class Workers:
    """Splits a range of chains between threads. The pool lives for one call, so forks are safe."""

    def __init__(self, threads: int | None) -> None:
        default = numba.config.NUMBA_NUM_THREADS  # the cores that this process may run on
        self.threads = count("threads", default if threads is None else threads)
        self._pool: ThreadPoolExecutor | None = None

    def split(self, task: Callable[[int, int], None], size: int, grain: int, cost: float) -> None:
        """Call task(first, last) on ranges that cover `size` and begin at multiples of `grain`."""
        self.share([Job(task, size, grain, cost)])

    def share(self, jobs: Sequence[Job]) -> None:
        """Split several jobs in one handing over. Jobs of one size and grain are cut alike, and
        each range passes through them in order."""
        cost = sum([job.cost for job in jobs])
        if cost < _WORTH_A_THREAD:
            for task, size, _, _ in jobs:
                if size:
                    task(0, size)
            return
        most = max([job.n_grains for job in jobs], default=0)
        threads = max(min(self.threads, most, int(cost / _WORTH_A_THREAD) + 1), 1)
        n_parts = min(threads * (1 + int(cost / threads / _LONGEST_TASK)), most)
        parts = iter(range(n_parts))

        def work() -> None:
            for part in parts:
                for job in jobs:
                    job.run_part(part, n_parts)

        if threads == 1:
            work()
            return
        # The calling thread takes parts too, which saves waking another.
        self._pool = self._pool or ThreadPoolExecutor(self.threads - 1, "ebm")
        helpers = [self._pool.submit(work) for _ in range(threads - 1)]
        try:
            work()
        finally:
            list(parts)  # after Ctrl-C, the helpers find nothing left to start
        for helper in helpers:
            helper.result()

    def close(self) -> None:
        """Wait for the tasks that an interrupt has left running."""
        if self._pool:
            self._pool.shutdown()
            self._pool = None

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
