"""Stochastic reconfiguration beside NetKet: the time of a step, and the time to an accuracy."""

import contextlib
import io
import statistics
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ebm
from benchmarks.energies import PROBLEMS, heisenberg, ising
from benchmarks.timing import Line, race

N_SAMPLES, SHIFT = 1024, 0.01
OUR_STEPS, PEER_STEPS = 50, 3
ACCURACY = 1e-4
CHECKPOINTS = np.unique(np.geomspace(20, 1000, 36).astype(int)).tolist()
# The best of those tried for NetKet's translation-invariant RBM without biases.
TUNED = {
    "alpha": 2,
    "n_samples": 256,
    "learning_rate": 0.035,
    "diag_shift": 0.01,
    "deviation": 0.02,
}


def steps(more: bool) -> Iterator[Line]:
    yield _step("Ising chain 40", ising(40), alpha=1)
    yield _step("Ising 10×10", ising(10, 10, field=3.0), alpha=1)
    yield _step("Heisenberg 6×6", heisenberg(6, 6), alpha=2)
    if more:
        yield _step("Ising chain 12", ising(12), alpha=1, n_samples=256)
        yield _step("Ising chain 20", ising(20), alpha=2, n_samples=4096)
        yield _step("Ising chain 80", ising(80), alpha=2, n_samples=4096)
        yield _step("Ising chain 40, complex", ising(40), alpha=1, dtype=complex)
        yield _step("Heisenberg 6×6, complex", heisenberg(6, 6), alpha=2, dtype=complex)
        yield _step("Ising chain 40, tied", ising(40), alpha=4, tied=True)
        yield _step("Heisenberg 6×6, tied, complex", heisenberg(6, 6), 8, complex, tied=True)
        yield _step("J1-J2 4×4, projected", heisenberg(4, 4, J2=0.5), 1, complex, projected=True)


def _step(
    name: str,
    problem: tuple[Any, Any],
    alpha: float,
    dtype: type = float,
    n_samples: int = N_SAMPLES,
    tied: bool = False,
    projected: bool = False,
) -> Line:
    """Both go on from one partly trained state. Our time includes the final energy."""
    import netket as nk

    H, graph = problem
    group = graph.translation_group()
    symmetry = {"symmetries": group} if tied else {}
    symmetry |= {"sector": ebm.quantum.Sector(group)} if projected else {}
    start = ebm.quantum.RBMState(H.hilbert, alpha, dtype, seed=0, **symmetry)
    start = ebm.quantum.ground_state(H, start, n_steps=60, n_samples=512, seed=0).state
    rate = 0.001 if H.hilbert.constrained or tied else 0.005
    settings = {"n_samples": n_samples, "learning_rate": rate, "diag_shift": SHIFT}
    ours = partial(ebm.quantum.ground_state, H, start, n_steps=OUR_STEPS, seed=1, **settings)
    ours()
    drivers = []
    for kind in ("iterative", "dense", "samples"):
        if kind != "dense" or start.parameters.size <= 2 * n_samples:
            state = start.to_netket(n_samples=n_samples, n_chains=64, n_discard_per_chain=0, seed=0)
            state.sample(n_discard_per_chain=50)
            drivers.append(_driver(nk, kind, H, state, rate, SHIFT))
            _advance(drivers[-1], 2)
    (our_time, _), *peers = race(ours, *(partial(_advance, d, PEER_STEPS) for d in drivers))
    best = min(range(len(drivers)), key=lambda k: peers[k][0])
    our_time, peer_time = our_time / OUR_STEPS, peers[best][0] / PEER_STEPS
    # After equally many steps, the two states must have one energy.
    n_made = drivers[best].step_count
    mine = ebm.quantum.ground_state(H, start, n_steps=n_made, seed=2, **settings).state
    theirs = ebm.quantum.RBMState.from_netket(drivers[best].state)
    first, second = (state.expect(H, 4096, seed=3) for state in (mine, theirs))
    agrees = abs(first.value - second.value) < 4 * np.hypot(first.error, second.error)
    work = f"{name}, alpha {alpha}, {n_samples:,} samples"
    return _line(work, our_time, peer_time, 5, agrees)


def time_to_accuracy() -> Iterator[Line]:
    """The median over five seeds. The energy is judged off the clock, from 2^18 new samples."""
    import netket as nk
    from jax.nn.initializers import normal

    build, exact, _ = PROBLEMS["Ising chain 32"]
    H, graph = build()
    model = nk.models.RBMSymm(
        symmetries=graph.translation_group(),
        alpha=TUNED["alpha"],
        use_visible_bias=False,
        use_hidden_bias=False,
        kernel_init=normal(TUNED["deviation"]),
    )

    def is_there(state: Any) -> bool:
        errors = (state.expect(H, n, seed=0).value / -exact + 1 for n in (2**13, 2**18))
        return next(errors) < 4 * ACCURACY and next(errors) < ACCURACY

    def ours(seed: int) -> float:
        for n_steps in CHECKPOINTS:
            call = partial(ebm.quantum.ground_state, H, n_steps=n_steps, seed=seed)
            if is_there(call().state):
                return race(call)[0][0]
        return np.inf

    def peer(seed: int) -> float:
        state = nk.vqs.MCState(
            nk.sampler.MetropolisLocal(H.hilbert, n_chains=32),
            model,
            n_samples=TUNED["n_samples"],
            n_discard_per_chain=0,
            seed=seed,
            sampler_seed=seed,
        )
        driver = _driver(nk, "dense", H, state, TUNED["learning_rate"], TUNED["diag_shift"])
        for n_steps in CHECKPOINTS:
            _advance(driver, n_steps - driver.step_count)
            if is_there(ebm.quantum.RBMState.from_netket(state)):
                return race(partial(_advance, driver, 20))[0][0] * n_steps / 20
        return np.inf

    def median(time_of: Callable[[int], float]) -> float:
        return statistics.median(time_of(seed) for seed in range(5))

    times = median(ours), median(peer)
    yield _line("Ising chain 32, to a relative error of 1e-4", *times, 10, max(times) < np.inf)


def _driver(nk: Any, kind: str, H: Any, state: Any, rate: float, shift: float) -> Any:
    import jax
    import optax

    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        if kind == "samples":
            return nk.driver.VMC_SR(
                H, optax.sgd(rate), variational_state=state, diag_shift=shift, use_ntk=True
            )
        qgt, solver = {
            "iterative": (nk.optimizer.qgt.QGTOnTheFly, jax.scipy.sparse.linalg.cg),
            "dense": (nk.optimizer.qgt.QGTJacobianDense, nk.optimizer.solver.cholesky),
        }[kind]
        is_complex = nk.jax.tree_leaf_iscomplex(state.parameters)
        sr = nk.optimizer.SR(qgt=qgt, solver=solver, diag_shift=shift, holomorphic=is_complex)
        return nk.driver.VMC(H, optax.sgd(rate), variational_state=state, preconditioner=sr)


def _advance(driver: Any, n_steps: int) -> None:
    import jax

    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        driver.run(n_steps, out=None, show_progress=False)
    jax.block_until_ready(driver.state.parameters)


def _line(work: str, ours: float, peer: float, target: float, agrees: bool) -> Line:
    times = (f"{1e3 * each:,.1f} ms" for each in (ours, peer))
    return Line(work, *times, f"{peer / ours:.1f}×", f"≥ {target}×", peer >= target * ours, agrees)
