import subprocess
import sys

import pytest

import ebm


def scan(folder, *options):
    command = [sys.executable, "-m", "ebm", "scan", "--size", "8", "--points", "3", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_scan_prints_estimates_beside_exact_values_and_saves_a_figure(tmp_path):
    (tmp_path / "ebm-scan.png").write_text("mine")
    done = scan(tmp_path, "--seed", "0")
    assert (done.returncode, done.stderr) == (0, "")
    rows = [line.split() for line in done.stdout.splitlines() if "±" in line]
    exact = ebm.exact.solve(ebm.Ising(ebm.lattice.square(8)), [1.6, 2.4, 3.2]).energy_per_site
    for row, truth in zip(rows, exact, strict=True):
        assert abs(float(row[1]) - truth) < 4.5 * float(row[3])
        assert float(row[4]) == pytest.approx(truth, abs=1e-5)
    assert (tmp_path / "ebm-scan.png").read_text() == "mine"
    assert (tmp_path / "ebm-scan-2.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--t-min", "-1"], "--t-min"),
        (["--plot", "old.png"], "--force"),
        (["--plot", "nowhere/new.png"], "does not exist"),
        (["--plot", "new.txt"], "image type"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, options, message):
    (tmp_path / "old.png").write_text("mine")
    done = scan(tmp_path, *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
