import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm


def random_spins(shape, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def corrupted(patterns, fraction):
    return patterns * np.where(np.random.default_rng(1).random(patterns.shape) < fraction, -1, 1)


@given(st.integers(2, 30), st.integers(1, 6), st.integers(0, 10**6))
def test_recall_follows_the_rule_in_exact_integers(n_units, n_patterns, seed):
    patterns, cues = np.split(random_spins((n_patterns + 3, n_units), seed), [n_patterns])
    J = patterns.T @ patterns - n_patterns * np.eye(n_units, dtype=int)
    expected = cues.copy()
    for state in expected:
        while (state * (J @ state) < 0).any():
            for i in range(n_units):
                state[i] = np.sign(J[i] @ state) or state[i]
    assert (ebm.recall(ebm.Hopfield(patterns), cues) == expected).all()


def test_noisy_cues_are_restored_and_left_unchanged():
    patterns = random_spins((10, 400))
    cues = corrupted(patterns, 0.2).astype(float)
    assert (ebm.recall(ebm.Hopfield(patterns), cues) == patterns).all()
    assert (cues == corrupted(patterns, 0.2)).all()


def test_the_pseudo_inverse_stores_correlated_patterns():
    patterns = corrupted(np.ones((30, 200), int), 0.2)
    patterns[1] = patterns[0]
    assert (ebm.recall(ebm.Hopfield(patterns, "pseudo-inverse"), patterns) == patterns).all()
    assert (ebm.recall(ebm.Hopfield(patterns), patterns) != patterns).any(axis=1).all()


def test_one_pattern_follows_the_mean_field_equation():
    memory = ebm.Hopfield(random_spins(1000))
    cues = np.repeat(memory.patterns, 64, axis=0)
    cold = memory.overlaps(ebm.recall(memory, cues, T=0.7, seed=0)).mean()
    assert cold == pytest.approx(0.8286, abs=0.012)  # m = tanh(m / T)
    assert abs(memory.overlaps(ebm.recall(memory, cues, T=1.5, seed=0)).mean()) < 0.03


def test_bad_cues():
    with pytest.raises(ValueError, match="cues holds 0"):
        ebm.recall(ebm.Hopfield([1, -1]), [0, 1])
    with pytest.raises(TypeError, match="T=0, start=cues"):
        ebm.recall(ebm.RBM(1, 1), [0, 1])
