"""Maximum cuts and ground states, beside the simulated annealing of dwave-samplers.

The peer makes 10^9 updates, split into reads in whichever way gives the lowest median energy. Its
median time is divided by the number of cores. Ours is the median time to that energy.
"""

import math
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import networkx as nx
import numba
import numpy as np
from scipy import sparse

import ebm
from benchmarks.timing import Line

_UPDATES = 10**9
_READS = 1, 8, 64
_PEER_SEEDS, _OUR_SEEDS = 3, 21
_TARGET = 10
_SIZES = {"G22": (2000, 19990), "G55": (5000, 12498)}  # nodes and edges of random graphs
# The best known cut, and the share of it that may be missing after a minute.
_KNOWN = {
    "G1": (11624, 0),
    "G11": (564, 0),
    "t2g10_5555": (6049461, 0),
    "t3g7_5555": (28302918, 0),
    "G22": (13359, 0.001),
    "G55": (10299, 0.001),
}


def cuts(more: bool, data: Path | None) -> Iterator[Line]:
    for name, size in _SIZES.items():
        if data:
            yield _compare(name, _read(data, name), is_cut=True)
        else:
            graph = nx.gnm_random_graph(*size, seed=0)
            yield _compare(f"a graph like {name}", ebm.Ising(graph, J=-1.0), is_cut=True)
    if more:
        # A tenth of the updates, since these are many and dense updates are slow.
        for name, model in _glasses().items():
            yield _compare(name, model, updates=_UPDATES // 10)
    if more and data:
        yield from (_search(name, _read(data, name)) for name in _KNOWN)


def _glasses() -> dict[str, ebm.Ising]:
    lattice, hubs = ebm.lattice, nx.barabasi_albert_graph(5000, 4, seed=0)
    return {
        "3D Gaussian glass 16³": ebm.edwards_anderson(lattice.cubic(16), seed=0),
        "2D ±J glass 64²": ebm.edwards_anderson(lattice.square(64), "bimodal", seed=0),
        "SK 1024": ebm.sherrington_kirkpatrick(1024, seed=0),
        "antiferromagnet on a scale-free graph of 5,000": ebm.Ising(hubs, J=-1.0),
    }


def _read(data: Path, name: str) -> ebm.Ising:
    """A line `n m`, then lines `i j w` that count from 1. J = -w, so E = sum w - 2 cut."""
    header, *lines = (data / "instances" / f"{name}.txt").read_text().splitlines()
    (i, j, w), n = np.loadtxt(lines, dtype=int, unpack=True), int(header.split()[0])
    once = sparse.csr_array((-w, (i - 1, j - 1)), shape=(n, n))
    return ebm.Ising.from_couplings(once + once.T)


def _cut(model: ebm.Ising, energy: float) -> float:
    return (-model.couplings.sum() / 2 - energy) / 2


def _anneal(model: ebm.Ising, updates: int, reads: int, seed: int) -> tuple[float, float]:
    """The peer's lowest energy and its time."""
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    bonds = sparse.triu(model.couplings, format="coo")
    quadratic = bonds.row, bonds.col, -bonds.data  # dimod's couplings have the opposite sign
    problem = dimod.BQM.from_numpy_vectors(-model.fields, quadratic, 0.0, "SPIN")
    begin, n_sweeps = time.perf_counter(), updates // model.n_units // reads
    found = SimulatedAnnealingSampler().sample(
        problem, num_reads=reads, num_sweeps=n_sweeps, seed=seed
    )
    return found.first.energy, time.perf_counter() - begin


def _time_to(model: ebm.Ising, energy: float, limit: float, n_seeds: int) -> list[float]:
    """Infinite where the limit came first. Each search gets a new model, with nothing prepared."""
    ebm.minimize(model, seed=n_seeds, progress=False)  # compiles
    times = []
    for seed in range(n_seeds):
        fresh, begin = ebm.Ising.from_couplings(model.couplings), time.perf_counter()
        best = ebm.minimize(fresh, limit, target=energy, seed=seed, progress=False)
        is_there = best.energy <= energy + 1e-12 * abs(energy)
        times.append(time.perf_counter() - begin if is_there else math.inf)
    return times


def _compare(name: str, model: ebm.Ising, is_cut: bool = False, updates: int = _UPDATES) -> Line:
    energy, seconds, reads = min(
        (*np.median([_anneal(model, updates, n, seed) for seed in range(_PEER_SEEDS)], axis=0), n)
        for n in _READS
    )
    peer = seconds / numba.config.NUMBA_NUM_THREADS
    ours = statistics.median(_time_to(model, energy, peer, _OUR_SEEDS))
    goal = f"cut {_cut(model, energy):.0f}" if is_cut else f"energy {energy:.6g}"
    return Line(
        f"{name}, time to {goal}",
        f"{ours:.3f} s",
        f"{peer:.2f} s ({reads} × {updates // model.n_units // reads:,} sweeps)",
        f"{peer / ours:.0f}×",
        f"≥ {_TARGET}×",
        bool(peer >= _TARGET * ours),
        ours < math.inf,
    )


def _search(name: str, model: ebm.Ising) -> Line:
    known, slack = _KNOWN[name]
    wanted = math.ceil(known * (1 - slack))
    slowest = max(_time_to(model, 2 * (_cut(model, 0) - wanted), 60, _OUR_SEEDS))
    work = f"{name}, slowest of {_OUR_SEEDS} seeds to cut {wanted}"
    return Line(work, f"{slowest:.3f} s", "", "", "≤ 60 s", slowest <= 60, True)
