"""What whole trainings reach."""

import itertools

import numpy as np
import pytest

import ebm
from ebm import datasets
from ebm.learning.data import checked_data
from ebm.learning.training.defaults import choose
from ebm.learning.training.machine import Machine
from ebm.learning.training.trainer import Trainer
from ebm.sampling.workers import Workers
from tests.learning.training import plain
from tests.oracle import ThreeSpin, law

SEEDS = [3, pytest.param(20, marks=pytest.mark.slow)]


@pytest.mark.parametrize("n_seeds", SEEDS)
def test_the_encoder_is_learned(n_seeds):
    group = np.array([0] * 4 + [1] * 4 + [2] * 2)
    mask = np.where(group == 2, group[:, None] != 2, group[:, None] != 1 - group)
    patterns, n_learned = datasets.encoder(4), 0
    for seed in range(n_seeds):
        start = ebm.BoltzmannMachine(8, 2, mask=mask, seed=seed)
        machine = ebm.fit(start, patterns, seed=seed).model
        completions = []
        for row, half in itertools.product(patterns, np.arange(8).reshape(2, 4)):
            states, p = law(machine, 1.0, (half, row[half]))
            completions.append(p[(states[:, :8] == row).all(axis=1)].sum())
        n_learned += min(completions) > 0.9
    assert n_learned >= 0.95 * n_seeds


@pytest.mark.parametrize(
    "options",
    [
        {"method": "tempering", "clamped_sweeps": 4},
        pytest.param({"method": "tempering"}, marks=pytest.mark.slow),
        pytest.param({"method": "pcd", "k": 5, "clamped_sweeps": 4}, marks=pytest.mark.slow),
    ],
    ids=["sampled", "summed", "pcd"],
)
def test_sampled_training_with_interacting_hidden_units_is_as_good_as_exact(options):
    rows = ebm.exact.draw(ThreeSpin(5), 1.5, 2000, seed=0)
    start = ebm.BoltzmannMachine(5, 4, "spin", seed=0)
    exact, sampled, pairwise = (
        plain.log_likelihood(ebm.fit(model, rows, seed=0, **how).model, rows)
        for model, how in (
            (start, {"method": "exact"}),
            (start, options),
            (ebm.BoltzmannMachine(5, 0, "spin", seed=0), {"method": "exact"}),
        )
    )
    assert abs(sampled - exact) < 0.02 < exact - pairwise


@pytest.mark.parametrize("batch_size", [7, 10, 100])
def test_the_batch_size_need_not_be_the_number_of_chains(batch_size):
    rows = np.random.default_rng(0).integers(0, 2, (100, 5))
    options = {"n_chains": 10, "batch_size": batch_size, "n_updates": 6000, "learning_rate": 0.003}
    fitted = ebm.fit(ebm.RBM(5, 3, seed=0), rows, method="pcd", seed=0, **options).model
    np.testing.assert_allclose(ebm.exact.solve(fitted, 1.0).means[:5], rows.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("n_hidden", [0, 3])
@pytest.mark.parametrize("method", ["auto", "exact", "cd", "pcd", "tempering"])
def test_constant_and_identical_columns_stay_finite(method, n_hidden):
    coins = np.random.default_rng(0).integers(0, 2, (20, 2))
    rows = np.column_stack([np.zeros(20), np.ones(20), coins, coins])
    start = ebm.RBM(6, n_hidden, seed=0) if n_hidden else ebm.BoltzmannMachine(6, seed=0)
    fitted = ebm.fit(start, rows, method=method, n_updates=1000, seed=0).model
    assert np.isfinite(ebm.log_likelihood(fitted, [[1, 0, 1, 1, 0, 0]]).value)
    assert ebm.log_likelihood(fitted, rows).value > -3 * np.log(2)  # independent bits: -4 ln 2


@pytest.mark.slow
@pytest.mark.parametrize("units", ["binary", "spin"])
def test_defaults_give_both_ordered_phases_their_weight(units):
    rows = datasets.ising(8, 1.8, 14_000, units=units, seed=0)
    fitted = ebm.fit(ebm.RBM(64, 12, units, seed=0), rows, seed=0).model
    drawn = ebm.learning.generate(fitted, 4000, seed=0) > 0
    assert (drawn.mean(axis=1) > 0.5).mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("n_rows", [20, 100])
def test_defaults_do_not_learn_a_small_sample_by_heart(n_rows):
    rows = datasets.ising(4, 3.5, n_rows + 2000, units="binary", seed=0)
    train, test, start = rows[:n_rows], rows[n_rows:], ebm.RBM(16, 12, seed=0)
    chosen, long = (ebm.fit(start, train, seed=0, n_updates=n) for n in (None, 10_000))
    assert chosen.stopped == "early stopping"
    good, bad = (ebm.log_likelihood(each.model, test).value for each in (chosen, long))
    assert good > -16 * np.log(2) + 0.5 > bad


def test_a_lattice_keeps_its_bonds_and_finds_their_strength():
    truth = ebm.Ising(ebm.lattice.square(20), J=0.25, h=0.05)
    rows = datasets.ising(truth, 1.0, 500, seed=0)
    start = ebm.Ising(ebm.lattice.square(20), J=0)
    fitted = ebm.fit(start, rows, method="pcd", n_updates=1000, seed=0).model
    assert fitted.lattice is start.lattice
    assert (fitted.couplings != 0).nnz == (fitted.couplings.multiply(truth.couplings) != 0).nnz
    assert fitted.couplings.data.mean() == pytest.approx(0.25, abs=0.01)
    assert fitted.fields.mean() == pytest.approx(0.05, abs=0.02)


def test_more_training_does_not_undo_a_trained_machine():
    rows = datasets.ising(8, 2.2, 2000, units="binary", seed=0)
    trained = ebm.fit(ebm.RBM(64, 12, seed=0), rows, n_updates=3000, seed=0).model
    before = ebm.log_likelihood(trained, rows).value
    for options in {"epochs": 1}, {"epochs": 10}, {"validation": rows, "patience": 2}:
        again = ebm.fit(trained, rows, seed=1, **options).model
        assert ebm.log_likelihood(again, rows).value > before - 0.2


def test_a_short_training_still_moves_a_model_that_has_far_to_go():
    rows = datasets.ising(8, 1 / 0.3, 2000, seed=0)
    fitted = ebm.fit(ebm.Ising(ebm.lattice.square(8), J=0.6), rows, epochs=15, seed=0).model
    assert fitted.couplings.data.mean() == pytest.approx(0.3, abs=0.02)


def test_frozen_chains_that_lose_a_mode_are_reported():
    rows = datasets.ising(10, 1.6, 1000, units="binary", seed=0)
    with pytest.warns(ebm.ConvergenceWarning, match="worse than coin flips"):
        result = ebm.fit(ebm.RBM(100, 12, seed=0), rows, method="pcd", seed=0)
    assert ebm.log_likelihood(result.model, rows).value < -100 * np.log(2)


def test_hidden_units_that_begin_alike_do_not_stay_so():
    rows = datasets.parity(4)
    fitted = ebm.fit(ebm.RBM.from_weights(np.zeros((4, 6))), rows, seed=0).model
    assert plain.log_likelihood(fitted, rows) > -3 * np.log(2) - 0.1


@pytest.mark.parametrize("n_visible", [12, 70])
def test_the_chains_see_the_weights_that_are_returned(n_visible):
    """Saturated hidden units have gradients of the size of rounding errors, which Adam enlarges."""
    model = ebm.BoltzmannMachine(n_visible, 6, seed=0)
    fields = np.append(np.zeros(n_visible), np.full(6, 14.0))
    machine = Machine(ebm.BoltzmannMachine.from_weights(model.couplings, fields, n_visible))
    data = checked_data("data", plain.random_rows(model, 50), model.layers[0])
    settings = choose(machine, data, "pcd", {})
    trainer = Trainer(machine, machine.start, data, settings, np.random.default_rng(0))
    for _ in range(50):
        trainer.update(np.arange(50), Workers(1))
    wiring, n = trainer.wiring, model.n_units
    returned = machine.built(wiring.parameters(wiring.snapshot())).couplings
    np.testing.assert_allclose(np.hstack(wiring.graph.weights)[:n, :n], returned, rtol=1e-7)
