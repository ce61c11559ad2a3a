"""Timing, memory and the rows that the benchmarks report."""

import ctypes
import gc
import multiprocessing
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_LONG_SECONDS = 3


@dataclass(frozen=True)
class Settings:
    quick: bool  # tiny sizes, which only show that the benchmarks still run
    data: Path | None  # the folder of real data sets

    def size(self, full: int, least: int = 24) -> int:
        return min(full, max(least, full // 100)) if self.quick else full

    def best_time(self, action: Callable[[], object], budget: float = 1.0) -> float:
        """The least time of as many runs as fit the budget, and of two unless they are long."""
        start, best = time.perf_counter(), elapsed(action)
        if not self.quick and best < _LONG_SECONDS:
            best = min(best, elapsed(action))
            while time.perf_counter() - start < budget:
                best = min(best, elapsed(action))
        return best


class Figure(NamedTuple):
    """A ratio or share with its target, which it must reach or, if `at_most`, stay within."""

    value: float
    target: float | None = None
    at_most: bool = False
    unit: str = "x"

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        return self.value > self.target if self.at_most else self.value < self.target


@dataclass
class Row:
    case: str
    seconds: float | None  # per pair, series or call, as the table says
    error: float | None = None
    peak_mb: float | None = None
    figures: dict[str, Figure] = field(default_factory=dict)


def timed(action: Callable[..., object], *arguments: object) -> tuple[object, float]:
    start = time.perf_counter()
    result = action(*arguments)
    return result, time.perf_counter() - start


def elapsed(action: Callable[[], object]) -> float:
    return timed(action)[1]


def in_fresh_process(job: Callable[..., object], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def _status_mb(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def peak_of_process() -> float | None:
    return _status_mb("VmHWM") if sys.platform == "linux" else None


def with_peak_memory(action: Callable[[], object]) -> tuple[object, float | None]:
    """The result, and how far resident memory rose above its level before. Linux only."""
    if sys.platform != "linux":
        return action(), None
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_mb("VmRSS")
    result = action()
    return result, _status_mb("VmHWM") - before


_dgemm_rates: list[float] = []


def dgemm_rate() -> float:
    """The best flops per second of NumPy's matrix product so far; a slow spell would flatter us."""
    a, b = np.ones((2, 1000, 1000))
    out, runs = np.empty_like(a), 2 if _dgemm_rates else 30
    best = min(elapsed(lambda: np.matmul(a, b, out=out)) for _ in range(runs))
    _dgemm_rates.append(2 * len(a) ** 3 / best)
    return max(_dgemm_rates)
