"""Distance matrices computed block by block into Zarr, here or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from sgot._distance.batches import Comparison, output_dtype
from sgot._distance.options import Options
from sgot._out_of_core.block_store import BlockStore
from sgot._out_of_core.cluster import run_on_cluster
from sgot._out_of_core.computing import compute_block, part_of, passes_spot_check
from sgot._out_of_core.identity import describe_job
from sgot._out_of_core.layout import Block, Layout
from sgot._out_of_core.opening import claim, open_array, open_store
from sgot._out_of_core.rounds import run_in_rounds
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
    precision: str = "double",
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> "zarr.Array[Any]":
    """`pairwise` into a Zarr array on disk, in memory that does not grow with the matrix.

    After any interruption, the same call finishes the missing blocks; until then they read as NaN.
    It also verifies the finished blocks, and redoes any that are damaged. A store that was made
    from other spectra or options is refused and left as it is.

    Parameters
    ----------
    path : str or path
        The store's folder, on a local or network file system.
    block : int
        The side of a block, which is also the array's chunk.
    client : dask.distributed.Client, optional
        Run the blocks on this cluster, whose workers must see the same `path`. Each task uses
        `threads`, here 1 by default. The call waits for a cluster that has no worker yet.

    The other parameters are those of `pairwise`.

    Returns
    -------
    The finished array, opened for reading.
    """
    import zarr  # noqa: F401  (without it, fail before anything is written)

    if "://" in str(path):
        raise ValueError(f"path must be on a local or network file system, not the URL {path}")
    job = Comparison.of(X, Y, options, solver, stack=True, precision=precision)
    side = min(checks.count("block", block), max(1, *job.shape))
    threads = count_threads(1 if client is not None and threads is None else threads)
    layout = Layout(job.shape, side, job.y is None, job.stack_shape, output_dtype(dtype))
    require_memory(4 * layout.chunk_bytes, f"A block of side {side:,}", "Lower block.")
    blocks = layout.blocks()
    bar = Progress(progress, len(blocks), "blocks")

    description = describe_job(job, layout)
    store = open_store(Path(path).absolute(), layout, description)
    with bar:
        if missing := [each for each in blocks if not _is_kept(job, store, each, threads)]:
            claim(store)
            open_array(store, description)  # the store may have been replaced before the claim
            store.make_chunk_folders()
            _finish(job, store, missing, client, threads, lambda left: bar(len(blocks) - left))
    store.remove_drafts()
    return open_array(store, description)


def _is_kept(job: Comparison, store: BlockStore, block: Block, threads: int) -> bool:
    """Whether an earlier run finished the block, and it is still whole."""
    if store.has_checksums or store.receipt_file(block).exists():
        return store.is_finished(block, reread=True)
    return passes_spot_check(store, block, part_of(job, store.layout, block), threads)


def _finish(
    job: Comparison,
    store: BlockStore,
    blocks: list[Block],
    client: Any,
    threads: int,
    report_left: Callable[[int], None],
) -> None:
    """Runs until every block has its receipt."""
    for block in blocks:
        store.revoke(block)  # or a damaged chunk could pass for finished by its last bytes
    work = partial(compute_block, store, threads=threads)

    def run_round(left: list[Block]) -> None:
        finished: Iterator[object]
        if client is None:
            finished = (work(block, part_of(job, store.layout, block)) for block in left)
        else:
            finished = run_on_cluster(client, job, store.layout, left, work)
        for done, _ in enumerate(finished, 1):
            report_left(len(left) - done)

    run_in_rounds(
        blocks,
        run_round,
        partial(store.is_finished, reread=False),
        f"{store.path} gets finished; Dask workers may be running out of memory, or writing to "
        "another disk",
    )
