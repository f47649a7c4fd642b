"""Data sets against their definitions, and Ising rows against the exact law."""

import itertools

import numpy as np
import pytest
from scipy import stats

import ebm
from ebm.learning import datasets
from ebm.learning.masks import layered_mask
from tests import oracle


def is_bars_or_stripes(row):
    image = np.reshape(row, (3, 3))
    return (image == image[0]).all() or (image.T == image.T[0]).all()


def is_shift(row):
    string, shifted, way = row[:3], row[3:6], row[6:]
    results = string[1:] + string[:1], string, string[-1:] + string[:-1]
    return sum(way) == 1 and shifted == results[way.index(1)]


DEFINITIONS = [
    (datasets.bars_and_stripes, 3, 9, is_bars_or_stripes),
    (datasets.encoder, 4, 8, lambda row: row[:4] == row[4:] and sum(row) == 2),
    (datasets.shifter, 3, 9, is_shift),
    (datasets.parity, 5, 5, lambda row: sum(row) % 2 == 0),
]


@pytest.mark.parametrize(("make", "size", "width", "belongs"), DEFINITIONS)
def test_tables_and_draws_follow_the_definition(make, size, width, belongs):
    wanted = list(filter(belongs, itertools.product((0, 1), repeat=width)))
    assert sorted(map(tuple, make(size))) == wanted
    assert np.array_equal(make(size, units="spin"), 2 * make(size) - 1)
    drawn = make(size, 5000, seed=0)
    rows, counts = np.unique(drawn, axis=0, return_counts=True)
    assert (list(map(tuple, rows)), counts.sum()) == (wanted, 5000)
    assert stats.chisquare(counts).pvalue > 1e-3
    assert np.array_equal(drawn, make(size, 5000, seed=0))
    assert not np.array_equal(drawn, make(size, 5000, seed=1))
    assert len(make(1)) == len(np.unique(make(1), axis=0))


@pytest.mark.parametrize("make", [row[0] for row in DEFINITIONS])
def test_huge_tables_and_bad_arguments_are_refused(make):
    with pytest.raises(ValueError, match="n_rows="):
        make(10**4)
    assert len(make(100, n_rows=3)) == 3
    for bad in ({"n_rows": 0}, {"units": "ising"}, {"seed": -1}, {"n_rows": 10**14}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            make(3, **bad)
    with pytest.raises(TypeError, match="whole number"):
        make(2.5)


def memory(rows, lag):
    """In sigmas, how much q or q^2 at this lag exceeds that of shuffled rows."""
    partners = rows[:-lag], np.random.default_rng(0).permutation(rows)[lag:]
    near, far = ((rows[lag:] * partner).mean(axis=1) for partner in partners)
    return max(stats.ttest_ind(near**power, far**power).statistic for power in (1, 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "T"),
    [
        (ebm.Ising(ebm.lattice.square(3)), oracle.TC),
        (ebm.Ising(ebm.lattice.square(3), h=0.03), 1.3),
        (ebm.sherrington_kirkpatrick(12, h=0.05, seed=0), 0.15),
        (oracle.ThreeSpin(), 2.0),
    ],
    ids=["critical", "two valleys", "cold glass", "own class"],
)
def test_ising_rows_are_independent_draws_of_the_law(model, T):
    rows = datasets.ising(model, T, 8000, seed=0)
    assert oracle.p_value(rows, oracle.law(model, T)[1]) > 1e-3
    assert oracle.p_value(rows, oracle.law(model, 1.2 * T)[1]) < 1e-3
    assert max(memory(rows, 1), memory(rows, 64)) < 4


def test_plain_chains_fail_the_tests_of_independence():
    glass = ebm.sherrington_kirkpatrick(12, seed=0)
    samples = ebm.sample(glass, 0.5, n_sweeps=64, warmup=100, keep_every=1, seed=0).samples
    assert memory(samples.swapaxes(0, 1).reshape(-1, 12), 64) > 4
    assert datasets.remembers(samples > 0)


@pytest.mark.slow
@pytest.mark.parametrize("T", [1.5, oracle.TC])
def test_a_large_magnet_has_both_valleys_and_the_exact_energy(T):
    rows, ferro = datasets.ising(16, T, 4000, seed=0), ebm.Ising(ebm.lattice.square(16))
    assert stats.ttest_1samp(ferro.energy(rows), ebm.exact.solve(ferro, T).energy).pvalue > 1e-3
    assert stats.ttest_1samp(rows.mean(axis=1), 0).pvalue > 1e-3
    assert max(memory(rows, 1), memory(rows, 64)) < 4


def test_ising_rows_are_visible_units_and_repeat_on_any_threads():
    rbm = oracle.small_rbm("binary")
    bits = datasets.ising(rbm, 1.0, 70, seed=1, threads=1)
    spins = datasets.ising(rbm, 1.0, 70, units="spin", seed=1, threads=2)
    assert bits.shape == (70, 3)
    assert np.array_equal(spins, 2 * bits - 1)
    for bad in [(4, 0, 10), (4, [1, 2], 10), (4, 1, 0), (ebm.lattice.square(4), 1, 10)]:
        with pytest.raises((ValueError, TypeError), match=r"^(T|n_rows|model)"):
            datasets.ising(*bad)


def test_the_encoder_mask_joins_its_groups_only_through_the_hidden_units():
    mask = layered_mask([4, 4, 2], within=[0, 1], between=[(0, 2), (1, 2)])
    machine = ebm.BoltzmannMachine(8, 2, mask=mask, seed=0)
    edges = set(zip(*np.nonzero(np.triu(oracle.dense(machine.couplings))), strict=True))
    pairs = itertools.combinations(range(10), 2)
    assert edges == {(i, j) for i, j in pairs if i < 8 and (j >= 8 or i // 4 == j // 4)}


@pytest.mark.parametrize(
    "bad",
    [{"sizes": 3}, {"sizes": []}, {"within": 0}, {"within": [2]}, {"between": (0, 1)}],
    ids=str,
)
def test_bad_masks_name_the_argument(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        layered_mask(**{"sizes": [2, 2], **bad})
