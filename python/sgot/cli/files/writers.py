"""Results as .npy and CSV files."""

import csv
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot._support.atomic import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def labels_of(spectra: Spectra) -> list[str]:
    """Names for CSV cells. An apostrophe keeps a spreadsheet from running one as a formula."""
    names = spectra.names or map(str, range(len(spectra)))
    return ["'" + name if name.lstrip(" ").startswith(_FORMULA_STARTS) else name for name in names]


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_matrix(file: TextIO, distances: Array, rows: Spectra, columns: Spectra) -> None:
    writer = csv.writer(file)
    writer.writerow(["name", *labels_of(columns)])
    for name, row in zip(labels_of(rows), distances, strict=True):
        writer.writerow([name, *(row.tolist() if row.dtype == np.float64 else row)])


def write_neighbours(
    file: TextIO, distances: Array, indices: Array, queries: Spectra, database: Spectra
) -> None:
    writer, names = csv.writer(file), labels_of(database)
    writer.writerow(["query", "rank", "neighbour", "index", "distance"])
    for query, found, lengths in zip(
        labels_of(queries), indices.tolist(), distances.tolist(), strict=True
    ):
        for rank, (index, distance) in enumerate(zip(found, lengths, strict=True), 1):
            writer.writerow([query, rank, names[index], index, distance])


@contextmanager
def array_file(path: Path, shape: tuple[int, ...], dtype: Any) -> Iterator[Array]:
    """A memory map that becomes the .npy file at `path` if the block succeeds."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    with replacing(path) as draft:
        if size > (free := shutil.disk_usage(draft.parent).free):
            raise OSError(
                f"{path} needs {size / 1e9:,.1f} GB, but its disk has {free / 1e9:,.1f} GB"
            )
        array = np.lib.format.open_memmap(draft, "w+", dtype, shape)
        if hasattr(os, "posix_fallocate"):
            # A full disk would otherwise show only as a crash on writing to the map.
            with draft.open("rb+") as file:
                os.posix_fallocate(file.fileno(), 0, draft.stat().st_size)
        yield array
        array.flush()
