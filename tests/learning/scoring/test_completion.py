import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from ebm.learning import complete
from ebm.learning.scoring import marginal
from ebm.sampling.workers import Workers
from ebm.thermo.anneal import plan
from tests.learning.scoring.machines import (
    KINDS,
    conditional_law,
    machine,
    two_valleys,
)
from tests.oracle import assert_within_error, frustrated, machines, p_value, small_rbm

NAN = np.nan
BITS = np.array([[1, NAN, NAN, 0], [NAN] * 4, [0, 1, 1, 0], [NAN, 1, NAN, NAN], [0, NAN, NAN, 1]])


def exact_probabilities(model, rows):
    return np.array([p @ (states > 0) for states, p in (conditional_law(model, r) for r in rows)])


@given(machines(), st.integers(0, 1000))
def test_any_machine_and_pattern_match_the_plain_sum(model, seed):
    values = [NAN, 1, model.layers[0].low]
    rows = np.random.default_rng(seed).choice(values, (4, model.n_visible))
    result = complete(model, rows, seed=0)
    assert result.probabilities.value == pytest.approx(exact_probabilities(model, rows))
    assert not result.probabilities.error.any()
    assert ((result.draws[0] == rows) | result.missing).all()


@pytest.mark.parametrize("method", ["exact", "anneal"])
@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_and_joint_draws(kind, units, method, monkeypatch):
    monkeypatch.setattr(marginal, "_BLOCK", 256)  # the listed states come in several parts
    model, rows = machine(kind, units), BITS if units == "binary" else 2 * BITS - 1
    result = complete(model, rows, n_draws=600, method=method, seed=0)
    assert (result.draws.shape, result.converged) == ((600, 5, 4), True)
    assert ((result.probabilities.error > 0) == result.missing & (method == "anneal")).all()
    assert_within_error(result.probabilities, exact_probabilities(model, rows))
    assert ((result.draws == rows) | result.missing).all()
    assert p_value(result.draws[:, 1], conditional_law(model, rows[1])[1]) > 1e-4
    assert p_value(result.draws[:, 3], conditional_law(model, rows[3])[1]) > 1e-4


def test_two_thirds_of_the_rows_lie_within_one_sigma():
    model, rows = machine("full", "binary"), np.tile(BITS[[0, 3]], (300, 1))
    found = complete(model, rows, method="anneal", seed=0).probabilities
    hits = abs(found.value - np.tile(exact_probabilities(model, rows[:2]), (300, 1))) < found.error
    assert hits[:, 2].mean() == pytest.approx(0.683, abs=3.5 * 0.465 / np.sqrt(600))


def test_valleys_between_which_no_chain_moves_get_their_shares():
    rbm, rows = two_valleys(), np.full((2, 60), NAN)
    rows[0, :2], rows[1, 0] = (1, -1), -1
    exact = complete(rbm, rows).probabilities
    assert exact.value[0, -1] == pytest.approx(0.5 + 0.3 * np.tanh(1.8))
    result = complete(rbm, rows, n_draws=1000, method="anneal", seed=0)
    assert result.probabilities.error.max() < 0.04
    assert_within_error(result.probabilities, exact.value)
    assert (result.draws[..., -1] > 0).mean(axis=0) == pytest.approx(exact.value[:, -1], abs=0.1)


def test_a_spent_budget_warns(monkeypatch):
    monkeypatch.setattr(plan, "WORK", 1.0)
    rows = np.vstack([np.ones(100), np.append(1, [NAN] * 99)])
    with pytest.warns(ebm.ConvergenceWarning, match="first of row 1"):
        result = complete(frustrated(100), rows, seed=0)
    assert result.probabilities.converged.all(axis=1).tolist() == [True, False]
    assert "NOT CONVERGED" in repr(result)


@pytest.mark.parametrize("method", ["exact", "anneal"])
def test_threads_change_no_bit(method):
    model, rng = frustrated(16, units="binary", n_visible=10), np.random.default_rng(0)
    rows = np.where(
        np.arange(10) < np.arange(60)[:, None] % 2 + 4, NAN, rng.integers(0, 2, (60, 10))
    )
    first = complete(model, pd.DataFrame(rows).astype("Int64"), method=method, threads=1)
    second = complete(model, rows, method=method, threads=2, seed=first.seed)
    assert (first.probabilities.value == second.probabilities.value).all()
    assert (first.draws == second.draws).all()
    assert (first.draws != complete(model, rows, method=method, seed=0).draws).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": [[NAN, 0, 1]]}, r"holds 0 \(row 0, column 1\)"),
        ({"rows": [[NAN, np.inf, 1]]}, "holds inf"),
        ({"rows": [NAN, 1, 1]}, r"pass \[rows\]"),
        ({"n_draws": 0}, "at least 1"),
        ({"n_draws": 10**13}, "GB of memory"),
        ({"method": "gibbs"}, "method must be"),
        (
            {"model": frustrated(50), "rows": [[NAN] + [1] * 49, [NAN] * 50], "method": "exact"},
            "row 1 alone",
        ),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message, monkeypatch):
    monkeypatch.setattr(Workers, "split", None)
    with pytest.raises(ValueError, match=message):
        complete(**{"model": small_rbm(), "rows": [[1, NAN, -1]]} | arguments)
