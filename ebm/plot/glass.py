"""What parallel tempering shows: the distribution of overlaps, and the health of the ladder."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import require_result, temperatures
from ebm.plot.axes import panels
from ebm.plot.marks import band, nearest
from ebm.sampling.tempered_run import TemperedRun
from ebm.stats.estimate import Estimate

_USUAL_CURVES = 4


def overlap_distribution(
    run: TemperedRun, T: ArrayLike | None = None, *, average: Estimate | None = None, ax: Any = None
) -> Any:
    """P(q) in bands of one standard error, at the rungs nearest to T; by default at four of them.

    `average` is a disorder average of `overlap_distribution`, to draw in place of the run's own.

    >>> run = ebm.temper(ebm.sherrington_kirkpatrick(16, seed=0), T_min=0.3, seed=0)
    >>> len(overlap_distribution(run, T=[0.3, 1.0]).lines)
    2
    """
    require_result("run", run, "ebm.temper (a disorder average goes in as average=)", TemperedRun)
    q, density = run.overlap_values, run.overlap_distribution if average is None else average
    require_result("average", density, "ebm.disorder_average", Estimate)
    if np.shape(density.value) != (len(run.T), len(q)):
        raise ValueError(
            f"average has shape {np.shape(density.value)}, but this run's overlap_distribution has "
            f"{(len(run.T), len(q))}. Pass a run of the same size and ladder."
        )
    if T is None:
        rungs = np.argsort(run.T)[
            np.linspace(0, len(run.T) - 1, _USUAL_CURVES).astype(int)
        ].tolist()
    else:
        rungs = [nearest(run.T, each) for each in np.atleast_1d(temperatures("T", T))]
    (panel,) = panels(ax, 1)
    for rung in dict.fromkeys(rungs):
        band(panel, q, density[rung], f"$T$ = {run.T[rung]:.3g}")
    top = 1.35 * max(np.max(line.get_ydata()) for line in panel.lines)  # room for the legend
    panel.set(xlabel="overlap $q$", ylabel="$P(q)$", xlim=(-1, 1), ylim=(0, top))
    panel.legend(frameon=False, loc="upper center", ncols=2)
    return panel


def ladder(run: TemperedRun, *, ax: Any = None) -> Any:
    """The swap rate between each pair of neighbouring rungs. A dip is the ladder's bottleneck.

    >>> run = ebm.temper(ebm.sherrington_kirkpatrick(16, seed=0), T_min=0.3, seed=0)
    >>> ladder(run).get_ylabel()
    'swap rate'
    """
    require_result("run", run, "ebm.temper", TemperedRun)
    T = np.sort(run.T)
    T[-1] = T[-1] if T[-1] < np.inf else 2 * T[-2]
    (panel,) = panels(ax, 1)
    panel.stairs(run.swap_rates, T, fill=True, alpha=0.4)
    panel.vlines(T, 0, 1, color="0.6", linewidth=0.5)
    panel.set(xlabel="temperature $T$", ylabel="swap rate", ylim=(0, 1))
    panel.set_xscale("log" if T[-1] > 10 * T[0] else "linear")
    panel.set_title(f"{run.round_trips.mean():,.0f} round trips for each ladder")
    return panel
