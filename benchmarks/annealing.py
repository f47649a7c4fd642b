"""ln Z of RBMs by annealed importance sampling, beside rbms on PyTorch."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import ebm
from benchmarks.machines import peer_machine, trained_rbm
from benchmarks.timing import Line, race, speed_line

PUBLISHED = 451.28  # Salakhutdinov and Murray's estimate for the trained machine
# Visible units, hidden units, chains and rungs.
OTHERS = (
    (16, 8, 256, 2000),
    (100, 50, 64, 2000),
    (784, 16, 256, 1000),
    (300, 300, 1024, 200),
    (2000, 1000, 64, 300),
    (500, 1500, 128, 200),
)


def log_partitions(more: bool, data: Path | None) -> Iterator[Line]:
    if trained := trained_rbm(data):
        yield _compare("trained", trained, 128, 3000, PUBLISHED)
    for n_visible, n_hidden, n_chains, n_steps in OTHERS if more or not trained else ():
        rng = np.random.default_rng(0)
        W = rng.normal(size=(n_visible, n_hidden)) / np.sqrt(n_visible + n_hidden)
        rbm = ebm.RBM.from_weights(W, rng.normal(size=n_visible), rng.normal(size=n_hidden) / 4)
        exact = ebm.exact.solve(rbm, 1.0).log_partition if n_hidden <= 16 else None
        yield _compare("random", rbm, n_chains, n_steps, exact)


def _compare(name: str, rbm: ebm.RBM, n_chains: int, n_steps: int, known: float | None) -> Line:
    """Our time includes the pilots, the choice of a base and the checks."""
    import torch
    from rbms.partition_function.ais import compute_partition_function_ais

    machine = peer_machine(rbm)

    def ours(n_steps: int = n_steps) -> ebm.Estimate:
        return ebm.log_partition(rbm, n_chains=n_chains, n_steps=n_steps, seed=0, progress=False)

    def peer(n_steps: int = n_steps) -> float:
        torch.manual_seed(0)
        return compute_partition_function_ais(n_chains, n_steps + 1, machine)

    ours(1), peer(5)
    (our_time, log_z), (peer_time, peer_log_z) = race(ours, peer)
    # The peer gives no error, so it is taken to equal ours.
    reference, error = (peer_log_z, 2**0.5 * log_z.error) if known is None else (known, log_z.error)
    line = speed_line(
        f"{name} RBM {rbm.n_visible}×{rbm.n_hidden}, {n_chains} chains, {n_steps} rungs",
        n_chains * n_steps / our_time / 1e3,
        n_chains * n_steps / peer_time / 1e3,
        "k/s",
        target=5,
        agrees=abs(log_z.value - reference) < 4 * error,
    )
    return line._replace(ours=f"{line.ours}, {log_z}", peer=f"{line.peer}, {peer_log_z:.2f}")
