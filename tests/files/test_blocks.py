"""Zarr jobs, here and on a cluster."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from helpers import collection
from sgot._out_of_core import blocks
from sgot.cli import main

DATA = Path(__file__).parents[1] / "data"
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
    path, rename = tmp_path / "d.zarr", Path.replace

    def rename_until_full(draft, target):
        if len(chunks(path)) == 6:
            raise OSError(errno.ENOSPC, "No space left on device", str(draft))
        rename(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", rename_until_full)
        with pytest.raises(OSError, match=r"No space.*d\.zarr'$"):
            sgot.pairwise_to_zarr(X, path=path, block=16)
    assert not list(path.rglob("*.partial"))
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
    (next(path.glob("sgot/*")) / "left.partial").touch()
    assert_allclose(
        sgot.pairwise_to_zarr(many, path=path, block=20)[:], sgot.pairwise(many), atol=1e-14
    )
    assert not list(path.rglob("*.partial"))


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
    path = shutil.copytree(DATA / "format-1.zarr", tmp_path / "d.zarr")
    spectra = sgot.Spectra.from_arrays([[0], [1], [3]], right=np.ones((3, 1, 1)))
    stored = sgot.pairwise_to_zarr(spectra, path=path, block=2, eta=1)
    assert stored[:].tolist() == [[0, 1, 3], [1, 0, 2], [3, 2, 0]]


def test_two_jobs_that_start_together_never_mix(tmp_path):
    def run(path, eta):
        barrier.wait()
        return sgot.pairwise_to_zarr(X, path=path, block=32, eta=eta)[:]

    barrier, etas = threading.Barrier(2), (0.2, 0.8)
    with ThreadPoolExecutor(2) as pool:
        for attempt in range(15):
            path = tmp_path / f"{attempt}.zarr"
            jobs = {eta: pool.submit(run, path, eta) for eta in etas}
            (winner,) = (eta for eta in etas if jobs[eta].exception() is None)
            (loser,) = (jobs[eta] for eta in etas if eta != winner)
            assert isinstance(loser.exception(), FileExistsError)
            assert_allclose(zarr.open_array(path)[:], sgot.pairwise(X, eta=winner), atol=1e-14)


def test_two_runs_of_one_job_both_succeed(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        for attempt in range(8):
            path = tmp_path / f"{attempt}.zarr"
            runs = [pool.submit(sgot.pairwise_to_zarr, X, path=path, block=16) for _ in range(3)]
            for stored in [run.result() for run in runs]:
                assert_allclose(stored[:], sgot.pairwise(X), atol=1e-14)


@pytest.mark.parametrize("renames_before", range(5))
def test_a_job_that_wakes_in_anothers_store_writes_nothing(tmp_path, monkeypatch, renames_before):
    """It is suspended at the worst moment, with a finished draft about to be renamed."""
    path, rename, count = tmp_path / "d.zarr", Path.replace, itertools.count()

    def rename_after_a_pause(draft, target):
        if next(count) == renames_before:
            shutil.rmtree(path)
            sgot.pairwise_to_zarr(X, path=path, block=32, eta=0.8)
        rename(draft, target)

    monkeypatch.setattr(Path, "replace", rename_after_a_pause)
    with pytest.raises(FileNotFoundError, match=r"d\.zarr is no longer this job's store"):
        sgot.pairwise_to_zarr(X, path=path, block=32, eta=0.2)
    assert_allclose(zarr.open_array(path)[:], sgot.pairwise(X, eta=0.8), atol=1e-14)


DAMAGE = {
    "zeroed": lambda old, _: bytes(len(old)),
    "partly zeroed": lambda old, _: old[:40] + bytes(8) + old[48:],
    "one bit": lambda old, _: old[:9] + bytes([old[9] ^ 1]) + old[10:],
    "longer": lambda old, _: old + b"\0",
    "empty": lambda *_: b"",
    "from elsewhere": lambda _, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["c/1/1", "c/2/0", "sgot/*/0.1"])
def test_a_damaged_block_is_redone(tmp_path, damage, name):
    ours, theirs = tmp_path / "ours.zarr", tmp_path / "theirs.zarr"
    sgot.pairwise_to_zarr(X, path=ours, block=32)
    sgot.pairwise_to_zarr(X, path=theirs, block=32, eta=0.1)
    (file,), (other,) = ours.glob(name), theirs.glob(name)
    whole = file.read_bytes()
    file.write_bytes(DAMAGE[damage](whole, other.read_bytes()))
    assert_allclose(sgot.pairwise_to_zarr(X, path=ours, block=32)[:], sgot.pairwise(X), atol=1e-14)
    assert file.read_bytes() == whole


def test_zarr_itself_refuses_a_zeroed_chunk(tmp_path):
    stored = sgot.pairwise_to_zarr(X, path=tmp_path / "d.zarr", block=32)
    chunk = tmp_path / "d.zarr/c/0/1"
    chunk.write_bytes(bytes(chunk.stat().st_size))
    with pytest.raises(ValueError, match="checksum"):
        stored[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda _: "",
        lambda text: "\0" * len(text),
        lambda _: "[]",
        lambda text: text[:100],
        lambda text: text.replace("little", "big"),
        lambda text: text.replace("70", "60", 1),
        lambda text: text.replace('"/"', '"."'),
        lambda text: text.replace('"NaN"', "0"),
    ],
)
def test_damaged_metadata_is_named_and_costs_no_block(tmp_path, change):
    path = tmp_path / "d.zarr"
    sgot.pairwise_to_zarr(X, path=path, block=32)
    metadata, before = path / "zarr.json", chunks(path)
    metadata.write_text(change(metadata.read_text()))
    with pytest.raises(ValueError, match=r"d\.zarr is damaged.*Delete that one file"):
        sgot.pairwise_to_zarr(X, path=path, block=32)
    metadata.unlink()
    with pytest.raises(FileExistsError, match="other spectra or options"):
        sgot.pairwise_to_zarr(X, path=path, block=32, eta=0.1)
    assert_allclose(sgot.pairwise_to_zarr(X, path=path, block=32)[:], sgot.pairwise(X), atol=1e-14)
    assert chunks(path) == before


POINTS = np.array([0, 1, 3, 3, 7, 12, 20])
ON_A_LINE = sgot.Spectra.from_arrays(POINTS[:, None], right=np.ones((7, 1, 1)))
GAPS = np.abs(POINTS[:, None] - POINTS)


def resume_on_a_line(path):
    return sgot.pairwise_to_zarr(ON_A_LINE, path=path, block=3, eta=1)[:]


def contents(path):
    return {file: file.is_file() and file.read_bytes() for file in path.rglob("*")}


@pytest.mark.parametrize("name", ["format-1-finished.zarr", "format-2.zarr"])
def test_a_finished_store_is_only_read(tmp_path, name):
    path = shutil.copytree(DATA / name, tmp_path / "d.zarr")
    before = contents(path), chunks(path)
    assert_array_equal(resume_on_a_line(path), GAPS)
    assert (contents(path), chunks(path)) == before


@pytest.mark.parametrize(
    ("names", "change"),
    [
        (["0/1"], np.zeros_like),
        (["0/1", "1/0"], np.zeros_like),
        (["0/1", "1/0"], lambda values: values / 2),
        (["0/1", "1/0"], lambda values: np.where(values == 11, 0, values)),
        (["1/1"], lambda values: np.where(values == 5, 0, values)),
        (["1/1"], lambda values: values[:-1]),
        (["1/0"], lambda values: np.where(values == 11, 11.5, values)),
    ],
)
def test_a_damaged_block_of_format_1_is_redone(tmp_path, names, change):
    path = shutil.copytree(DATA / "format-1-finished.zarr", tmp_path / "d.zarr")
    for name in names:
        change(np.fromfile(path / "c" / name, "<f8")).tofile(path / "c" / name)
    before = chunks(path)
    assert_array_equal(resume_on_a_line(path), GAPS)
    redone = {file for file, stamp in before.items() if chunks(path)[file] != stamp}
    assert redone == {path / "c" / each for name in names for each in (name, name[::-1])}


def test_a_store_of_a_later_format_is_refused(tmp_path):
    metadata = shutil.copytree(DATA / "format-2.zarr", tmp_path / "d.zarr") / "zarr.json"
    metadata.write_text(metadata.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(ValueError, match="newer sgot"):
        resume_on_a_line(metadata.parent)


@pytest.mark.parametrize("sides", [(X[:0], None), (X[:1], None), (X[:0], Y), (X, Y[:0])])
def test_empty_and_single_collections(tmp_path, sides):
    for _ in "ab":
        stored = sgot.pairwise_to_zarr(*sides, path=tmp_path / "new/d.zarr")
        assert_array_equal(stored[:], sgot.pairwise(*sides))


ON_LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.mark.parametrize("adaptive", [False, True])
def test_a_cluster_without_workers_is_waited_for(tmp_path, adaptive):
    with (
        LocalCluster(n_workers=0, processes=False, protocol="tcp", **ON_LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        job = pool.submit(sgot.pairwise_to_zarr, X, path=tmp_path / "d", block=32, client=client)
        while not (cluster.scheduler.tasks or job.done()):
            time.sleep(0.01)
        if adaptive:
            cluster.adapt(minimum=0, maximum=1, interval="50ms")
        else:
            cluster.scale(1)
        assert_allclose(job.result(timeout=200)[:], sgot.pairwise(X), atol=1e-14)


@pytest.fixture
def client():
    with (
        LocalCluster(n_workers=2, processes=True, **ON_LOOPBACK) as cluster,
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


def test_workers_never_write_into_a_replaced_store(tmp_path, client):
    many, path = collection(400, 6, 4), tmp_path / "d.zarr"
    sgot.pairwise_to_zarr(many, path=tmp_path / "other.zarr", block=20, eta=0.1)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(sgot.pairwise_to_zarr, many, path=path, block=20, client=client)
        wait_for_chunks(path, 10)
        path.rename(tmp_path / "moved.zarr")
        (tmp_path / "other.zarr").rename(path)
        with pytest.raises(FileNotFoundError, match="no longer this job's store"):
            job.result(timeout=200)
    assert_allclose(zarr.open_array(path)[:], sgot.pairwise(many, eta=0.1), atol=1e-14)


def test_a_workers_error_reaches_the_caller(tmp_path, client):
    huge = sgot.Spectra.from_arrays([[0], [1e100]], right=np.ones((2, 1, 1)))
    with pytest.raises(ValueError, match="float32"):
        sgot.pairwise_to_zarr(huge, path=tmp_path / "d.zarr", dtype="f4", client=client)


def test_the_command_takes_a_scheduler(tmp_path, client, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(blocks, "part_of", None)  # so no block can run here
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


def test_a_store_in_single_precision(tmp_path, client):
    path = tmp_path / "d.zarr"
    stored = sgot.pairwise_to_zarr(X, path=path, block=16, precision="single", client=client)[:]
    assert 0 < np.abs(stored - sgot.pairwise(X)).max() < 1e-5
    with pytest.raises(FileExistsError, match="made with other precision"):
        sgot.pairwise_to_zarr(X, path=path, block=16)


@pytest.mark.parametrize("k", [3, 600])
def test_neighbours_on_a_cluster(tmp_path, monkeypatch, client, k):
    monkeypatch.chdir(tmp_path)
    many = collection(1300, 6, 4)
    for database in None, many[::2]:
        found = sgot.nearest(many, database, k=k, client=client)
        expected = sgot.nearest(many, database, k=k)
        assert_array_equal(found.indices, expected.indices)
        assert_allclose(found.distances, expected.distances, atol=1e-14)
    assert not list(tmp_path.iterdir())


def test_a_search_survives_a_killed_worker(client):
    many = collection(8000, 6, 4)
    victim = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(sgot.nearest, many, k=2, client=client)
        while not (any(client.processing().values()) or job.done()):
            time.sleep(0.001)
        os.kill(victim, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)
        assert_array_equal(job.result(timeout=200).indices, sgot.nearest(many, k=2).indices)
