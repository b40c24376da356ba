"""Without an extra, what needs it says which to install."""

import socket
import sys
import tomllib
from pathlib import Path

import pytest

import hepfit as hf

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
PLAIN = "SAMPLE\nhistograms: {h: HISTOGRAM}"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def reading(files):
    return lambda name, port: hf.check(
        name, set={"samples.s.files": files.replace("PORT", str(port))}
    )


@pytest.mark.parametrize(
    ("module", "extra", "use"),
    [
        ("h5py", "hdf5", reading("a.h5")),
        ("pyarrow.parquet", "parquet", reading("a.parquet")),
        ("aiohttp", "remote", reading("http://127.0.0.1:PORT/a.root")),
        ("fsspec_xrootd", "remote", reading("root://127.0.0.1:PORT//a.root")),
        ("distributed", "dask", lambda name, port: hf.run(name, client=object())),
        ("pandas", "pandas", lambda name, port: hf.run(name).histograms["h"].to_dataframe()),
        ("hepdata_lib", "hepdata", lambda name, port: hf.check(name, set={"exports": ["hepdata"]})),
    ],
)
def test_a_missing_extra_is_named(config, monkeypatch, port, module, extra, use):
    Path("a.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    Path("a.parquet").write_bytes(b"PAR1")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(hf.HepfitError, match=rf"pip install '\.\[{extra}\]'"):
        use(config(PLAIN), port)
    assert extra in PROJECT["optional-dependencies"]
