"""Computes the distances of one block, to write them or to check those that were written."""

from typing import Any

import numpy as np

from sgot._distance.batches import Comparison
from sgot._out_of_core.block_store import BlockStore
from sgot._out_of_core.layout import Block, Layout
from sgot._support.aliases import Array

# Between entry points and machines, a distance differs by fewer epsilons of its dtype than this.
_ROUNDING_EPSILONS = 64


def part_of(job: Comparison, layout: Layout, block: Block) -> Comparison:
    columns = None if layout.is_diagonal(block) else job.columns[layout.span(block[1])]
    return job._replace(x=job.x[layout.span(block[0])], y=columns)


def compute_block(store: BlockStore, block: Block, part: Comparison, threads: int) -> None:
    rows, columns = part.shape
    chunk = np.empty(store.layout.chunk_shape, store.layout.dtype)
    chunk[..., rows:, :] = chunk[..., columns:] = np.nan  # past the matrix's edge
    part.fill(chunk[..., :rows, :columns], threads, False)
    store.write_block(block, chunk.astype(store.stored_dtype, copy=False))


def passes_spot_check(store: BlockStore, block: Block, part: Comparison, threads: int) -> bool:
    """Whether to keep a block of format 1, which has neither a checksum nor a receipt.

    Another job's block differs in its first row or column, since every spectrum takes part in one
    of them. A power cut leaves zeros, so each row that holds one is computed again as well.
    """
    chunks = [store.read_chunk(chunk) for chunk in store.layout.chunks(block)]
    own, mirror = chunks[0], chunks[-1]
    if own is None or mirror is None:
        return False
    if store.layout.symmetric and not np.array_equal(own, mirror.swapaxes(-1, -2), equal_nan=True):
        return False
    rows, columns = part.shape
    values = own.reshape(-1, *own.shape[-2:])[:, :rows, :columns]
    suspects: Any = ~((values > 0) & np.isfinite(values)).all(axis=0)
    if store.layout.is_diagonal(block):
        np.fill_diagonal(suspects, values.diagonal(axis1=1, axis2=2).any(axis=0))
    chosen = np.union1d(np.flatnonzero(suspects.any(axis=1)), 0)
    samples = [
        (values[:, chosen], part._replace(x=part.x[chosen], y=part.columns)),
        (values[..., :1], part._replace(y=part.columns[:1])),
    ]
    return all(_agrees(stored, sample, threads) for stored, sample in samples)


def _agrees(values: Array, part: Comparison, threads: int) -> bool:
    fresh = np.empty((*part.stack_shape, *part.shape), values.dtype.name)
    tolerance = _ROUNDING_EPSILONS * float(np.finfo(fresh.dtype).eps)
    return np.allclose(values, part.fill(fresh, threads, False), rtol=tolerance, atol=0)
