"""Runs the blocks of a matrix on a Dask cluster."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sgot._distance.batches import Comparison
from sgot._out_of_core.layout import Block, Grid
from sgot._spectrum.spectra import Spectra

Result = TypeVar("Result")
Work = Callable[[Block, Comparison], Result]


def run_on_cluster(
    client: Any, job: Comparison, grid: Grid, blocks: list[Block], work: Work[Result]
) -> Iterator[tuple[Block, Result]]:
    """Yields each block that is finished, with what `work` gave for it.

    Operators sent to a worker die with it, and so do the tasks that need them. The caller runs
    those blocks again.
    """
    from distributed import KilledWorker, as_completed

    rows, columns = {i for i, _ in blocks}, {j for _, j in blocks}
    ours = _scatter(client, job.x, grid, rows | columns if grid.symmetric else rows)
    theirs = ours if grid.symmetric else _scatter(client, job.columns, grid, columns)
    run = partial(_run_block, work, job._replace(x=Spectra([]), y=None))
    tasks = {
        client.submit(
            run, (i, j), ours[i], None if grid.is_diagonal((i, j)) else theirs[j], pure=False
        ): (i, j)
        for i, j in blocks
    }
    try:
        for task in as_completed(tasks, loop=client.loop):
            block = tasks.pop(task)  # which lets the cluster forget the result
            with contextlib.suppress(KilledWorker, CancelledError):
                yield block, task.result()
    finally:
        client.cancel(list(tasks))


def _run_block(
    work: Work[Result], settings: Comparison, block: Block, rows: Spectra, columns: Spectra | None
) -> Result:
    return work(block, settings._replace(x=rows, y=columns))


def _scatter(client: Any, spectra: Spectra, grid: Grid, indices: set[int]) -> dict[int, Any]:
    """Dask then copies a part to a worker when that first needs it, and keeps it there."""
    order, everything = sorted(indices), np.arange(len(spectra))
    futures: list[Any] = []
    while len(futures) < len(order):
        batch = order[len(futures) :][: _wait_for_workers(client)]  # one part for each worker
        parts = [spectra._bare(everything[grid.span(k)]) for k in batch]
        try:
            futures += client.scatter(parts, hash=False)
        except TimeoutError:
            if client.nthreads():  # or else the last worker has just left, and another may come
                raise
    return dict(zip(order, futures, strict=True))


def _wait_for_workers(client: Any) -> int:
    """The number of workers, once there is one."""
    while not (count := len(client.nthreads())):
        # An adaptive cluster starts a worker only for a task, and sending data is not one.
        client.submit(int, pure=False).result()
    return count
