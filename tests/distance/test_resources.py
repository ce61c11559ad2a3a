"""Processors, memory and the threads of BLAS."""

import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

import sgot
from sgot._support import cgroups, resources

MB = 1_000_000


@pytest.fixture
def groups(monkeypatch, tmp_path):
    """Lays out control groups from the process's membership and their files' contents."""

    def lay_out(membership, files):
        for name, text in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        resources._count_processors.cache_clear()

    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    yield lay_out
    resources._count_processors.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, 4),
        ("0::/job", {"other/cpu.max": "100000 100000"}, 8),
        ("2:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": 30, "cpu/a/cpu.cfs_period_us": 10}, 3),
        ("2:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": -1, "cpu/a/cpu.cfs_period_us": 10}, 8),
    ],
)
def test_the_default_thread_count(monkeypatch, groups, membership, files, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    groups(membership, files)
    assert resources.count_threads(None) == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
    assert (resources.count_threads(None), resources.count_threads(5)) == (2, 5)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job/step",
            {
                "slurm/job/step/memory.max": "max",
                "slurm/job/memory.max": 500 * MB,
                "slurm/job/memory.current": 450 * MB,
                "slurm/job/memory.stat": f"active_file {20 * MB}\ninactive_file {30 * MB}",
                "slurm/memory.max": 900 * MB,
            },
        ),
        (
            "4:memory:/slurm/job\n1:cpu:/\n0::/",
            {
                "memory/slurm/job/memory.limit_in_bytes": 500 * MB,
                "memory/slurm/job/memory.usage_in_bytes": 450 * MB,
                "memory/slurm/job/memory.stat": f"inactive_file 0\ntotal_inactive_file {50 * MB}",
            },
        ),
        ("0::/not/visible/in/a/container", {"memory.max": 100 * MB}),
    ],
)
def test_a_groups_memory_is_its_limit_less_what_is_in_use(groups, membership, files):
    groups(membership, files)
    resources.require_memory(99 * MB, "This", "")
    spectra = sgot.Spectra.from_arrays(np.zeros((3600, 1)), right=np.ones((3600, 1, 1)))
    with pytest.raises(MemoryError, match=r"but 0\.1 GB"):
        sgot.pairwise(spectra)


def blas_threads():
    return {
        each["num_threads"]
        for each in threadpool_info()
        if each["user_api"] == "blas" and each.get("threading_layer") == "pthreads"
    }


@pytest.fixture
def three_blas_threads():
    """Set by a thread that then ends, so that no thread is in control of the limit."""

    def in_passing_thread(function):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()

    if not blas_threads():
        pytest.skip("this BLAS has no limit for the whole process")
    limits = in_passing_thread(lambda: threadpool_limits(3, "blas"))
    yield
    in_passing_thread(limits.restore_original_limits)


def under_own_limit():
    with threadpool_limits(2, "blas"):
        sgot.Spectrum.from_matrix(np.eye(2) / 2, dt=1)
        return blas_threads()


@pytest.mark.usefixtures("three_blas_threads")
def test_blas_is_restored_when_the_first_call_ends_first():
    entered, release = threading.Event(), threading.Event()

    def first_call():
        with resources.serial_blas():
            entered.set()
            release.wait()

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(first_call)
        entered.wait()
        with resources.serial_blas():
            release.set()
            first.result()
            assert blas_threads() == {1}
        assert blas_threads() == {3}
        assert under_own_limit() == pool.submit(under_own_limit).result() == {2}
    assert blas_threads() == {3}


@pytest.mark.usefixtures("three_blas_threads")
def test_overlapping_fits_leave_blas_as_it_was():
    series = np.random.default_rng(0).standard_normal((40, 200, 2)).cumsum(axis=1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda count: sgot.fit_many(series[:count]), range(10, 40, 2)))
        assert (blas_threads(), under_own_limit(), blas_threads()) == ({3}, {2}, {3})


def test_a_limit_on_one_thread_is_restored_by_that_thread():
    class PerThread(threading.local):
        num_threads = 4

        def set_num_threads(self, count):
            self.num_threads = count

    library, serial_blas = PerThread(), resources._SerialBlas()
    serial_blas._find_libraries()
    serial_blas._per_thread.append(library)
    held = serial_blas()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(held.__enter__).result()
        with serial_blas():
            pool.submit(held.__exit__, None, None, None).result()
            assert library.num_threads == 1
        assert library.num_threads == pool.submit(lambda: library.num_threads).result() == 4
