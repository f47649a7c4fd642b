import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import comb

import ebm
from ebm.thermo import density_of_states
from tests import oracle

SHORT = {"n_sweeps": 500, "warmup": 100}
FERRO = ebm.Ising(ebm.lattice.square(4))


def counted(model, states=None):
    energies = oracle.energies(model, oracle.states_of(model) if states is None else states)
    return np.unique(energies.round(9), return_counts=True)


def assert_levels(density, levels, counts):
    places = np.abs(density.energies[:, None] - levels).argmin(axis=1)
    assert density.edges is None
    assert len(set(places)) == len(places)
    np.testing.assert_allclose(density.energies, levels[places], atol=1e-5)
    oracle.assert_within_error(density.log_g, np.log(counts[places]))


@settings(max_examples=15)
@given(st.integers(3, 8), st.sampled_from([0.3, -0.7]), st.sampled_from([0, 0.1, 0.3]))
def test_rounding_splits_no_level(n_sites, J, h):
    model = ebm.Ising(ebm.lattice.chain(n_sites), J, h)
    density = density_of_states(ebm.sample(model, [1.0, np.inf], seed=0, **SHORT))
    levels, counts = counted(model)
    assert density.is_absolute
    assert len(density.energies) == len(levels)
    assert_levels(density, levels, counts)


def test_clamped_units_do_not_count():
    model = oracle.frustrated(6, units="binary")
    run = ebm.sample(model, [1.0, np.inf], clamp=([1, 4], [1, 0]), seed=0, **SHORT)
    states = oracle.states_of(model)
    assert_levels(density_of_states(run), *counted(model, states[states[:, 1] > states[:, 4]]))


def test_each_normalisation():
    run = ebm.sample(FERRO, [1.5, 2.5], seed=0, **SHORT)
    levels, counts = counted(FERRO)
    relative = density_of_states(run)
    assert not relative.is_absolute
    assert "up to a constant" in repr(relative)
    assert relative.log_g.value.max() == 0

    from_ground = density_of_states(run, n_ground_states=2)
    assert_levels(from_ground, levels, counts)
    assert from_ground.log_g.error[0] < 1e-12
    assert np.ptp(from_ground.log_g.value - relative.log_g.value) < 1e-12

    sharp = density_of_states(run, log_partition=(2.0, 17.105367))
    assert_levels(sharp, levels, counts)
    blurred = density_of_states(run, log_partition=(2.0, ebm.Estimate(17.1, 0.5, 0.5, 1, False)))
    np.testing.assert_allclose(blurred.log_g.error, np.hypot(sharp.log_g.error, 0.5))
    np.testing.assert_allclose(blurred.log_g.error, np.hypot.reduce(blurred.log_g.deviations))
    assert not blurred.log_g.converged.any()


@pytest.mark.parametrize("bins", [None, 7, [-6.0, -5.0, 0.0, 1.0]])
def test_a_continuum_is_binned(bins):
    model = ebm.sherrington_kirkpatrick(15, h=0.2, seed=0)
    density = density_of_states(ebm.sample(model, [0.7, 1.5, np.inf], seed=0, **SHORT), bins)
    energies = model.energy(oracle.states_of(model))[:, None]
    low, high = density.edges.T + np.array([[-1e-5], [1e-5]])
    counts = ((low <= energies) & (energies <= high)).sum(axis=0)
    assert len(counts) > 90 if bins is None else len(counts) in (7, 3)
    oracle.assert_within_error(density.log_g, np.log(counts))


def test_levels_on_the_edges_of_bins():
    model = ebm.Ising(ebm.lattice.chain(6), J=0.3)
    run = ebm.sample(model, np.inf, seed=0, **SHORT)
    density = density_of_states(run, [-1.8, -0.6, 0.6, 1.8])
    oracle.assert_within_error(density.log_g, np.log([2, 30, 32]))


def test_errors_are_honest_also_for_rare_levels():
    ring, z, trusted = ebm.Ising(ebm.lattice.chain(40)), [], []
    for seed in range(60):
        run = ebm.sample(ring, [2.0, 4.0, np.inf], n_sweeps=100, warmup=30, seed=seed)
        density = density_of_states(run)
        exact = np.log(2 * comb(40, ((density.energies + 40) / 2).round()))
        z.extend((density.log_g.value - exact) / density.log_g.error)
        trusted.extend(density.log_g.converged)
    z, trusted = np.abs(z), np.array(trusted)
    assert 0.6 < np.mean(z[trusted] < 1) < 0.76
    assert (~trusted).sum() > 30
    assert z[~trusted].max() < 3


def test_bad_input():
    run = ebm.sample(ebm.Ising(ebm.lattice.square(8)), 4.0, seed=0, **SHORT)
    for options, message in [
        ({"bins": 0}, "at least 1"),
        ({"bins": 10**13}, "memory"),
        ({"bins": [1.0, 0.0]}, "rising edges"),
        ({"bins": [500.0, 600.0]}, "hold no measurement"),
        ({"n_ground_states": 2}, "colder run"),
        ({"log_partition": (1.0, 128.0)}, "reach only"),
        ({"log_partition": (4.0, 50.0), "n_ground_states": 2}, "not both"),
    ]:
        with pytest.raises(ValueError, match=message):
            density_of_states(run, **options)
    with pytest.raises(TypeError, match="pair"):
        density_of_states(run, log_partition=50.0)
