"""The kernel for small whole couplings, through the checks of the other kernels."""

import numpy as np
import pytest

import ebm
from ebm.sampling import costs
from ebm.sampling.grid import byte_grid
from ebm.sampling.structure import structure_of
from tests.sampling import test_kernels as checks
from tests.sampling.test_kernels import FAIL, T, signs

MODELS = {
    "signs": signs(8, 0.5),
    "binary": signs(7, 0.9, h=(0.6, -1.2, 0.0)).to_binary(),
    "no-field": signs(10, 1.0, h=0),
}


@pytest.fixture
def after(monkeypatch):
    monkeypatch.setattr(costs, "fastest_kernel", lambda *arguments: "narrow")

    def sample(model, T, n_sweeps, **options):
        options = {"warmup": 0, "seed": 1} | options
        return ebm.sample(model, T, n_sweeps=n_sweeps, method="metropolis", **options)

    return sample


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "check",
    [
        checks.test_one_sweep_keeps_the_exact_law,
        checks.test_chains_from_one_state_reach_the_exact_law,
        checks.test_the_checks_catch_a_temperature_off_by_three_percent,
        checks.test_chains_are_independent,
        checks.test_clamped_units_give_the_conditional_law,
        checks.test_all_observables_match_enumeration,
    ],
)
def test_small_models(check, name, after):
    check(MODELS[name], after)


def test_infinite_temperature_is_uniform(after):
    checks.test_infinite_temperature_is_uniform(MODELS["signs"], "narrow-metropolis", after)


def test_the_checks_catch_a_reversed_field(after):
    start, p = checks.exact_draws(MODELS["signs"])
    wrong = signs(8, 0.5, h=(-0.4, -0.7, 0.0))
    assert checks.p_value(after(wrong, T, 1, start=start).states, p) < FAIL


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_a_large_model(units, after, monkeypatch):
    model = signs(203, 0.03, h=(0.6, -1.2, 0.0))
    model = model if units == "spin" else model.to_binary()
    monkeypatch.setattr(checks, "large_model", lambda *arguments: model)
    large = checks.TestLargeModels()
    large.test_running_sums_describe_the_states("narrow", units, 45, after)
    large.test_units_agree_with_their_local_fields("narrow", units, after)
    large.test_threads_and_chunks_change_no_bit("narrow", units, after)
    for factor in (2.0**60, 2.0**-60):
        large.test_the_unit_of_energy_changes_no_bit("narrow", units, factor, after)


def star(n_leaves, J):
    couplings = np.zeros((n_leaves + 1, n_leaves + 1))
    couplings[0, 1:] = J
    return ebm.Ising.from_couplings(couplings + couplings.T)


@pytest.mark.parametrize("J", [1, -1])
@pytest.mark.parametrize("T", [0, 0.08, 0.1, 3, 12, 100, 1000])
def test_a_hub_that_fills_its_byte_flips_at_the_metropolis_rate(T, J, after):
    clamp, size = (np.arange(1, 128), J), 20_000
    run = after(star(127, J), T, 1, start=np.ones(128), clamp=clamp, n_chains=size)
    expected = 7 / 8 * np.exp(-254 / T) * size if T else 0
    assert abs((run.states[:, 0] < 0).sum() - expected) <= 4 * np.sqrt(expected)


def test_only_models_that_fit_in_a_byte_get_its_grid():
    assert byte_grid(structure_of(star(3, [0.2, -0.3, 0.7]))).unit == pytest.approx(0.1)
    for model in (star(128, 1), star(2, [1, np.sqrt(2)]), star(2, [1, 1 + 1e-9]), star(2, 0)):
        assert byte_grid(structure_of(model)) is None
