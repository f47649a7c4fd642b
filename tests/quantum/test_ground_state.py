import netket as nk
import numpy as np
import pytest
from netket.operator.spin import sigmax, sigmay, sigmaz

import ebm
from ebm.quantum import RBMState, Sector, ground_state, transverse_field

# The sampled runs compile the float32 kernels.
BOTH = pytest.mark.parametrize("full_sum", [None, pytest.param(False, marks=pytest.mark.slow)])


def ising(n_sites, gamma=1.0, **options):
    return transverse_field(ebm.Ising(ebm.lattice.chain(n_sites), **options), gamma)


def heisenberg(n_sites, total_sz=0, J2=None):
    graph = nk.graph.Chain(n_sites, max_neighbor_order=2 if J2 else 1)
    hilbert = nk.hilbert.Spin(0.5, n_sites, total_sz=total_sz)
    J, rule = ([1.0, J2], [False, False]) if J2 else (1.0, False)
    return nk.operator.Heisenberg(hilbert, graph, J=J, sign_rule=rule)


def lowest(H):
    return np.linalg.eigvalsh(H.to_numba_operator().to_dense())[0]


def assert_energy(result, exact, accuracy=1e-5):
    assert result.converged
    assert result.energy.converged
    assert -1e-6 <= result.energy.value + 4 * result.energy.error - exact
    assert result.energy.value - exact < accuracy * abs(exact)


@BOTH
@pytest.mark.parametrize("gamma", [2.0, -2.0])
def test_either_sign_of_the_field(gamma, full_sum):
    H = transverse_field(ebm.Ising(ebm.lattice.square(3)), gamma)
    assert_energy(ground_state(H, full_sum=full_sum, seed=0), -22.683781)


def test_a_users_positive_state_gets_the_sign_rule_unless_forbidden():
    H = ising(6, gamma=-1.0)
    found = ground_state(H, RBMState(H.hilbert, 2, seed=0), n_steps=150, seed=0)
    assert found.energy.value == pytest.approx(-7.727407, rel=1e-4)
    forbidden = ground_state(H, RBMState(H.hilbert, 2, sign_rule=[], seed=0), n_steps=150, seed=0)
    assert forbidden.energy.value > -6.001
    assert not forbidden.energy.converged


@BOTH
def test_a_ground_state_of_momentum_pi(full_sum):
    result = ground_state(heisenberg(6), full_sum=full_sum, seed=0)
    assert_energy(result, -11.211103)
    spins = np.array([1, 1, -1, 1, -1, -1])
    here, there = np.exp(result.state.log_amplitude([spins, np.roll(spins, 1)]))
    assert there == pytest.approx(-here)


@BOTH
def test_results_are_in_the_users_basis(full_sum):
    H = heisenberg(4)
    result = ground_state(H, full_sum=full_sum, seed=0)
    assert_energy(result, -8.0)
    bond = sigmax(H.hilbert, 0) @ sigmax(H.hilbert, 1)
    found = result.state.expect(bond, full_sum=full_sum, seed=0)
    assert abs(found.value + 2 / 3) < 4 * found.error + 1e-5


@BOTH
def test_an_ordered_state_keeps_its_symmetry(full_sum):
    H = ising(8, gamma=0.5)
    result = ground_state(H, full_sum=full_sum, seed=0)
    assert_energy(result, -8.509082)
    operators = [sigmaz(H.hilbert, 0), sigmaz(H.hilbert, 0) @ sigmaz(H.hilbert, 4)]
    found = result.state.expect(operators, full_sum=full_sum, seed=0)
    assert (np.abs(found.value - [0, 0.929584]) < 4 * found.error + 1e-3).all()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("rate", [None, 0.01, 10.0])
@pytest.mark.filterwarnings("ignore::ebm.ConvergenceWarning")
def test_a_singular_matrix_gives_finite_steps(dtype, rate):
    H = ising(6)
    state = RBMState(H.hilbert, alpha=4, dtype=dtype, seed=0)
    settings = {"n_samples": 16, "diag_shift": 0, "learning_rate": rate}
    result = ground_state(H, state, n_steps=30, seed=0, **settings)
    assert np.isfinite(result.state.parameters).all()
    assert np.isfinite(result.energy.value)


@pytest.mark.parametrize("dtype", [float, complex])
def test_the_gradient_matches_finite_differences(dtype):
    """With a huge shift, a step is -learning_rate / shift times the gradient."""
    H, rng = ising(4, h=0.3), np.random.default_rng(0)
    W, change = rng.normal(0, 0.3, (2, 4, 3)) + (
        0.2j * rng.normal(size=(2, 4, 3)) if dtype is complex else 0
    )
    start = RBMState.from_weights(H.hilbert, W, 0.1, -0.2)
    moved = ground_state(H, start, n_steps=1, learning_rate=1e8, diag_shift=1e9).state
    above, below = (
        RBMState.from_weights(H.hilbert, W + step * change, 0.1, -0.2).expect(H).value
        for step in (1e-5, -1e-5)
    )
    slope = np.vdot(10 * (W - moved.weights), change).real
    assert slope == pytest.approx((above - below) / 2e-5, rel=1e-6)


@BOTH
@pytest.mark.parametrize(
    "build",
    [
        lambda: heisenberg(7, total_sz=0.5),
        lambda: heisenberg(8, J2=0.8),
        lambda: (
            heisenberg(6, total_sz=None)
            + sum(2.3 * sigmaz(nk.hilbert.Spin(0.5, 6), i) for i in range(6))
        ),
        lambda: nk.operator.PauliStrings(
            ["XXII", "IXXI", "IIXX", "ZIII", "IZII", "IIZI", "IIIZ"], [-1.0] * 3 + [0.8] * 4
        ),
    ],
    ids=["odd ring", "frustrated", "magnetised", "parity"],
)
def test_sectors_are_tried_and_the_lowest_wins(build, full_sum):
    H = build()
    result = ground_state(H, full_sum=full_sum, seed=0)
    assert_energy(result, lowest(H))
    assert len(result.trials) > 1
    assert result.trials[0].energy == pytest.approx(result.energy.value, rel=1e-3)
    psi = result.state.to_array()
    assert np.vdot(psi, H.to_numba_operator().to_dense() @ psi) == pytest.approx(
        lowest(H), rel=1e-5
    )


def test_a_chosen_sector_gives_its_lowest_state():
    H, ring = heisenberg(6), nk.graph.Chain(6)
    result = ground_state(H, sector=Sector.momentum(ring, 0.0), seed=0)
    assert_energy(result, -4 - 2 * 5**0.5)


def test_a_complex_hamiltonian():
    H = ising(5, gamma=0.0) + sum(sigmay(nk.hilbert.Spin(0.5, 5), i) for i in range(5))
    assert_energy(ground_state(H, seed=0), lowest(ising(5)))


@pytest.mark.slow
@pytest.mark.parametrize("full_sum", [None, False])
def test_a_quantum_spin_glass(full_sum):
    H = transverse_field(ebm.sherrington_kirkpatrick(10, seed=0), 0.5)
    assert_energy(ground_state(H, full_sum=full_sum, seed=0), lowest(H), accuracy=1e-4)


def test_a_warm_start_begins_near_the_answer():
    cold = ground_state(ising(8, 1.0), n_steps=80, seed=0)
    warm = ground_state(ising(8, 1.05), cold.state, n_steps=80, seed=0)
    assert warm.history.variance[0] < cold.history.variance[0] / 100
    assert warm.energy.value == pytest.approx(lowest(ising(8, 1.05)), rel=1e-4)


@pytest.mark.parametrize("unit", [2.0**60, 2.0**-60])
def test_the_unit_of_energy_changes_nothing(unit):
    plain, scaled = (ground_state(ising(6, x, J=x), n_steps=60, seed=0) for x in (1.0, unit))
    assert (plain.state.parameters == scaled.state.parameters).all()
    assert scaled.energy.value == plain.energy.value * unit


@pytest.mark.slow
@pytest.mark.parametrize("state", [None, RBMState(nk.hilbert.Spin(0.5, 24), 2, seed=0)], ids=str)
def test_threads_change_no_bit(state):
    one, two = (ground_state(ising(24), state, n_steps=30, seed=0, threads=n) for n in (1, 2))
    assert (one.state.parameters == two.state.parameters).all()
    assert one.energy.value == two.energy.value


def test_given_settings_are_obeyed():
    result = ground_state(ising(6), n_steps=7, learning_rate=0.003, diag_shift=0.02, full_sum=True)
    assert result.stopped == "finished"
    assert result.history.learning_rate.tolist() == [0.003] * 7
    assert result.history.diag_shift.tolist() == [0.02] * 7
    again = ground_state(
        ising(6), n_steps=7, learning_rate=0.003, diag_shift=0.02, seed=result.seed
    )
    assert again.energy.value == result.energy.value


RING, SIX = nk.graph.Chain(6), nk.hilbert.Spin(0.5, 6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda: {"state": RBMState(nk.hilbert.Spin(0.5, 5))}, "one Hilbert space"),
        (lambda: {"state": RBMState(nk.hilbert.Spin(0.5, 6, total_sz=0))}, "does not keep"),
        (lambda: {"state": RBMState(SIX, symmetries=RING.translation_group())}, "does not keep"),
        (lambda: {"state": RBMState(SIX, spin_flip=True)}, "all spins are flipped"),
        (lambda: {"sector": Sector.momentum(RING, 0.0)}, "does not keep the sector"),
        (lambda: {"sector": Sector(z_parity=1)}, "fixed parity"),
        (lambda: {"state": RBMState(SIX), "alpha": 2}, "already fixes"),
        (lambda: {"learning_rate": 0}, "positive"),
        (lambda: {"diag_shift": -1}, "positive or zero"),
        (lambda: {"n_samples": 100, "full_sum": True}, "draws no samples"),
    ],
)
def test_what_does_not_suit_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        ground_state(ising(6, h=np.arange(6.0)), **options())


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: RBMState(SIX, alpha=0.4, symmetries=RING.translation_group()), "at least 1"),
        (lambda: RBMState(SIX, symmetries=[range(6), np.roll(range(6), 1)]), "not a group"),
        (lambda: RBMState(SIX, symmetries=nk.graph.Chain(4).translation_group()), "permutes 4"),
        (lambda: RBMState(SIX, sector=Sector.momentum(RING, np.pi / 3)), "dtype=complex"),
        (
            lambda: RBMState(
                SIX, symmetries=RING.translation_group(), sector=Sector.momentum(RING, np.pi)
            ),
            "Nothing",
        ),
        (lambda: RBMState(SIX, spin_flip=True, sector=Sector(spin_flip=-1)), "Nothing"),
        (lambda: RBMState(SIX, sector=Sector(total_sz=0.5)), "no states"),
        (lambda: Sector(RING.translation_group(), [1, 1, 1, 1, 1, -1]), "irreducible"),
        (lambda: Sector(RING.translation_group(), [1, 1, 1, -1, -1, -1]), "irreducible"),
        (lambda: Sector.momentum(RING, 0.3), "wave vector"),
        (lambda: RBMState(SIX).log_amplitude([0, 1, 0, 1, 0, 1]), "-1 or 1"),
    ],
)
def test_impossible_states_are_refused(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
