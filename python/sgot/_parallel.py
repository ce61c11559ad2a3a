"""Threads for work done by NumPy, SciPy and POT."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, *, slow: bool = False
) -> list[Result]:
    """The results in order.

    A library call cannot be interrupted, so `slow` ones run off the calling thread even when there
    is one of them. Ctrl-C then returns at once, and leaves them to finish unheeded.
    """
    if not slow and min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
