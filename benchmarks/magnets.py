"""Local and cluster moves on ferromagnets at Tc, beside mcising."""

from collections.abc import Iterator

import numba
import numpy as np

import ebm
from benchmarks.timing import Line, race, speed_line

_TC = {"square": 2.269185, "cubic": 4.511523, "triangular": 3.640957}
_PEER_METHODS = {"gibbs": "metropolis", "swendsen-wang": "swendsen_wang"}


def many_chains(more: bool) -> Iterator[Line]:
    yield _compare("square", 64, 128, target=20)
    if more:
        yield from (_compare("square", side, 128, target=20) for side in (8, 16, 51, 512))
        yield _compare("square", 64, 64, target=20)
        yield _compare("cubic", 16, 128, target=20)
        yield _compare("triangular", 48, 128, target=20)


def one_chain(more: bool) -> Iterator[Line]:
    yield _compare("square", 1024, 1, target=7)
    if more:
        yield from (_compare("square", side, 1, target=7) for side in (128, 2048))
        yield _compare("cubic", 100, 1, target=7)
        yield from (_compare("square", 32, n_chains, target=1) for n_chains in (1, 3))


def clusters(more: bool) -> Iterator[Line]:
    yield _compare("square", 256, 8, 2, "swendsen-wang")
    if more:
        yield from (_compare("square", side, 8, 2, "swendsen-wang") for side in (16, 1024))
        yield _compare("cubic", 32, 8, 2, "swendsen-wang")


def _compare(shape: str, side: int, n_chains: int, target: float, method: str = "gibbs") -> Line:
    from mcising import IsingSimulation

    model, T = ebm.Ising(getattr(ebm.lattice, shape)(side)), _TC[shape]
    n_units, settings = model.n_units, {"n_chains": n_chains, "progress": False}
    start = ebm.sample(model, T, n_sweeps=1, warmup=120, method="swendsen-wang", seed=0, **settings)
    peer_sweeps = max(int((1e8 if method == "gibbs" else 2e7) / n_units), 10)
    n_sweeps = max(peer_sweeps * (1 if method != "gibbs" or n_chains > 16 else 10) // 2, 10)

    def ours() -> ebm.Run:
        options = {"warmup": 0, "method": method, "start": start, "seed": 1}
        run = ebm.sample(model, T, n_sweeps=n_sweeps, **options, **settings)
        run.converged  # noqa: B018 (the error analysis is part of the work)
        return run

    simulation = IsingSimulation(side, 1.0, 0.0, 0.0, 0.0, 0, _PEER_METHODS[method], shape)
    simulation.set_spins(start.states[0].astype(np.int8).reshape(simulation.get_spins().shape))

    def peer() -> np.ndarray:
        measured = simulation.production_sweeps(peer_sweeps, 1, temperature=T, store_configs=False)
        return np.asarray(measured["energies"])

    ebm.sample(model, T, n_sweeps=1, warmup=0, method=method, **settings)
    (our_time, run), (peer_time, energies) = race(ours, peer)
    theirs, mine = ebm.stats.mean(energies), run.energy_per_site
    if not (theirs.converged and mine.converged):  # then a run is worth about one state
        spread = T * np.sqrt(2 * 4 / n_units)  # with c below 4 at these sizes
    else:
        spread = np.hypot(theirs.error, mine.error)
    cores = min(numba.config.NUMBA_NUM_THREADS, n_chains)
    return speed_line(
        f"{shape} {side}{'³' if shape == 'cubic' else '²'}, {n_chains} chain{'s' * (n_chains > 1)}",
        n_units * n_sweeps * n_chains / our_time / 1e6,
        n_units * peer_sweeps * cores / peer_time / 1e6,
        "M/s",
        target,
        agrees=bool(abs(theirs.value - mine.value) < 4 * spread),
    )
