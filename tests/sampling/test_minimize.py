"""Ground states, against enumeration and planted answers."""

import _thread
import dataclasses
import itertools
import signal
import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import ebm
from ebm.sampling.compiled import CompiledChains
from ebm.sampling.ground import budget
from ebm.sampling.ground.crowd import crowd_for
from ebm.sampling.ground.landscape import Pairwise
from tests.oracle import ThreeSpin, energies, frustrated, machines, small_rbm, states_of


def lowest(model, clamp=None):
    states = states_of(model)
    if clamp:
        states = states[(states[:, clamp[0]] == clamp[1]).all(axis=1)]
    return energies(model, states).min()


def assert_local_minimum(model, best, clamped=()):
    both = 0 if model.units == "spin" else 1
    flips = np.delete(np.eye(model.n_units, dtype=bool), clamped, axis=0)
    neighbors = np.where(flips, both - best.state, best.state)
    assert best.energy == model.energy(1.0 * best.state)
    assert (model.energy(neighbors) >= best.energy - 1e-12 * abs(best.energy) - 1e-12).all()


def planted(side, sizes, seed=0):
    """A 2D glass of plaquettes that each have one weak, frustrated bond, and its lowest energy.

    A hidden state is a ground state of every plaquette, and so of their sum.
    """
    rng, J, ground = np.random.default_rng(seed), sparse.lil_array((side**2, side**2)), 0.0
    hidden = rng.choice([-1, 1], side**2)
    for x, y in itertools.product(range(side), repeat=2):
        if (x + y) % 2:
            corners = (x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)
            ring = np.array([a % side * side + b % side for a, b in corners])
            bonds = sizes(rng)
            bonds[bonds.argmin()] *= -1
            J[ring, np.roll(ring, 1)] = bonds * hidden[ring] * hidden[np.roll(ring, 1)]
            ground -= bonds.sum()
    return ebm.Ising.from_couplings(J + J.T), ground


def glass(disorder="gaussian", side=6):
    return ebm.edwards_anderson(ebm.lattice.cubic(side), disorder, seed=0)


SMALL = {
    "glass": frustrated(14),
    "binary": frustrated(14, seed=1, units="binary", n_visible=9, density=0.4),
    "signs": ebm.edwards_anderson(ebm.lattice.square(4), "bimodal", h=1.0, seed=0),
    "rbm": small_rbm("binary"),
    "hopfield": ebm.Hopfield(np.random.default_rng(0).choice([-1, 1], (4, 12))),
    "no-couplings": frustrated(5, density=0),
    "nothing": ebm.Ising(ebm.lattice.chain(4), J=0),
    "one-spin": ebm.Ising.from_couplings([[0.0]], h=-2.0),
    "custom": ThreeSpin(8),
    "binary-custom": ThreeSpin(8, "binary"),
}


@pytest.mark.parametrize("method", ["auto", "annealing", "tempering"])
@pytest.mark.parametrize("name", SMALL)
def test_defaults_find_the_enumerated_ground_state(name, method):
    best = ebm.minimize(SMALL[name], method=method, seed=0)
    assert best.energy == pytest.approx(lowest(SMALL[name]), abs=1e-12)
    assert 1 <= best.n_hits <= best.n_attempts
    assert_local_minimum(SMALL[name], best)


@given(machines(), st.integers(1, 90), st.integers(1, 40), st.data())
def test_any_budget_gives_a_local_minimum_no_worse_than_the_start(model, n_sweeps, n_chains, data):
    start = states_of(model)[data.draw(st.integers(0, 2**model.n_units - 1))]
    clamped = data.draw(st.lists(st.integers(0, model.n_units - 1), unique=True))
    options = {"start": start, "clamp": (clamped, start[clamped]), "n_chains": n_chains}
    best = ebm.minimize(model, n_sweeps=n_sweeps, seed=0, **options)
    assert best.n_sweeps == n_sweeps
    assert best.energy <= model.energy(start)
    assert (best.state[clamped] == start[clamped]).all()
    assert_local_minimum(model, best, clamped)


@pytest.mark.parametrize("name", ["glass", "binary", "signs", "custom", "binary-custom"])
def test_a_clamp_gives_the_conditional_ground_state(name):
    model = SMALL[name]
    free = ebm.minimize(model, seed=0).state
    clamp = [7, 2], (model.units == "binary") - free[[7, 2]]
    best = ebm.minimize(model, clamp=clamp, start=free, seed=0)
    assert (best.state[clamp[0]] == clamp[1]).all()
    assert best.energy == pytest.approx(lowest(model, clamp), abs=1e-12)


SIZES = {
    "whole": lambda rng: 1.0 * rng.integers(1, 4, 4),
    "real": lambda rng: rng.uniform(1, 2, 4),
    "nine-decades": lambda rng: rng.uniform(1, 2, 4) * 10 ** rng.uniform(0, 9),
}


@pytest.mark.parametrize("name", SIZES)
def test_a_planted_ground_state_is_found(name):
    model, ground = planted(16 if name == "nine-decades" else 32, SIZES[name])
    assert ebm.minimize(model, n_sweeps=1, seed=0).energy > ground * (1 - 1e-6)
    assert ebm.minimize(model, target=ground, seed=0).energy == pytest.approx(ground, rel=1e-13)


def test_a_large_ferromagnet_gets_long_anneals_and_keeps_no_domain_wall():
    ferro = ebm.Ising(ebm.lattice.square(200))
    assert ebm.minimize(ferro, target=-80_000, seed=0).energy == -80_000
    assert crowd_for(ferro, None, work=1e9).n_chains < crowd_for(ferro, None, work=1e12).n_chains
    assert crowd_for(ferro, 50, work=1e9).n_chains == 50


def test_a_tree_with_hubs_satisfies_every_bond():
    tree = ebm.edwards_anderson(nx.barabasi_albert_graph(1000, 1, seed=0), seed=0)
    ground = -abs(tree.couplings).sum() / 2
    assert ebm.minimize(tree, target=ground, seed=0).energy == pytest.approx(ground, rel=1e-13)


def test_a_dense_memory_ends_in_its_heaviest_pattern():
    patterns = np.random.default_rng(0).choice([-1, 1], (10, 300))
    best = ebm.minimize(ebm.Hopfield(np.vstack([patterns, patterns[:1]])), seed=0)
    assert abs(best.state @ patterns[0]) == 300


def test_an_rbm_matches_the_enumeration_of_its_hidden_layer():
    rng = np.random.default_rng(0)
    W, a, b = rng.normal(size=(200, 12)), rng.normal(size=200), rng.normal(size=12)
    hidden = np.array(list(itertools.product((0, 1), repeat=12)))
    ground = (-hidden @ b - np.maximum(a + hidden @ W.T, 0).sum(axis=1)).min()
    assert ebm.minimize(ebm.RBM.from_weights(W, a, b), seed=0).energy == pytest.approx(ground)


def test_a_huge_field_leaves_the_rest_as_precise_as_a_clamp():
    base = SMALL["glass"]
    pinned = ebm.Ising.from_couplings(base.couplings, base.fields - 1e30 * (np.arange(14) == 3))
    state = ebm.minimize(pinned, seed=0).state
    assert base.energy(state) == pytest.approx(lowest(base, ([3], [-1])), abs=1e-12)


def test_pairs_locked_by_strong_bonds_find_the_ground_state_of_their_weak_ones():
    weak, ground = planted(16, SIZES["real"])
    J = sparse.kron(weak.couplings, np.eye(2) / 2) + sparse.kron(np.eye(256), 1e6 * (1 - np.eye(2)))
    best = ebm.minimize(ebm.Ising.from_couplings(J), target=ground - 256e6, seed=0)
    assert weak.energy(best.state[::2]) == pytest.approx(ground, rel=1e-13)


def test_grafting_takes_the_better_side_of_each_cluster():
    ring = Pairwise(ebm.Ising(ebm.lattice.chain(12), h=0.1))
    first, second = np.ones((2, 12), np.int8)
    first[1:4] = second[7:10] = -1
    ring.graft(first, second)
    assert (first == 1).all()


@pytest.fixture
def sweeps(monkeypatch):
    """The temperatures and energies of all sweeps, while nothing is recombined."""
    advance, seen = CompiledChains.advance, []

    def spy(chains, T, keep, workers):
        batch = advance(chains, T, keep, workers)
        seen.extend(zip(T[: len(keep), 0], batch.energy.min(axis=1), strict=True))
        return batch

    monkeypatch.setattr(CompiledChains, "advance", spy)
    monkeypatch.setattr(Pairwise, "graft", lambda *arguments: None)
    monkeypatch.setattr("ebm.sampling.ground.search._SETUP", np.inf)
    return seen


def test_the_best_state_of_any_sweep_is_kept(sweeps, monkeypatch):
    # So hot that the last states are random, and worse than the best even after a descent.
    monkeypatch.setattr("ebm.sampling.ground.cooling.Cooling.at", lambda _, shares: 0 * shares + 30)
    monkeypatch.setattr(Pairwise, "descend", lambda *arguments: None)
    monkeypatch.setattr("ebm.sampling.ground.search._QUENCH", 1)
    model = frustrated(12)
    for seed in range(10):
        sweeps.clear()
        best = ebm.minimize(model, n_sweeps=3000, n_chains=1, seed=seed)
        assert best.energy - model.offset == pytest.approx(min(e for _, e in sweeps), abs=1e-5)


@pytest.mark.parametrize("slowdown", [1, 3])
def test_a_time_limit_is_used_and_the_longest_anneal_finishes(slowdown, sweeps, monkeypatch):
    """On a clock that counts sweeps, and that may run faster from the middle of the last anneal."""

    def now():
        return 1e-4 * (len(sweeps) + (slowdown - 1) * max(len(sweeps) - 6000, 0))

    monkeypatch.setattr(budget.Clock, "elapsed", property(lambda _: now()))
    ebm.minimize(glass(side=12), time_limit=1.0, n_chains=32, method="annealing", seed=0)
    assert 0.99 < now() < 1.1
    T = np.array([T for T, _ in sweeps])
    anneals = np.split(T, np.flatnonzero(np.diff(T) > T.max() / 4) + 1)
    longest = max(anneals, key=len)
    assert len(longest) > len(T) / 5
    assert longest.min() == 0


def test_a_time_limit_too_short_for_anything_still_gives_a_local_minimum():
    assert_local_minimum(glass(), ebm.minimize(glass(), time_limit=1e-9, seed=0))


def test_the_first_limit_reached_ends_the_search():
    assert ebm.minimize(glass(), time_limit=1e6, n_sweeps=300, seed=0).n_sweeps == 300
    assert ebm.minimize(glass(), time_limit=0.05, n_sweeps=10**12, seed=0).n_sweeps < 10**12


@pytest.mark.parametrize("name", ["glass", "binary", "binary-custom"])
def test_a_target_stops_the_search(name):
    model, clamp = SMALL[name], ([0], [1])
    ground = lowest(model, clamp)
    best = ebm.minimize(model, n_sweeps=500, target=ground, clamp=clamp, seed=0)
    assert best.energy == pytest.approx(ground, abs=1e-12)
    assert best.n_sweeps < 500
    assert ebm.minimize(model, target=ground, clamp=clamp, start=best.state).n_sweeps == 0
    assert ebm.minimize(model, n_sweeps=99, target=ground - 1e-6, clamp=clamp).n_sweeps == 99


def test_a_good_start_survives_a_poor_search():
    model = glass(side=8)
    good = ebm.minimize(model, n_sweeps=1000, seed=0)
    assert ebm.minimize(model, n_sweeps=9, seed=0).energy > good.energy
    starts = [np.ones(512), good.state]
    assert ebm.minimize(model, n_sweeps=9, start=starts, seed=0).energy <= good.energy


@pytest.mark.parametrize("method", ["auto", "tempering"])
@pytest.mark.parametrize(
    "model",
    [glass(side=12), glass("bimodal", 12), frustrated(150, units="binary")],
    ids=["gaussian", "bimodal", "dense"],
)
def test_threads_and_the_unit_of_energy_change_no_bit(model, method):
    def outcome(factor, threads, seed=0):
        W, b = model.couplings * factor, model.fields * factor
        scaled = ebm.BoltzmannMachine.from_weights(W, b, units=model.units)
        best = ebm.minimize(scaled, n_sweeps=2500, method=method, seed=seed, threads=threads)
        return best.state.tolist(), best.energy / factor, best.n_hits, best.n_sweeps

    assert outcome(1, 1) == outcome(2.0**60, 3) == outcome(2.0**-60, 2)


def test_the_result_is_frozen_prints_well_and_records_its_seed():
    best, other = (ebm.minimize(glass(side=8), n_sweeps=100) for _ in range(2))
    assert (ebm.minimize(glass(side=8), n_sweeps=100, seed=best.seed).state == best.state).all()
    assert (other.state != best.state).any()
    with pytest.raises(dataclasses.FrozenInstanceError):
        best.energy = 0
    assert not best.state.flags.writeable
    assert repr(ebm.Minimum(np.ones(4), -6.0, n_hits=2, n_attempts=3, n_sweeps=2000, seed=0)) == (
        "<Minimum: energy -6 (-1.5 per site), reached by 2 of 3 attempts in 2,000 sweeps>"
    )


def test_progress_shows_only_when_asked_for(capsys):
    ebm.minimize(glass(), n_sweeps=100)
    assert capsys.readouterr() == ("", "")
    ebm.minimize(glass(), time_limit=0.01, progress=True)
    assert "%|" in capsys.readouterr().err


def test_ctrl_c_stops_an_endless_search():
    ebm.minimize(glass(), n_sweeps=100)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ebm.minimize(glass(), n_sweeps=10**12)
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"time_limit": 0}, ValueError, "time_limit must be above 0 seconds, not 0"),
        ({"time_limit": np.nan}, ValueError, "time_limit holds nan"),
        ({"time_limit": "1s"}, TypeError, "time_limit must hold real numbers"),
        ({"n_sweeps": 0}, ValueError, "n_sweeps must be at least 1"),
        ({"n_sweeps": 1.5}, TypeError, "n_sweeps must be a whole number"),
        ({"target": [1, 2]}, ValueError, "target must be one number"),
        ({"method": "gibbs"}, ValueError, "'annealing' or 'tempering', not 'gibbs'"),
        ({"method": "tempering", "n_chains": 20}, ValueError, "n_chains=20 must be a multiple"),
        ({"start": [0, 1, 1]}, ValueError, r"Pass 2 \* start - 1"),
        ({"start": [1, 1]}, ValueError, "must have 3 units"),
        ({"clamp": ([3], [1])}, ValueError, "clamp names unit 3"),
        ({"clamp": ([0], [[1], [-1]])}, ValueError, "Call minimize for each row"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
    ],
)
def test_bad_input_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        ebm.minimize(ebm.Ising(ebm.lattice.chain(3)), **options)
