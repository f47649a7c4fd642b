import multiprocessing
import pickle
import sys
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import ebm
from ebm.thermo import disorder_jackknife
from tests.oracle import assert_within_error

T = np.array([0.7, 1.0, 2.0])


def noise(seed):
    return np.random.default_rng(seed).normal(size=3).cumsum()


def chain_energy(seed):
    glass = ebm.edwards_anderson(ebm.lattice.chain(6, periodic=False), seed=seed)
    return ebm.sample(glass, T, n_sweeps=100, warmup=30, n_chains=16, seed=seed).energy / 5


def seeds_of(n_samples, seed=0):
    return ebm.disorder_average(float, n_samples, seed).seeds


def test_an_open_chain_matches_the_integral_over_one_bond():
    exact = integrate.quad_vec(lambda J: -J * np.tanh(J / T) * stats.norm.pdf(J), -9, 9)[0]
    average = ebm.disorder_average(chain_energy, n_samples=150)
    assert_within_error(average, exact)
    assert (average.error < 0.03).all()


@given(st.integers(2, 30), st.integers(0, 2**70), st.floats(-3, 3))
def test_mean_covariance_and_samples_match_numpy(n_samples, seed, factor):
    average = ebm.disorder_average(noise, n_samples, seed)
    samples = np.array([noise(each) for each in average.seeds])
    assert (average.samples == samples).all()
    np.testing.assert_allclose(average.value, samples.mean(axis=0))
    covariance = average.deviations.T @ average.deviations
    np.testing.assert_allclose(covariance, np.cov(samples.T) / n_samples, atol=1e-12)
    part = (average * factor + 1)[1]
    np.testing.assert_allclose(part.samples, samples[:, 1] * factor + 1)
    assert part.error == pytest.approx(abs(factor) * average.error[1], abs=1e-12)
    assert seeds_of(n_samples + 5, seed)[:n_samples] == average.seeds


def test_seeds_are_distinct_and_an_unseeded_average_repeats():
    assert len({*seeds_of(2000, 0), *seeds_of(2000, 1)}) == 4000
    average = ebm.disorder_average(noise, 3, seed=None)
    assert ebm.disorder_average(noise, 3, seed=average.seed).seeds == average.seeds


def test_one_seed_gives_independent_disorder_and_dynamics():
    def measure(seed):
        glass = ebm.edwards_anderson(ebm.lattice.chain(6), "bimodal", seed=seed)
        bonds = glass.couplings[range(6), np.roll(range(6), -1)]
        state = ebm.sample(glass, np.inf, n_sweeps=1, warmup=0, n_chains=1, seed=seed).states[0]
        unsalted = [np.random.default_rng(seed).choice([-1, 1], 6) for _ in range(2)]
        return {
            "salted": [np.outer(bonds, state), np.outer(bonds, unsalted[0])],
            "control": np.outer(*unsalted),
        }

    products = ebm.disorder_average(measure, n_samples=200)
    assert_within_error(products["salted"], 0)
    with pytest.raises(AssertionError):
        assert_within_error(products["control"], 0)


def test_threads_give_the_serial_bits():
    serial = ebm.disorder_average(chain_energy, 8)
    with ThreadPoolExecutor(3) as pool:
        threaded = ebm.disorder_average(chain_energy, 8, executor=pool)
    assert pickle.dumps(threaded) == pickle.dumps(serial)


@pytest.mark.slow
def test_processes_give_the_serial_bits():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        average = ebm.disorder_average(np.cos, 8, executor=pool)
    assert (average.samples == np.cos(seeds_of(8))).all()


def test_a_ratio_of_averages_has_honest_errors():
    def measure(seed):
        x = np.random.default_rng(seed).uniform(-1, 1)
        return {"x2": x**2, "x4": x**4}

    scores = []
    for seed in range(100):
        moments = ebm.disorder_average(measure, 60, seed)
        ratio = disorder_jackknife(lambda x2, x4: x4 / x2**2, moments["x2"], moments["x4"])
        scores.append((ratio.value - 9 / 5) / ratio.error)
    assert 0.8 < np.std(scores) < 1.25
    with pytest.raises(ValueError, match="different samples"):
        disorder_jackknife(np.add, moments["x2"], ebm.disorder_average(float, 60))


@pytest.mark.parametrize("n_threads", [0, 3])
def test_unconverged_samples_stay_in_are_listed_and_warn_once(n_threads):
    def measure(seed):
        if seed % 2:
            warnings.warn("stuck", ebm.ConvergenceWarning, stacklevel=1)
        verdicts = np.array([True, seed % 2 == 0])
        return {"plain": seed % 2, "judged": ebm.Estimate(np.ones(2), 0.1, 1, 1, verdicts)}

    odd, filters = [seed for seed in seeds_of(10) if seed % 2], list(warnings.filters)
    with ThreadPoolExecutor(3) as pool, pytest.warns(ebm.ConvergenceWarning) as caught:
        result = ebm.disorder_average(measure, 10, executor=pool if n_threads else None)
    assert len(caught) == 1
    assert warnings.filters == filters
    assert result["plain"].unconverged == result["judged"].unconverged == odd
    assert result["plain"].value == len(odd) / 10
    assert result["judged"].converged.tolist() == [True, False]
    assert f"{len(odd)} NOT CONVERGED: seeds {odd[0]}" in repr(result["plain"])
    assert not disorder_jackknife(np.sum, result["judged"]).converged


def test_other_warnings_pass():
    with pytest.warns(UserWarning, match="mine"):
        ebm.disorder_average(lambda seed: warnings.warn("mine", stacklevel=1) or 1, 2)


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "division"),
        (lambda: np.nan, ValueError, "holds nan"),
        (lambda: [1, 2], ValueError, r"shape \(2,\), but earlier samples have \(\)"),
        (lambda: {"e": 1}, ValueError, "same keys"),
        (lambda: None, TypeError, "real numbers"),
        (lambda: (_ for _ in ()).throw(KeyboardInterrupt), KeyboardInterrupt, "finished"),
    ],
)
def test_a_failure_names_its_seed_at_once_and_keeps_the_finished_samples(fault, kind, message):
    seeds, called = seeds_of(9), []

    def measure(seed):
        called.append(seed)
        return fault() if seed == seeds[3] else seed

    with pytest.raises(kind, match=message) as failure:
        ebm.disorder_average(measure, 9)
    assert called == list(seeds[:4])
    assert f"measure({seeds[3]})" in failure.value.__notes__[0]
    assert failure.value.finished == {seed: seed for seed in seeds[:3]}
    assert failure.value.partial.value == np.mean(seeds[:3])


def test_a_failure_keeps_later_samples_that_finished_and_cancels_the_rest():
    seeds, reached, release, called = seeds_of(30), threading.Event(), threading.Event(), []

    def measure(seed):
        called.append(seed)
        if seed == seeds[0]:
            reached.wait(10)
            raise OSError
        if seed not in seeds[:3]:
            reached.set()
            release.wait(10)
        return seed

    with ThreadPoolExecutor(2) as pool:
        with pytest.raises(OSError, match=str(seeds[0])) as failure:
            ebm.disorder_average(measure, 30, executor=pool)
        release.set()
    assert failure.value.partial.seeds == seeds[1:3]
    assert len(called) <= 5


def test_only_the_outer_bar_shows(monkeypatch):
    import tqdm

    bars, real = [], tqdm.tqdm
    monkeypatch.setattr(tqdm, "tqdm", lambda **options: bars.append(real(**options)) or bars[-1])
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    with ThreadPoolExecutor(2) as pool:
        ebm.disorder_average(chain_energy, 3, executor=pool)
    assert [bar.postfix for bar in bars] == ["3 of 3 samples"]
    chain_energy(0)
    assert len(bars) == 2


@pytest.mark.parametrize(
    "argument",
    [
        {"measure": 3},
        {"n_samples": 1},
        {"seed": -1},
        {"executor": ThreadPoolExecutor},
        {"progress": "no"},
    ],
)
def test_bad_arguments_are_refused_before_any_work(argument):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(argument))} must"):
        ebm.disorder_average(**{"measure": pytest.fail, **argument})
