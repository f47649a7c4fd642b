"""Parallel tempering of spin glasses, with overlaps, beside peapods."""

from collections.abc import Iterator

import numpy as np

import ebm
from benchmarks.timing import Line, race, speed_line


def ladders(more: bool) -> Iterator[Line]:
    yield _compare(8, "bimodal", 16, 4)
    if more:
        yield from (_compare(side, "bimodal", 16, 4) for side in (4, 16))
        yield _compare(8, "gaussian", 16, 4)
        yield _compare(7, "bimodal", 21, 6)
        yield _compare(8, "bimodal", 10, 2)


def _compare(side: int, disorder: str, n_rungs: int, n_chains: int) -> Line:
    import peapods

    model = ebm.edwards_anderson(ebm.lattice.cubic(side), disorder, seed=0)
    T, n_updates = np.geomspace(1.0, 2.0, n_rungs), model.n_units * n_rungs * n_chains
    n_sweeps = max(int(2e8 / n_updates), 4000)
    sites = np.arange(model.n_units).reshape(side, side, side)
    forward = [
        model.couplings[sites.ravel(), np.roll(sites, -1, axis).ravel()] for axis in range(3)
    ]
    couplings = np.stack(forward, axis=-1).reshape(side, side, side, 3)

    def ours(n_sweeps: int = n_sweeps) -> ebm.TemperedRun:
        options = {"warmup": 0, "seed": 0, "progress": False}
        run = ebm.temper(model, T, n_sweeps=n_sweeps, n_chains=n_chains, **options)
        run.converged, run.link_overlap  # noqa: B018 (the error analysis is part of the work)
        return run

    def peer() -> dict[str, np.ndarray]:
        glass = peapods.Ising(sites.shape, couplings, T, n_replicas=n_chains)
        return glass.sample(n_sweeps, pt_interval=1, warmup_ratio=0)

    ours(n_sweeps=1)
    (our_time, run), (peer_time, theirs) = race(ours, peer)
    # At the hottest rung, where both have long forgotten their start. Its energies count as -e.
    pairs = (run.energy_per_site, -theirs["energies"]), (run.link_overlap, theirs["link_overlap"])
    return speed_line(
        f"{'±J' if disorder == 'bimodal' else 'Gaussian'} {side}³, {n_rungs} T × {n_chains} chains",
        *(n_updates * n_sweeps / time / 1e6 for time in (our_time, peer_time)),
        "M/s",
        target=20 if n_rungs * n_chains >= 64 else 1,
        agrees=all(abs(a.value[-1] - b[-1]) < 4 * np.sqrt(2) * a.error[-1] for a, b in pairs),
    )
