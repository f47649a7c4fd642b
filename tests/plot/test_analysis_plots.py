import numpy as np
import pytest
from matplotlib import pyplot

import ebm

ANTI = ebm.Ising(ebm.lattice.square(4), J=-1.0)


@pytest.fixture(scope="module")
def run():
    return ebm.sample(ANTI, [3.0, 2.0, np.inf], n_sweeps=300, warmup=100, seed=0)


def test_a_band_runs_beside_the_sampled_points(run):
    result, (_, given) = ebm.thermo.reweight(run), pyplot.subplots()
    assert ebm.plot.reweighted(result, "specific_heat", ax=given) is given
    c, outline = result.specific_heat, given.collections[0].get_paths()[0].vertices[:, 1]
    assert (given.lines[0].get_ydata() == c.value).all()
    assert set(outline) == {*(c.value + c.error), *(c.value - c.error)}
    assert (given.containers[0][0].get_ydata() == run.specific_heat.value[:2]).all()
    assert len(ebm.plot.reweighted(result)) == 4


def test_the_density_says_where_it_is_relative_or_doubtful():
    density = ebm.thermo.density_of_states(ebm.sample(ANTI, 2.0, seed=0))
    axes = ebm.plot.density_of_states(density)
    assert "constant" in axes.get_ylabel()
    assert (axes.lines[-1].get_xdata() == density.energies[~density.log_g.converged]).all()


def test_spatial_plots(run):
    result = ebm.thermo.spatial(run)
    shown = ebm.plot.correlation(result, T=np.inf).containers[0][0].get_ydata()
    assert (shown == result.radial_correlation.value[2]).all()
    tiles = ebm.plot.structure_factor(result).collections[0]
    assert tiles.get_array().max() == result.structure_factor.value[1].max()
    brightest = tiles.get_paths()[tiles.get_array().argmax()]
    np.testing.assert_allclose(brightest.vertices[:4].mean(axis=0), np.pi)
    shown = ebm.plot.thermodynamics(result)[0].containers[0][0].get_ydata()
    assert (shown == result.correlation_ratio.value[[1, 0]]).all()
    with pytest.raises(TypeError, match=r"ebm\.thermo\.spatial"):
        ebm.plot.correlation(run)


@pytest.mark.parametrize("lattice", [ebm.lattice.chain(8), ebm.lattice.cubic(2)], ids=repr)
def test_structure_factors_in_other_dimensions_show_the_peak(lattice):
    result = ebm.thermo.spatial(ebm.sample(ebm.Ising(lattice, -1.0), 2.0, seed=0))
    axes = ebm.plot.structure_factor(result)
    shown = axes.lines[0].get_ydata() if axes.lines else axes.collections[0].get_array()
    assert max(shown) == result.structure_factor.value.max()
