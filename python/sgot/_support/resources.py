"""The processors and memory that this process may use."""

import functools
import math
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sgot._support import checks

_CGROUP = Path("/sys/fs/cgroup")
_NEGLIGIBLE_BYTES = 64 << 20
_MOST_THREADS = 4096


def _cgroup_numbers(*files: str) -> list[int]:
    """The numbers in a container's limit files; empty where there is no limit."""
    try:
        return [int(word) for file in files for word in (_CGROUP / file).read_text().split()]
    except (OSError, ValueError):
        return []


@functools.cache
def _cpu_quota() -> int:
    limit = _cgroup_numbers("cpu.max") or _cgroup_numbers(
        "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"
    )
    return math.ceil(limit[0] / limit[1]) if limit and limit[0] > 0 else _MOST_THREADS


def count_threads(threads: int | None) -> int:
    """`threads`, or else the usable processors, capped by OMP_NUM_THREADS."""
    if threads is not None:
        return min(checks.count("threads", threads), _MOST_THREADS)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cap = int(requested) if requested.isdecimal() else 0
    return min(usable or 1, _cpu_quota(), cap or _MOST_THREADS)


def require_memory(size: float, what: str, way_out: str) -> None:
    """Refuses a job whose `size` in bytes does not fit, before any work is done."""
    if size < _NEGLIGIBLE_BYTES:
        return
    import psutil

    container = _cgroup_numbers("memory.max") or _cgroup_numbers("memory/memory.limit_in_bytes")
    available = min([psutil.virtual_memory().available, *container])
    if size > available:
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, but {available / 1e9:,.1f} GB of memory is "
            f"available. {way_out}"
        )


class _SerialBlas:
    """Holds BLAS to one thread while any of our calls runs threads of its own over it."""

    def __init__(self) -> None:
        self._reset()
        self._controller: Any = None
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        # The limit is global, so overlapping calls must not restore it under each other.
        with self._lock:
            if self._controller is None:
                import scipy.linalg  # noqa: F401  (loads SciPy's BLAS for the controller to find)
                from threadpoolctl import ThreadpoolController

                self._controller = ThreadpoolController().select(user_api="blas")
            if self._users == 0:
                self._limit = self._controller.limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()


serial_blas = _SerialBlas()
