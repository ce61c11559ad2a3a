"""Exact neighbours from the blocks of the distance matrix, on a Dask cluster."""

from functools import partial
from typing import Any

import numpy as np

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._out_of_core.cluster import run_on_cluster
from sgot._out_of_core.layout import Block, Grid
from sgot._out_of_core.rounds import run_in_rounds
from sgot._search.exact import Neighbors
from sgot._search.lists import Lists, empty_lists, merged
from sgot._support.progress import Progress

# Each block starts its lists afresh, so blocks are as large as still gives every worker several.
_BLOCKS_PER_WORKER = 8
_SMALLEST_SIDE, _LARGEST_SIDE = 512, 16384


def search_on_cluster(
    job: Comparison, k: int, client: Any, threads: int, progress: bool | None
) -> Neighbors:
    tasks = _BLOCKS_PER_WORKER * max(1, sum(client.nthreads().values()))
    side = int(np.clip(np.sqrt(job.pairs / tasks), _SMALLEST_SIDE, _LARGEST_SIDE))
    grid = Grid(job.shape, side, job.y is None)
    distances, indices = empty_lists(len(job.x), k)
    blocks, finished = grid.blocks(), set()
    work = partial(_search_block, grid, k, threads)

    def run_round(left: list[Block]) -> None:
        for block, parts in run_on_cluster(client, job, grid, left, work):
            for (i, _), found in zip(grid.chunks(block), parts, strict=True):
                rows = grid.span(i)
                distances[rows], indices[rows] = merged((distances[rows], indices[rows]), found)
            finished.add(block)
            bar(len(finished))

    with Progress(progress, len(blocks), "blocks") as bar:
        run_in_rounds(
            blocks,
            run_round,
            finished.__contains__,
            "the search gets finished; Dask workers may be running out of memory",
        )
    return Neighbors(distances, indices)


def _search_block(grid: Grid, k: int, threads: int, block: Block, part: Comparison) -> list[Lists]:
    """The lists of the block's rows, then those of its columns if it has a mirror image."""
    places = grid.chunks(block)
    search = core.Search.mutual if len(places) > 1 else core.Search.exact
    found = part.run(core.nearest, threads, None, k, search)
    parts = zip(*(np.split(array, [len(part.x)]) for array in found), strict=True)
    return [
        (distances, indices + grid.span(j).start)
        for (_, j), (distances, indices) in zip(places, parts, strict=False)
    ]
