"""Every choice that one training run needs."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    method: str
    n_updates: int
    n_starts: int
    batch_size: int
    k: int
    n_chains: int
    n_ladders: int
    n_rungs: int
    clamped_sweeps: int  # 0 for exact clamped averages
    optimizer: str
    learning_rate: float
    schedule: str | Callable[[float], float]
    momentum: float
    centered: bool
    l1: float
    l2: float
