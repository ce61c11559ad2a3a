"""Runs the blocks of a matrix on a Dask cluster."""

from collections.abc import Iterator
from typing import Any

from sgot._distance.batches import Comparison
from sgot._distance.options import Metric
from sgot._out_of_core.block_store import BlockStore
from sgot._out_of_core.computing import compute_block
from sgot._out_of_core.layout import Block, Layout
from sgot._spectrum.spectra import Spectra


def run_on_cluster(
    client: Any, job: Comparison, store: BlockStore, blocks: list[Block], threads: int
) -> Iterator[None]:
    """Yields once for each block that is finished.

    Operators sent to a worker die with it, and so do the tasks that need them. The caller runs
    those blocks again.
    """
    from distributed import KilledWorker, as_completed

    layout = store.layout
    rows, columns = {i for i, _ in blocks}, {j for _, j in blocks}
    ours = _scatter(client, job.x, layout, rows | columns if layout.symmetric else rows)
    theirs = ours if layout.symmetric else _scatter(client, job.columns, layout, columns)
    settings = job.metric, job.shortcuts, threads
    tasks = [
        client.submit(_run_block, store, (i, j), ours[i], theirs[j], *settings, pure=False)
        for i, j in blocks
    ]
    try:
        for task in as_completed(tasks, loop=client.loop):
            if task.status == "finished":
                yield
            elif task.status == "error" and not isinstance(task.exception(), KilledWorker):
                task.result()
    finally:
        client.cancel(tasks)


def _run_block(
    store: BlockStore,
    block: Block,
    rows: Spectra,
    columns: Spectra,
    metric: Metric,
    shortcuts: bool,
    threads: int,
) -> None:
    part = Comparison(rows, None if store.layout.is_diagonal(block) else columns, metric, shortcuts)
    compute_block(store, block, part, threads)


def _scatter(client: Any, spectra: Spectra, layout: Layout, indices: set[int]) -> dict[int, Any]:
    """Dask then copies a part to a worker when that first needs it, and keeps it there."""
    order = sorted(indices)
    futures: list[Any] = []
    while len(futures) < len(order):
        batch = order[len(futures) :][: _wait_for_workers(client)]  # one part for each worker
        parts = [Spectra._of(spectra[layout.span(k)]._operators) for k in batch]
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
