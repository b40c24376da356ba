import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "agg"
REPOSITORY = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    """The folder of public ROOT, Parquet and NIST files, which is not part of the repository."""
    folder = Path(os.environ.get("HEPFIT_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real files: set HEPFIT_TEST_DATA to their folder")
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["HEPFIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in tmp_path."""

    def call(*arguments):
        command = [sys.executable, "-m", "hepfit", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return call


@pytest.fixture(scope="session")
def demo_files(tmp_path_factory):
    """A folder named hepfit-demo with the demo's ntuples and configs. Tests only read it."""
    from hepfit.demo import write_demo

    folder = tmp_path_factory.mktemp("demo") / "hepfit-demo"
    write_demo(folder)
    return folder
