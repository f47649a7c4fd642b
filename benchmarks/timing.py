"""One line of the table, and how it is timed."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

REPEATS = 3


class Line(NamedTuple):
    work: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool
    agrees: bool


def race(*calls: Callable[[], Any]) -> list[tuple[float, Any]]:
    """Each call's best time and its result. Calls take turns, so they share the machine's moods."""
    best = [(math.inf, None)] * len(calls)
    for _ in range(REPEATS):
        for k, call in enumerate(calls):
            time.sleep(0.2)  # lets the other side's thread pool stop spinning
            begin = time.perf_counter()
            result = call()
            best[k] = min(best[k][0], time.perf_counter() - begin), result
    return best


def same_mean(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether two sets of independent values agree within four standard errors."""
    spread = math.sqrt(sum(np.var(each, ddof=1) / np.size(each) for each in (first, second)))
    return bool(abs(np.mean(first) - np.mean(second)) < 4 * spread)


def speed_line(work: str, ours: float, peer: float, unit: str, target: float, agrees: bool) -> Line:
    rates = (f"{rate:,.0f} {unit}" for rate in (ours, peer))
    return Line(
        work, *rates, f"{ours / peer:.1f}×", f"≥ {target:g}×", ours >= target * peer, agrees
    )
