import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr

import ebm
from ebm.learning import kl_divergence
from ebm.learning.data import checked_data
from ebm.learning.scoring import divergence
from tests.learning.scoring.machines import KINDS, machine, rbm_log_probabilities, visible_law
from tests.oracle import frustrated, machines, small_rbm


@given(machines(), st.integers(0, 2), st.sampled_from([0.3, 1.0, np.inf]))
def test_any_two_machines_match_the_plain_sum(model, n_hidden, T):
    truth = frustrated(model.n_visible + n_hidden, seed=5, n_visible=model.n_visible)
    expected = rel_entr(visible_law(truth, T)[1], visible_law(model)[1]).sum()
    assert kl_divergence(model, truth, T=T) == pytest.approx(expected, abs=1e-10)
    assert 0 <= kl_divergence(model, model) < 1e-12


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("kind", KINDS)
def test_from_rows_and_from_models(kind, units, monkeypatch):
    monkeypatch.setattr(divergence, "_BLOCK", 4)
    model, ring = machine(kind, units), ebm.Ising(ebm.lattice.chain(4), h=0.3)
    (rows, p), counts = visible_law(model), np.arange(16) % 3
    expected = pytest.approx(rel_entr(counts / counts.sum(), p).sum())
    table = pd.DataFrame(rows.repeat(counts, axis=0), columns=["energy", "b", "c", "d"])
    assert kl_divergence(model, table) == expected
    assert kl_divergence(model, rows, weights=counts / 7) == expected
    expected = rel_entr(visible_law(ring, 2.0)[1], p).sum()
    assert kl_divergence(model, ring, T=2.0) == pytest.approx(expected)
    expected = rel_entr(visible_law(model, 0.5)[1], visible_law(ring)[1]).sum()
    assert kl_divergence(ring, model, T=0.5) == pytest.approx(expected)


def test_reach():
    rng = np.random.default_rng(0)
    narrow, wide = ebm.RBM.from_weights(rng.normal(size=(100, 5))), ebm.RBM(100, 100, seed=0)
    rows, chain = rng.integers(0, 2, (8, 100)), ebm.Ising(ebm.lattice.chain(100))
    expected = -np.log(8) - rbm_log_probabilities(narrow, rows).mean()
    assert kl_divergence(narrow, rows) == pytest.approx(expected)
    data = checked_data("data", rows, narrow.layers[0])
    assert divergence.is_in_reach(narrow, data)
    assert not divergence.is_in_reach(narrow, data, work=10)
    for model, truth, checked in ((wide, rows, data), (narrow, chain, chain)):
        assert not divergence.is_in_reach(model, checked)
        with pytest.raises(ValueError, match="out of reach"):
            kl_divergence(model, truth)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ([[1, 1, -1]], {}, "units are binary"),
        ([[1, 0.5, 0]], {}, "grey levels"),
        ([[1, 1, 0]], {"T": 2.0}, "Leave out T"),
        (frustrated(4), {}, "4 visible units"),
        (frustrated(3), {"weights": [1]}, "Leave out weights"),
        (frustrated(3), {"T": 0}, "T = 0"),
        (frustrated(3), {"T": [1, 2]}, "one temperature"),
    ],
)
def test_bad_input(truth, options, message):
    with pytest.raises(ValueError, match=message):
        kl_divergence(small_rbm("binary"), truth, **options)
