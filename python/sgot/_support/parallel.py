"""Threads for work done by NumPy, SciPy and POT."""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_POLL_SECONDS = 0.1


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, *, slow: bool = False
) -> list[Result]:
    """The results in order.

    A library call cannot be interrupted, so `slow` ones run off the calling thread even when there
    is one of them. Ctrl-C then returns at once, and leaves them to finish unheeded.
    """
    if not slow and min(threads, len(items)) <= 1:
        return [function(item) for item in items]

    # No locks, since an interrupt inside concurrent.futures can leave one of its own held.
    indices, last = itertools.count(), len(items)
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}

    def work() -> None:
        while not failures and (index := next(indices)) < last:
            try:
                results[index] = function(items[index])
            except BaseException as error:
                failures[index] = error

    workers = [threading.Thread(target=work) for _ in range(min(threads, len(items)))]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(_POLL_SECONDS)
    finally:
        last = 0
    if failures:
        raise failures[min(failures)]
    return [results[index] for index in range(len(items))]
