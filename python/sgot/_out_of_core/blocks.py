"""Distance matrices computed block by block into Zarr, here or on a Dask cluster."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from sgot._distance.batches import Comparison, output_dtype
from sgot._distance.options import Options
from sgot._out_of_core.block_store import Block, BlockStore, compute_block
from sgot._out_of_core.cluster import run_on_cluster
from sgot._spectrum.spectra import Collection
from sgot._support import checks
from sgot._support.progress import Progress
from sgot._support.resources import count_threads, require_memory

if TYPE_CHECKING:
    import zarr


def pairwise_to_zarr(
    X: Collection,
    Y: Collection | None = None,
    *,
    path: str | os.PathLike[str],
    block: int = 2048,
    dtype: DTypeLike = np.float64,
    client: Any = None,
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> "zarr.Array[Any]":
    """`pairwise` into a Zarr array on disk, in memory that does not grow with the matrix.

    After any interruption, the same call finishes the missing blocks; until then they read as NaN.
    A store that was made from other spectra or options is refused and left as it is.

    Parameters
    ----------
    path : str or path
        The store's folder, on a local or network file system.
    block : int
        The side of a block, which is also the array's chunk.
    client : dask.distributed.Client, optional
        Run the blocks on this cluster, whose workers must see the same `path`. Each task uses
        `threads`, here 1 by default.

    The other parameters are those of `pairwise`.

    Returns
    -------
    The finished array, opened for reading.
    """
    import zarr

    if "://" in str(path):
        raise ValueError(f"path must be on a local or network file system, not the URL {path}")
    job = Comparison.of(X, Y, options, solver, stack=True)
    side = min(checks.count("block", block), max(1, *job.shape))
    threads = count_threads(1 if client is not None and threads is None else threads)
    store = BlockStore(
        Path(path).absolute(), job.shape, side, job.y is None, job.metric, output_dtype(dtype)
    )
    require_memory(4 * store.chunk_bytes, f"A block of side {side:,}", "Lower block.")
    store.prepare(job)

    missing = store.missing()
    total = len(store.blocks())
    with Progress(progress, total, "blocks") as bar:
        finished = (
            _run_here(job, store, missing, threads)
            if client is None
            else run_on_cluster(client, job, store, threads)
        )
        for done, _ in enumerate(finished, total - len(missing) + 1):
            bar(min(done, total))
    return zarr.open_array(store.path, mode="r")


def _run_here(
    job: Comparison, store: BlockStore, blocks: list[Block], threads: int
) -> Iterator[None]:
    for i, j in blocks:
        sides = job.x[store.span(i)], job.columns[store.span(j)]
        compute_block(store, (i, j), *sides, job.shortcuts, threads)
        yield
