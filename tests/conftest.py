import os
import subprocess
import sys
import textwrap
from itertools import pairwise
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

os.environ["MPLBACKEND"] = "agg"
REPOSITORY = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("HEPFIT_TEST_DATA", REPOSITORY.parent / "shared" / "data"))


def pytest_addoption(parser):
    text = "fail if any test is skipped although the folder of real files is present"
    parser.addoption("--no-skips", action="store_true", help=text)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    is_strict = session.config.getoption("--no-skips") and REAL_DATA.is_dir()
    if is_strict and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFAILED: tests were skipped, and --no-skips allows none")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def real_data():
    """The folder of public ROOT, Parquet and NIST files, which is not part of the repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("no real files: set HEPFIT_TEST_DATA to their folder")
    return REAL_DATA.resolve()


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


@pytest.fixture
def events(tmp_path, monkeypatch):
    """The columns of events.root, which is in the working directory."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    columns = {
        "mass": random.normal(91, 3, 1000),
        "passed": random.random(1000) < 0.2,
        "pt": random.exponential(20, 1000),
    }
    with uproot.recreate("events.root") as file:
        file.mktree("t", {name: array.dtype for name, array in columns.items()}).extend(columns)
    return columns


@pytest.fixture
def config(events):
    """Writes a config, in which SAMPLE and HISTOGRAM stand for lines that are right."""

    def write(text, name="a.yaml"):
        text = textwrap.dedent(text).lstrip("\n")
        text = text.replace("SAMPLE", "samples: {s: {files: events.root}}")
        text = text.replace("HISTOGRAM", "{sample: s, value: mass, bins: 4, range: [70, 110]}")
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture(scope="session")
def write_root():
    """Writes the arrays as a TTree or an RNTuple, in ``parts`` baskets or clusters."""

    def call(path, arrays, kind="ttree", name="t", parts=1, **options):
        arrays = ak.Array(arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "w+b") as stream, uproot.recreate(stream, **options) as file:
            if kind == "ttree":
                tree = file.mktree(name, {key: arrays[key].type.content for key in arrays.fields})
            else:
                tree = file.mkrntuple(name, arrays.layout.form)
            edges = np.linspace(0, len(arrays), parts + 1).astype(int) if len(arrays) else []
            for start, stop in pairwise(edges):
                part = ak.to_packed(arrays[start:stop])
                tree.extend({key: part[key] for key in part.fields} if kind == "ttree" else part)
        return path

    return call


@pytest.fixture(scope="session")
def written_by_root():
    return REPOSITORY / "tests" / "data" / "readers" / "files"


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
