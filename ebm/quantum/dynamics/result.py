"""What `evolve` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.quantum.state import RBMState
from ebm.stats.estimate import Estimate
from ebm.tables import format_table

_SHOWN = 11  # rows in print


@dataclass(frozen=True, eq=False, repr=False)
class Evolution:
    """A state along its path. `result["x"]` is `result.observables["x"]`.

    Attributes
    ----------
    times
        The requested times that were reached; if none was, the time at which it stopped.
    observables, energy
        Estimates with one entry for each time, and a second axis for a list of operators. An error
        is that of measuring in the state; it does not hold the state's own, which `distance` does.
    distance
        The accumulated residual of the variational principle, the errors of the steps included. In
        real time it bounds the angle arccos |<exact|psi>|; samples can underestimate it.
    stopped
        "finished", "interrupted" or "stalled".
    doubts
        Reasons not to trust the result, in words.
    n_samples
        For each evaluation of the equation of motion; 0 for a full sum.
    seed
        The seed that repeats it.
    """

    times: FloatArray
    observables: dict[str, Estimate]
    energy: Estimate
    states: tuple[RBMState, ...]
    distance: FloatArray
    imaginary: bool
    stopped: str
    doubts: tuple[str, ...]
    n_steps: int
    n_samples: int
    seconds: float
    seed: Any

    @property
    def state(self) -> RBMState:
        """The state at the last of `times`."""
        return self.states[-1]

    @property
    def converged(self) -> bool:
        """Whether it reached every time, and nothing speaks against the result."""
        return self.stopped == "finished" and not self.doubts

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.observables:
            raise KeyError(f"{name!r} is not among the observables {list(self.observables)}.")
        return self.observables[name]

    def __repr__(self) -> str:
        rows = np.linspace(0, len(self.times) - 1, min(len(self.times), _SHOWN)).astype(int)
        columns = {"imaginary t" if self.imaginary else "t": [f"{t:.6g}" for t in self.times[rows]]}
        for name, each in {"energy": self.energy, **self.observables}.items():
            if each.value.ndim == 1:
                columns[name] = [_cell(each[row]) for row in rows]
        columns["distance"] = [f"{distance:.2g}" for distance in self.distance[rows]]
        way = f"{self.n_samples:,} samples" if self.n_samples else "full sum"
        summary = f"{self.stopped} after {self.n_steps:,} steps ({way}) in {self.seconds:.3g} s"
        return "\n".join([format_table(columns), summary, repr(self.state), *self.doubts])


def _cell(estimate: Estimate) -> str:
    text = f"{estimate}" if estimate.error > 1e-12 else f"{estimate.value:.6g}"
    return text if estimate.converged else f"{text} (?)"
