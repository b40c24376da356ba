"""Real scheduler and worker processes on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest

from hepfit.core.errors import HepfitError
from hepfit.data.engine import Engine, cluster
from hepfit.data.sample import Sample

distributed = pytest.importorskip("distributed")


class Processes(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, *arguments, without_hepfit=False):
        environment = os.environ | {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "false"}
        if without_hepfit:  # as if it were not installed
            (self.folder / "hidden").mkdir(exist_ok=True)
            (self.folder / "hidden" / "hepfit.py").write_text(
                "raise ModuleNotFoundError(\"No module named 'hepfit'\")"
            )
            environment["PYTHONPATH"] = str(self.folder / "hidden")
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        log = self.enter_context((self.folder / "log").open("a"))
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *local],
            cwd=self.folder,
            env=environment,
            stdout=log,
            stderr=log,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def scheduler(self):
        file = self.folder / "scheduler.json"
        process = self.start(
            "scheduler", "--port", 0, "--scheduler-file", file, without_hepfit=True
        )
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        return process, json.loads(file.read_text())["address"]

    def worker(self, address, **options):
        arguments = ["--nthreads", 2, "--no-nanny", "--local-directory", self.folder]
        return self.start("worker", address, *arguments, **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A scheduler that lacks hepfit, one worker, and a client."""
    with Processes(tmp_path_factory.mktemp("dask")) as processes:
        _, address = processes.scheduler()
        processes.worker(address)
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=120)
            yield processes, address, client


def assert_as_local(engine, sample, kit):
    requests = [kit.histogram(cuts=("score > 0.3",)), kit.kept()]
    (jets, kept), summary = engine.fill(sample, requests)
    (local_jets, local_kept), local_summary = Engine(cache=False).fill(sample, requests)
    for field in ("values", "variances"):
        remote, local = (getattr(one.sums.freeze(), field) for one in (jets, local_jets))
        np.testing.assert_allclose(remote, local, rtol=1e-12)
    np.testing.assert_array_equal(kept.sums.arrays()["value"], local_kept.sums.arrays()["value"])
    assert summary.files == local_summary.files
    assert [one.path for one in summary.skipped] == [one.path for one in local_summary.skipped]
    assert summary.sum_of_weights == pytest.approx(local_summary.sum_of_weights, rel=1e-12)


def test_results_equal_the_local_ones_and_are_cached(running, files, kit, monkeypatch):
    _, address, client = running
    monkeypatch.chdir(os.path.dirname(files[0][0]))  # the workers are elsewhere
    monkeypatch.setattr(cluster, "MIN_BATCH", 3)
    sample = Sample("*.root", cut="met > 5", weight="w")
    calls = []
    note = lambda *call: calls.append(call)  # noqa: E731
    assert_as_local(Engine(scheduler=address, chunk_entries=100, progress=note), sample, kit)
    assert calls[-1] == ("reading events", 6, 6)  # the longest file is split in two
    calls.clear()
    assert_as_local(Engine(client=client, progress=note), sample, kit)
    assert not calls
    assert client.status == "running"
    wait_until(lambda: not any(client.has_what().values()))


def test_a_bad_file_is_skipped_or_named(running, kit, tmp_path):
    for seed in range(6):
        kit.write(tmp_path / f"{seed}.root", 300, seed)
    kit.damage(tmp_path / "2.root", "score")
    engine = Engine(client=running[2], chunk_entries=50)
    assert_as_local(engine, Sample(tmp_path / "*.root", on_bad_file="skip"), kit)
    with pytest.raises(HepfitError, match=r"2\.root is damaged"):
        engine.fill(Sample(tmp_path / "*.root"), [kit.histogram("score")])


def test_map_runs_on_the_workers(running):
    answers = Engine(client=running[2]).map(lambda n: (n * n, os.getpid()), range(9))
    assert [square for square, _ in answers] == [n * n for n in range(9)]
    assert os.getpid() not in {pid for _, pid in answers}


def test_a_file_that_workers_cannot_see_is_not_skipped(running, kit, tmp_path):
    for name in "ab":
        kit.write(tmp_path / f"{name}.root", 10)
    sample = Sample(tmp_path / "*.root", on_bad_file="skip")
    with Engine(client=running[2]) as engine:
        engine.check(sample, [kit.kept()])
        (tmp_path / "b.root").unlink()
        with pytest.raises(HepfitError, match=r"worker on .* cannot see .*b\.root"):
            engine.fill(sample, [kit.kept()])


def test_a_worker_killed_in_mid_run_changes_nothing(running, kit, tmp_path):
    processes, address, client = running
    for seed in range(30):
        kit.write(tmp_path / f"{seed}.root", 40, seed)
    (survivor,) = client.nthreads()
    victim = processes.worker(address)
    client.wait_for_workers(2, timeout=120)
    # The survivor is kept busy until the other has results that die with it.
    release = distributed.Event("release", client)
    busy = client.map(lambda _: distributed.Event("release").wait(120), range(2), workers=survivor)

    def kill(what, done, total):
        if done >= 3 and victim.poll() is None:
            victim.kill()
            victim.wait()
            release.set()

    engine = Engine(client=client, progress=kill)
    assert_as_local(engine, Sample(tmp_path / "*.root", weight="w"), kit)
    assert victim.returncode is not None
    assert all(client.gather(busy))


def test_no_workers_a_worker_without_hepfit_and_a_lost_scheduler(tmp_path, files, kit, monkeypatch):
    with Processes(tmp_path) as processes:
        scheduler, address = processes.scheduler()
        with Engine(scheduler=address) as engine:
            fill = partial(engine.fill, Sample(files[0]), [kit.kept()])
            with monkeypatch.context() as patch:
                patch.setattr(cluster, "IDLE_SECONDS", 0.2)
                with pytest.raises(HepfitError, match="has had no worker"):
                    fill()
            worker = processes.worker(address, without_hepfit=True)
            with pytest.raises(HepfitError, match=r"No module named 'hepfit'.*Install hepfit"):
                fill()
            worker.kill()
            worker.wait()
            engine.progress = lambda *_: scheduler.kill()
            with pytest.raises(HepfitError, match="scheduler is lost"):
                fill()


def test_an_unreachable_scheduler_is_named(files, kit, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        engine = Engine(scheduler=address)
        assert engine.check(Sample(files[0]), [kit.kept()]) == [[]]
        with pytest.raises(HepfitError, match=f"cannot reach a Dask scheduler at {address}"):
            engine.fill(Sample(files[0]), [kit.kept()])
