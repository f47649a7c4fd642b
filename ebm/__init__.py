"""Energy-based models for physicists: one energy interface, fast sampling, honest error bars."""

import importlib
from typing import TYPE_CHECKING, Any

from ebm import exact, lattice, stats
from ebm.models.boltzmann import BoltzmannMachine
from ebm.models.hopfield import Hopfield
from ebm.models.interface import Model
from ebm.models.ising import Ising, edwards_anderson, sherrington_kirkpatrick
from ebm.models.rbm import RBM
from ebm.sampling.ground.minimize import Minimum, minimize
from ebm.sampling.recall import recall
from ebm.sampling.run import Run
from ebm.sampling.sample import ConvergenceWarning, extend, sample
from ebm.sampling.temper import temper
from ebm.sampling.tempered_run import TemperedRun
from ebm.stats import Estimate

if TYPE_CHECKING:
    from ebm import learning, plot, quantum, thermo
    from ebm.learning import compare, datasets, fit, log_likelihood
    from ebm.thermo import disorder_average, log_partition

__version__ = "0.1.0"

__all__ = [
    "RBM",
    "BoltzmannMachine",
    "ConvergenceWarning",
    "Estimate",
    "Hopfield",
    "Ising",
    "Minimum",
    "Model",
    "Run",
    "TemperedRun",
    "compare",
    "datasets",
    "disorder_average",
    "edwards_anderson",
    "exact",
    "extend",
    "fit",
    "lattice",
    "learning",
    "log_likelihood",
    "log_partition",
    "minimize",
    "plot",
    "quantum",
    "recall",
    "sample",
    "sherrington_kirkpatrick",
    "stats",
    "temper",
    "thermo",
]


def __getattr__(name: str) -> Any:
    """The analysis tools load on first use, which keeps a first result quick."""
    if name in ("learning", "plot", "quantum", "thermo"):
        return importlib.import_module(f"ebm.{name}")
    if name in ("disorder_average", "log_partition"):
        return getattr(importlib.import_module("ebm.thermo"), name)
    if name in ("compare", "datasets", "fit", "log_likelihood"):
        return getattr(importlib.import_module("ebm.learning"), name)
    raise AttributeError(f"module 'ebm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
