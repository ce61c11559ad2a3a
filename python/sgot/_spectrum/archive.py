"""The .npz container of a saved collection, apart from what its arrays mean."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from sgot._support.aliases import Array
from sgot._support.atomic import replacing
from sgot._support.resources import require_memory

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

# The record that ends a zip file: its mark, its size with the longest comment, and the place of
# its two-byte count of members.
_END_MARK = b"PK\x05\x06"
_LONGEST_END = 22 + 0xFFFF
_END_COUNT = slice(10, 12)
_LARGEST_COUNT = 0xFFFF
# Deflate, which `numpy.savez_compressed` uses, shrinks nothing by more than this.
_BEST_COMPRESSION = 1032
_SKIPPED_AT_ONCE = 1 << 20


def write(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


@contextmanager
def blaming(path: str | os.PathLike[str], verb: str = "read") -> Iterator[None]:
    """Around a library's reader, in which a damaged file shows as almost any error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"cannot {verb} {path}: {str(error) or 'it is cut short'}") from error


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[dict[str, Array]]:
    """Gives a file's arrays, verified. Errors, also those of the block, come to name the file."""
    with open(path, "rb") as file, blaming(path, "load"):
        arrays = read_arrays(
            file, _all_if_saved, f"Loading {path}", "Save the collection in parts."
        )
    try:
        yield arrays
    except KeyError as error:
        raise ValueError(f"cannot load {path}: it lacks {error}") from None
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _all_if_saved(keys: Mapping[str, Any]) -> Iterable[str]:
    if "sgot_format" not in keys:
        raise ValueError("it was not written by Spectra.save, or is damaged")
    return keys


def read_arrays(
    file: IO[bytes], choose: Callable[[Mapping[str, Any]], Iterable[str]], task: str, advice: str
) -> dict[str, Array]:
    """The chosen arrays of any .npz file, verified. `task` and `advice` are for lack of memory."""
    archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
    with archive:
        members = archive.zip.infolist()
        _check_directory(file, members)
        named = {member.filename.removesuffix(".npy"): member for member in members}
        chosen = {key: named[key] for key in choose(named)}
        require_memory(1.5 * sum(member.file_size for member in chosen.values()), task, advice)
        for member in members:  # a damaged name must not hide an array from the choice
            archive.zip.open(member).close()
        return {key: _read_member(archive.zip, member) for key, member in chosen.items()}


def _check_directory(file: IO[bytes], members: "list[ZipInfo]") -> None:
    """The directory has no checksum, and one wrong length in it hides the members that follow."""
    from zipfile import ZIP_STORED

    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _LONGEST_END))
    tail = file.read()
    count = int.from_bytes(tail[tail.rindex(_END_MARK) :][_END_COUNT], "little")
    if count != min(len(members), _LARGEST_COUNT):
        raise ValueError(f"it is damaged: its directory lists {len(members)} of {count} arrays")
    for member in members:
        ratio = 1 if member.compress_type == ZIP_STORED else _BEST_COMPRESSION
        if member.compress_size > size or member.file_size > ratio * member.compress_size:
            raise ValueError(f"it is damaged: {member.filename} is listed at an impossible size")


def _read_member(archive: "ZipFile", member: "ZipInfo") -> Array:
    """zipfile checks a member's name on opening it, but its checksum only on reaching its end."""
    with archive.open(member) as stream:
        try:
            array = np.lib.format.read_array(stream, allow_pickle=False)
            if stream.read(1):
                raise ValueError(f"it is damaged: {member.filename} is longer than its array")
        finally:
            # A damaged header stops NumPy early, and the checksum then gives the real cause.
            while stream.read(_SKIPPED_AT_ONCE):
                pass
    return array
