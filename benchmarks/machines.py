"""Block Gibbs steps of RBMs, beside rbms on PyTorch."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ebm
from benchmarks.timing import Line, race, same_mean, speed_line

TRAINED = "learning/rbm_CD25_500.npz"


def trained_rbm(data: Path | None) -> ebm.RBM | None:
    if data is None:
        print(f"Skipping the trained RBM: it needs --data, with {TRAINED}.", file=sys.stderr)
        return None
    with np.load(data / TRAINED) as saved:
        return ebm.RBM.from_weights(saved["W"], saved["visible_bias"], saved["hidden_bias"])


def peer_machine(rbm: ebm.RBM) -> Any:
    import torch
    from rbms.bernoulli_bernoulli.classes import BBRBM

    parameters = rbm.weights, rbm.visible_bias, rbm.hidden_bias
    return BBRBM(*(torch.tensor(each, dtype=torch.float32) for each in parameters))


def block_gibbs(more: bool, data: Path | None) -> Iterator[Line]:
    if trained := trained_rbm(data):
        yield _compare("trained", trained)
        if more:
            yield from (_compare("trained", trained, n_chains) for n_chains in (64, 1))
    if more or data is None:
        for shape in ((16, 8), (100, 50), (784, 500), (2000, 1000)):
            yield _compare("untrained", ebm.RBM(*shape, seed=0))


def _compare(name: str, rbm: ebm.RBM, n_chains: int = 512) -> Line:
    import torch

    machine = peer_machine(rbm)
    n_steps = int(np.clip(6e10 / (n_chains * (rbm.weights.size + 400 * rbm.n_units)), 100, 3000))
    starts = np.random.default_rng(0).integers(0, 2, (max(n_chains, 64), rbm.n_visible))

    def ours(n_chains: int = n_chains, n_steps: int = n_steps) -> np.ndarray:
        settings = {"warmup": 0, "method": "gibbs", "seed": 0, "progress": False}
        run = ebm.sample(rbm, 1.0, n_sweeps=n_steps, start=starts[:n_chains], **settings)
        run.converged  # noqa: B018 (the error analysis is part of the work)
        return run.states[:, : rbm.n_visible]

    def peer(n_chains: int = n_chains, n_steps: int = n_steps) -> np.ndarray:
        torch.manual_seed(0)
        visible = torch.tensor(starts[:n_chains], dtype=torch.float32)
        chains = {"visible": visible, "weights": torch.ones(n_chains)}
        return machine.sample_state(chains, n_steps)["visible"].numpy()

    ours(n_steps=1), peer(n_steps=5)
    (our_time, our_states), (peer_time, peer_states) = race(ours, peer)
    if n_chains < 64:
        our_states, peer_states = ours(64), peer(64)
    return speed_line(
        f"{name} RBM {rbm.n_visible}×{rbm.n_hidden}, {n_chains} chain{'s' * (n_chains > 1)}",
        n_chains * n_steps / our_time / 1e3,
        n_chains * n_steps / peer_time / 1e3,
        "k/s",
        target=4 if n_chains >= 64 else 1,
        agrees=same_mean(rbm.free_energy(our_states), rbm.free_energy(peer_states)),
    )
