"""Memory, interrupts, progress and concurrency."""

import os
import pty
import signal
import subprocess
import sys
import termios
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import ebm

LONG_RUN = """
import ebm, signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit it as ignored
model = {model}
ebm.sample(model, 2.0, n_sweeps=1, warmup=0)
print("ready", flush=True)
ebm.sample(model, 2.0, n_sweeps=10**9, warmup=0, n_chains=256)
"""


def test_memory_does_not_grow_with_the_length():
    model = ebm.Ising(ebm.lattice.chain(8))

    def peak(n_sweeps):
        tracemalloc.start()
        options = {"observables": {"s": lambda s: s[:, 0]}, "correlations": True}
        assert ebm.sample(model, 2.0, n_sweeps=n_sweeps, warmup=10, seed=0, **options).converged
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak(10_000) * 1.1 > peak(100_000)


def test_a_sparse_model_is_never_made_dense():
    model = ebm.edwards_anderson(ebm.lattice.square(300), seed=0)
    ebm.sample(ebm.Ising(ebm.lattice.chain(3)), 2.0, n_sweeps=1, warmup=0)
    tracemalloc.start()
    model.energy(ebm.sample(model, 2.0, n_sweeps=2, warmup=0, seed=0).states)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * model.n_units


def read_until(terminal, marker):
    shown = b""
    while marker not in shown:
        shown += os.read(terminal, 1024)
    return shown


@pytest.mark.parametrize(
    "model", ["ebm.Ising(ebm.lattice.square(300))", "ebm.sherrington_kirkpatrick(1000)"]
)
def test_a_terminal_shows_progress_and_ctrl_c_stops_an_endless_run(model):
    terminal, child = pty.openpty()
    termios.tcsetwinsize(child, (24, 100))
    with subprocess.Popen(
        [sys.executable, "-c", LONG_RUN.format(model=model)],
        stdout=subprocess.PIPE,
        stderr=child,
    ) as process:
        os.close(child)
        try:
            assert process.stdout.readline() == b"ready\n"
            assert b"T = 2" in read_until(terminal, b"of 1,000,000,000 sweeps")
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            read_until(terminal, b"KeyboardInterrupt")
            assert process.wait(timeout=30) == -signal.SIGINT
        finally:
            process.kill()
            os.close(terminal)


def test_logs_get_no_bar_unless_it_is_asked_for(capsys):
    model = ebm.Ising(ebm.lattice.square(64))
    ebm.sample(model, 3.0, n_sweeps=20_000, warmup=0)
    assert capsys.readouterr() == ("", "")
    ebm.sample(model, 3.0, n_sweeps=10, warmup=0, progress=True)
    assert "%|" in capsys.readouterr().err


def test_callers_on_several_threads_do_not_disturb_each_other():
    model = ebm.sherrington_kirkpatrick(100, seed=0)

    def states(k):
        return ebm.sample(model, 1.0, n_sweeps=200, warmup=0, clamp=([k], [1]), seed=k).states

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(states, range(8)))
    assert all((states(k) == together[k]).all() for k in range(8))
