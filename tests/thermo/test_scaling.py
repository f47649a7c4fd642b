from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot

import ebm
from ebm.thermo import collapse, crossing
from tests.oracle import TC, assert_within_error
from tests.thermo.synthetic import GLASS, Transition

PURE, DRIFTING = Transition(), Transition(b=0.2, omega=0.83)
NARROW, WIDE, SIZES = np.linspace(1.9, 2.1, 9), np.linspace(1.4, 3.0, 21), (8, 12, 16, 24, 32)
DATA = PURE.independent(NARROW, (8, 16, 32), 0.001, seed=0)

CASES = {
    "pure": (PURE, lambda seed: PURE.independent(NARROW, SIZES, 0.002, seed)),
    "drifting": (DRIFTING, lambda seed: DRIFTING.independent(NARROW, SIZES, 0.002, seed)),
    "glass": (
        GLASS,
        lambda seed: GLASS.correlated(np.linspace(0.85, 1.6, 12), (4, 6, 8), 0.005, seed),
    ),
    "precise": (DRIFTING, lambda seed: DRIFTING.independent(NARROW, SIZES, 0.0002, seed)),
    "coarse": (DRIFTING, lambda seed: DRIFTING.independent(WIDE, SIZES, 0.002, seed)),
    "singular": (
        DRIFTING,
        lambda seed: DRIFTING.correlated(np.linspace(1.9, 2.1, 101), SIZES, 0.001, seed, 32, 0),
    ),
}


@pytest.mark.parametrize(
    ("case", "n_seeds"),
    [
        ("drifting", 15),
        ("glass", 15),
        *(pytest.param(c, 100, marks=pytest.mark.slow) for c in CASES),
    ],
)
def test_errors_cover_the_truth_and_are_not_idle(case, n_seeds):
    truth, make = CASES[case]
    scores = []
    for seed in range(n_seeds):
        with suppress(ValueError):  # noise can hide a shallow crossing
            met, fit = crossing(make(seed)), collapse(make(seed))
            checks = (met.Tc, truth.Tc), (fit.Tc, truth.Tc), (fit.nu, truth.nu)
            scores.append([(found.value - exact) / found.error for found, exact in checks])
    assert len(scores) >= (0.9 if case == "glass" else 1) * n_seeds
    spread = np.sqrt(np.mean(np.square(scores), axis=0))
    assert ((spread > 0.3) & (spread < 1.4)).all(), spread


def test_corrections_that_mislead_every_pair_are_covered():
    result = crossing(DRIFTING.independent(NARROW, SIZES, 0.00002, seed=0))
    assert all(abs(T.value - 2) > 2 * T.error for T in result.pairs.values())
    assert_within_error(result.Tc, 2.0, sigmas=3)
    assert result.Tc.error == pytest.approx(np.hypot(result.Tc.statistical, result.Tc.systematic))


def test_a_finer_grid_of_the_same_correlated_curve_claims_no_more():
    coarse, fine = (
        PURE.correlated(np.linspace(1.9, 2.1, n), (8, 16), 0.002, 0, white=0) for n in (11, 81)
    )
    errors = [crossing(data).pairs[8, 16].statistical for data in (coarse, fine)]
    assert errors[1] == pytest.approx(errors[0], rel=0.3)


@settings(max_examples=10)
@given(st.floats(0.5, 1.5), st.floats(-30, 30), st.sampled_from([-2.0, 1.0]), st.integers(0, 999))
def test_any_exponent_unit_direction_and_grid(nu, log_unit, factor, seed):
    truth, unit, rng, data = Transition(nu=nu), 2**log_unit, np.random.default_rng(seed), {}
    for L in (32, 8, 16):
        T = (
            2
            + rng.permutation(np.linspace(-1, 1, 9) + rng.uniform(-0.1, 0.1))
            * 4
            / L ** (1 / nu)
            / 2
        )
        data[L] = T * unit, truth.independent(T, [L], 0.0005, seed + L)[L][1] * factor
    met, fit = crossing(data), collapse(data)
    assert_within_error(met.Tc / unit, 2.0)
    assert_within_error(met.height, factor * truth.exact(2.0, 8))
    assert_within_error(fit.Tc / unit, 2.0)
    assert_within_error(fit.nu, nu)


@pytest.mark.parametrize(
    ("quantity", "name", "power"),
    [("abs_magnetization", "beta_over_nu", -0.5), ("susceptibility", "gamma_over_nu", 1.75)],
)
def test_powers_are_fitted_or_held(quantity, name, power):
    data = Transition(power=power).independent(NARROW, SIZES, 0.001, seed=0)
    free = collapse(data, quantity)
    assert_within_error(getattr(free, name), abs(power))
    assert getattr(free, name).error < 0.05
    assert collapse(data, "mine", **{name: "fit"}).nu.value == free.nu.value
    held = collapse(data, quantity, Tc=2.0, nu=0.8, **{name: abs(power)})
    assert (held.Tc.value, held.nu.value, held.nu.error, held.converged) == (2.0, 0.8, 0.0, True)
    assert "0.8 (fixed)" in repr(held)
    wrong = collapse(data, quantity, Tc=2.0, nu=0.4)
    assert wrong.p_value < 1e-3 < held.p_value
    assert not wrong.converged
    assert "0.4 (fixed, NOT CONVERGED)" in repr(wrong)


def test_runs_of_the_square_lattice_give_onsager():
    T, options = np.linspace(2.1, 2.45, 8), {"n_sweeps": 30_000, "warmup": 1000, "n_chains": 16}
    runs = {
        L: ebm.sample(ebm.Ising(ebm.lattice.square(L)), T, seed=L, **options)
        for L in (6, 8, 12, 16)
    }
    for Tc in crossing(runs).Tc, collapse(runs).Tc:
        assert_within_error(Tc, TC, sigmas=3)
        assert Tc.error < 0.02
    assert_within_error(collapse(runs).nu, 1, sigmas=3)
    assert_within_error(collapse(runs, "abs_magnetization").beta_over_nu, 1 / 8, sigmas=3)
    assert_within_error(collapse(runs, "susceptibility").gamma_over_nu, 7 / 4, sigmas=3)
    objects = {L: SimpleNamespace(T=T, U=run.binder) for L, run in runs.items()}
    assert crossing(objects, "U").Tc.value == crossing(runs).Tc.value


class Chain(Transition):
    """No transition: the curves only merge as T falls."""

    def exact(self, T, L):
        return 2 / 3 / (1 + L * np.exp(-2 / T) / 2)


@pytest.mark.parametrize(
    ("truth", "low", "high"), [(PURE, 2.1, 6), (PURE, 1, 1.9), (Chain(), 0.15, 1.5)]
)
@pytest.mark.parametrize("noise", ["independent", "correlated"])
def test_noise_on_a_plateau_is_no_crossing(truth, low, high, noise):
    for seed in range(5):
        data = getattr(truth, noise)(np.linspace(low, high, 25), SIZES, 0.003, seed)
        with pytest.raises(ValueError, match="do not cross"):
            (collapse if seed % 2 else crossing)(data)


@pytest.mark.parametrize("analyse", [crossing, collapse])
def test_the_verdict_follows_the_input(analyse):
    assert analyse(DATA).converged
    result = analyse(DATA | {8: (NARROW, replace(DATA[8][1], converged=NARROW > 1.9))})
    assert not result.converged
    assert "NOT CONVERGED" in repr(result)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (list(DATA.values()), "must be a dict"),
        ({8: DATA[8]}, "at least two"),
        (DATA | {8: (NARROW + 1, DATA[8][1])}, "do not overlap"),
        (DATA | {8: (NARROW[:2], DATA[8][1][:2])}, "too few temperatures"),
        (DATA | {8: (NARROW[1:], DATA[8][1])}, "one value for each"),
        (DATA | {8: (NARROW.round(1), DATA[8][1])}, "repeats"),
        (DATA | {8: (NARROW, DATA[8][1].value)}, "must give an Estimate"),
        (DATA | {8: (NARROW, replace(DATA[8][1], value=NARROW * np.nan))}, "holds nan"),
        (DATA | {8: SimpleNamespace(T=NARROW)}, r"lacks \.T or \.binder"),
        (DATA | {0: DATA[8]}, "must be positive"),
    ],
)
def test_bad_data_is_refused(data, message):
    for analyse in crossing, collapse:
        with pytest.raises((TypeError, ValueError), match=message):
            analyse(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nu": 0}, "nu must be positive"),
        ({"quantity": "specific_heat"}, "pure power"),
        ({"quantity": "susceptibility", "beta_over_nu": 0.1}, "one exponent"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        collapse(DATA, **options)


def test_plots_show_the_crossing_and_the_collapse():
    _, given_axes = pyplot.subplots()
    met = crossing(DATA)
    assert ebm.plot.crossing(met, ax=given_axes) is given_axes
    assert (given_axes.containers[0][0].get_ydata() == DATA[8][1].value).all()
    assert given_axes.lines[-1].get_xdata()[0] == met.Tc.value
    data = Transition(power=-0.5).independent(NARROW, (8, 16, 32), 0.0001, seed=0)
    for dots in ebm.plot.collapse(collapse(data, "abs_magnetization")).containers:
        x, y = dots[0].get_data()
        np.testing.assert_allclose(y, PURE.exact(2 + x / 1e6**1.25, 1e6), atol=0.02)
    with pytest.raises(TypeError, match=r"ebm\.thermo\.collapse"):
        ebm.plot.collapse(met)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lattice", "sizes", "Tc", "nu", "T", "tolerance"),
    [
        (ebm.lattice.square, (8, 16, 32, 64), TC, 1.0, np.linspace(2.2, 2.34, 8), 0.001),
        (ebm.lattice.cubic, (6, 8, 12, 16), 4.511523, 0.62997, np.linspace(4.4, 4.62, 8), 0.002),
    ],
    ids=["square", "cubic"],
)
def test_ising_transitions_are_located_closely(lattice, sizes, Tc, nu, T, tolerance):
    options = {"n_sweeps": 100_000, "warmup": 10_000, "n_chains": 32}
    runs = {L: ebm.sample(ebm.Ising(lattice(L)), T, seed=L, **options) for L in sizes}
    fit = collapse(runs)
    for found in crossing(runs).Tc, fit.Tc:
        assert_within_error(found, Tc, sigmas=3)
        assert found.value == pytest.approx(Tc, rel=tolerance)
    assert_within_error(fit.nu, nu, sigmas=3)
    assert fit.nu.error < 0.05 * nu
