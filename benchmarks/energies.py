"""Ground-state energies against VarBench's exact rows, and two published states."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import ebm
from benchmarks.timing import Line

# Carleo and Troyer's states of the Ising chain of 40: their energies by NetKet, with errors.
PUBLISHED = {"Ising1d_40_1_1.wf": (-50.885, 0.003), "Ising1d_40_1_4.wf": (-50.9425, 0.0003)}


def ising(*extent: int, field: float = 1.0) -> tuple[Any, Any]:
    import netket as nk

    graph = nk.graph.Grid(extent)
    return nk.operator.Ising(nk.hilbert.Spin(0.5, graph.n_nodes), graph, h=field, J=-1.0), graph


def heisenberg(*extent: int, J2: float = 0.0, marshall: bool = True) -> tuple[Any, Any]:
    import netket as nk

    graph = nk.graph.Grid(extent, max_neighbor_order=2 if J2 else 1)
    hilbert = nk.hilbert.Spin(0.5, graph.n_nodes, total_sz=0)
    J, rule = ([1.0, J2], [marshall, False]) if J2 else (1.0, marshall)
    return nk.operator.Heisenberg(hilbert, graph, J=J, sign_rule=rule), graph


_unsigned = partial(heisenberg, marshall=False)

# How to build each, its exact energy, and the relative error to reach.
PROBLEMS = {
    "Ising chain 32": (partial(ising, 32), -40.76003249419223, 1e-5),
    "Heisenberg chain 20": (partial(_unsigned, 20), -35.61754611950579, 5e-5),
    "Heisenberg 4×4": (partial(_unsigned, 4, 4), -44.9139328, 5e-4),
    "J1-J2 4×4": (partial(_unsigned, 4, 4, J2=0.5), -33.83169340557936, 1e-3),
    "Heisenberg 6×6": (partial(_unsigned, 6, 6), -97.7575895972357, 1e-3),
    "J1-J2 6×6": (partial(_unsigned, 6, 6, J2=0.5), -72.548590160286, 1e-2),
}


def energies(more: bool, data: Path | None) -> Iterator[Line]:
    """With defaults. `more` adds the long runs."""
    for name in list(PROBLEMS)[:4]:
        yield _errors(name, n_seeds=10)
    for name in ("Heisenberg 4×4", "J1-J2 4×4"):
        yield _errors(name, n_seeds=3, full_sum=False)
    for name in list(PROBLEMS)[4:] if more else ():
        yield _errors(name, n_seeds=1)
    for name, known in PUBLISHED.items() if data else ():
        yield _published(data / "quantum" / name, *known)


def _errors(name: str, n_seeds: int, **settings: Any) -> Line:
    build, exact, target = PROBLEMS[name]
    H = build()[0]
    results = [ebm.quantum.ground_state(H, seed=seed, **settings) for seed in range(n_seeds)]
    errors = [1 - result.energy.value / exact for result in results]
    noise = [result.energy.error / -exact for result in results]
    seconds = statistics.median(result.seconds for result in results)
    n_met = sum(error <= target for error in errors)
    bar = f" ± {statistics.median(noise):.0e}" * any(noise)
    worst = f", worst of {n_seeds} seeds {max(errors):.1e}" * (n_seeds > 1)
    return Line(
        name + ", sampled" * bool(settings),
        f"{statistics.median(errors):.1e}{bar}{worst}",
        "exact",
        f"{seconds:.3g} s",
        f"≤ {target:.0e}",
        n_met >= 0.9 * n_seeds,
        all(e > -4 * n - 1e-8 for e, n in zip(errors, noise, strict=True)),
    )


def _published(path: Path, energy: float, error: float) -> Line:
    n_sites, n_hidden, *entries = path.read_text().split()
    values = np.array([complex(*map(float, each.strip("()").split(","))) for each in entries])
    a, b, W = np.split(values, [int(n_sites), int(n_sites) + int(n_hidden)])
    H = ising(int(n_sites))[0]
    state = ebm.quantum.RBMState.from_weights(H.hilbert, W.reshape(int(n_sites), -1), a, b)
    found = state.expect(H, 2**18, seed=0)
    agrees = abs(found.value - energy) < 3 * np.hypot(found.error, error)
    return Line(path.name, f"{found}", f"{energy} ± {error}", "", "within 3 errors", agrees, agrees)
