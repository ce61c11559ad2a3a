"""A distance matrix on disk, as a Zarr array of blocks."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sgot._distance.batches import Comparison
from sgot._distance.options import Metric
from sgot._spectrum.spectra import Spectra

_FORMAT_VERSION = 1
_HASHED_AT_ONCE = 256

Block = tuple[int, int]


@dataclass(frozen=True)
class BlockStore:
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


def compute_block(
    store: BlockStore, block: Block, rows: Spectra, columns: Spectra, shortcuts: bool, threads: int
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
