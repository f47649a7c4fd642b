"""Gibbs sweeps of spin glasses, beside dwave-samplers."""

from collections.abc import Iterator

import networkx as nx
import numba
import numpy as np
from scipy import sparse

import ebm
from benchmarks.timing import Line, race, same_mean, speed_line

_PEER_READS = 8  # its reads run one after another, so its rate does not depend on their number


def sparse_glass(more: bool) -> Iterator[Line]:
    def cube(side: int) -> tuple[str, ebm.Ising]:
        return f"3D glass {side}³", ebm.edwards_anderson(ebm.lattice.cubic(side), seed=0)

    yield _compare(*cube(16))
    if more:
        yield from (_compare(*cube(side)) for side in (4, 8, 48))
        hubs = ebm.edwards_anderson(nx.barabasi_albert_graph(5000, 3, seed=0), seed=0)
        yield _compare("glass on a scale-free graph of 5,000", hubs)
        yield _compare(*cube(16), T=0.3)
        yield _compare(*cube(16), n_chains=1000)
        yield _compare(*cube(16), n_chains=1)


def dense_glass(more: bool) -> Iterator[Line]:
    def sk(n_spins: int) -> tuple[str, ebm.Ising]:
        return f"SK {n_spins}", ebm.sherrington_kirkpatrick(n_spins, seed=0)

    yield _compare(*sk(512))
    if more:
        yield from (_compare(*sk(n_spins)) for n_spins in (64, 128, 256, 1024, 2048))
        yield _compare(*sk(512), T=0.3)
        yield _compare(*sk(512), n_chains=1)


def _compare(name: str, model: ebm.Ising, T: float = 1.0, n_chains: int = 64) -> Line:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    bonds = sparse.triu(model.couplings, format="coo")
    quadratic = bonds.row, bonds.col, -bonds.data  # dimod's couplings have the opposite sign
    problem = dimod.BQM.from_numpy_vectors(-model.fields, quadratic, 0.0, "SPIN")
    n_sweeps = int(np.clip(4e7 / (model.n_units + bonds.nnz / 8) / 4, 400, 20_000))
    n_sweeps = max(n_sweeps, 2000) if bonds.nnz > 100 * model.n_units else n_sweeps

    def ours(n_chains: int = n_chains, n_sweeps: int = n_sweeps) -> ebm.Run:
        settings = {"warmup": 0, "method": "gibbs", "seed": 0, "progress": False}
        run = ebm.sample(model, T, n_sweeps=n_sweeps, n_chains=n_chains, **settings)
        run.converged  # noqa: B018 (the error analysis is part of the work)
        return run

    def peer() -> dimod.SampleSet:
        return SimulatedAnnealingSampler().sample(
            problem,
            num_reads=_PEER_READS,
            beta_schedule_type="custom",
            beta_schedule=np.full(n_sweeps, 1 / T),
            proposal_acceptance_criteria="Gibbs",
            seed=0,
        )

    ours(n_sweeps=1)
    (our_time, run), (peer_time, reads) = race(ours, peer)
    states = run.states if n_chains >= _PEER_READS else ours(n_chains=64).states
    cores = min(numba.config.NUMBA_NUM_THREADS, n_chains)
    updates = model.n_units * n_sweeps / 1e6
    return speed_line(
        f"{name}, T = {T:g}, {n_chains} chain{'s' * (n_chains > 1)}",
        updates * n_chains / our_time,
        updates * _PEER_READS * cores / peer_time,
        "M/s",
        target=15 if n_chains >= 64 else 1,
        agrees=same_mean(model.energy(states), reads.record.energy),
    )
