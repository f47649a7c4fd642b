from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

import ebm
from ebm.thermo import reweight
from tests import oracle

FERRO = ebm.Ising(ebm.lattice.square(4))
SHORT = {"n_sweeps": 400, "warmup": 100}


def assert_exact(result, model, clamp=None, sigmas=4.5):
    for k, T in enumerate(result.T):
        exact = oracle.averages(model, T, clamp)
        for name in oracle.OBSERVABLES:
            oracle.assert_within_error(getattr(result, name)[k], exact[name], sigmas)


@pytest.mark.parametrize(
    ("model", "clamp"),
    [
        (ebm.Ising(ebm.lattice.square(3), h=0.1), None),
        (oracle.frustrated(8, units="binary", n_visible=5), None),
        (oracle.frustrated(7), ([2], [1])),
        (oracle.ThreeSpin(), None),
    ],
)
def test_curves_match_enumeration(model, clamp):
    run = ebm.sample(model, [3.0, np.inf, 1.5], clamp=clamp, seed=0, **SHORT)
    result = reweight(run, [1.3, 2.0, 10.0, np.inf])
    assert_exact(result, model, clamp)
    np.testing.assert_allclose(result.energy.value, result.energy_per_site.value * model.n_units)


@settings(max_examples=15)
@given(oracle.machines(max_units=6), st.floats(2, 50))
def test_any_machine_between_two_runs(model, T):
    runs = [ebm.sample(model, t, n_chains=n, seed=n, **SHORT) for t, n in [(2, 40), (np.inf, 70)]]
    assert_exact(reweight(runs, [T]), model, sigmas=5.5)


def test_a_continuum_gives_the_unbinned_answer():
    model, T = ebm.sherrington_kirkpatrick(40, h=0.1, seed=0), np.array([1.0, 1.5, 3.0])
    run = ebm.sample(model, T, n_sweeps=200, warmup=200, seed=0)
    E = np.ravel([series.energy for series in run.series])
    m = np.ravel([series.magnetization for series in run.series])
    assert len(np.unique(E)) > 30_000
    log_Z = np.zeros((3, 1))
    for _ in range(100):
        log_weight = -logsumexp(-E / T[:, None] - log_Z, axis=0)
        log_Z = logsumexp(log_weight - E / T[:, None], axis=1, keepdims=True)
    p, result = softmax(log_weight - E / 1.2), reweight(run, 1.2)
    oracle.assert_within_error(result.energy, p @ E, sigmas=0.01)
    oracle.assert_within_error(result.specific_heat, p @ (E - p @ E) ** 2 / 1.2**2 / 40, 0.01)
    oracle.assert_within_error(result.abs_magnetization, p @ abs(m), sigmas=0.05)


def test_one_temperature_gives_back_the_run_and_a_grid_over_its_reach():
    run = ebm.sample(ebm.Ising(ebm.lattice.square(8)), 3.0, seed=0, **SHORT)
    same, curve = reweight(run, 3.0), reweight(run)
    for name in oracle.OBSERVABLES:
        assert getattr(same, name).value == pytest.approx(getattr(run, name).value, abs=1e-9)
        assert getattr(same, name).error == pytest.approx(getattr(run, name).error, rel=0.3)
    assert (curve.T[0], curve.T[-1]) == curve.reach
    assert curve.T[0] < 2.8 < 3.2 < curve.T[-1]
    exact = ebm.exact.solve(run.model, curve.T)
    oracle.assert_within_error(curve.specific_heat, exact.specific_heat)
    assert "21 of 201 rows" in repr(curve)
    neighbours = curve.energy[100:102].deviations
    assert np.corrcoef(neighbours.T)[0, 1] > 0.99


@pytest.mark.parametrize("scale", [2.0**60, 2.0**-60])
def test_the_unit_of_energy_changes_nothing(scale):
    J = ebm.sherrington_kirkpatrick(20, seed=0).couplings

    def curve(unit):
        model = ebm.Ising.from_couplings(J * unit, h=0.1 * unit)
        return reweight(ebm.sample(model, [unit, 2 * unit, np.inf], seed=0, **SHORT))

    plain, scaled = curve(1.0), curve(scale)
    assert scaled.reach[0] == plain.reach[0] * scale
    assert (scaled.specific_heat.value == plain.specific_heat.value).all()
    assert (scaled.energy.error == plain.energy.error * scale).all()


class Doubled(ebm.Run):
    """The strongest tie between chains: each has a copy as its partner."""

    @property
    def series(self):
        one = super().series
        both = {name: np.vstack([getattr(one, name)] * 2) for name in ("energy", "magnetization")}
        return replace(one, paired=True, **both)


@pytest.mark.parametrize("n_chains", [1, 3, 64])
def test_tied_chains_and_temperatures_do_not_shrink_the_error(n_chains):
    run = ebm.sample(FERRO, 2.5, n_sweeps=2000, warmup=100, n_chains=n_chains, seed=0)
    error = reweight(run, 2.4).energy.error
    assert reweight([run, run], 2.4).energy.error == pytest.approx(error)
    doubled = Doubled(run.model, run.seed, run._simulations)
    assert reweight(doubled, 2.4).energy.error == pytest.approx(error)


def test_a_huge_penalty_does_not_blur_the_low_levels():
    class Constrained:
        n_units, units = 6, "binary"

        def energy(self, x):
            return 1e20 * x[..., 0] * x[..., 1] - x @ np.arange(6) * 0.3

    run = ebm.sample(Constrained(), [1.0, 3.0, np.inf], seed=0, **SHORT)
    assert_exact(reweight(run, [0.7, 2.0]), Constrained())


def test_doubtful_runs_give_doubtful_results():
    good = ebm.sample(FERRO, 3.0, seed=0)
    result = reweight([good, ebm.sample(FERRO, 2.5, n_sweeps=3, warmup=0, seed=0)], [2.8])
    assert reweight(good, 2.8).converged
    assert not result.converged
    assert not result.binder.converged.any()
    assert "NOT CONVERGED" in repr(result)


def test_what_the_data_cannot_tell_is_refused():
    large = ebm.Ising(ebm.lattice.square(16))
    hot, cold = (ebm.sample(large, T, start=np.ones(256), seed=0, **SHORT) for T in (5.0, 1.5))
    for run, T, cause in [(hot, 3.0, "low enough"), (hot, np.inf, "high"), (cold, 2.2, "high")]:
        with pytest.raises(ValueError, match=f"reach only from.*{cause}"):
            reweight(run, T)
    with pytest.raises(ValueError, match=r"T = 1\.5 and 5 do not overlap"):
        reweight([hot, cold])
    stuck = ebm.sample(ebm.Ising(ebm.lattice.square(8)), [1e-9, 2.0, 3.0], seed=0, **SHORT)
    with pytest.raises(ValueError, match="stuck"):
        reweight(stuck)
    with pytest.raises(ValueError, match="in every measurement"):
        reweight(ebm.sample(FERRO, 0.1, start=np.ones(16), seed=0, **SHORT), 1.0)


def test_bad_input():
    def brief(model=FERRO, T=3.0, **options):
        return ebm.sample(model, T, seed=0, **{"n_sweeps": 20, "warmup": 0} | options)

    for runs, T, message in [
        ([], None, "empty"),
        (brief(), 0.0, "T = 0"),
        (brief(), -1.0, "between 0 and infinity"),
        (brief(T=[0.0, 3.0]), None, "quench"),
        (brief(T=np.inf), None, "Give T"),
        (brief(T=None, schedule=[3.0, 2.0]), None, "anneal"),
        (brief(clamp=([0], [[1], [-1]])), None, "different laws"),
        ([brief(), brief(clamp=([0], [1]))], None, "another clamp"),
        ([brief(), brief(ebm.Ising(FERRO.lattice, J=-1.0))], None, "another model"),
    ]:
        with pytest.raises(ValueError, match=message):
            reweight(runs, T)
    with pytest.raises(TypeError, match=r"runs\[1\] must be"):
        reweight([brief(), FERRO])
    assert reweight([brief(), brief(ebm.Ising(FERRO.lattice), 4.0)]).T[-1] == 4.0


@pytest.mark.slow
@pytest.mark.parametrize(("n_chains", "n_sweeps"), [(64, 200), (1, 4000)])
def test_errors_are_calibrated(n_chains, n_sweeps):
    names, exact, z = oracle.OBSERVABLES, ebm.exact.solve(FERRO, oracle.TC), []
    for seed in range(150):
        run = ebm.sample(
            FERRO, [1.8, 2.8], n_sweeps=n_sweeps, n_chains=n_chains, warmup=100, seed=seed
        )
        found = reweight(run, oracle.TC)
        z.append([getattr(found, name) - getattr(exact, name) for name in names])
    rms = np.sqrt(np.mean([[(each.value / each.error) ** 2 for each in row] for row in z], axis=0))
    np.testing.assert_allclose(rms, 1, atol=0.25)
