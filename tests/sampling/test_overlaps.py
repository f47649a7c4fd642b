"""Overlaps against the kept states and against enumeration."""

import networkx as nx
import numpy as np
import pytest

import ebm
from ebm.sampling import overlaps
from tests.oracle import ThreeSpin, assert_within_error, dense, frustrated, law

LATTICE = ebm.lattice


@pytest.mark.parametrize(
    ("kernel", "model", "waves"),
    [
        ("packed", ebm.edwards_anderson(LATTICE.cubic(5), "bimodal", seed=0), np.eye(3) / 5),
        ("sparse", ebm.edwards_anderson(LATTICE.square((9, 4)), seed=0), [[1 / 9, 0]]),
        ("sites", ebm.edwards_anderson(LATTICE.square(7, (False, True)), seed=0), [[0, 1 / 7]]),
        (
            "sparse",
            ebm.edwards_anderson(LATTICE.honeycomb(4), h=0.2, seed=0),
            [[1 / 4, -1 / 48**0.5], [0, 1 / 12**0.5]],
        ),
        (
            "swendsen-wang",
            ebm.edwards_anderson(nx.barabasi_albert_graph(50, 2, seed=0), seed=0),
            [],
        ),
        ("dense", ebm.sherrington_kirkpatrick(40, seed=0), []),
        ("dense", frustrated(20, units="binary", n_visible=12), []),
        ("bipartite", ebm.RBM(70, 9, seed=0), []),
        ("plain", ThreeSpin(), []),
    ],
)
def test_overlaps_are_those_of_the_kept_states(kernel, model, waves, use_kernel, monkeypatch):
    monkeypatch.setattr(overlaps, "MAX_LIST", 100)
    options = {"n_sweeps": 30, "warmup": 0, "n_chains": 27, "keep_every": 1, "seed": 0}
    run = ebm.temper(model, [2.0, 1.0, 1.5], method=use_kernel(kernel), **options)
    spins = np.where(run.samples > 0, 1, -1)
    local = spins[:, :13] * spins[:, 13:26]
    q = local[..., : getattr(model, "n_visible", None)].mean(axis=-1)
    expected = {"q2": q**2, "q4": q**4}
    if len(waves):
        phases = np.exp(2j * np.pi * model.lattice.positions @ np.transpose(waves))
        expected["q2_k"] = (abs(local @ phases / model.n_units) ** 2).mean(axis=-1)
    assert run.overlap_moments.keys() == expected.keys()
    for name, values in expected.items():
        assert run.overlap_moments[name].value == pytest.approx(values.mean(axis=(1, 2)))
    if kernel != "plain":
        i, j = np.nonzero(dense(model.couplings))
        link = (local[..., i] * local[..., j]).mean(axis=(1, 2, 3))
        assert run.link_overlap.value == pytest.approx(link)


def exact_overlaps(model, T):
    states, p = law(model, T)
    n = model.n_units
    counts = np.bincount((states @ states.T + n).ravel() // 2, np.outer(p, p).ravel(), n + 1)
    return np.linspace(-1, 1, n + 1), counts, states.T * p @ states


@pytest.mark.parametrize("h", [0, 0.3])
@pytest.mark.parametrize("houdayer", [False, True])
def test_glass_quantities_match_enumeration(h, houdayer):
    model = ebm.edwards_anderson(LATTICE.square(3), h=h, seed=1)
    options = {"n_sweeps": 20_000, "warmup": 200, "houdayer": houdayer, "seed": 0}
    run = ebm.temper(model, [0.5, 1.0, 2.0], **options)
    for k, T in enumerate(run.T):
        q, p, pairs = exact_overlaps(model, T)
        q2, q4, (i, j) = p @ q**2, p @ q**4, model.lattice.edges.T
        apart = model.lattice.positions[:, None] - model.lattice.positions
        q2_k = (np.cos(2 * np.pi / 3 * apart).mean(axis=-1) * pairs**2).mean()
        assert run.overlap_values == pytest.approx(q)
        assert_within_error(run.overlap_distribution[k], p * 9 / 2)
        assert_within_error(run.overlap[k], p @ q)
        assert_within_error(run.glass_susceptibility[k], 9 * q2)
        assert_within_error(run.glass_binder[k], (3 - q4 / q2**2) / 2)
        assert_within_error(run.link_overlap[k], (pairs[i, j] ** 2).mean())
        assert_within_error(run.glass_correlation_length[k], np.sqrt((q2 / q2_k - 1) / 3))
    assert run.converged
    assert run.glass_binder.error.max() < 0.01


@pytest.mark.parametrize("n_spins", [128, 129, 400, 1001])
def test_bars_of_a_large_model_lie_evenly_and_keep_the_moments(n_spins):
    model = ebm.edwards_anderson(LATTICE.chain(n_spins), h=0.4, seed=0)
    run = ebm.temper(model, [1.0, 1.05], n_sweeps=300, warmup=100, seed=0)
    q, spacing = run.overlap_values, np.diff(run.overlap_values).mean()
    assert len(q) <= 130
    assert q == pytest.approx(-q[::-1])
    assert run.overlap_distribution.value.sum(axis=1) * spacing == pytest.approx(1)
    assert run.overlap_distribution.value @ q * spacing == pytest.approx(
        run.overlap.value, abs=1e-3
    )


@pytest.mark.parametrize(
    "glass",
    [
        lambda seed: ebm.edwards_anderson(LATTICE.cubic(4), h=0.5, seed=seed),
        lambda seed: ebm.sherrington_kirkpatrick(48, seed=seed),
    ],
)
def test_the_equilibration_gap_closes_with_time(glass):
    def gap(n_sweeps):
        options = {"n_sweeps": n_sweeps, "warmup": n_sweeps, "n_chains": 4}
        runs = [
            ebm.temper(glass(s), np.linspace(0.4, 1.6, 8), seed=s, **options) for s in range(100)
        ]
        gaps = np.array([run.equilibration_gap().value[0] for run in runs])
        return gaps.mean() / gaps.std() * 10

    assert gap(3) < -8
    assert abs(gap(1000)) < 3


@pytest.mark.parametrize(
    ("model", "read", "message"),
    [
        (ebm.edwards_anderson(LATTICE.square(3), "bimodal", seed=0), "equilibration_gap", "equal"),
        (ebm.Ising(LATTICE.chain(3), J=[1, 2, 3]), "equilibration_gap", "variance="),
        (frustrated(4), "equilibration_gap", "one field"),
        (ThreeSpin(), "link_overlap", "bonds"),
        (frustrated(4), "glass_correlation_length", "periodic"),
    ],
)
def test_undefined_quantities_say_why(model, read, message):
    run = ebm.temper(model, [1, 2], n_sweeps=10, warmup=0, seed=0)
    with pytest.raises((ValueError, AttributeError), match=message):
        getattr(run, read)()


def test_one_chain_has_no_overlap():
    run = ebm.temper(frustrated(5), [1, 2], n_chains=1, seed=0)
    assert run.converged
    assert "q^2" not in repr(run)
    with pytest.raises(AttributeError, match="n_chains=2"):
        _ = run.glass_binder
