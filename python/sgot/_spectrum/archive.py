"""The .npz container of a saved collection, apart from what its arrays mean."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from sgot._support.aliases import Array
from sgot._support.resources import require_memory


def write(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    from sgot._support.atomic import replacing

    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def unpacked_size(archive: Any) -> int:
    """The bytes that the arrays of an open .npz file would take."""
    return sum(member.file_size for member in archive.zip.infolist())


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[dict[str, Array]]:
    """Gives a file's arrays. Errors, also those of the block, come to name the file."""
    import zipfile
    import zlib

    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if "sgot_format" not in archive:
                raise ValueError("it was not written by Spectra.save")
            size = unpacked_size(archive)
            require_memory(1.5 * size, f"Loading {path}", "Save the collection in parts.")
            arrays = dict(archive)
        yield arrays
    except KeyError as error:
        raise ValueError(f"cannot load {path}: it lacks {error}") from None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot load {path}: {error}") from None
