"""Threads, interrupts, forks and instruction sets."""

import _thread
import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sgot
from helpers import SOLVERS, collection, run_python
from sgot._native import core


def whole_pipeline(threads, solver="auto"):
    series = np.random.default_rng(0).standard_normal((120, 60, 2)).cumsum(axis=1)
    X = sgot.fit_many(series, threads=threads)
    keywords = {"threads": threads, "solver": solver}
    parts = (
        sgot.pairwise(X, **keywords),
        sgot.paired(X, X[::-1], **keywords),
        *sgot.nearest(X, k=3, **keywords),
    )
    return np.concatenate([part.ravel() for part in parts])


@pytest.mark.parametrize("solver", SOLVERS)
def test_results_do_not_depend_on_the_thread_count(solver):
    assert_array_equal(whole_pipeline(5, solver), whole_pipeline(1, solver))


def test_calls_from_several_python_threads():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(whole_pipeline, [2] * 8))
    assert_array_equal(results, [whole_pipeline(1)] * 8)


@pytest.mark.skipif(sys.platform != "linux", reason="fork is the default only on Linux")
def test_a_call_after_fork():
    expected = whole_pipeline(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(whole_pipeline, [2]).get(timeout=120), expected)


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("job", [*SOLVERS, "fit", "matrices"])
def test_ctrl_c_stops_a_job_that_would_take_hours(job, threads):
    X = collection(100, 500, 8)[np.arange(300_000) % 100]
    sgot.distance(X[0], X[1], solver="pot")  # so that the interrupt does not land in an import
    noise = np.random.default_rng(0).standard_normal((300, 300))
    sgot.fit(noise[0])
    jobs = {
        "fit": lambda: sgot.fit_many([noise[:, :2]] * 50_000, window=140, threads=threads),
        "matrices": lambda: sgot.Spectra.from_matrices(
            np.broadcast_to(noise, (50_000, 300, 300)), dt=1, rank=2, threads=threads
        ),
    }
    run = jobs.get(job, lambda: sgot.nearest(X, solver=job, threads=threads))
    threading.Timer(0.7, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        run()


def test_indices_past_two_to_the_31(tmp_path):
    count = 65_600
    values = np.arange(count)[:, None]
    X = sgot.Spectra.from_arrays(values, right=np.ones((count, 1, 1)))
    # A sparse file with enormous steps has the offsets of a huge matrix, without its work.
    file = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(2**31 + 2**28,))
    out = np.lib.stride_tricks.as_strided(file, (9, count), (2**30, 4))
    sgot.pairwise(X[:9], X, eta=1, out=out)
    assert_array_equal(file[2**31 : 2**31 + count], np.abs(values[:, 0] - 8))


@pytest.mark.slow
def test_more_than_two_to_the_31_pairs():
    count = 65_600
    X = sgot.Spectra.from_arrays(np.arange(count)[:, None], right=np.ones((count, 1, 1)))
    distances, indices = sgot.nearest(X, eta=1)
    assert (distances == 1).all()
    assert_array_equal(indices[1:, 0], np.arange(count - 1))


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(core.AVAILABLE) - {core.INSTRUCTION_SET}))
def test_the_other_instruction_sets(name):
    here = Path(__file__).parent
    files = [
        here / "test_agreement.py",
        here / "test_hard_cases.py",
        here / "test_shortcuts.py",
        here.parent / "estimation/test_agreement_of_fits.py",
    ]
    output = run_python(
        f"import sgot, pytest; sgot.show_config(); exit(pytest.main({list(map(str, files))}))",
        env=os.environ | {"SGOT_INSTRUCTION_SET": name},
    )
    assert f"instruction set {name}" in output
