"""Removing unfinished files when the process is told to stop."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Schedulers and closing terminals send these, and by default they run no `finally` block.
_STOPPING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_SHELL_SIGNAL_STATUS = 128

# Each with the process that made it, since a forked child must leave its parent's alone.
_unfinished: dict[Path, int] = {}


@contextmanager
def removed_afterwards(path: Path) -> Iterator[None]:
    """Removes a file or folder when the block ends, even if SIGTERM ends it.

    A signal that the program handles or ignores is left to the program.
    """
    watched = []
    if threading.current_thread() is threading.main_thread():
        watched = [each for each in _STOPPING_SIGNALS if signal.getsignal(each) == signal.SIG_DFL]
    try:
        _unfinished[path] = os.getpid()
        for number in watched:
            signal.signal(number, _clean_up_and_stop)
        yield
    finally:
        _remove(path)
        del _unfinished[path]
        for number in watched:
            signal.signal(number, signal.SIG_DFL)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _clean_up_and_stop(number: int, _frame: object) -> None:
    for path, process in _unfinished.copy().items():
        if process == os.getpid():
            _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(_SHELL_SIGNAL_STATUS + number)  # a container's first process survives the signal
