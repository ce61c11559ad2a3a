"""Zarr jobs, here and on a cluster."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import sgot
from helpers import collection
from sgot._out_of_core import blocks
from sgot.cli import main

X, Y = collection(70, 6, 4), collection(45, 6, 3, seed=1)


def chunks(path):
    return {file: file.stat().st_mtime_ns for file in path.glob("c/*/*") if not file.suffix}


def wait_for_chunks(path, count):
    deadline = time.monotonic() + 120
    while len(chunks(path)) < count:
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("other", [None, Y, Y[:3]])
@pytest.mark.parametrize("options", [{}, {"eta": [0.1, 0.7], "dtype": "float32"}])
def test_blocks_add_up_to_the_matrix(tmp_path, other, options):
    stored = sgot.pairwise_to_zarr(X, other, path=tmp_path / "d.zarr", block=16, **options)
    expected = sgot.pairwise(X, other, **options)
    assert stored.dtype == expected.dtype
    assert_allclose(stored[:], expected, atol=1e-14)


def test_a_full_disk_leaves_nan_and_only_missing_blocks_are_redone(tmp_path, monkeypatch):
    path, write, budget = tmp_path / "d.zarr", zarr.Array.__setitem__, iter(range(6))

    def write_until_full(*arguments):
        if next(budget, None) is None:
            raise OSError("No space left on device")
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(zarr.Array, "__setitem__", write_until_full)
        with pytest.raises(OSError, match="No space"):
            sgot.pairwise_to_zarr(X, path=path, block=16)
    partial, expected = zarr.open_array(path)[:], sgot.pairwise(X)
    assert np.isfinite(partial).sum() == 6 * 16 * 16
    assert_allclose(partial[np.isfinite(partial)], expected[np.isfinite(partial)], atol=1e-14)

    (path / "c/0/0").write_bytes(b"cut short")
    before = chunks(path)
    assert_allclose(sgot.pairwise_to_zarr(X, path=path, block=16)[:], expected, atol=1e-14)
    redone = {file for file, stamp in before.items() if chunks(path)[file] != stamp}
    assert redone == {path / "c/0/0", path / "c/0/3"}


def test_a_killed_command_is_finished_by_the_library(tmp_path):
    many, path = collection(600, 6, 4), tmp_path / "d.zarr"
    many.save(tmp_path / "x.npz")
    command = [sys.executable, "-m", "sgot", "pairwise", "x.npz", "-o", "d.zarr", "--block", "20"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        wait_for_chunks(path, 5)
        process.kill()
    assert np.isnan(zarr.open_array(path)[:]).any()
    assert_allclose(
        sgot.pairwise_to_zarr(many, path=path, block=20)[:], sgot.pairwise(many), atol=1e-14
    )


@pytest.mark.parametrize(
    "change", [{"X": X[::-1]}, {"Y": X}, {"eta": 0.1}, {"p": 2}, {"block": 8}, {"dtype": "f4"}]
)
def test_a_store_of_another_job_is_refused(tmp_path, change):
    job = {"X": X, "path": tmp_path / "d.zarr", "block": 32}
    sgot.pairwise_to_zarr(**job)
    before = chunks(job["path"])
    with pytest.raises(FileExistsError, match=f"other {next(iter(change))}"):
        sgot.pairwise_to_zarr(**job | change)
    assert chunks(job["path"]) == before


def test_other_data_is_never_overwritten(tmp_path):
    zarr.create_array(tmp_path / "array", data=np.ones(3))
    (tmp_path / "file").write_text("precious")
    for path in tmp_path / "array", tmp_path / "file", tmp_path:
        with pytest.raises(FileExistsError, match="not one of sgot's"):
            sgot.pairwise_to_zarr(X, path=path)
    assert zarr.open_array(tmp_path / "array")[:].sum() == 3


def test_store_version_1_is_resumed(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "data/format-1.zarr", tmp_path / "d.zarr")
    spectra = sgot.Spectra.from_arrays([[0], [1], [3]], right=np.ones((3, 1, 1)))
    stored = sgot.pairwise_to_zarr(spectra, path=path, block=2, eta=1)
    assert stored[:].tolist() == [[0, 1, 3], [1, 0, 2], [3, 2, 0]]


@pytest.fixture
def client():
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, processes=True, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_operators_reach_each_worker_once(tmp_path, client):
    stored = sgot.pairwise_to_zarr(X, Y, path=tmp_path / "d.zarr", block=8, client=client)
    assert_allclose(stored[:], sgot.pairwise(X, Y), atol=1e-14)
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    received = Counter(
        (worker, key) for worker, log in logs.items() for e in log for key in e["keys"]
    )
    assert set(received.values()) == {1}


def test_a_job_survives_a_killed_worker(tmp_path, client):
    many, path = collection(400, 6, 4), tmp_path / "d.zarr"
    victim = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(sgot.pairwise_to_zarr, many, path=path, block=20, client=client)
        wait_for_chunks(path, 10)
        os.kill(victim, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        assert len(chunks(path)) < 400
        assert_allclose(job.result(timeout=200)[:], sgot.pairwise(many), atol=1e-14)


def test_a_workers_error_reaches_the_caller(tmp_path, client):
    huge = sgot.Spectra.from_arrays([[0], [1e100]], right=np.ones((2, 1, 1)))
    with pytest.raises(ValueError, match="float32"):
        sgot.pairwise_to_zarr(huge, path=tmp_path / "d.zarr", dtype="f4", client=client)


def test_the_command_takes_a_scheduler(tmp_path, client, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(blocks, "_run_here", None)
    X.save("x.npz")
    main(
        [
            "pairwise",
            "x.npz",
            "-o",
            "d.zarr",
            "--block",
            "32",
            "--scheduler",
            client.scheduler.address,
        ]
    )
    assert_allclose(zarr.open_array("d.zarr")[:], sgot.pairwise(X), atol=1e-14)
