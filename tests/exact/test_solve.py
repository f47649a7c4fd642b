import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from ebm.exact import solve
from tests.oracle import (
    AT_TC,
    OBSERVABLES,
    TC,
    ThreeSpin,
    averages,
    frustrated,
    law,
    machines,
    p_value,
    small_rbm,
)

TEMPERATURES = st.sampled_from([0.0, 0.3, 1.0, 5.0, np.inf])


def assert_matches(solution, expected):
    for name in expected:
        np.testing.assert_allclose(
            getattr(solution, name), expected[name], 1e-7, 1e-10, err_msg=name
        )


@given(
    machines(max_units=11), TEMPERATURES, st.sampled_from(["enumeration", "layers", "elimination"])
)
def test_sums_match_the_plain_sum(model, T, method):
    assert_matches(solve(model, T, method=method), averages(model, T))


@pytest.mark.parametrize("method", ["enumeration", "layers"])
def test_sums_over_several_blocks(method):
    model = frustrated(17, units="binary", n_visible=12)
    assert_matches(solve(model, 0.8, method=method), averages(model, 0.8))


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_a_users_class(units):
    assert_matches(solve(ThreeSpin(11, units), 1.2), averages(ThreeSpin(11, units), 1.2))


@given(st.integers(3, 11), st.integers(0, 10**6), TEMPERATURES, st.booleans(), st.integers(0, 2))
def test_transfer_matrices_match_the_plain_sum(n, seed, T, binary, n_cuts):
    rng = np.random.default_rng(seed)
    J = rng.normal(size=n)
    J[rng.integers(0, n, n_cuts)] = 0
    ring = ebm.Ising(nx.cycle_graph(rng.permutation(n).tolist()), J, rng.normal(size=n))
    units, n_visible = "binary" if binary else "spin", rng.integers(1, n + 1)
    model = ebm.BoltzmannMachine.from_weights(ring.couplings, ring.fields, n_visible, units)
    assert_matches(solve(model, T, method="chain"), averages(model, T))


@pytest.mark.parametrize("method", ["enumeration", "layers", "elimination", "chain"])
def test_degenerate_ground_states_count_equally(method):
    model = ebm.Ising(ebm.lattice.chain(9), J=-0.1)
    assert_matches(solve(model, 0, method=method), averages(model, 0))


def test_a_long_ring_matches_the_textbook():
    n, K, H = 30_000, 0.5, 0.1
    solution = solve(ebm.Ising(ebm.lattice.chain(n), h=2 * H), T=2)
    root = np.sqrt(np.sinh(H) ** 2 + np.exp(-4 * K))
    assert solution.log_partition / n == pytest.approx(K + np.log(np.cosh(H) + root), rel=1e-12)
    assert solution.magnetization == pytest.approx(np.sinh(H) / root, rel=1e-9)
    chi = np.cosh(H) * np.exp(-4 * K) / root**3 / 2
    assert solution.susceptibility == pytest.approx(chi, rel=1e-7)


@pytest.mark.parametrize(("shape", "J"), [((3, 3), 1), ((3, 5), 0.7), ((5, 4), 2), ((4, 4), -1)])
def test_kaufman_matches_enumeration(shape, J):
    T = [1e-3, 0.2, 1, TC * abs(J), 4, 1e5, 1e20, np.inf]
    for model in (ising := ebm.Ising(ebm.lattice.square(shape), J), ising.to_binary()):
        closed, summed = solve(model, T, method="kaufman"), solve(model, T, method="enumeration")
        names = "log_partition", "energy", "specific_heat", "magnetization"
        assert_matches(closed, {name: getattr(summed, name) for name in names})


@pytest.mark.parametrize("size", AT_TC)
def test_published_values_at_tc(size):
    solution = solve(ebm.Ising(ebm.lattice.square(size)), TC)
    found = -TC * solution.log_partition / size**2, solution.energy_per_site, solution.specific_heat
    assert found == pytest.approx(AT_TC[size], abs=1e-11)


def test_values_from_the_exact_density_of_states():
    solution = solve(ebm.Ising(nx.grid_2d_graph(16, 16, periodic=True)), [1.5, 2, 3])
    assert solution.energy_per_site == pytest.approx(
        [-1.951116573074, -1.745530668991, -0.817689367870], abs=1e-11
    )
    assert solution.specific_heat == pytest.approx(
        [0.197274540374, 0.725508767737, 0.404332574165], abs=1e-11
    )


def test_known_small_cases():
    for J in (1, -1):
        solution = solve(ebm.Ising(ebm.lattice.square(4), J), 2)
        assert (solution.energy_per_site, solution.log_partition) == pytest.approx(
            (-1.755380, 17.105367), abs=1e-6
        )
    critical = solve(ebm.Ising(ebm.lattice.square(4)), TC)
    assert (critical.binder, critical.susceptibility) == pytest.approx(
        (0.617199, 0.347321), abs=1e-6
    )
    assert solve(ebm.Ising(ebm.lattice.square((2, 3))), 2).log_partition == pytest.approx(5.645105)
    assert solve(small_rbm(), [2, 1, 0.5]).log_partition == pytest.approx(
        [4.422642, 6.612785, 12.155998]
    )


def test_an_rbm_goes_through_its_smaller_layer_either_way_round():
    rng = np.random.default_rng(0)
    W, a, b = rng.normal(size=(300, 8)) / 4, rng.normal(size=300), rng.normal(size=8)
    tall, wide = ebm.RBM.from_weights(W, a, b), ebm.RBM.from_weights(W.T, b, a)
    visible = ebm.exact.all_states(ebm.BoltzmannMachine(8))
    expected = np.logaddexp.reduce(-wide.free_energy(visible))
    assert [solve(rbm, 1).log_partition for rbm in (tall, wide)] == pytest.approx([expected] * 2)
    run, exact = ebm.sample(tall, 1, seed=0), solve(tall, 1)
    for name in OBSERVABLES:
        assert abs(getattr(run, name).value - getattr(exact, name)) < 4.5 * getattr(run, name).error


@pytest.mark.parametrize(
    "model",
    [
        ebm.sherrington_kirkpatrick(33, seed=0),
        ebm.Ising(ebm.lattice.square(64), h=0.1),
        ebm.Ising(ebm.lattice.square(15), J=-1),
        ebm.Ising(ebm.lattice.square(40, periodic=False)),
        ebm.edwards_anderson(ebm.lattice.square(16), "bimodal", seed=0),
        ebm.Ising(nx.random_regular_graph(3, 400, seed=0)),
        ebm.RBM(100, 100, seed=0),
        ThreeSpin(40),
    ],
)
def test_a_hopeless_model_is_refused_with_the_alternative(model):
    with pytest.raises(ValueError, match=r"ebm\.sample"):
        solve(model, 1.0)


def test_missing_quantities_say_why():
    solution = solve(ebm.Ising(ebm.lattice.square(16)), [0, 1])
    assert solution.energy_per_site[0] == -2
    assert "kaufman" in repr(solution)
    with pytest.raises(AttributeError, match="Estimate it with"):
        _ = solution.binder
    for name in ("log_partition", "specific_heat"):
        with pytest.raises(ValueError, match="undefined at T = 0"):
            getattr(solution, name)


@given(machines(max_units=11), TEMPERATURES)
def test_probabilities(model, T):
    states, p = law(model, T)
    assert (ebm.exact.all_states(model) == states).all()
    np.testing.assert_allclose(ebm.exact.probabilities(model, T), p, atol=1e-13)


def test_draws_follow_the_law():
    model = frustrated(6)
    assert p_value(ebm.exact.draw(model, 2.0, 50_000, seed=0), law(model, 2.0)[1]) > 1e-4
    rbm = ebm.RBM.from_weights(np.random.default_rng(0).normal(size=(13, 4)), 0.3, -0.2)
    p = law(rbm, 2.0)[1].reshape(-1, 2**7).sum(axis=0)
    assert p_value(ebm.exact.draw(rbm, 2.0, 50_000, seed=0)[:, -7:], p) > 1e-4
    with pytest.raises(ValueError, match="reaches only 24"):
        ebm.exact.draw(ebm.sherrington_kirkpatrick(40), 1.0, 1)


@pytest.mark.slow
def test_thirty_spins_are_enumerated():
    model = ebm.Ising(ebm.lattice.square((5, 6)))
    summed, closed = solve(model, TC, method="enumeration"), solve(model, TC, method="kaufman")
    assert_matches(
        summed, {name: getattr(closed, name) for name in ("log_partition", "specific_heat")}
    )
