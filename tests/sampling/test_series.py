import numpy as np
import pytest

import ebm
from ebm.sampling import series
from tests.oracle import frustrated


@pytest.mark.parametrize("room", [2**17, 40])
def test_series_are_the_energies_of_evenly_spaced_states(room, monkeypatch):
    monkeypatch.setattr(series, "_PER_TEMPERATURE", room)
    model = frustrated(9, n_visible=5)
    run = ebm.sample(model, [1, 2], n_sweeps=7, warmup=0, n_chains=3, keep_every=1, seed=0)
    run = ebm.extend(ebm.extend(run, 50), 44)
    for kept, samples in zip(run.series, run.samples, strict=True):
        states = samples[:, kept.every - 1 :: kept.every]
        assert kept.energy == pytest.approx(model.energy(states), abs=1e-5)
        assert np.allclose(kept.magnetization, states[..., :5].mean(axis=-1))
        assert min(room // 2, 303) <= kept.energy.size <= room
