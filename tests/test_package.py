"""The package as a whole: imports, documented examples, notebooks and installs."""

import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    page: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES
}


def test_a_first_result_loads_no_heavy_library():
    program = "import ebm, sys; ebm.sample(ebm.RBM(2, 2), 1.0); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"jax", "matplotlib", "netket", "networkx", "pandas"} & set(loaded)


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLES[page]], ids=lambda p: p.name)
def test_documented_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLES[page]), page.name, "exec"), {})


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.name)
def test_notebooks_run_and_draw(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not any("Warning" in output.get("text", "") for output in outputs)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_scans_outside_the_checkout(source, tmp_path):
    if source == "git":
        if not ((ROOT / ".git").exists() and shutil.which("git")):
            pytest.skip("needs a git checkout")
        target = f"git+{ROOT.as_uri()}"
    else:
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, ROOT], check=True)
        target = next(tmp_path.glob("*.whl"))
    venv.create(tmp_path / "env", with_pip=True)
    subprocess.run([tmp_path / "env/bin/pip", "install", "--quiet", target], check=True)
    table = subprocess.check_output([tmp_path / "env/bin/ebm", "scan"], cwd=tmp_path, text=True)
    assert table.count(" yes\n") == 17
    assert (tmp_path / "ebm-scan.png").stat().st_size > 10_000


def test_every_public_name_is_there_on_first_use():
    program = "import ebm; assert set(ebm.__all__) <= set(dir(ebm)); from ebm import *"
    subprocess.run([sys.executable, "-c", program], check=True)
