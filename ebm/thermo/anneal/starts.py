"""Chooses between the bases by a short anneal from each.

Either can lose a valley while its weights look healthy: cooling at a first-order transition, and a
fitted base where its means disfavour the valley. A loss only ever lowers ln Z.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ebm.arguments import FloatArray
from ebm.thermo.anneal.annealer import Annealer
from ebm.thermo.anneal.errors import Annealed
from ebm.thermo.anneal.length import Trials
from ebm.thermo.anneal.path import Path, survey

_MAX_SIGMAS = 4.0


@dataclass(frozen=True)
class Start:
    base: str
    annealer: Annealer
    T: float  # the coldest
    pilot_work: float

    @cached_property
    def path(self) -> Path:
        path = survey(self.annealer, self.annealer.scale / self.T, self.pilot_work)
        return path.crowded() if self.base == "fitted" else path

    def run(self, n_steps: int, n_chains: int) -> Annealed:
        """One anneal to T, with no check for lost valleys."""
        trials = Trials(self.annealer, self.path.beta[-1:], "anneal", n_chains)
        return trials.run(self.path.rungs(n_steps))


def pilot_work(anneal_work: float) -> float:
    """What each preparation for an anneal may take: a small part of it, or else an instant."""
    return max(anneal_work / 32, 1e7)


def bounds(result: Annealed) -> tuple[FloatArray, FloatArray]:
    """ln Z lies above the first, and also below the second if no valley was lost."""
    margin = _MAX_SIGMAS * result.log_z.error
    return result.log_z.value - margin, result.log_z.value + margin


def ranked(
    starts: Sequence[Start], n_steps: int, n_chains: int
) -> tuple[Sequence[Start], FloatArray]:
    """The starts that no other's probe refutes, the best first, and a lower bound on ln Z.

    The first is best if its probe converges. Otherwise the highest is, less what may be luck.
    """
    probes = [start.run(n_steps, n_chains) for start in starts]
    least = np.max([bounds(probe)[0] for probe in probes], axis=0)
    kept = [k for k, probe in enumerate(probes) if bounds(probe)[1] >= least]
    if not probes[kept[0]].converged.all():
        kept.sort(key=lambda k: (2 * probes[k].log_z.error - probes[k].log_z.value).item())
    return [starts[k] for k in kept], least
