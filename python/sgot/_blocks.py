"""Distance matrices computed block by block into Zarr, here or on a Dask cluster."""

import hashlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from sgot import _checks
from sgot._collections import Comparison, output_dtype
from sgot._options import Metric, Options
from sgot._progress import Progress
from sgot._resources import count_threads, require_memory
from sgot._spectrum import Collection, Spectra

if TYPE_CHECKING:
    import zarr

_FORMAT_VERSION = 1
_HASHED_AT_ONCE = 256
# A cluster gets this many more tries after one in which no block was finished.
_FRUITLESS_ROUNDS = 2

Block = tuple[int, int]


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
    side = min(_checks.count("block", block), max(1, *job.shape))
    threads = count_threads(1 if client is not None and threads is None else threads)
    store = _Store(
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
            else _run_on(client, job, store, threads)
        )
        for done, _ in enumerate(finished, total - len(missing) + 1):
            bar(min(done, total))
    return zarr.open_array(store.path, mode="r")


@dataclass(frozen=True)
class _Store:
    """A matrix on disk. Zarr renames each chunk into place, so its file marks it as finished."""

    path: Path
    shape: tuple[int, int]
    side: int
    symmetric: bool
    metric: Metric
    dtype: np.dtype[Any]

    @property
    def stack(self) -> tuple[int, ...]:
        return (len(self.metric.blends),) * self.metric.stacked

    @property
    def chunk_shape(self) -> tuple[int, ...]:
        return *self.stack, *(max(1, min(self.side, size)) for size in self.shape)

    @property
    def chunk_bytes(self) -> int:
        return math.prod(self.chunk_shape) * self.dtype.itemsize

    def span(self, index: int) -> slice:
        return slice(index * self.side, (index + 1) * self.side)

    def blocks(self) -> list[Block]:
        rows, columns = (math.ceil(size / self.side) for size in self.shape)
        return [(i, j) for i in range(rows) for j in range(i * self.symmetric, columns)]

    def missing(self) -> list[Block]:
        folder = self.path.joinpath("c", *["0"] * len(self.stack))

        def is_whole(i: int, j: int) -> bool:
            # Chunks are not compressed, so one that a power cut truncated shows in its size.
            file = folder / str(i) / str(j)
            return file.is_file() and file.stat().st_size == self.chunk_bytes

        return [
            (i, j)
            for i, j in self.blocks()
            if not (is_whole(i, j) and (not self.symmetric or is_whole(j, i)))
        ]

    def prepare(self, job: Comparison) -> None:
        """Creates the array, or checks that the one there belongs to this job."""
        import zarr

        identity = {
            "format": _FORMAT_VERSION,
            "X": _fingerprint(job.x),
            "Y": None if job.y is None else _fingerprint(job.y),
            "eta": [list(blend) for blend in self.metric.blends],
            "p": self.metric.p,
            "q": self.metric.q,
            "grassmann": self.metric.grassmann,
            "eigen_scaling": list(self.metric.eigen_scaling),
            "dtype": self.dtype.name,
            "block": list(self.chunk_shape),
        }
        if not self.path.exists() or (
            self.path.is_dir() and all(file.suffix == ".partial" for file in self.path.iterdir())
        ):
            zarr.create_array(
                self.path,
                shape=(*self.stack, *self.shape),
                chunks=self.chunk_shape,
                dtype=self.dtype,
                fill_value=np.nan,
                compressors=None,
                attributes={"sgot": identity},  # type: ignore[dict-item]
                zarr_format=3,
            )
            return
        is_zarr = (self.path / "zarr.json").is_file()
        found = zarr.open(self.path, mode="r").attrs.get("sgot") if is_zarr else None
        if not isinstance(found, dict):
            raise FileExistsError(f"{self.path} exists and is not one of sgot's distance stores")
        if differences := [key for key, value in identity.items() if found.get(key) != value]:
            raise FileExistsError(
                f"{self.path} was made with other {', '.join(differences)}; choose another path, "
                "or delete it"
            )


def _fingerprint(spectra: Spectra) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(spectra), _HASHED_AT_ONCE):
        held = spectra[start : start + _HASHED_AT_ONCE]._operators
        parts = held.ranks(), np.nan_to_num(held.dts()), held.eigenvalues(), held.weights()
        for array in (*parts, held.right(), held.left()):
            digest.update(array + 0)  # adding zero clears the sign of a negative zero
    return digest.hexdigest()


def _compute_block(
    store: _Store, block: Block, rows: Spectra, columns: Spectra, shortcuts: bool, threads: int
) -> None:
    import zarr

    # The check for chunks that are all NaN would cost a pass over each, and never find one.
    with zarr.config.set({"array.write_empty_chunks": True}):
        array = zarr.open_array(store.path, mode="r+")
    i, j = block
    on_diagonal = store.symmetric and i == j
    job = Comparison(rows, None if on_diagonal else columns, store.metric, shortcuts)
    values = job.fill(np.empty((*store.stack, *job.shape), store.dtype), threads, False)
    array[..., store.span(i), store.span(j)] = values
    if store.symmetric and not on_diagonal:
        array[..., store.span(j), store.span(i)] = values.swapaxes(-1, -2)


def _run_here(job: Comparison, store: _Store, blocks: list[Block], threads: int) -> Iterator[None]:
    for i, j in blocks:
        sides = job.x[store.span(i)], job.columns[store.span(j)]
        _compute_block(store, (i, j), *sides, job.shortcuts, threads)
        yield


def _run_on(client: Any, job: Comparison, store: _Store, threads: int) -> Iterator[None]:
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
                _compute_block,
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


def _scatter(client: Any, spectra: Spectra, store: _Store, indices: set[int]) -> dict[int, Any]:
    """Dask then copies a part to a worker when that first needs it, and keeps it there."""
    order, workers = sorted(indices), max(1, len(client.nthreads()))
    futures: list[Any] = []
    for start in range(0, len(order), workers):  # one part for each worker at a time
        parts = [spectra[store.span(k)]._operators for k in order[start : start + workers]]
        futures += client.scatter([Spectra._of(part) for part in parts], hash=False)
    return dict(zip(order, futures, strict=True))
