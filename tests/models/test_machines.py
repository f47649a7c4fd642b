import numpy as np
import pytest
from scipy import sparse

import ebm
from tests.oracle import dense, law, p_value, small_rbm, states_of


@pytest.mark.parametrize("T", [0.5, 1.0, 2.0])
@pytest.mark.parametrize("units", ["spin", "binary"])
def test_rbm_marginals_and_conditionals_match_the_joint_law(units, T):
    rbm = small_rbm(units)
    states, p = law(rbm, T)
    visible, hidden, joint = states[::4, :3], states[:4, 3:], p.reshape(8, 4)
    free_energy = -T * np.log(np.exp(-rbm.energy(states) / T).reshape(8, 4).sum(axis=1))
    np.testing.assert_allclose(rbm.free_energy(visible, T), free_energy)
    np.testing.assert_allclose(rbm.hidden_mean(visible, T), joint @ hidden / joint.sum(1)[:, None])
    np.testing.assert_allclose(
        rbm.visible_mean(hidden, T), joint.T @ visible / joint.sum(0)[:, None]
    )
    drawn = rbm.sample_hidden(np.tile(visible[5], (20_000, 1)), T, seed=0)
    assert p_value(drawn, joint[5] / joint[5].sum()) > 1e-4
    drawn = rbm.sample_visible(np.tile(hidden[1], (20_000, 1)), T, seed=0)
    assert p_value(drawn, joint[:, 1] / joint[:, 1].sum()) > 1e-4


def test_rbm_energy_and_reconstruction_follow_their_formulas():
    rbm = small_rbm()
    W, a, b = rbm.weights, rbm.visible_bias, rbm.hidden_bias
    v, h = np.split(states_of(rbm), [3], axis=1)
    np.testing.assert_allclose(rbm.energy(states_of(rbm)), -v @ a - h @ b - (v @ W * h).sum(axis=1))
    np.testing.assert_allclose(rbm.reconstruct(v), np.tanh(a + np.tanh(b + v @ W) @ W.T))


def test_rbm_at_extreme_weights_and_temperatures():
    rbm = ebm.RBM.from_weights([[800.0, -800.0, 0.0]])
    assert rbm.free_energy([1]) == pytest.approx(-800 - np.log(2))
    assert rbm.free_energy([1], T=0) == -800
    assert rbm.hidden_mean([1]).tolist() == rbm.hidden_mean([1], T=0).tolist() == [1, 0, 0.5]
    assert rbm.hidden_mean([True], T=np.inf).tolist() == [0.5] * 3


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_mask_picks_the_edges(form):
    mask = np.ones((5, 5), bool)
    mask[3:, 3:] = False
    machine = ebm.BoltzmannMachine(3, 2, mask=form(mask), seed=0)
    assert ((dense(machine.weights) != 0) == (mask & ~np.eye(5, dtype=bool))).all()
    assert (machine.units, machine.n_visible, machine.n_hidden) == ("binary", 3, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ebm.RBM(3, 0), "n_hidden must be at least 1"),
        (lambda: ebm.RBM(3, 2, units="real"), "'spin' or 'binary'"),
        (lambda: ebm.RBM(10**7, 10**7), "GB of memory"),
        (lambda: ebm.RBM.from_weights(np.ones((3, 2)), [0, 0], [0, 0, 0]), r"row of W \(3\)"),
        (lambda: ebm.RBM(3, 2).free_energy([1, 0, 0.5]), "holds 0.5"),
        (lambda: ebm.RBM(3, 2).hidden_mean([1, 0, 1], T=-1), "T holds -1"),
        (lambda: ebm.BoltzmannMachine(2, mask=np.tri(2)), "mask must be symmetric"),
        (lambda: ebm.BoltzmannMachine(2, 1, mask=np.ones((2, 2))), r"must be \(3, 3\)"),
        (lambda: ebm.BoltzmannMachine(2, mask=np.full((2, 2), 0.3)), "True and False"),
        (lambda: ebm.BoltzmannMachine.from_weights(np.zeros((2, 2)), n_visible=3), "only 2 units"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
