import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import same_color

import ebm
from tests.oracle import frustrated

ROWS = ebm.datasets.parity(4)
NAMES = [r"$\nothing$", "_rbm"]  # as a formula, the first would not draw


@pytest.fixture(scope="module")
def result():
    stuck = ebm.RBM.from_weights(np.full((4, 1), 20.0), units="spin")
    machines = dict(zip(NAMES, [ebm.BoltzmannMachine(4, seed=0), stuck], strict=True))
    return ebm.compare(machines, ROWS, n_updates=10, n_seeds=2, seed=0, threads=1)


def curves(panel):
    return [line for line in panel.lines if len(line.get_xdata())]


def test_a_comparison_has_a_curve_for_each_seed_under_plain_names(result):
    likelihood, error = ebm.plot.learning_curve(result)
    histories = [fit.history for fits in result.fits.values() for fit in fits]
    for panel, column in (likelihood, "log_likelihood"), (error, "reconstruction_error"):
        assert same_color([line.get_color() for line in curves(panel)], ["C0", "C0", "C1", "C1"])
        for line, history in zip(curves(panel), histories, strict=True):
            assert line.get_xydata().T.tolist() == [list(history.updates), list(history[column])]
    labels = [text.get_text() for text in error.get_legend().texts]
    assert labels == [r"\$\nothing\$", " _rbm"]
    error.figure.canvas.draw()


def test_validation_is_dashed_and_unmeasured_likelihoods_have_no_panel():
    options = {"n_updates": 3, "seed": 0, "threads": 1}
    watched = ebm.fit(ebm.RBM(4, 2), ROWS[:6], validation=ROWS[6:], **options)
    _, panel = pyplot.subplots()
    assert ebm.plot.learning_curve({"it": watched}, "log_likelihood", ax=panel) is panel
    assert [line.get_linestyle() for line in curves(panel)] == ["-", "--"]
    assert list(curves(panel)[1].get_ydata()) == list(watched.history.validation)
    large = ebm.fit(ebm.RBM(64, 64), np.tile(ROWS, 16), **options)
    assert ebm.plot.learning_curve(large).get_ylabel() == "reconstruction error"
    with pytest.raises(ValueError, match="validation="):
        ebm.plot.learning_curve(large, "log_likelihood")


def test_a_comparison_is_drawn_with_its_errors_and_bounds(result):
    assert len(ebm.plot.comparison(result)) == 8
    likelihood, tau = ebm.plot.comparison(result, ["log_likelihood", "tau"])
    for (point, _, (bar,)), entry in zip(likelihood.containers, result.entries, strict=True):
        assert list(point.get_xdata()) == [entry.log_likelihood.value]
        assert np.ptp(bar.get_segments()[0][:, 0]) == pytest.approx(2 * entry.log_likelihood.error)
    assert [each[0].get_marker() for each in tau.containers] == ["o", ">"]
    tau.figure.canvas.draw()


def test_filters_are_the_weights_to_the_visible_units_strongest_first():
    weights = np.arange(12.0).reshape(6, 2) * [1, -2]
    image = ebm.plot.filters(ebm.RBM.from_weights(weights), shape=(2, 3), n_columns=2).images[0]
    assert image.get_array()[:, :3].ravel().tolist() == weights[:, 1].tolist()
    assert image.get_array()[:, 4:].ravel().tolist() == weights[:, 0].tolist()
    assert image.get_clim() == (-22, 22)
    full = frustrated(8, n_visible=6)
    (strip,) = ebm.plot.filters(full, most=1).images[0].get_array()
    assert strip.tolist() == max(full.weights[6:, :6], key=np.linalg.norm).tolist()


def test_samples_look_alike_in_both_units():
    bits, spins = (ebm.plot.samples(x, n_columns=3).images[0] for x in (ROWS, 2 * ROWS - 1))
    assert bits.get_array().tolist() == spins.get_array().tolist()
    assert bits.get_array()[3:5, 6:].ravel().tolist() == ROWS[5].tolist()
    assert bits.get_array()[6:, 6:].mask.all()


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: ebm.plot.samples(ROWS, shape=(3, 2)), ValueError, "shape="),
        (lambda: ebm.plot.samples(255 * ROWS), ValueError, "Rescale"),
        (lambda: ebm.plot.samples(ROWS[:0]), ValueError, "rows has shape"),
        (lambda: ebm.plot.filters(frustrated(4)), ValueError, "no hidden"),
        (lambda: ebm.plot.learning_curve({"it": frustrated(4)}), TypeError, "ebm.fit"),
        (lambda: ebm.plot.learning_curve({}), ValueError, "no history"),
        (lambda: ebm.plot.comparison(ROWS), TypeError, "ebm.compare"),
    ],
)
def test_bad_input_is_refused(draw, error, message):
    with pytest.raises(error, match=message):
        draw()
