import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

import ebm
from ebm.kernels.advance import advance

PROBE = """
import ebm
from ebm.kernels.advance import advance
spin = ebm.Ising(ebm.lattice.chain(1), h=1.0)
run = ebm.sample(spin, 0.01, n_sweeps=1, warmup=0, n_chains=1)
print(run.states[0, 0], len(advance.stats.cache_hits), len(advance.stats.cache_misses))
"""


@pytest.mark.parametrize("disorder", ["gaussian", "bimodal"])
@pytest.mark.parametrize("call", [ebm.sample, ebm.temper])
def test_nothing_compiles_after_the_first_model(call, disorder):
    counts, kernels = set(), set()
    with event.install_recorder("numba:compile") as compilations:
        for seed in range(100):
            glass = ebm.edwards_anderson(ebm.lattice.cubic(4 + seed % 3 * 2), disorder, seed=seed)
            run = call(glass, np.geomspace(1, 2, 8), n_sweeps=8 + seed, warmup=seed % 2, n_chains=8)
            assert (run.states.shape, run.verdicts.shape) == ((8, 8, glass.n_units), (8,))
            counts.add((len(compilations.buffer), len(advance.signatures)))
            kernels.add(run._simulations[0].dynamics.kernel)
    assert len(counts) == len(kernels) == 1


@pytest.mark.slow
def test_a_new_process_hits_the_cache_until_a_helper_changes(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(ebm.__file__).parent, tmp_path / "ebm", ignore=ignored)

    def probe():
        return subprocess.check_output(
            [sys.executable, "-c", PROBE], cwd=tmp_path, text=True
        ).split()

    assert probe() == ["1", "0", "1"]
    assert probe() == ["1", "1", "0"]
    helper = tmp_path / "ebm/kernels/rules.py"
    helper.write_text(helper.read_text().replace("field > logistic(bits) *", "0.0 > field *"))
    assert probe() == ["-1", "0", "1"]
