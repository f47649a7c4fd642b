"""How many more sweeps a search may make, by count and by the clock."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

_MEMORY = 0.8  # the weight that older timings keep
_GLANCE = 0.02  # seconds


class Clock:
    """Counts down, but stands still while numba compiles a kernel or loads it from disk."""

    def __init__(self, limit: float) -> None:
        self.limit, self._compiler, self._zero = limit, event.TimingListener(), time.perf_counter()

    @contextmanager
    def running(self) -> Iterator[None]:
        with event.install_listener("numba:compiler_lock", self._compiler):
            yield

    @property
    def elapsed(self) -> float:
        paused: float = self._compiler.duration if self._compiler.done else 0.0
        return time.perf_counter() - self._zero - paused

    @property
    def left(self) -> float:
        return self.limit - self.elapsed


class Budget:
    def __init__(self, n_sweeps: float, clock: Clock) -> None:
        self.n_sweeps, self.clock, self.spent = n_sweeps, clock, 0
        self._sweeps = self._seconds = 0.0

    @contextmanager
    def spending(self, n_sweeps: int) -> Iterator[None]:
        begin = self.clock.elapsed
        yield
        self.spent += n_sweeps
        self._sweeps = _MEMORY * self._sweeps + n_sweeps
        self._seconds = _MEMORY * self._seconds + self.clock.elapsed - begin

    @property
    def left(self) -> int:
        """At the pace so far."""
        in_time = self._within(self.clock.left) if self._seconds > 0 else math.inf
        return max(int(min(self.n_sweeps - self.spent, in_time, sys.maxsize)), 0)

    @property
    def stride(self) -> float:
        """The most sweeps to make before looking at the clock again."""
        if self._seconds > 0:
            return max(self._within(max(self.clock.left / 4, _GLANCE)), 1)
        return 1 if self.clock.limit < math.inf else math.inf

    def _within(self, seconds: float) -> float:
        return self._sweeps * seconds / self._seconds
