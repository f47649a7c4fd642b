"""What `ground_state` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.quantum.optimize.search import Trial
from ebm.quantum.sector import Sector
from ebm.quantum.state import RBMState
from ebm.stats.estimate import Estimate
from ebm.tables import format_table

_SHOWN = 10  # rows in print


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """Columns with an entry for each step. `pandas.DataFrame(dict(history))` makes a table.

    Attributes
    ----------
    energy, variance
        From the samples that made the step, so the energy can lie below the true one.
    n_samples
        0 for a full sum.
    learning_rate, diag_shift
        As in NetKet.
    """

    energy: FloatArray
    variance: FloatArray
    n_samples: FloatArray
    learning_rate: FloatArray
    diag_shift: FloatArray

    def keys(self) -> list[str]:
        return list(vars(self))

    def __getitem__(self, name: str) -> FloatArray:
        column: FloatArray = vars(self)[name]
        return column

    def __len__(self) -> int:
        return len(self.energy)

    def __repr__(self) -> str:
        rows = np.linspace(0, len(self) - 1, min(len(self), _SHOWN)).astype(int)
        columns = {
            name: [f"{x:.{8 if name in ('energy', 'n_samples') else 3}g}" for x in column[rows]]
            for name, column in vars(self).items()
        }
        return format_table({"step": [str(row) for row in rows], **columns})


@dataclass(frozen=True, eq=False, repr=False)
class GroundState:
    """The lowest state that was found.

    Attributes
    ----------
    energy
        <H> in `state`, from new chains or a full sum. Its error is statistical only: the true
        ground state lies lower, typically by an eighth of `v_score` times the energy.
    variance, variance_error
        <H^2> - <H>^2, which vanishes in an eigenstate, and its standard error.
    v_score
        N variance / (energy - mean of the whole spectrum)^2.
    stopped
        "converged", "finished" (`n_steps` were made), "budget", "interrupted" or "diverged".
    doubts
        Reasons not to trust the result, in words.
    trials
        The sectors that were tried, the lowest first. Empty if there was no choice.
    seed
        The seed that repeats it.
    """

    energy: Estimate
    variance: float
    variance_error: float
    v_score: float
    state: RBMState
    history: History
    stopped: str
    doubts: tuple[str, ...]
    trials: tuple[Trial, ...]
    seconds: float
    seed: Any

    @property
    def converged(self) -> bool:
        """Whether the optimisation has levelled off, and nothing speaks against the result."""
        return self.stopped == "converged" and not self.doubts

    @property
    def sector(self) -> Sector | None:
        return self.state.sector

    def __repr__(self) -> str:
        energy = repr(self.energy) if self.energy.error else f"{self.energy.value:.10g} (full sum)"
        lines = [
            f"energy {energy}, variance {self.variance:.3g}, V-score {self.v_score:.2g}",
            f"{self.stopped} after {len(self.history):,} steps in {self.seconds:.3g} s",
            repr(self.state),
        ]
        if len(self.trials) > 1:
            second = self.trials[1].energy
            lines.append(f"{len(self.trials)} sectors were tried; the next reached {second:.6g}")
        return "\n".join([*lines, *self.doubts])
