"""Real servers on 127.0.0.1, which these tests start and stop."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

import hepfit as hf
from hepfit.data.readers import BadFileError, remote

pytest.importorskip("aiohttp")
VALUES = np.random.default_rng(1).random(3000).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests += 1
        name, _, query = self.path.lstrip("/").partition("?")
        path = server.folder / unquote(name)
        if query != server.query:
            self.send_error(403)
            return
        if server.requests in server.failing or not path.is_file():
            self.send_error(503 if path.is_file() else 404)
            return
        content = path.read_bytes()
        span = server.has_ranges and re.match(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        self.send_response(206 if span else 200)
        if span:
            self.send_header("Content-Range", f"bytes {span[1]}-{span[2]}/{len(content)}")
            content = content[int(span[1]) : int(span[2]) + 1]
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.failing, server.has_ranges = folder, 0, (), True
        server.query = ""
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def folder(tmp_path, write_root, monkeypatch):
    monkeypatch.setattr(remote, "RETRY_PAUSES", (0, 0))
    for kind in ("ttree", "rntuple"):
        write_root(tmp_path / "served" / f"{kind}.root", {"x": VALUES}, kind, parts=3)
    (tmp_path / "served" / "a.csv").write_text("\n".join(["x", *map(repr, VALUES)]))
    return tmp_path / "served"


@pytest.fixture
def server(folder):
    with serving(folder) as server:
        yield server


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("name", ["ttree.root", "rntuple.root", "a.csv"])
def test_http(server, read, name, has_ranges):
    server.has_ranges = has_ranges
    assert read(f"{server.url}/{name}", "x", 1100) == VALUES


@pytest.mark.parametrize("name", ["ttree.root", "rntuple.root", "a.csv"])
def test_a_signed_url_is_sent_as_it_stands(server, read, name):
    server.query = "Credential=a%2Fb%2fc&Signature=x%2By%3D%7E&at=12:00"
    (server.folder / name).rename(server.folder / f"my {name}")
    for written in ("my ", "my%20"):
        assert read(f"{server.url}/{written}{name}?{server.query}", "x") == VALUES


def test_a_failure_at_any_request_is_made_good(server, read):
    read(f"{server.url}/ttree.root", "x", 1100)
    for failing in range(1, server.requests + 1):
        server.requests, server.failing = 0, [failing]
        assert read(f"{server.url}/ttree.root", "x", 1100) == VALUES


def test_retries_are_bounded(server, read):
    server.failing = range(1000)
    with pytest.raises(BadFileError, match=r"ttree\.root after 3 attempts: 503"):
        read(f"{server.url}/ttree.root", "x")
    assert server.requests == 3


def test_a_missing_file_is_a_mistake_and_not_retried(server, read):
    with pytest.raises(hf.HepfitError, match="the server has no file") as caught:
        read(f"{server.url}/absent.root", "x")
    assert not isinstance(caught.value, BadFileError)
    assert server.requests == 1


def histogram_in_new_process(url, **environment):
    code = (
        "import sys, hepfit; print(hepfit.Sample(sys.argv[1]).histogram('x', bins=[0, 0.5]).sum())"
    )
    command = [sys.executable, "-c", code, url]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )


def test_https_needs_a_trusted_certificate(folder, read, tmp_path):
    authority = pytest.importorskip("trustme").CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with serving(folder, tls) as server:
        url = f"{server.url}/ttree.root"
        with pytest.raises(BadFileError, match="CERTIFICATE_VERIFY_FAILED"):
            read(url, "x")
        trusting = histogram_in_new_process(url, SSL_CERT_FILE=str(tmp_path / "authority.pem"))
    assert f"value={sum(value < 0.5 for value in VALUES)}," in trusting.stdout, trusting.stderr


@pytest.fixture
def xrootd(folder):
    pytest.importorskip("fsspec_xrootd")
    if not (program := shutil.which("xrootd")):
        pytest.skip("no xrootd server on PATH")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The server does not run as root, and another user cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        shutil.copytree(folder, f"{home}/served")
        with open(f"{home}/settings", "w") as settings:
            settings.write(f"all.export {home}/served r/o\nall.adminpath {home}\n")
            settings.write(f"all.pidpath {home}\nxrd.allow host localhost\n")
        user = ["-R", "nobody"] if os.geteuid() == 0 else []
        command = [program, "-p", str(port), "-I", "v4", "-c", f"{home}/settings", *user]
        with (
            open(f"{home}/log", "w+") as log,
            subprocess.Popen(command, cwd=home, stdout=log, stderr=log) as process,
        ):
            try:
                for _ in range(300):
                    if "initialization completed" in (text := Path(log.name).read_text()):
                        break
                    assert process.poll() is None, text
                    time.sleep(0.1)
                yield f"root://127.0.0.1:{port}/{home}/served"
            finally:
                process.kill()


def test_xrootd(xrootd, read):
    assert read(f"{xrootd}/*.root", "x", 1100) == VALUES * 2
    assert read(f"{xrootd}/a.csv", "x") == VALUES
    with pytest.raises(hf.HepfitError, match="the server has no file"):
        read(f"{xrootd}/absent.root", "x")
    with pytest.raises(hf.HepfitError, match="no file matches"):
        read(f"{xrootd}/absent*.root", "x")


@pytest.mark.parametrize("scheme", ["http", "root"])
def test_a_server_that_is_down_is_given_up(folder, read, scheme):
    pytest.importorskip("fsspec_xrootd")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(BadFileError, match="after 3 attempts"):
            read(f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}//a.root", "x")
