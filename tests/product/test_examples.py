import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def folder(tmp_path, demo_files):
    (tmp_path / "hepfit-demo").symlink_to(demo_files)
    return tmp_path


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_shows_tables_and_one_image_per_plot(path, folder, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    shown = [output.get("data", {}) for cell in code for output in cell.outputs]
    assert any("<table" in data.get("text/html", "") for data in shown)
    plots = sum(cell.source.count("hf.plot.") for cell in code)
    assert sum("image/png" in data for data in shown) == plots > 0


def test_the_dask_script_prints_the_working_points(folder):
    command = [sys.executable, EXAMPLES / "on_dask.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "light rejection" in done.stdout
