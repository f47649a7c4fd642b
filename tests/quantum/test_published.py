"""Default runs against the exact rows of VarBench."""

import pytest

from benchmarks.energies import PROBLEMS
from ebm.quantum import ground_state


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "full_sum"),
    [
        *((name, None) for name in list(PROBLEMS)[:4]),
        ("Heisenberg 4×4", False),
        ("J1-J2 4×4", False),
    ],
)
def test_relative_error(name, full_sum):
    build, exact, target = PROBLEMS[name]
    result = ground_state(build()[0], full_sum=full_sum, seed=11)
    assert result.converged
    assert -4 * result.energy.error - 1e-7 < result.energy.value - exact < -target * exact
