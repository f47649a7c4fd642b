"""The call itself: its input, its history, and the ways in which it stops."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ebm
from ebm.learning.training.trainer import Trainer
from tests.learning.training import plain
from tests.oracle import dense, small_rbm

RBM = ebm.RBM(6, 3, seed=0)
ROWS = plain.random_rows(RBM, 60)
QUICK = {"method": "pcd", "epochs": 3, "batch_size": 16, "seed": 0}


def same(first, second):
    return not any(part.any() for part in plain.change(first, second))


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, np.bool_, np.float32, np.asfortranarray, pd.DataFrame, sparse.csr_array],
)
def test_all_kinds_of_table_give_one_result(convert):
    assert same(ebm.fit(RBM, convert(ROWS), **QUICK).model, ebm.fit(RBM, ROWS, **QUICK).model)


def spoiled(value):
    rows = ROWS.astype(object)
    rows[4, 2] = value
    return rows.tolist()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (spoiled(2), r"2 \(row 4, column 2\)"),
        (spoiled(np.nan), r"nan \(row 4, column 2\)"),
        (spoiled(np.inf), r"inf \(row 4, column 2\)"),
        (spoiled("yes"), r"'yes' \(row 4, column 2\)"),
        (pd.DataFrame(spoiled(None)).astype("Int64"), r"nan \(row 4, column 2\)"),
        (np.ma.array(ROWS, mask=np.equal(spoiled(2), 2)), r"nan \(row 4, column 2\)"),
        (2 * ROWS - 1, "row 0, column"),
        (ROWS[:0], "no rows"),
        (ROWS[:, :5], "6 columns"),
        (ROWS.T, "transpose"),
        ([[0] * 6, [0] * 5], "row 1 has 5"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ebm.fit(RBM, data)
    with pytest.raises((ValueError, TypeError), match="validation"):
        ebm.fit(RBM, ROWS, validation=data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pcd2"}, "method"),
        ({"method": "exact", "k": 2}, "no use for k"),
        ({"epochs": 1, "n_updates": 1}, "Leave out n_updates"),
        ({"patience": 3}, "validation="),
        ({"batch_size": 0}, "batch_size"),
        ({"learning_rate": -1}, "negative"),
        ({"learning_rate": np.nan}, "learning_rate"),
        ({"momentum": 1}, "below 1"),
        ({"optimizer": "lbfgs"}, "optimizer"),
        ({"schedule": lambda done: -1}, "negative"),
        ({"centered": "no"}, "centered"),
        ({"callback": 3}, "callback"),
        ({"weights": [1, 2]}, "one for each row"),
        ({"weights": -np.ones(60)}, "negative"),
        ({"n_chains": 10**13}, "n_chains"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        ebm.fit(RBM, ROWS, **options)


def test_the_exact_method_says_when_it_is_out_of_reach():
    with pytest.raises(ValueError, match="30 units"):
        ebm.fit(ebm.RBM(30, 30), np.ones((2, 30)), method="exact")


def test_weights_count_repetitions():
    counts = np.arange(60) % 4
    options = {"method": "exact", "n_updates": 20, "seed": 0}
    weighted = ebm.fit(RBM, ROWS, weights=counts, **options).model
    repeated = ebm.fit(RBM, ROWS.repeat(counts, axis=0), **options).model
    np.testing.assert_allclose(weighted.weights, repeated.weights, atol=1e-9)


@pytest.mark.parametrize("method", ["cd", "pcd", "tempering"])
@pytest.mark.parametrize(
    "model",
    [
        ebm.RBM(200, 130, seed=0),
        ebm.BoltzmannMachine(120, 20, seed=0),
        ebm.Ising(ebm.lattice.square(30)),
    ],
    ids=["restricted", "full", "lattice"],
)
def test_one_seed_gives_the_same_bits_on_any_threads(model, method, monkeypatch):
    monkeypatch.setattr("ebm.sampling.workers._WORTH_A_THREAD", 1)
    rows = plain.random_rows(model, 150)
    one, three, other = (
        ebm.fit(model, rows, method=method, n_updates=3, seed=seed, threads=threads).model
        for seed, threads in ((0, 1), (0, 3), (1, 1))
    )
    assert same(one, three)
    assert not same(one, other)


def test_a_recorded_seed_repeats_the_fit():
    first = ebm.fit(RBM, ROWS, epochs=5)
    assert same(first.model, ebm.fit(RBM, ROWS, epochs=5, seed=first.seed).model)


@pytest.mark.parametrize("options", [{"epochs": 0}, {"epochs": 2, "learning_rate": 0}])
def test_no_steps_change_nothing(options):
    assert same(ebm.fit(RBM, ROWS, method="pcd", **options).model, RBM)


def test_the_history_describes_each_epoch():
    models, held = [], plain.random_rows(RBM, 30, seed=1)
    result = ebm.fit(RBM, ROWS, validation=held, callback=lambda e: models.append(e.model), **QUICK)
    table = pd.DataFrame(dict(result.history))
    assert table.updates.tolist() == [4, 8, 12]
    assert same(models[-1], result.model)
    assert same(ebm.fit(RBM, ROWS, **QUICK).model, result.model)
    for rows, column in (ROWS, table.log_likelihood), (held, table.validation):
        np.testing.assert_allclose(column, [plain.log_likelihood(each, rows) for each in models])
    assert "reconstruction_error" in repr(result.history)
    assert "12 updates" in repr(result)


def test_the_reconstruction_error():
    rbm, v = small_rbm("binary"), np.array([1, 0, 1])
    h = np.arange(4)[:, None] >> np.arange(2) & 1
    p = np.where(h, rbm.hidden_mean(v), 1 - rbm.hidden_mean(v)).prod(axis=1)
    errors = ((rbm.visible_mean(h) - v) ** 2).mean(axis=1)
    result = ebm.fit(rbm, [v] * 256, method="cd", epochs=30, learning_rate=0, seed=0)
    sigma = np.sqrt(p @ (errors - p @ errors) ** 2 / (256 * 30))
    assert result.history.reconstruction_error.mean() == pytest.approx(p @ errors, abs=4 * sigma)


def test_patience_returns_the_best_epoch():
    train, held = ROWS[:12], ROWS[12:]
    result = ebm.fit(RBM, train, validation=held, patience=5, learning_rate=0.03, seed=0)
    scores = result.history.validation
    assert result.stopped == "early stopping"
    assert scores.argmax() == len(scores) - 6
    assert plain.log_likelihood(result.model, held) == pytest.approx(scores.max())


def test_a_callback_stops_the_training():
    result = ebm.fit(RBM, ROWS, callback=lambda epoch: epoch.epoch == 2, **QUICK)
    assert (result.stopped, result.n_updates) == ("callback", 8)


@pytest.mark.parametrize("method", ["exact", "cd", "tempering"])
@pytest.mark.parametrize("rate", [30.0, 1e300])
def test_divergence_returns_sound_parameters(method, rate):
    options = {"optimizer": "sgd", "learning_rate": rate, "l2": 1.0, "epochs": 300}
    with pytest.warns(ebm.ConvergenceWarning, match="diverged"):
        result = ebm.fit(RBM, ROWS, method=method, seed=0, **options)
    assert result.stopped == "diverged"
    assert np.isfinite(np.append(dense(result.model.couplings), result.model.fields)).all()


def interrupt_after(n_updates, monkeypatch):
    calls, update = iter(range(n_updates)), Trainer.update

    def interrupted(self, *arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        update(self, *arguments)

    monkeypatch.setattr(Trainer, "update", interrupted)


def test_ctrl_c_keeps_the_training_so_far(monkeypatch):
    model = ebm.RBM(300, 100, seed=0)
    rows = plain.random_rows(model, 300)
    options = {"method": "pcd", "k": 1, "schedule": "constant", "seed": 0, "threads": 2}
    wanted = ebm.fit(model, rows, n_updates=1007, **options)
    interrupt_after(1007, monkeypatch)
    result = ebm.fit(model, rows, n_updates=5000, **options)
    assert (result.stopped, result.n_updates) == ("interrupted", 1007)
    assert same(result.model, wanted.model)


def test_the_progress_bar(capsys):
    ebm.fit(RBM, ROWS, **QUICK)
    assert not capsys.readouterr().err
    ebm.fit(RBM, ROWS, progress=True, **QUICK)
    assert "%" in capsys.readouterr().err


@pytest.mark.parametrize("n_done", [903, 1003])
def test_ctrl_c_keeps_the_best_trial_until_the_training_passes_it(n_done, monkeypatch):
    interrupt_after(n_done, monkeypatch)
    result = ebm.fit(RBM, ROWS, method="exact", n_updates=1000, seed=0)
    assert (result.stopped, result.n_updates) == ("interrupted", 100)


def test_a_huge_rate_counts_as_divergence():
    with pytest.warns(ebm.ConvergenceWarning, match="diverged"):
        ebm.fit(RBM, ROWS, learning_rate=1e3, **QUICK)


def test_a_fit_pickles_whatever_its_schedule():
    result = ebm.fit(RBM, ROWS, schedule=lambda done: 1 - done, **QUICK)
    assert same(pickle.loads(pickle.dumps(result)).model, result.model)
    with pytest.raises(TypeError, match=r"\.model"):
        ebm.log_likelihood(result, ROWS)


def test_a_graph_without_couplings_is_refused():
    with pytest.raises(ValueError, match="J = 0"):
        ebm.fit(ebm.Ising(nx.cycle_graph(6), J=0), 2 * ROWS - 1)


def test_a_trained_model_takes_no_new_starts():
    with pytest.raises(ValueError, match="n_starts"):
        ebm.fit(small_rbm(), [[1, 1, 1]], n_starts=3)


def test_heavy_rows_get_their_due_in_batches_and_in_the_history():
    truth = ebm.Ising(ebm.lattice.square((3, 4)), J=0.45)
    states, p = plain.law(truth, 1.0)
    start = ebm.BoltzmannMachine(12, units="spin", seed=0)
    result = ebm.fit(start, states, weights=p, method="tempering", n_updates=2000, seed=0)
    found = p @ np.log(plain.law(result.model, 1.0)[1])
    assert p @ np.log(p) - found < 0.02
    assert result.history.log_likelihood[-1] == pytest.approx(found, abs=0.1)
