"""Hard starts and troubled runs: the answer is right, or it says that it is not."""

import netket as nk
import numpy as np
import pytest
from netket.operator.spin import sigmax, sigmaz

import ebm
from ebm.quantum import RBMState, evolve, ground_state, transverse_field
from ebm.quantum.optimize import ground
from ebm.quantum.optimize.descent import Descent

BOTH = pytest.mark.parametrize("full_sum", [None, pytest.param(False, marks=pytest.mark.slow)])


def ising(n_sites, gamma=1.0, **options):
    return transverse_field(ebm.Ising(ebm.lattice.chain(n_sites), **options), gamma)


def j1j2(n_sites, J2):
    graph = nk.graph.Chain(n_sites, max_neighbor_order=2)
    hilbert = nk.hilbert.Spin(0.5, n_sites, total_sz=n_sites % 2 / 2)
    return nk.operator.Heisenberg(hilbert, graph, J=[1.0, J2])


def lowest(H):
    return np.linalg.eigvalsh(H.to_numba_operator().to_dense())[0]


@BOTH
@pytest.mark.parametrize("gamma", [1.0, 0.2])
def test_a_frozen_start_is_never_converged(gamma, full_sum):
    H = ising(6, gamma)
    frozen = RBMState.from_weights(H.hilbert, np.zeros((6, 6)), a=20)
    result = ground_state(H, frozen, n_steps=30, full_sum=full_sum, seed=0)
    assert not result.energy.converged
    assert any("frozen" in doubt for doubt in result.doubts)


@pytest.mark.slow
@pytest.mark.parametrize("full_sum", [None, False])
def test_a_frozen_default_run_warns(full_sum):
    H = ising(6)
    frozen = RBMState.from_weights(H.hilbert, np.zeros((6, 6)), a=20)
    with pytest.warns(ebm.ConvergenceWarning, match="frozen"):
        assert not ground_state(H, frozen, full_sum=full_sum, seed=0).converged


def test_zero_weights_leave_their_saddle():
    H = ising(6, gamma=3.0)
    result = ground_state(
        H, RBMState.from_weights(H.hilbert, np.zeros((6, 6))), n_steps=150, seed=0
    )
    assert result.energy.value == pytest.approx(lowest(H), rel=1e-4)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::ebm.ConvergenceWarning")
def test_the_highest_eigenstate_is_left():
    H = j1j2(7, 0.0)
    top = RBMState.from_weights(H.hilbert, np.zeros((7, 14), complex))
    assert ground_state(H, top, seed=0).energy.value == pytest.approx(lowest(H), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("field", [1e3, 1e4])
def test_a_pinning_field_hides_no_error(field):
    H = ising(10, h=field * (np.arange(10) == 0))
    assert ground_state(H, seed=0).energy.value == pytest.approx(lowest(H), abs=2e-3)


@pytest.mark.slow
def test_a_rydberg_blockade_hides_no_error():
    hilbert = nk.hilbert.Spin(0.5, 10)
    n = [(sigmaz(hilbert, i) + 1) / 2 for i in range(10)]
    H = sum(-0.5 * sigmax(hilbert, i) - 2 * n[i] for i in range(10))
    H += sum((3.3 / (j - i)) ** 6 * n[i] @ n[j] for j in range(10) for i in range(j))
    assert ground_state(H, seed=0).energy.value == pytest.approx(lowest(H), rel=1e-3)


@BOTH
@pytest.mark.parametrize("n_steps", [None, 200])
def test_order_turns_round_with_the_field(n_steps, full_sum):
    before = ground_state(ising(8, 0.3, h=-0.1), n_steps=100, full_sum=full_sum, seed=0)
    H = ising(8, 0.3, h=0.1)
    result = ground_state(H, before.state, n_steps=n_steps, full_sum=full_sum, seed=0)
    assert result.energy.value == pytest.approx(lowest(H), rel=1e-4)


def test_a_scan_may_break_a_symmetry():
    start, H = ground_state(ising(6), n_steps=20, seed=0).state, ising(6, h=0.3)
    result = ground_state(H, start, n_steps=100, seed=0)
    assert result.energy.value == pytest.approx(lowest(H), rel=1e-4)


def test_a_scan_follows_a_level_crossing_unless_held_in_its_sector():
    hilbert = nk.hilbert.Spin(0.5, 6)
    H = nk.operator.Heisenberg(hilbert, nk.graph.Chain(6))
    start = ground_state(H + sum(9 * sigmaz(hilbert, i) for i in range(6)), seed=0).state
    assert start.sector.total_sz == -3
    assert ground_state(H, start, seed=0).energy.value == pytest.approx(-11.211103)
    assert ground_state(H, start, sector=start.sector, seed=0).energy.value == pytest.approx(6)


@pytest.mark.slow
def test_a_scan_into_a_sign_problem_changes_the_state():
    start, H = ground_state(j1j2(10, 0.0), seed=0).state, j1j2(10, 0.7)
    assert ground_state(H, start, seed=0).energy.value == pytest.approx(lowest(H))


def test_a_real_state_under_a_sign_problem_says_so():
    H = j1j2(8, 0.7)
    result = ground_state(H, RBMState(H.hilbert, seed=0), n_steps=100, seed=0)
    assert any("sign problem" in doubt for doubt in result.doubts)


def test_a_spent_budget_leaves_sectors_open(monkeypatch):
    monkeypatch.setattr(ground, "_BUDGET", 2e7)
    with pytest.warns(ebm.ConvergenceWarning, match="ruled out"):
        assert not ground_state(j1j2(8, 0.8), seed=0).converged


def test_a_spent_budget_is_reported(monkeypatch):
    monkeypatch.setattr(ground, "_BUDGET", 2e6)
    with pytest.warns(ebm.ConvergenceWarning, match="budget"):
        assert ground_state(ising(8), seed=0).stopped == "budget"


def test_a_rate_that_diverges_is_reported():
    with pytest.warns(ebm.ConvergenceWarning, match="diverged"):
        result = ground_state(ising(6), n_steps=50, learning_rate=1e4, diag_shift=1e-3, seed=0)
    assert np.isfinite(result.energy.value)


def before_step(monkeypatch, number, action):
    """Once."""
    step, pending = Descent.step, [action]

    def patched(self, *arguments):
        if len(self.steps) == number and pending:
            pending.pop()(self)
        return step(self, *arguments)

    monkeypatch.setattr(Descent, "step", patched)


def interrupt(*_):
    raise KeyboardInterrupt


def test_a_ruined_state_is_taken_back(monkeypatch):
    before_step(monkeypatch, 70, lambda run: setattr(run, "parameters", run.parameters * 0))
    result = ground_state(ising(6), n_steps=72, seed=0)
    assert result.energy.value == pytest.approx(-7.727407, rel=1e-4)


def test_ctrl_c_keeps_the_steps_so_far(monkeypatch):
    before_step(monkeypatch, 40, interrupt)
    result = ground_state(ising(6), seed=0)
    assert (result.stopped, len(result.history), result.converged) == ("interrupted", 40, False)
    assert result.energy.value == pytest.approx(-7.727407, rel=1e-2)


def test_ctrl_c_in_the_final_measurement_keeps_them_too(monkeypatch):
    calls = [ground.measure_energy, interrupt]
    monkeypatch.setattr(ground, "measure_energy", lambda *arguments: calls.pop()(*arguments))
    result = ground_state(ising(6), n_steps=40, seed=0)
    assert (result.stopped, len(result.history)) == ("interrupted", 40)


@pytest.mark.slow
def test_a_pulse_that_breaks_a_symmetry_keeps_the_path():
    H = ising(4)
    kicked, x = H + sigmaz(H.hilbert, 0), {"x": sigmax(H.hilbert, 0)}
    start = RBMState.from_weights(H.hilbert, np.zeros((4, 1)))

    def drive(t):
        return kicked if 0.33 < t < 0.41 else H

    with pytest.warns(ebm.ConvergenceWarning, match="breaks a symmetry"):
        assert evolve(drive, start, [0, 0.2, 1.0], x, seed=0).times.tolist() == [0, 0.2]
    assert evolve(drive, start, [0, 0.37, 1.0], x, seed=0).stopped == "finished"


@pytest.mark.slow
def test_a_site_that_an_overshoot_froze_is_freed(monkeypatch):
    def freeze(run):
        run.parameters = run.parameters.copy()
        run.parameters[0, -1] = 12.0

    H = ising(8, h=np.linspace(3, 0.1, 8))
    before_step(monkeypatch, 10, freeze)
    result = ground_state(H, n_steps=400, full_sum=False, seed=0)
    assert abs(result.energy.value - lowest(H)) < 2e-3
