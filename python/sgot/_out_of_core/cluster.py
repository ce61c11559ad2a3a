"""Runs the blocks of a matrix on a Dask cluster."""

from collections.abc import Iterator
from typing import Any

from sgot._distance.batches import Comparison
from sgot._out_of_core.block_store import BlockStore, compute_block
from sgot._spectrum.spectra import Spectra

# A cluster gets this many more tries after one in which no block was finished.
_FRUITLESS_ROUNDS = 2


def run_on_cluster(client: Any, job: Comparison, store: BlockStore, threads: int) -> Iterator[None]:
    """Operators sent to a worker die with it, so each round sends what its blocks need afresh."""
    from distributed import KilledWorker, as_completed

    fruitless = 0
    while blocks := store.missing():
        rows = {i for i, _ in blocks}
        columns = {j for _, j in blocks}
        ours = _scatter(client, job.x, store, rows | columns if store.symmetric else rows)
        theirs = ours if store.symmetric else _scatter(client, job.columns, store, columns)
        tasks = [
            client.submit(
                compute_block,
                store,
                (i, j),
                ours[i],
                theirs[j],
                job.shortcuts,
                threads,
                pure=False,
            )
            for i, j in blocks
        ]
        try:
            for task in as_completed(tasks):
                if task.status == "finished":
                    yield
                elif task.status == "error" and not isinstance(task.exception(), KilledWorker):
                    task.result()
        finally:
            client.cancel(tasks)
        fruitless = fruitless + 1 if len(store.missing()) == len(blocks) else 0
        if fruitless > _FRUITLESS_ROUNDS:
            raise RuntimeError(
                f"the cluster finishes none of the {len(blocks)} remaining blocks of {store.path}; "
                "its workers may be running out of memory, or writing to another disk"
            )


def _scatter(client: Any, spectra: Spectra, store: BlockStore, indices: set[int]) -> dict[int, Any]:
    """Dask then copies a part to a worker when that first needs it, and keeps it there."""
    order, workers = sorted(indices), max(1, len(client.nthreads()))
    futures: list[Any] = []
    for start in range(0, len(order), workers):  # one part for each worker at a time
        parts = [spectra[store.span(k)]._operators for k in order[start : start + workers]]
        futures += client.scatter([Spectra._of(part) for part in parts], hash=False)
    return dict(zip(order, futures, strict=True))
