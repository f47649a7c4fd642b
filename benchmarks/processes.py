"""Start-up time and peak memory, each in a new process."""

import subprocess
import sys
from collections.abc import Iterator

import ebm
from benchmarks.timing import Line, race

_FIRST_RESULT = """
import ebm
e = ebm.sample(ebm.Ising(ebm.lattice.square(8)), T=2.5, seed=0).energy_per_site
print(e.value, e.error)
"""
_MILLION_SPINS = """
import ebm
run = ebm.sample(ebm.Ising(ebm.lattice.square(1000)), T=4.0, n_chains=64, seed=0)
run.states
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(run.energy_per_site.value, run.energy_per_site.error, peak.split()[1])
"""


def _python(program: str) -> list[float]:
    done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    return [float(word) for word in done.stdout.split()]


def _is_exact(side: int, T: float, value: float, error: float) -> bool:
    exact = ebm.exact.solve(ebm.Ising(ebm.lattice.square(side)), T)
    return bool(abs(value - exact.energy_per_site) < 4 * error)


def first_result() -> Iterator[Line]:
    _python(_FIRST_RESULT)  # fills the kernel cache
    (ours, energy), (floor, _) = race(
        lambda: _python(_FIRST_RESULT), lambda: _python("import numba, scipy.sparse")
    )
    times = f"{ours:.2f} s", f"{floor:.2f} s", f"{ours / floor:.1f}×"
    work = "new process to a first result, 8×8 Ising"
    yield Line(work, *times, "≤ 3×", ours <= 3 * floor, _is_exact(8, 2.5, *energy))


def memory() -> Iterator[Line]:
    value, error, kibibytes = _python(_MILLION_SPINS)
    peak = kibibytes * 1024 / 1e9
    work = "peak memory, 10⁶ spins, 64 chains, final states read"
    yield Line(
        work, "", "", f"{peak:.2f} GB", "≤ 1 GB", peak <= 1, _is_exact(1000, 4.0, value, error)
    )
