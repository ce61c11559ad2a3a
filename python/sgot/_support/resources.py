"""The processors and memory that this process may use."""

import functools
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sgot._support import cgroups, checks

_NEGLIGIBLE_BYTES = 64 << 20
_MOST_THREADS = 4096
# Counting takes longer than a small job, yet a process may be given other processors as it runs.
_RECOUNT_SECONDS = 1.0


@functools.lru_cache(maxsize=1)
def _count_processors(_process: int, _period: float) -> int:
    from joblib import cpu_count

    return math.ceil(min(cpu_count(), cgroups.processor_quota()))


def count_threads(threads: int | None) -> int:
    """`threads`, or else the usable processors, capped by OMP_NUM_THREADS."""
    if threads is not None:
        return min(checks.count("threads", threads), _MOST_THREADS)
    usable = _count_processors(os.getpid(), time.monotonic() // _RECOUNT_SECONDS)
    requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cap = int(requested) if requested.isdecimal() else 0
    return min(usable, cap or _MOST_THREADS)


def require_memory(size: float, what: str, way_out: str) -> None:
    """Refuses a job whose `size` in bytes does not fit, before any work is done."""
    if size < _NEGLIGIBLE_BYTES:
        return
    import psutil

    available = min(psutil.virtual_memory().available, cgroups.memory_left())
    if size > available:
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, but {available / 1e9:,.1f} GB of memory is "
            f"available. {way_out}"
        )


class _SerialBlas:
    """Holds BLAS to one thread while any of our calls runs threads of its own over it.

    A limit on the whole process is set by the first of several overlapping calls, and lifted by the
    last. A limit on one thread is each call's own affair.
    """

    def __init__(self) -> None:
        self._reset()
        self._no_library: Any = None
        self._process_wide: list[Any] = []
        self._per_thread: list[Any] = []
        self._earlier_counts: dict[Any, int] = {}
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._no_library is None:
                self._find_libraries()
            own_counts = self._limit(self._per_thread)
            if self._users == 0:
                self._earlier_counts = self._limit(self._process_wide)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                self._restore(own_counts)
                if self._users == 0:
                    self._restore(self._earlier_counts)

    def _find_libraries(self) -> None:
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS for the controller to find)
        from threadpoolctl import ThreadpoolController

        controller = ThreadpoolController().select(user_api="blas")
        for library in controller.lib_controllers:
            kind = library.internal_api, getattr(library, "threading_layer", None)
            is_per_thread = kind[0] == "mkl" or kind == ("openblas", "openmp")
            (self._per_thread if is_per_thread else self._process_wide).append(library)
        self._no_library = controller.select(user_api=[])

    def _limit(self, libraries: list[Any]) -> dict[Any, int]:
        """Gives the thread counts that it changed."""
        counts = {each: count for each in libraries if (count := each.num_threads) not in (1, None)}
        self._set(dict.fromkeys(counts, 1))
        return counts

    def _restore(self, counts: dict[Any, int]) -> None:
        # A count other than 1 is one that the user has set since.
        self._set({each: count for each, count in counts.items() if each.num_threads == 1})

    def _set(self, counts: dict[Any, int]) -> None:
        # Once a thread has set a limit, threadpoolctl ignores every other thread until that one
        # leaves a `with` block. This block has nothing of its own to restore.
        if counts:
            with self._no_library.limit():
                for library, count in counts.items():
                    library.set_num_threads(count)


serial_blas = _SerialBlas()
