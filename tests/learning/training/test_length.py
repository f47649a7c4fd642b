"""Telling a sample from a table, and holding rows out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from ebm import datasets
from ebm.learning.data import checked_data
from ebm.learning.training.length import may_overfit, splits
from ebm.models.layers import Layer

SAMPLE = np.random.default_rng(0).integers(0, 2, (30, 24))
MIRRORED = np.vstack([SAMPLE, 1 - SAMPLE])


def as_data(rows, weights=None):
    return checked_data("data", rows, Layer(rows.shape[1], "binary"), weights)


def test_tables_are_told_from_samples():
    tables = datasets.parity(6), datasets.bars_and_stripes(5), datasets.shifter(5)
    assert not any(may_overfit(as_data(rows), 1000) for rows in (*tables, datasets.encoder(24)))
    shifted = np.vstack([np.roll(MIRRORED, k, axis=1) for k in range(24)])
    samples = SAMPLE, MIRRORED, shifted, datasets.parity(6, 40, seed=0)
    assert all(may_overfit(as_data(rows), 1000) for rows in samples)


def test_rare_features_and_frequencies_keep_the_guard():
    rng = np.random.default_rng(0)
    common, rare = (as_data(rng.random((4000, 40)) < p) for p in (0.5, 0.01))
    assert may_overfit(rare, 300)
    assert not may_overfit(common, 300)
    assert may_overfit(as_data(SAMPLE, 0.7 ** np.arange(30)), 300)


def test_a_flipped_copy_is_held_out_with_its_row():
    for train, held in splits(as_data(MIRRORED), np.random.default_rng(0)):
        assert len(train) + len(held) == 60
        assert (train.values[:, None] == held.values).any(axis=2).all()


@given(st.lists(st.integers(1, 9), min_size=30, max_size=30), st.integers(1, 100))
def test_counts_are_dealt_out_whole(counts, n_picks):
    data, rng = as_data(SAMPLE, counts), np.random.default_rng(0)
    assert all(train.size + held.size == sum(counts) for train, held in splits(data, rng))
    picked = np.bincount(data.picks(n_picks, rng), minlength=30)
    assert (abs(picked - n_picks * data.shares) < 1 + 1e-9).all()


@pytest.mark.slow
def test_a_mirrored_sample_is_not_learned_by_heart():
    rows = datasets.ising(ebm.Ising(ebm.lattice.chain(24), J=0.3), 1.0, 1030, seed=0)
    start = ebm.RBM(24, 16, "spin", seed=0)
    fitted = ebm.fit(start, np.vstack([rows[:30], -rows[:30]]), seed=0).model
    assert ebm.log_likelihood(fitted, rows[30:]).value > -24 * np.log(2) - 1
