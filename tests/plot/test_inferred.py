import numpy as np
import pytest

import ebm
from tests.oracle import small_rbm

RING = ebm.Ising(ebm.lattice.chain(5), J=0.8)


def test_a_fit_is_drawn_in_spins_with_its_errors():
    rows = ebm.datasets.ising(RING, 2.0, 500, units="binary", seed=0)
    result = ebm.fit(ebm.BoltzmannMachine(5), rows, method="pseudolikelihood")
    points, _, (bars,) = ebm.plot.couplings(result, RING, T=2.0).containers[0]
    pairs = np.triu_indices(5, 1)
    assert points.get_xdata().tolist() == (RING.couplings.toarray()[pairs] / 2).tolist()
    assert points.get_ydata() == pytest.approx(result.model.couplings[pairs] / 4)
    lengths = np.ptp(np.array(bars.get_segments())[:, :, 1], axis=1)
    assert lengths == pytest.approx(2 * result.coupling_errors[pairs] / 4)


def test_hidden_units_stand_for_their_couplings_and_plots_share_a_diagonal():
    axes = ebm.plot.couplings(RING, RING, label="itself")
    rbm = ebm.learning.rbm_from_ising(RING, T=2.0)
    assert ebm.plot.couplings(rbm, RING, T=2.0, label="RBM", ax=axes) is axes
    assert axes.containers[1][0].get_ydata() == pytest.approx([0.4] * 5)
    assert len(axes.lines) == 3
    assert [text.get_text() for text in axes.get_legend().texts] == ["itself", "RBM"]


@pytest.mark.parametrize(
    ("inferred", "true_model", "T", "message"),
    [
        (small_rbm(), RING, 1, "same units"),
        (small_rbm(), small_rbm(), 2, "do not scale"),
        (RING, RING, 0, "T"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(inferred, true_model, T, message):
    with pytest.raises(ValueError, match=message):
        ebm.plot.couplings(inferred, true_model, T=T)
