import numpy as np
import pytest

import ebm
from ebm.learning import generate
from ebm.learning.scoring import marginal
from ebm.thermo.anneal import plan
from tests.learning.scoring.machines import KINDS, machine, two_valleys, visible_law
from tests.oracle import frustrated, p_value


@pytest.mark.parametrize("options", [{}, {"n_steps": 30}])
@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("kind", KINDS)
def test_rows_follow_the_visible_law(kind, units, options, monkeypatch):
    monkeypatch.setattr(marginal, "_BLOCK", 256)  # the listed states come in several parts
    model = machine(kind, units)
    rows, (states, p) = generate(model, 3000, seed=0, **options), visible_law(model)
    assert (rows.shape, np.unique(rows).tolist()) == ((3000, 4), np.unique(states).tolist())
    assert p_value(rows, p) > 1e-4
    assert p_value(rows[:500], p) > 1e-4  # in no order
    assert p_value(rows, visible_law(model, T=2.0)[1]) < 1e-4


@pytest.mark.parametrize(
    "options", [{}, {"method": "anneal"}, pytest.param({"n_steps": 10}, marks=pytest.mark.slow)]
)
def test_valleys_between_which_no_chain_moves_get_their_shares(options):
    rows = generate(two_valleys(share=0.9), 2000, seed=0, **options)
    assert abs(rows.mean(axis=1)).min() > 0.5
    assert (rows.mean(axis=1) > 0).mean() == pytest.approx(0.9, abs=4.5 * 0.3 / np.sqrt(2000))


def test_a_spent_budget_warns(monkeypatch):
    monkeypatch.setattr(plan, "WORK", 1e6)
    with pytest.warns(ebm.ConvergenceWarning, match="did not converge"):
        generate(frustrated(100), 10, seed=0)
    monkeypatch.setattr(plan, "WORK", 1e7)
    with pytest.warns(ebm.ConvergenceWarning, match="are correlated"):
        generate(two_valleys(), 1000, method="anneal", base="uniform", seed=0)


@pytest.mark.parametrize("method", ["exact", "anneal"])
def test_threads_change_no_bit(method):
    model = frustrated(12, units="binary", n_visible=8)
    one, two, other = (
        generate(model, 500, method=method, seed=seed, threads=threads)
        for seed, threads in ((0, 1), (0, 2), (1, 2))
    )
    assert (one == two).all()
    assert (one != other).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_rows": 0}, "at least 1"),
        ({"n_rows": 10**13}, "GB of memory"),
        ({"method": "gibbs"}, "method must be"),
        ({"method": "exact"}, "too many"),
        ({"method": "exact", "n_steps": 5}, "Leave out n_steps"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        generate(frustrated(60), **{"n_rows": 5} | arguments)
