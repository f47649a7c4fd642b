"""The conventions that all models share."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

import ebm
from tests.oracle import ThreeSpin, dense, energies, machines, small_rbm, states_of

MODELS = [
    ebm.edwards_anderson(ebm.lattice.kagome((1, 2)), h=0.3, seed=0),
    ebm.sherrington_kirkpatrick(6, h=-0.2, seed=0),
    ebm.Hopfield([[1, -1, 1, 1], [1, 1, -1, 1]], biases=[0.1, 0, 0, 0.4]),
    ebm.BoltzmannMachine(3, 2, seed=0),
    small_rbm(),
    small_rbm("binary"),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
class TestEveryModel:
    def test_energy_follows_the_convention_over_any_leading_axes(self, model):
        states = states_of(model)
        expected = energies(model, states)
        np.testing.assert_allclose(
            model.energy(states.reshape(2, 2, -1, model.n_units)).ravel(), expected, atol=1e-12
        )
        assert model.energy(states[3].tolist()) == pytest.approx(expected[3])
        assert model.energy(states[:0]).shape == (0,)
        assert sum(layer.size for layer in model.layers) == model.n_units

    def test_local_fields_give_the_cost_of_a_flip(self, model):
        states, low = states_of(model), model.layers[0].low
        for i in range(model.n_units):
            up, down = states.copy(), states.copy()
            up[:, i], down[:, i] = 1, low
            cost = model.energy(down) - model.energy(up)
            np.testing.assert_allclose(
                (1 - low) * model.local_fields(states)[:, i], cost, atol=1e-12
            )

    def test_it_is_immutable_also_after_pickling(self, model):
        for each in (model, pickle.loads(pickle.dumps(model))):
            with pytest.raises(AttributeError, match="immutable"):
                each.offset = 1.0
            J = each.couplings
            for array in (each.fields, J.data if sparse.issparse(J) else J):
                with pytest.raises(ValueError, match="read-only"):
                    array[0] = 1


@given(machines())
def test_conversion_keeps_every_energy(model):
    expected = energies(model, states_of(model))
    for converted in (model.to_ising(), model.to_binary(), model.to_binary().to_ising()):
        np.testing.assert_allclose(converted.energy(states_of(converted)), expected, atol=1e-12)


def test_the_offset_survives_a_round_trip():
    model = ebm.Ising.from_couplings([[0, 1], [1, 0]], h=[-0.3, 0.2])
    for each in (model, model.to_binary(), model.to_binary().to_ising()):
        assert ebm.exact.solve(each, 1).log_partition == pytest.approx(1.839506, abs=1e-6)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, sparse.lil_array])
def test_a_model_shares_nothing_with_its_input(form):
    J, h = form(np.array([[0.0, 2], [2, 0]])), np.array([1.0, 0])
    model = ebm.Ising.from_couplings(J, h)
    J *= 5
    h += 5
    assert model.energy([1, 1]) == -3
    assert sparse.issparse(model.couplings) == sparse.issparse(J)


def test_asymmetry_from_rounding_is_accepted():
    J = dense(ebm.Ising.from_couplings([[0, 0.1 + 0.2], [0.3, 0]]).couplings)
    assert J[0, 1] == J[1, 0]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("J", "message"),
    [
        ([[0, 1], [0, 0]], r"J\[0, 1\] = 1 and J\[1, 0\] = 0.*J \+ J\.T"),
        ([[0, 1], [1, 2]], r"J\[1, 1\] is 2, but the diagonal must be zero"),
        ([[0, np.nan], [np.nan, 0]], r"holds nan \(row 0, column 1\)"),
        ([[0, 1, 1], [1, 0, 1]], "square"),
        ([[0, 1j], [1j, 0]], "real numbers"),
    ],
)
def test_bad_couplings(form, J, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ebm.Ising.from_couplings(form(np.array(J)))


def test_a_subclass_with_its_own_energy_is_believed():
    class Tilted(ebm.Ising):
        def __init__(self, tilt):
            super().__init__(ebm.lattice.chain(3))
            self.tilt = tilt

        def energy(self, states):
            return super().energy(states) - self.tilt * states[..., 0]

    assert ebm.exact.solve(Tilted(50), 1).magnetization > 0.9
    assert ebm.sample(Tilted(50), 1, n_sweeps=50, warmup=50, seed=0).magnetization.value > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"units": "potts"}, "'spin' or 'binary'"),
        ({"n_units": 0}, "at least 1"),
        ({"energy": lambda x: x.sum()}, "one energy for each row"),
        ({"energy": lambda x: x[:, 0] * np.nan}, "holds nan"),
    ],
)
def test_a_faulty_custom_class(change, message):
    model = ThreeSpin()
    vars(model).update(change)
    with pytest.raises(ValueError, match=message):
        ebm.sample(model, 1.0)
