"""Results as .npy and CSV files."""

import csv
import math
import os
import shutil
import traceback
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot._support.atomic import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")


def labels_of(spectra: Spectra) -> list[str]:
    """Names for CSV cells. An apostrophe keeps a spreadsheet from running one as a formula."""
    names = spectra.names or map(str, range(len(spectra)))
    return ["'" + name if _may_be_formula(name) else name for name in names]


def _may_be_formula(name: str) -> bool:
    """Spreadsheets skip blanks and invisible characters, and read a full-width sign as plain."""
    first = unicodedata.normalize("NFKC", name).lstrip(" ")[:1]
    return first in _FORMULA_STARTS or not first.isprintable()


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    with (
        replacing(path) as draft,
        # A name that came from a file's name may hold bytes that are not UTF-8.
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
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


def write_array(
    path: Path, shape: tuple[int, ...], dtype: Any, fill: Callable[[Array], object]
) -> None:
    """Writes an .npy file by handing `fill` a memory map of it.

    Windows neither renames nor removes a file that is mapped, and a map closes with its last
    reference. So no reference outlives `_fill_map`, not even in a traceback.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    with replacing(path) as draft:
        if size > (free := shutil.disk_usage(draft.parent).free):
            raise OSError(
                f"{path} needs {size / 1e9:,.1f} GB, but its disk has {free / 1e9:,.1f} GB"
            )
        try:
            _fill_map(draft, shape, dtype, fill)
        except BaseException as error:
            cause: BaseException | None = error
            while cause is not None:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            raise


def _fill_map(
    file: Path, shape: tuple[int, ...], dtype: Any, fill: Callable[[Array], object]
) -> None:
    array = np.lib.format.open_memmap(file, "w+", dtype, shape)
    if hasattr(os, "posix_fallocate"):
        # A full disk would otherwise show only as a crash on writing to the map.
        with file.open("rb+") as stream:
            os.posix_fallocate(stream.fileno(), 0, file.stat().st_size)
    fill(array)
    array.flush()
