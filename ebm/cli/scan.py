"""`ebm scan`: the square-lattice Ising model across its transition."""

import itertools
import math
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import ebm
from ebm.tables import HEADINGS, format_table

CRITICAL_T = 2 / math.log(1 + math.sqrt(2))


def scan(
    size: Annotated[int, Option(min=2, help="Side of the periodic square lattice.")] = 32,
    t_min: Annotated[float, Option(help="Lowest temperature.")] = 1.6,
    t_max: Annotated[float, Option(help="Highest temperature.")] = 3.2,
    points: Annotated[int, Option(min=1, max=1000, help="Number of temperatures.")] = 17,
    seed: Annotated[int | None, Option(min=0, help="Repeats a scan.")] = None,
    plot: Annotated[
        Path | None, Option(help="File for the figure.", show_default="a new ebm-scan*.png")
    ] = None,
    force: Annotated[bool, Option("--force", help="Let --plot overwrite its file.")] = False,
) -> None:
    """Sample the 2D Ising model across Tc, and compare with the exact solution.

    Example: ebm scan --size 48 --t-min 2.0 --t-max 2.6 --points 7 --plot scan.pdf
    """
    if not 0 < t_min <= t_max < math.inf:
        raise ValueError(f"Need 0 < --t-min <= --t-max < inf, but they are {t_min} and {t_max}.")
    path = _figure_path(plot, force)
    model = ebm.Ising(ebm.lattice.square(size))
    run = ebm.sample(model, np.linspace(t_min, t_max, points), seed=seed)
    print(f"Ising model on the periodic {size}×{size} lattice, Tc = {CRITICAL_T:.4f}")
    print(f"{run.n_chains} chains at each T, seed {run.seed}\n\n{_table(run)}\n")
    _save_figure(run, size, path)
    print(f"Saved the figure as {path}")


def _figure_path(wanted: Path | None, force: bool) -> Path:
    from matplotlib.backend_bases import FigureCanvasBase

    if wanted is None:
        names = itertools.chain(["ebm-scan.png"], map("ebm-scan-{}.png".format, itertools.count(2)))
        return next(path for path in map(Path, names) if not path.exists())
    if wanted.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot {wanted} must end in an image type, such as .png, .pdf or .svg.")
    if not wanted.parent.is_dir():
        raise ValueError(f"--plot {wanted}: the folder {wanted.parent} does not exist.")
    if wanted.exists() and not force:
        raise ValueError(f"{wanted} exists. Name another file, or pass --force to overwrite it.")
    return wanted


def _table(run: ebm.Run) -> str:
    exact = ebm.exact.solve(run.model, run.T)
    columns = {"T": [f"{T:.3f}" for T in run.T]}
    for name in ("energy_per_site", "specific_heat", "abs_magnetization"):
        columns[HEADINGS[name]] = [f"{estimate}" for estimate in getattr(run, name)]
        if name != "abs_magnetization":
            columns[f"exact {HEADINGS[name]}"] = [f"{value:.5f}" for value in getattr(exact, name)]
    columns["converged"] = ["yes" if verdict else "NO" for verdict in run.verdicts]
    return format_table(columns)


def _save_figure(run: ebm.Run, size: int, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.4, 6), layout="constrained")
    for panel in ebm.plot.thermodynamics(run, ax=figure.subplots(2, 2)):
        if run.T[0] <= CRITICAL_T <= run.T[-1]:
            panel.axvline(CRITICAL_T, color="0.7", linestyle=":", zorder=0)
    figure.suptitle(f"Ising model, {size}×{size} (dotted: $T_c$ of the infinite lattice)")
    figure.savefig(path, dpi=120)
