"""Training: epochs beside scikit-learn, and the likelihoods that the defaults reach."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import ebm
from benchmarks.timing import Line, race, speed_line

MNIST = "learning/randomly_binarized_mnist.mat"


def _load(data: Path, name: str) -> list[np.ndarray]:
    """Training and test rows."""
    if name == "MNIST":
        saved = loadmat(data / MNIST)
        return [np.ascontiguousarray(saved[part].T, np.float32) for part in ("x_trn", "x_tst")]
    paths = (data / f"learning/{name}.{part}.data" for part in ("train", "test"))
    return [np.loadtxt(path, np.float32, delimiter=",") for path in paths]


def epochs(more: bool, data: Path | None) -> Iterator[Line]:
    if data is None:
        print(f"Skipping MNIST: it needs --data, with {MNIST}.", file=sys.stderr)
    else:
        digits = _load(data, "MNIST")[0]
        yield from (_compare("MNIST", digits, 500, optimizer=each) for each in ("sgd", "adam"))
        if more:
            yield _compare("MNIST", digits, 2000)
            yield _compare("MNIST", digits, 100)
            yield _compare("MNIST", digits[:10_000], 256, batch_size=10)
            yield _compare("mushrooms", _load(data, "mushrooms")[0], 16)
            yield _compare("nltcs", _load(data, "nltcs")[0], 16)
    if more or data is None:
        for side, n_hidden in (8, 32), (32, 512):
            rows = ebm.datasets.ising(side, 2.5, 20_000, units="binary", seed=0, progress=False)
            yield _compare(f"Ising {side}²", rows.astype(np.float32), n_hidden)


def _compare(
    name: str, rows: np.ndarray, n_hidden: int, batch_size: int = 100, optimizer: str = "sgd"
) -> Line:
    from sklearn.neural_network import BernoulliRBM

    start, rate = ebm.RBM(rows.shape[1], n_hidden, seed=0), 0.01
    n_epochs = int(np.clip(5e9 / (len(rows) * (start.weights.size + 10_000)), 1, 100))
    settings = {"batch_size": batch_size, "n_chains": batch_size, "epochs": n_epochs, "seed": 0}
    settings |= {"learning_rate": rate} if optimizer == "sgd" else {}

    def ours() -> ebm.RBM:
        options = {"method": "pcd", "k": 1, "optimizer": optimizer, "progress": False}
        return ebm.fit(start, rows, **options, **settings).model

    def peer() -> ebm.RBM:
        options = {"batch_size": batch_size, "n_iter": n_epochs, "random_state": 0}
        found = BernoulliRBM(n_hidden, learning_rate=rate, **options).fit(shuffled)
        biases = found.intercept_visible_, found.intercept_hidden_
        return ebm.RBM.from_weights(found.components_.T, *biases)

    shuffled = np.random.default_rng(0).permutation(rows)  # the peer takes its rows in order
    ours()
    (our_time, our_model), (peer_time, peer_model) = race(ours, peer)
    before, our_score, peer_score = (
        _pseudolikelihood(model, shuffled[:200]) for model in (start, our_model, peer_model)
    )
    steps = "plain steps" if optimizer == "sgd" else "centred Adam"
    return speed_line(
        f"PCD-1, {name}, {n_hidden} hidden, batch {batch_size}, {steps}",
        *(n_epochs * len(rows) / seconds / 1e3 for seconds in (our_time, peer_time)),
        "k rows/s",
        target=3,
        agrees=our_score - before > 0.95 * (peer_score - before) > 0,
    )


def _pseudolikelihood(rbm: ebm.RBM, rows: np.ndarray) -> float:
    """The mean of ln P(v_i | the other visible units)."""
    own, flips = rbm.free_energy(rows), np.eye(rbm.n_visible)
    gaps = [rbm.free_energy(abs(rows - flip)) - own for flip in flips]
    return -float(np.logaddexp(0, np.negative(gaps)).mean())


def likelihoods(data: Path | None) -> Iterator[Line]:
    if data is None:
        print("Skipping the likelihoods: they need --data, with learning/.", file=sys.stderr)
        return
    cases = ("nltcs", 0, -6.04), ("nltcs", 16, -6.04), ("mushrooms", 16, -16.3), ("MNIST", 500, -88)
    for name, n_hidden, target in cases:
        train, test = _load(data, name)
        shape = train.shape[1], n_hidden
        start = (ebm.RBM if n_hidden else ebm.BoltzmannMachine)(*shape, seed=0)
        result = ebm.fit(start, train, seed=0, progress=False)
        score = ebm.log_likelihood(result.model, test, seed=0, progress=False)
        found = f"{score.value:.3f}"
        if score.reverse:
            found = f"{score.value:.2f} ± {score.annealing_error:.2f}"
            found += f", reverse {score.reverse.value:.2f}"
        machine = f"RBM with {n_hidden} hidden" if n_hidden else "pairwise machine"
        yield Line(
            f"{name}, {machine}, defaults",
            f"{result.seconds:.3g} s",
            "",
            found,
            f"≥ {target}",
            score.value >= target,
            score.converged,
        )
