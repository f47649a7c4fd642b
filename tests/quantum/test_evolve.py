"""Dynamics against exact evolution."""

import subprocess
import sys

import netket as nk
import numpy as np
import pytest
from netket.operator.spin import sigmap, sigmax, sigmay, sigmaz
from scipy.integrate import solve_ivp
from scipy.sparse.linalg import expm_multiply

import ebm
from ebm.quantum import RBMState, Sector, evolve, ground_state, transverse_field
from ebm.quantum.dynamics.flow import Flow

TIMES = np.linspace(0, 0.5, 3)


def ising(n_sites, gamma=1.0, h=0.0, periodic=True, J=1.0):
    lattice = ebm.lattice.chain(n_sites, periodic=periodic)
    return transverse_field(ebm.Ising(lattice, J=J, h=h), gamma)


def along_x(H, a=0.0):
    return RBMState.from_weights(H.hilbert, np.zeros((H.hilbert.size, 2)), a)


def mean_x(H):
    return sum(sigmax(H.hilbert, i) for i in range(H.hilbert.size)) / H.hilbert.size


def entangled(H, **shape):
    psi = RBMState(H.hilbert, seed=0, **shape)
    return RBMState.of(psi.ansatz, np.random.default_rng(0).normal(0, 0.1, psi.parameters.shape))


def exact(H, psi, times, factor=-1j):
    matrix = factor * H.to_sparse()
    vectors = np.array([expm_multiply(t * matrix, psi.to_array() + 0j) for t in times])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def angles(result, vectors):
    overlaps = [np.vdot(v, s.to_array()) for v, s in zip(vectors, result.states, strict=True)]
    return np.arccos(np.minimum(np.abs(overlaps), 1))


def means(operator, vectors):
    return np.einsum("ti,it->t", vectors.conj(), operator.to_sparse() @ vectors.T)


RING = ising(4)


def test_a_product_state_leaves_its_saddle_and_keeps_its_start():
    psi, x = along_x(RING), mean_x(RING)
    listed = [sigmap(RING.hilbert, 0), x]
    result = evolve(RING, psi, TIMES, {"x": x, "listed": listed}, seed=0)
    vectors = exact(RING, psi, TIMES)
    assert result.converged
    assert result.times.tolist() == TIMES.tolist()
    assert angles(result, vectors)[0] < 1e-4
    assert angles(result, vectors).max() < 5e-3
    assert result["x"].value == pytest.approx(means(x, vectors).real, abs=2e-3)
    assert result["listed"].value[:, 0] == pytest.approx(means(listed[0], vectors), abs=2e-3)
    assert result.energy.value == pytest.approx(-4, abs=2e-3)
    assert angles(result, exact(RING, psi, TIMES, factor=1j))[-1] > 0.5  # the control
    assert "finished" in repr(result)
    with pytest.raises(KeyError, match="listed"):
        result["y"]
    single, several = ebm.plot.evolution(result)
    assert single.containers[0][0].get_ydata() == pytest.approx(result["x"].value)
    assert [text.get_text() for text in several.get_legend().texts][:2] == ["Re 0", "Im 0"]
    assert ebm.plot.evolution(result, "distance").lines[0].get_ydata()[-1] == result.distance[-1]


def test_imaginary_time_keeps_a_real_state_real():
    psi = entangled(RING)
    result = evolve(RING, psi, TIMES, imaginary=True, seed=0)
    assert result.state.dtype == float
    assert angles(result, exact(RING, psi, TIMES, factor=-1)).max() < 5e-3


@pytest.mark.parametrize(
    ("H", "n_ties", "spin_flip"),
    [(RING, 8, True), (ising(4, periodic=False), 2, True), (ising(4, h=[1, 0, 0, 0]), 2, False)],
)
def test_ties_that_H_breaks_are_released(H, n_ties, spin_flip):
    group = nk.graph.Chain(4).space_group()
    psi = entangled(H, alpha=4, symmetries=group, spin_flip=True)
    result = evolve(H, psi, [0, 0.2], seed=0)
    assert (len(result.state.symmetries), result.state.ansatz.spin_flip) == (n_ties, spin_flip)
    assert (angles(result, exact(H, psi, [0, 0.2])) < [1e-4, 5e-3]).all()


def test_a_fixed_step_is_obeyed_and_the_unit_of_energy_does_not_matter():
    slow = evolve(RING, entangled(RING), [0.1, 0.125], dt=0.01, seed=0)
    fast = evolve(1024 * RING, entangled(RING), slow.times / 1024, dt=0.01 / 1024, seed=0)
    assert slow.n_steps == 13
    assert fast.state.to_array() == pytest.approx(slow.state.to_array(), abs=1e-6)


def test_ctrl_c_returns_the_times_reached(monkeypatch):
    slope = Flow.slope

    def interrupted(self, t, parameters):
        if t > 0.03:
            raise KeyboardInterrupt
        return slope(self, t, parameters)

    monkeypatch.setattr(Flow, "slope", interrupted)
    result = evolve(RING, along_x(RING), [0, 0.02, 1], {"x": mean_x(RING)}, seed=0)
    assert (result.stopped, result.times.tolist()) == ("interrupted", [0, 0.02])
    assert len(result.states) == len(result["x"].value) == 2
    assert not result.converged


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"times": [0, 2, 1]}, ValueError, "1 follows 2"),
        ({"times": [-1, 0]}, ValueError, "starts at 0"),
        ({"times": []}, ValueError, "nonempty"),
        ({"H": RING + sigmap(RING.hilbert, 0)}, ValueError, "not Hermitian"),
        ({"H": ising(3)}, ValueError, "one Hilbert space"),
        ({"H": lambda t: t}, TypeError, "NetKet operator"),
        ({"observables": {"x": ising(3)}}, ValueError, r"observables\['x'\]"),
        ({"observables": RING}, TypeError, "dict"),
        ({"state": None}, TypeError, "RBMState"),
        ({"state": RBMState(RING.hilbert, sector=Sector(total_sz=0))}, ValueError, "total Sz"),
        ({"alpha": 0.5}, ValueError, "only add"),
        ({"dt": 0}, ValueError, "positive"),
        ({"dt": 0.1, "tolerance": 0.1}, ValueError, "only one"),
    ],
)
def test_bad_input_is_refused_before_any_step(changes, error, message, monkeypatch):
    monkeypatch.delattr(Flow, "slope")
    with pytest.raises(error, match=message):
        evolve(**{"H": RING, "state": entangled(RING), "times": TIMES, **changes})


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [(np.inf, 1), (2, 1), (0.5, 1)])
def test_a_quench_of_twelve_sites(before, after):
    H, times = ising(12, after), np.linspace(0, 2, 21)
    psi = along_x(H) if before == np.inf else ground_state(ising(12, before), seed=0).state
    result, vectors = evolve(H, psi, times, {"x": mean_x(H)}, seed=0), exact(H, psi, times)
    assert result["x"].value == pytest.approx(means(mean_x(H), vectors).real, abs=0.01)
    assert (angles(result, vectors) <= result.distance + 1e-4).all()


@pytest.mark.slow
@pytest.mark.parametrize("imaginary", [False, True])
def test_a_complex_hamiltonian(imaginary):
    H = ising(5, h=0.3)
    H = 0.7 * sigmay(H.hilbert, 0) @ sigmaz(H.hilbert, 2) + H
    psi, factor = RBMState(H.hilbert, alpha=2, seed=0), -1 if imaginary else -1j
    result = evolve(H, psi, TIMES, imaginary=imaginary, seed=0)
    assert angles(result, exact(H, psi, TIMES, factor)).max() < 5e-3
    assert angles(result, exact(H.conjugate(), psi, TIMES, factor)).max() > 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [
        {"sign_rule": [0, 2, 4], "symmetries": nk.graph.Chain(6).translation_group()},
        {"sign_rule": [0], "symmetries": nk.graph.Chain(6).translation_group()},
        {"sector": Sector.momentum(nk.graph.Chain(6), np.pi)},
    ],
)
def test_a_fixed_total_sz(shape):
    H = nk.operator.Heisenberg(nk.hilbert.Spin(0.5, 6, total_sz=0), nk.graph.Chain(6), J=[0.25])
    psi = entangled(H, **shape)
    assert angles(evolve(H, psi, TIMES, seed=0), exact(H, psi, TIMES)).max() < 5e-3


@pytest.mark.slow
def test_a_ramp_whose_field_along_z_starts_at_zero():
    def H(t):
        return ising(4, gamma=2 - 2 * t, h=t)

    psi = along_x(RING)
    solved = solve_ivp(
        lambda t, v: -1j * H(t).to_dense() @ v,
        (0, 0.5),
        psi.to_array() + 0j,
        t_eval=TIMES,
        rtol=1e-6,
    )
    vectors = solved.y.T / np.linalg.norm(solved.y, axis=0)[:, None]
    result = evolve(H, psi, TIMES, seed=0)
    assert angles(result, vectors).max() < 5e-3
    assert result.energy.value[-1] == pytest.approx(means(H(0.5), vectors)[-1].real, abs=0.01)


@pytest.mark.slow
def test_long_imaginary_time_ends_in_the_ground_state_without_a_warning():
    H = ising(8)
    result = evolve(H, along_x(H), [20.0], imaginary=True, seed=0)
    assert result.energy.value == pytest.approx(np.linalg.eigvalsh(H.to_dense())[0], rel=1e-3)


@pytest.mark.slow
def test_sampling_has_honest_errors_and_repeats_on_any_threads():
    # At gamma = 1 an amplitude nears zero at t = 0.4, which samples cannot see.
    H, times = ising(8, gamma=2.0), np.linspace(0, 0.5, 6)
    psi, x = along_x(H), mean_x(H)
    one, two = (
        evolve(H, psi, times, named, alpha=8, full_sum=False, seed=0, threads=threads)
        for named, threads in (({"x": x}, 1), (None, 2))
    )
    assert np.array_equal(one.state.parameters, two.state.parameters)
    assert (angles(one, exact(H, psi, times)) <= np.minimum(one.distance + 1e-4, 0.05)).all()
    summed = np.array([state.expect(x).value for state in one.states])
    assert (np.abs(one["x"].value - summed) < 4 * one["x"].error + 1e-9).all()
    assert 0 < one["x"].error[-1] < 0.01


@pytest.mark.slow
def test_a_state_polarised_along_z_is_summed_but_not_sampled():
    psi = along_x(RING, a=[4, -4, 4, -4])
    assert angles(evolve(RING, psi, TIMES, seed=0), exact(RING, psi, TIMES)).max() < 0.02
    with pytest.warns(ebm.ConvergenceWarning, match="never make some flips"):
        result = evolve(RING, psi, [0.01], n_samples=256, seed=0)
    assert not result.energy.converged.any()


@pytest.mark.slow
def test_a_state_that_is_too_small_is_found_out():
    H, times = ising(10), np.linspace(0, 2, 11)
    with pytest.warns(ebm.ConvergenceWarning, match="left the exact path"):
        result = evolve(H, along_x(H), times, {"x": mean_x(H)}, alpha=2, seed=0)
    vectors = exact(H, along_x(H), times)
    errors = np.abs(result["x"].value - means(mean_x(H), vectors))
    assert errors[result["x"].converged].max() < 0.03 < errors.max()
    assert (angles(result, vectors) <= result.distance + 1e-4).all()


@pytest.mark.slow
def test_collapsing_and_diverging_steps_stop(monkeypatch):
    with pytest.warns(ebm.ConvergenceWarning, match="diverged with dt=1000"):
        assert evolve(RING, along_x(RING), [0, 1e4], dt=1000, seed=0).times.tolist() == [0]
    slope = Flow.slope

    def singular(self, t, parameters):
        return slope(self, t, parameters * (np.nan if t > 0.3 else 1))

    monkeypatch.setattr(Flow, "slope", singular)
    with pytest.warns(ebm.ConvergenceWarning, match=r"t = 0.3 of 0.5. The step size collapsed"):
        result = evolve(RING, along_x(RING), TIMES, seed=0)
    assert (result.stopped, result.times.tolist()) == ("stalled", [0, 0.25])


@pytest.mark.slow
def test_plots_load_without_netket():
    program = "import ebm.plot, sys; assert 'netket' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
