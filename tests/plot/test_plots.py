import numpy as np
import pytest
from matplotlib import pyplot

import ebm

FERRO = ebm.Ising(ebm.lattice.square(4))


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def test_curves_show_the_estimates_their_errors_and_the_exact_line():
    run = ebm.sample(FERRO, [2.0, 3.0, np.inf], seed=0)
    _, given = pyplot.subplots()
    assert ebm.plot.thermodynamics(run, "specific_heat", ax=given) is given
    points, _, (bars,) = given.containers[0]
    assert (points.get_ydata() == run.specific_heat.value[:2]).all()
    np.testing.assert_allclose(
        np.ptp(bars.get_segments(), axis=1)[:, 1], 2 * run.specific_heat.error[:2]
    )
    T, exact = lines(given)["exact"].get_data()
    np.testing.assert_allclose(exact, ebm.exact.solve(FERRO, T).specific_heat)
    assert len(ebm.plot.thermodynamics(run)) == 4


def test_doubtful_points_are_marked_and_clamped_runs_get_no_exact_line():
    run = ebm.sample(FERRO, 2.0, n_sweeps=2, warmup=0, clamp=([0], [1]), seed=0)
    shown = lines(ebm.plot.thermodynamics(run, "binder"))
    assert "not converged" in shown
    assert "exact" not in shown


def test_traces_show_the_chains_at_the_chosen_temperature():
    run = ebm.sample(FERRO, [1.0, 5.0], n_sweeps=100, warmup=0, n_chains=3, keep_every=1, seed=0)
    shown = [line.get_ydata() for line in ebm.plot.trace(run, T=5).lines]
    np.testing.assert_allclose(shown, FERRO.energy(run.samples[1]) / 16, atol=1e-12)


def test_configurations():
    state = np.random.default_rng(0).choice([-1, 1], 12)
    image = ebm.plot.configuration(ebm.Ising(ebm.lattice.square((3, 4))), state).images[0]
    assert (image.get_array() == (state.reshape(3, 4) > 0)).all()
    kagome = ebm.lattice.kagome(2)
    discs = ebm.plot.configuration(ebm.Ising(kagome), state).collections[0]
    assert (discs.get_offsets() == kagome.positions).all()
    image = ebm.plot.configuration(ebm.RBM(9, 3, "spin"), state).images[0]
    assert image.get_array().shape == (3, 3)
    with pytest.raises(ValueError, match="Pass one state"):
        ebm.plot.configuration(FERRO, np.ones((2, 16)))


def test_a_tempered_run_shows_its_overlaps_and_its_ladder():
    run = ebm.temper(ebm.sherrington_kirkpatrick(12, seed=0), [2.0, 0.5, np.inf, 1.0], seed=0)
    (line,) = ebm.plot.overlap_distribution(run, T=0.45).lines
    assert (line.get_ydata() == run.overlap_distribution.value[1]).all()
    doubled = ebm.plot.overlap_distribution(run, average=2 * run.overlap_distribution)
    assert (doubled.lines[0].get_ydata() == 2 * line.get_ydata()).all()
    assert (ebm.plot.ladder(run).patches[0].get_data().values == run.swap_rates).all()
    assert "g" in ebm.plot.thermodynamics(run, "glass_binder").get_ylabel()
    with pytest.raises(ValueError, match="same size and ladder"):
        ebm.plot.overlap_distribution(run, average=run.energy)
    with pytest.raises(TypeError, match=r"ebm\.temper"):
        ebm.plot.ladder(ebm.sample(run.model, 1.0, n_sweeps=1, warmup=0))
