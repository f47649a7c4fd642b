import shutil
import subprocess
import sys
from pathlib import Path

import ebm
from ebm.kernels import advance, graphs, series

PROBE = """
import ebm
from ebm.kernels.advance import advance
spin = ebm.Ising(ebm.lattice.chain(1), h=1.0)
run = ebm.sample(spin, 0.01, n_sweeps=1, warmup=0, n_chains=1)
print(run.states[0, 0], len(advance.stats.cache_hits), len(advance.stats.cache_misses))
"""


def test_nothing_compiles_after_the_first_model():
    kernels = advance.advance, advance.read_units, graphs.reorder_rows, series.accumulate
    counts = set()
    for seed in range(100):
        glass = ebm.edwards_anderson(ebm.lattice.cubic(3 + seed % 3), seed=seed)
        run = ebm.sample(glass, 2.0, n_sweeps=8 + seed, warmup=seed % 2, n_chains=1 + seed)
        assert run.states.shape == (1 + seed, glass.n_units)
        counts.add(tuple(len(kernel.signatures) for kernel in kernels))
    assert len(counts) == 1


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
    helper = tmp_path / "ebm/kernels/streams.py"
    helper.write_text(helper.read_text().replace("field > logistic(bits) *", "0.0 > field *"))
    assert probe() == ["-1", "0", "1"]
