"""Outputs that are interrupted, refused or written twice at once."""

import errno
import os
import signal
import subprocess
import sys
import weakref
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import sgot
from helpers import collection
from sgot._support.atomic import replacing
from sgot.cli import main

X = collection(5, 4, 2)
# Each stops for good in the middle of its output, and says so.
PAUSE = """
import sys, time, numpy, sgot, sgot.cli
def pause(*_, **__):
    print("writing", flush=True)
    while True:
        time.sleep(0.01)
numpy.savez = sgot.pairwise = pause
"""
WRITERS = {
    "out.npz": "sgot.load('x.npz').save('out.npz')",
    "out.npy": "sgot.cli.main('pairwise x.npz -o out.npy'.split())",
    "out.csv": "sgot.cli.main('pairwise x.npz -o out.csv'.split())",
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.save("x.npz")


@contextmanager
def paused_writer(output):
    command = [sys.executable, "-c", PAUSE + WRITERS[output]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "writing\n"
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("output", WRITERS)
def test_sigterm_leaves_no_draft(output):
    Path(output).write_text("an earlier result")
    with paused_writer(output) as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert sorted(os.listdir()) == [output, "x.npz"]
    assert Path(output).read_text() == "an earlier result"


def test_a_rerun_removes_a_dead_writers_draft_but_not_a_live_ones():
    command = ["pairwise", "x.npz", "-o", "out.npy"]
    with paused_writer("out.npy"):
        main(command)
        assert len(list(Path().glob(".sgot-*/out.npy"))) == 1
    main(command)
    assert sorted(os.listdir()) == ["out.npy", "x.npz"]


def test_two_writers_of_one_file_both_succeed():
    with replacing("out") as draft:
        draft.write_text("slow")
        X.save("out")
    assert Path("out").read_text() == "slow"


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_the_programs_signal_handler_is_kept(handler):
    previous = signal.signal(signal.SIGTERM, handler)
    X.save("out.npz")
    assert signal.signal(signal.SIGTERM, previous) == handler


def test_a_read_only_file_is_not_replaced():
    before = Path("x.npz").read_bytes()
    Path("x.npz").chmod(0o444)
    with pytest.raises(PermissionError, match=r"x\.npz: it is read-only"):
        X[:2].save("x.npz")
    assert Path("x.npz").read_bytes() == before


@pytest.mark.parametrize("failing", ["mkdir", "fsync", "replace"])
def test_errors_name_the_output(monkeypatch, failing):
    def fail(subject, *_, **__):
        names = [] if isinstance(subject, int) else [os.fspath(subject)]
        raise OSError(errno.ENOSPC, "No space left on device", *names)

    monkeypatch.setattr(os, failing, fail)
    with pytest.raises(OSError, match=r"No space left on device: 'out\.npz'$"):
        X.save("out.npz")
    assert os.listdir() == ["x.npz"]


@pytest.mark.parametrize("succeeds", [True, False])
def test_the_map_is_closed_before_its_file_is_moved_or_removed(monkeypatch, succeeds):
    """Windows refuses both on a mapped file."""
    maps, open_at_the_time, open_memmap = [], [], np.lib.format.open_memmap

    def watched_map(*arguments):
        array = open_memmap(*arguments)
        maps.append(weakref.ref(array.base))
        return array

    def watched(function):
        def call(path, *arguments, **keywords):
            if Path(path).name == "out.npy":
                open_at_the_time.extend(each() is not None for each in maps)
            return function(path, *arguments, **keywords)

        return call

    monkeypatch.setattr(np.lib.format, "open_memmap", watched_map)
    for name in "replace", "unlink":
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    sgot.Spectra.from_arrays([[0], [1e100]], right=np.ones((2, 1, 1))).save("x.npz")
    command = ["pairwise", "x.npz", "-o", "out.npy"]
    if succeeds:
        main(command)
    else:
        with pytest.raises(SystemExit):
            main([*command, "--dtype", "float32"])
    assert open_at_the_time == [False]
