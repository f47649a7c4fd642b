import itertools
import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import ebm
from ebm.learning import matched_full, matched_rbm, n_parameters
from ebm.learning.comparison.length import fairest
from tests.oracle import dense, frustrated, law, machines, small_rbm

TRUTH = frustrated(4, seed=1)
ROWS = ebm.exact.draw(TRUTH, 2.0, 500, seed=0)
TRAIN, TEST = ROWS[:200], ROWS[200:]
MACHINES = {
    "pairs": ebm.Ising.from_couplings(np.zeros((4, 4))),
    "full": ebm.BoltzmannMachine(4, 2, seed=0),
    "restricted": ebm.RBM(4, 2, "spin", seed=0),
}
RBM = {"restricted": MACHINES["restricted"]}
QUICK = {"n_updates": 20, "n_seeds": 2, "seed": 0, "threads": 1}


def visible_law(model, T=1.0):
    return law(model, T)[1].reshape(2**model.n_visible, -1).sum(axis=1)


def codes(rows):
    return (rows > 0) @ 2 ** np.arange(rows.shape[1])[::-1]


def frequencies(rows):
    return np.bincount(codes(rows), minlength=2 ** rows.shape[1]) / len(rows)


def divergence(p, q):
    return p[p > 0] @ np.log(p[p > 0] / q[p > 0])


def squared_misses(p, q):
    n = int(np.log2(len(p)))
    spins = np.array(list(itertools.product((-1, 1), repeat=n)))
    pairs = [(p - q) @ (spins[:, i] * spins[:, j]) for i, j in itertools.combinations(range(n), 2)]
    return np.mean(((p - q) @ spins) ** 2), np.mean(np.square(pairs or 0))


def squared_error(values):
    return np.var(values, ddof=1) / len(values)


def seed_variance(values):
    """The square of half the 68% interval of their mean."""
    return squared_error(values) * stats.t.ppf(stats.norm.cdf(1), len(values) - 1) ** 2


def numbers(result):
    return result.to_dataframe().drop(columns=["seconds", "seconds_error"])


@pytest.fixture(scope="module")
def result():
    return ebm.compare(MACHINES, TRAIN, TEST, truth=TRUTH, T=2.0, **QUICK | {"n_seeds": 3})


@pytest.mark.slow
def test_hidden_units_learn_parity_and_pairs_cannot():
    contenders = {
        "visible": ebm.BoltzmannMachine(4, seed=0),
        "full": ebm.BoltzmannMachine(4, 4, seed=0),
        "restricted": ebm.RBM(4, 8, seed=0),
    }
    found = ebm.compare(contenders, ebm.datasets.parity(4), n_seeds=2, seed=0, threads=1)
    assert found["visible"].log_likelihood.value == pytest.approx(-4 * np.log(2), abs=1e-3)
    for name in "full", "restricted":
        assert found[name].log_likelihood.value == pytest.approx(-3 * np.log(2), abs=0.1)
    assert "8 training rows" in repr(found)


def test_every_exact_column_matches_enumeration(result):
    laws = {name: [visible_law(fit.model) for fit in fits] for name, fits in result.fits.items()}
    logs = {name: np.log(each)[:, codes(TEST)] for name, each in laws.items()}  # (seed, row)
    best = max(logs, key=lambda name: logs[name].mean())
    assert result.best == best
    assert [result[name].n_parameters for name in result] == [10, 21, 14]
    for name, own in logs.items():
        entry, gaps = result[name], own - logs[best]
        spread, best_spread = (seed_variance(each.mean(axis=1)) for each in (own, logs[best]))
        assert entry.log_likelihood.value == pytest.approx(own.mean())
        assert entry.log_likelihood.error**2 == pytest.approx(squared_error(own.mean(0)) + spread)
        assert entry.difference.value == pytest.approx(gaps.mean())
        paired = squared_error(gaps.mean(axis=0)) + spread + best_spread
        assert entry.difference.error**2 == pytest.approx(paired * (name != best))
        kl = [divergence(visible_law(TRUTH, 2.0), p) for p in laws[name]]
        assert (entry.kl.value, entry.kl.error**2) == pytest.approx(
            (np.mean(kl), seed_variance(kl))
        )
        misses = np.mean([squared_misses(p, frequencies(TEST)) for p in laws[name]], axis=0)
        assert [entry.means_rms.value, entry.correlations_rms.value] == pytest.approx(misses**0.5)
        assert entry.seconds.value == pytest.approx(np.mean([fit.seconds for fit in entry.fits]))


@settings(max_examples=15)
@given(machines(max_units=5), st.integers(1, 30), st.booleans())
def test_any_machine_is_scored_as_it_is_on_rows_in_either_units(model, n_rows, as_spins):
    bits = np.random.default_rng(n_rows).integers(2, size=(n_rows, model.n_visible))
    rows = 2 * bits - 1 if as_spins else bits
    entry = ebm.compare({"it": model}, rows, n_updates=0, n_seeds=1, seed=0, threads=1)["it"]
    p, seen = visible_law(model), frequencies(bits)
    assert entry.log_likelihood.value == pytest.approx(seen @ np.log(p))
    assert entry.kl.value == pytest.approx(divergence(seen, p), abs=1e-9)
    found = entry.means_rms.value**2, entry.correlations_rms.value**2
    assert found == pytest.approx(squared_misses(p, seen))


def test_weights_count_as_repeated_rows():
    distinct, counts = np.unique(TRAIN, axis=0, return_counts=True)
    options = QUICK | {"n_updates": 0}
    weighted = ebm.compare({"it": TRUTH}, distinct, weights=counts, **options)["it"]
    repeated = ebm.compare({"it": TRUTH}, TRAIN, **options)["it"]
    for name in "log_likelihood", "kl", "means_rms", "correlations_rms":
        one, other = getattr(weighted, name), getattr(repeated, name)
        assert (one.value, one.error) == pytest.approx((other.value, other.error))


def test_all_machines_score_the_same_draws_of_grey_levels():
    grey, twins = np.random.default_rng(0).random((20, 3)), dict.fromkeys("ab", small_rbm("binary"))
    found = ebm.compare(twins, grey, **QUICK | {"n_updates": 0})
    assert (found["b"].difference.value, found["b"].difference.error) == (0, 0)
    assert found["a"].kl is None
    assert "out of reach" in repr(found)


def test_an_exact_and_a_sampled_machine_get_the_same_updates_and_batches():
    found = ebm.compare(RBM | {"large": ebm.BoltzmannMachine(4, 14)}, TRAIN, epochs=3, n_seeds=1)
    fits = [fits[0] for fits in found.fits.values()]
    assert fits[0].method == "exact" != fits[1].method
    assert {(fit.n_updates, fit.settings["batch_size"]) for fit in fits} == {(6, 100)}
    assert (found.n_updates, found.batch_size) == (6, 100)


@pytest.mark.parametrize("options", [{}, {"learning_rate": 0.05}])
def test_each_seed_is_another_training(options):
    first, second = ebm.compare(RBM, TRAIN, method="exact", **QUICK, **options).fits["restricted"]
    assert abs(first.model.weights - second.model.weights).max() > 0.01


def test_a_seed_repeats_on_any_threads_and_in_any_order(result):
    options = QUICK | {"n_seeds": 3, "threads": 2}
    backward = dict(reversed(MACHINES.items()))
    again = ebm.compare(backward, TRAIN > 0, TEST.tolist(), truth=TRUTH, T=2.0, **options)
    assert numbers(again)[::-1].equals(numbers(result))


@pytest.mark.parametrize(
    ("peaks", "slopes", "expected"),
    [((3, 9), (1, 1), 64), ((3, 9), (1, 0), 8), ((3, 9), (0, 1), 512), ((0, 0), (0, 0), 1024)],
)
def test_the_fairest_length_keeps_the_largest_loss_least(peaks, slopes, expected):
    def trial(length):
        return list(-np.multiply(slopes, abs(np.log2(length) - peaks)))

    assert fairest(1024, trial) == expected


@pytest.mark.slow
def test_a_small_sample_is_not_overfitted_and_the_test_rows_have_no_say():
    rows = ebm.exact.draw(frustrated(8), 4.0, 2040, seed=0)
    contenders = {"pairs": ebm.BoltzmannMachine(8, seed=0), "rbm": ebm.RBM(8, 8, seed=0)}
    options = {"n_seeds": 1, "seed": 0, "threads": 1}
    chosen = ebm.compare(contenders, rows[:40], rows[40:], **options)
    long = ebm.compare(contenders, rows[:40], rows[40:], n_updates=3000, **options)
    gains = chosen.column("log_likelihood").value - long.column("log_likelihood").value
    assert gains[0] > -0.1  # the machine that gains little from stopping is not starved
    assert gains[1] > 1  # only the RBM can learn 40 rows by heart
    assert ebm.compare(contenders, rows[:40], rows[:40], **options).n_updates == chosen.n_updates


def test_validation_rows_choose_the_length():
    model, agreeing = {"pairs": ebm.BoltzmannMachine(2, seed=0)}, [[0, 0], [1, 1]]
    misleading = ebm.compare(model, agreeing, validation=[[0, 1], [1, 0]], n_seeds=1, seed=0)
    assert misleading.n_updates < 10
    assert np.isfinite(misleading.fits["pairs"][0].history.validation).any()


def test_ctrl_c_returns_the_finished_machines():
    def interrupt_at_the_rbm(epoch):
        if isinstance(epoch.model, ebm.RBM):
            raise KeyboardInterrupt

    found = ebm.compare(MACHINES, TRAIN, callback=interrupt_at_the_rbm, **QUICK)
    assert (found.names, found.unfinished) == (["pairs", "full"], ("restricted",))
    assert "Interrupted before restricted" in repr(found)
    with pytest.raises(KeyboardInterrupt):
        ebm.compare(RBM, TRAIN, callback=interrupt_at_the_rbm, **QUICK)


def test_a_diverged_machine_is_named_and_marked():
    with pytest.warns(ebm.ConvergenceWarning, match="'restricted': diverged") as caught:
        found = ebm.compare(RBM, TRAIN, learning_rate=1e9, optimizer="sgd", **QUICK)
    assert len(caught) == 1
    assert "(!) restricted: diverged for 2 of 2 seeds" in repr(found)
    assert not found["restricted"].log_likelihood.converged


def test_a_callback_that_stops_a_training_is_marked():
    found = ebm.compare(RBM, TRAIN, callback=lambda epoch: epoch.updates > 5, **QUICK)
    assert found["restricted"].problems == ("stopped by the callback for 2 of 2 seeds",)


def test_the_result_is_a_frozen_table(result):
    frame = result.to_dataframe()
    assert list(frame.index) == list(MACHINES)
    assert frame.loc["full", "kl_error"] == result["full"].kl.error
    assert f"{result['full'].log_likelihood}" in repr(result).splitlines()[3]
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    with pytest.raises(FrozenInstanceError):
        result.n_updates = 1
    with pytest.raises(KeyError, match="The names are"):
        result["other"]


def test_names_are_escaped_in_html_and_the_bar_shows_them(capsys):
    found = ebm.compare({"<b>&": TRUTH}, TRAIN, callback=lambda _: True, progress=True, **QUICK)
    assert found._repr_html_().count("&lt;b&gt;&amp;") == 2  # in its row, and in the note on it
    assert "<b>" not in found._repr_html_()
    assert "%|" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"machines": [TRUTH]}, TypeError, "map names"),
        ({"machines": {}}, ValueError, "empty"),
        ({"machines": {1: TRUTH}}, TypeError, "strings"),
        ({"machines": RBM | {"b": "rbm"}}, TypeError, r"machines\['b'\]"),
        ({"machines": RBM | {"b": small_rbm()}}, ValueError, "same columns"),
        (
            {"machines": RBM | {"b": ebm.BoltzmannMachine(4, 30)}, "method": "exact"},
            ValueError,
            "would list",
        ),
        ({"train": TRAIN[:, :3]}, ValueError, "train has shape"),
        ({"train": np.full((3, 4), 0.5)}, ValueError, "grey levels.*'restricted'"),
        ({"test": [[1, 1, np.nan, 0]]}, ValueError, r"test holds nan \(row 0, column 2\)"),
        ({"test": [[1, -1, 0, 1]]}, ValueError, "test holds 0"),
        ({"truth": TEST}, TypeError, "truth must be the model"),
        ({"truth": small_rbm()}, ValueError, "truth has 3"),
        ({"truth": TRUTH, "T": 0}, ValueError, "T > 0"),
        ({"T": 2.0}, ValueError, "truth="),
        ({"n_seeds": 0}, ValueError, "n_seeds"),
        ({"n_updates": -1}, ValueError, "n_updates"),
        ({"n_updates": 1, "epochs": 1}, ValueError, "epochs"),
        ({"rate": 0.1}, TypeError, "'rate'"),
        ({"patience": 3, "validation": TEST}, ValueError, "patience"),
        ({"method": "mean-field"}, ValueError, "no steps"),
        ({"threads": 0}, ValueError, "threads"),
        ({"progress": "yes"}, TypeError, "progress"),
    ],
)
def test_bad_input_is_refused_before_any_update(arguments, error, message, monkeypatch):
    monkeypatch.delattr("ebm.learning.training.trainer.Trainer.update")
    with pytest.raises(error, match=message):
        ebm.compare(**{"machines": RBM, "train": TRAIN} | arguments)


@settings(max_examples=20)
@given(st.integers(2, 12), st.integers(1, 12), st.sampled_from([ebm.RBM, ebm.BoltzmannMachine]))
def test_no_machine_is_closer_in_parameters_than_the_matched_one(n_visible, n_hidden, kind):
    def counted(model):
        return np.count_nonzero(np.triu(dense(model.couplings))) + model.n_units

    model = kind(n_visible, n_hidden, "spin", seed=0)
    assert n_parameters(model) == counted(model)
    for match, least in (matched_rbm, 1), (matched_full, 0):
        found = match(model, seed=0)
        rivals = [type(found)(n_visible, m, seed=0) for m in range(least, found.n_hidden + 3)]
        gaps = [abs(counted(each) - counted(model)) for each in (found, *rivals)]
        assert (gaps[0], found.n_visible, found.units) == (min(gaps), n_visible, "spin")
