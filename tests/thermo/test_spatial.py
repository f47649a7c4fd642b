import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from ebm import lattice as lattices
from ebm.thermo import spatial
from ebm.thermo.space.fourier import Fourier
from tests import oracle

SHORT = {"n_sweeps": 300, "warmup": 200, "seed": 0}
SHAPES = {"chain": 1, "square": 2, "cubic": 3, "triangular": 2, "honeycomb": 2, "kagome": 2}


def pair_by_pair(lattice, C, displacements, distances, wave_vectors):
    """G by displacement, G by distance and S from the matrix of s_i s_j."""
    r = (lattice.positions - lattice.positions[:, None]).reshape(-1, len(lattice.shape))
    turns = itertools.product(*(range(-4, 5) if wraps else [0] for wraps in lattice.periodic))
    images = r[:, None] + np.array(list(turns)) * lattice.shape @ lattice.vectors
    apart, C = np.linalg.norm(images, axis=2).min(axis=1), C.ravel()
    pairs = np.array([(abs(images - d) < 1e-6).all(axis=2).any(axis=1) for d in displacements])
    shells = abs(apart - distances[:, None]) < 1e-6
    assert (pairs.sum(axis=0) == 1).all()
    assert (shells.sum(axis=0) == 1).all()
    np.testing.assert_allclose(pairs.T @ np.linalg.norm(displacements, axis=1), apart, atol=1e-9)
    S = np.cos(wave_vectors @ r.T) @ C / lattice.n_sites
    return pairs @ C / pairs.sum(axis=1), shells @ C / shells.sum(axis=1), S


@st.composite
def any_lattice(draw):
    name = draw(st.sampled_from(list(SHAPES)))
    sides = [draw(st.integers(1, 3 if name == "cubic" else 5)) for _ in range(SHAPES[name])]
    return getattr(lattices, name)(sides, [draw(st.booleans()) for _ in sides])


@given(any_lattice(), st.integers(0, 1000))
def test_transforms_equal_sums_over_pairs(lattice, seed):
    fourier, bits = Fourier(lattice), np.random.default_rng(seed).integers(0, 2, lattice.n_sites)
    places = fourier.displacements, fourier.distances, fourier.wave_vectors
    exact = pair_by_pair(lattice, np.outer(2 * bits - 1, 2 * bits - 1), *places)
    found = fourier.measure(bits[None])[0]
    columns = fourier.pair_columns, fourier.shell_columns, fourier.wave_columns
    for each, wanted in zip(columns, exact, strict=True):
        np.testing.assert_allclose(found[each], wanted, atol=1e-9)


@pytest.mark.parametrize(
    "lattice",
    [
        lattices.square((3, 4), periodic=(True, False)),
        lattices.honeycomb((2, 3)),
        lattices.kagome(2, periodic=False),
        lattices.hypercubic((2, 1, 3, 2)),
    ],
    ids=repr,
)
def test_a_glass_in_a_field_matches_enumeration(lattice):
    model, T = ebm.edwards_anderson(lattice, h=0.3, seed=0), [2.0, 4.0]
    signs = np.resize([1, -1, 0, -1, 1], lattice.n_sites)
    result = spatial(ebm.sample(model.to_binary(), T, **SHORT), lattice=lattice, signs=signs)
    places = result.displacements, result.distances, result.wave_vectors
    found = result.correlation, result.radial_correlation, result.structure_factor
    for k in range(2):
        states, p = oracle.law(model, T[k])
        exact = pair_by_pair(lattice, states.T * p @ states, *places)
        for estimate, wanted in zip(found, exact, strict=True):
            oracle.assert_within_error(estimate[k], wanted)
        assert_staggered(result, k, abs(states @ signs) / abs(signs).sum(), p, abs(signs).sum())


def assert_staggered(result, k, m, p, n):
    chi = n * (p @ m**2 - (p @ m) ** 2) / result.T[k]
    oracle.assert_within_error(result.staggered_magnetization[k], p @ m)
    oracle.assert_within_error(result.staggered_susceptibility[k], chi)
    oracle.assert_within_error(result.staggered_binder[k], 1 - p @ m**4 / (3 * (p @ m**2) ** 2))


@pytest.mark.parametrize("J", [1.0, -1.0])
def test_the_closed_forms_of_chains(J):
    t, r = np.tanh(J / 1.2), np.arange(32)
    ring = spatial(ebm.sample(ebm.Ising(lattices.chain(32), J), 1.2, seed=0))
    oracle.assert_within_error(ring.correlation, (t**r + t ** (32 - r)) / (1 + t**32))
    S = (
        (1 - t**2)
        / (1 - 2 * t * np.cos(ring.wave_vectors[:, 0]) + t**2)
        * (1 - t**32)
        / (1 + t**32)
    )
    oracle.assert_within_error(ring.structure_factor, S)
    oracle.assert_within_error(ring.structure_factor_at(np.pi), S[16])
    oracle.assert_within_error(ring.correlation_length, abs(t) ** 0.5 / (1 - abs(t)))
    assert ring.correlation_length.error < 0.1
    assert ring.correlation_ratio.value == ring.correlation_length.value / 32
    assert ring.ordering_vectors.tolist() == [[0 if J > 0 else np.pi]]
    assert ring.converged

    line = spatial(ebm.sample(ebm.Ising(lattices.chain(32, periodic=False), J), 1.2, seed=0))
    oracle.assert_within_error(line.radial_correlation, t**r)
    oracle.assert_within_error(line.correlation_at([[-3], [31]]), t ** np.array([3, 31]))
    with pytest.raises(ValueError, match="No two sites"):
        line.correlation_at(40)


def test_lengths_along_each_axis_of_uncoupled_chains():
    lattice, t = lattices.square((16, 4)), np.tanh(1 / 1.5)
    along = np.diff(lattice.edges // 4)[:, 0] != 0
    run = ebm.sample(ebm.Ising(lattice, J=1.0 * along), 1.5, **SHORT)
    oracle.assert_within_error(spatial(run).correlation_length, t**0.5 / (1 - t))
    oracle.assert_within_error(spatial(run, axis=1).correlation_length, 0)


def test_lengths_on_a_skew_lattice_in_order_and_out():
    lattice, T = lattices.triangular((4, 3)), 3.0
    states, p = oracle.law(ebm.Ising(lattice), T)
    q = np.linalg.solve(lattice.vectors, [np.pi / 2, 0])
    size, beside = (
        abs(states.sum(axis=1)),
        p @ abs(states @ np.exp(1j * lattice.positions @ q)) ** 2,
    )
    result = spatial(ebm.sample(ebm.Ising(lattice), T, **SHORT))
    k2 = 4 / 3 * (2 * np.sin(np.pi / 4)) ** 2
    oracle.assert_within_error(result.correlation_length, ((p @ size**2 / beside - 1) / k2) ** 0.5)
    spread = p @ size**2 - (p @ size) ** 2
    oracle.assert_within_error(result.connected_length, ((spread / beside - 1) / k2) ** 0.5)
    assert not hasattr(result, "staggered_binder")


@pytest.mark.parametrize(
    ("lattice", "J", "T", "n_peaks", "length"),
    [
        (lattices.square(8), -1, 3.0, 1, np.pi * 2**0.5),
        (lattices.square(8, neighbor_order=2), (1, -1), 2.0, 2, np.pi),
        (lattices.square(8), 1, np.inf, 1, 0),
        (lattices.triangular(6), -1, 2.0, 2, 4 * np.pi / 3),
        (lattices.honeycomb(4), -1, 2.0, 6, 4 * np.pi / 3**0.5),
    ],
)
def test_the_peak_is_found(lattice, J, T, n_peaks, length):
    peaks = spatial(ebm.sample(ebm.Ising(lattice, J), T, **SHORT)).ordering_vectors
    np.testing.assert_allclose(np.linalg.norm(peaks, axis=1), [length] * n_peaks)


def test_staggered_order_needs_no_lattice():
    model = oracle.small_rbm("binary")
    result = spatial(ebm.sample(model, [1.0], **SHORT))
    states, p = oracle.law(model, 1.0)
    assert_staggered(result, 0, abs((2 * states - 1) @ [1, 1, 1, -1, -1]) / 5, p, 5)
    assert "U_s" in repr(result)
    with pytest.raises(AttributeError, match="Pass lattice="):
        _ = result.correlation_length
    image = spatial(ebm.sample(ebm.RBM(4, 3, seed=0), 1.0, **SHORT), lattice=lattices.square(2))
    assert abs(image.signs @ [1, -1, -1, 1]) == 4


def test_the_run_stays_as_it_is_and_fixes_the_bits():
    run = ebm.sample(ebm.Ising(lattices.square(4)), [2.0, 3.0], **SHORT)
    first, second = (spatial(run, 100, measure_every=2, threads=n) for n in (1, 2))
    assert (first.structure_factor.value == second.structure_factor.value).all()
    assert first.n_sweeps.tolist() == [100, 100]
    assert (run.states == ebm.sample(run.model, run.T, **SHORT).states).all()


def test_frozen_and_doubtful_runs():
    model, neel = ebm.Ising(lattices.square(4), -1.0), np.indices((4, 4)).sum(axis=0) % 2 * 2 - 1
    frozen = spatial(ebm.sample(model, 0.3, seed=0))
    assert frozen.correlation_length.value == np.inf
    assert not frozen.correlation_length.converged
    assert frozen.staggered_magnetization.value == 1
    assert 0 < frozen.staggered_magnetization.error < 1e-4
    assert "chi_s" not in repr(spatial(ebm.sample(model, 0, start=neel.ravel(), **SHORT)))
    doubtful = spatial(ebm.sample(model, 3.0, n_sweeps=2, warmup=0, seed=0))
    assert not doubtful.converged
    assert not doubtful.correlation.converged.any()


def test_bad_input():
    run = ebm.sample(ebm.Ising(lattices.square(4)), 3.0, **SHORT)
    for options, message in [
        ({"n_sweeps": 0}, "at least 1"),
        ({"n_sweeps": 5, "measure_every": 6}, "above n_sweeps"),
        ({"lattice": lattices.chain(5)}, "16 visible"),
        ({"wave_vector": [1.5, 0]}, r"nearest that does is \[1.570796"),
        ({"wave_vector": [0, 0, 0]}, "2 Cartesian"),
        ({"axis": 2}, "axis=2"),
        ({"signs": [1, -1]}, "2 entries"),
        ({"signs": np.full(16, 2)}, "holds 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            spatial(run, **options)
    with pytest.raises(TypeError, match=r"ebm\.lattice"):
        spatial(run, lattice=(4, 4))
    with pytest.raises(ValueError, match="no lattice"):
        spatial(ebm.sample(oracle.ThreeSpin(), 2.0, n_sweeps=2, warmup=0, seed=0))
    with pytest.raises(ValueError, match="anneal"):
        spatial(ebm.sample(run.model, schedule=[3.0, 2.0], seed=0))


@pytest.mark.slow
def test_errors_are_calibrated():
    model, t, z = ebm.Ising(lattices.chain(12), -1.0), np.tanh(1 / 1.2), []
    twin = ebm.exact.solve(ebm.Ising(model.lattice), 1.2)
    exact = [t**0.5 / (1 - t), (t**2 + t**10) / (1 + t**12), twin.susceptibility, twin.binder]
    for seed in range(200):
        s = spatial(ebm.sample(model, 1.2, **SHORT | {"seed": seed}))
        found = (
            s.correlation_length,
            s.correlation_at(2),
            s.staggered_susceptibility,
            s.staggered_binder,
        )
        z.append([(each.value - x) / each.error for each, x in zip(found, exact, strict=True)])
    np.testing.assert_allclose(np.sqrt(np.square(z).mean(axis=0)), 1, atol=0.2)
