"""Creates a job's store, or checks that the one at its path is its own."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sgot._out_of_core.block_store import DRAFT_SUFFIX, JOBS_FOLDER, BlockStore, draft_in
from sgot._out_of_core.identity import name_job
from sgot._out_of_core.layout import Layout
from sgot._support.termination import removed_afterwards

if TYPE_CHECKING:
    import zarr

_FORMAT_VERSION = 2
_METADATA = "zarr.json"
# The parts of Zarr's metadata that decide which number a reader finds where.
_STRUCTURE = "shape", "data_type", "chunk_grid", "chunk_key_encoding", "codecs"


def open_store(path: Path, layout: Layout, description: dict[str, Any]) -> BlockStore:
    """A store that is there already is only read, so a finished one may be read-only."""
    store = BlockStore(path, layout, name_job(description))
    if not (path / _METADATA).exists():
        if path.exists() and not _is_unused(path):
            raise _foreign(path)
        path.mkdir(parents=True, exist_ok=True)
        claim(store)
        files: dict[str, Any] = {}
        _create_array(files, layout, {"format": _FORMAT_VERSION, **description})
        store.publish(path / _METADATA, files[_METADATA].to_bytes(), durable=True)
    found: Any = open_array(store, description).attrs["sgot"]
    return dataclasses.replace(store, has_checksums=found["format"] > 1)


def claim(store: BlockStore) -> None:
    """Makes the job's folder. Only one job's rename can succeed, on any file system."""
    if store.job_folder.is_dir():
        return
    draft = draft_in(store.path)
    with removed_afterwards(draft):
        try:
            draft.mkdir()
            (draft / store.job_name).mkdir()
            draft.rename(store.job_folder.parent)
        except OSError as error:
            if not store.job_folder.parent.exists():
                raise OSError(error.errno, error.strerror, str(store.path)) from None
    if not store.job_folder.is_dir():
        raise FileExistsError(
            f"{store.path} belongs to a job with other spectra or options; choose another path, "
            "or delete it"
        )


def open_array(store: BlockStore, description: dict[str, Any]) -> "zarr.Array[Any]":
    """The store's array, for reading, if it is this job's."""
    import zarr

    try:
        array: Any = zarr.open(store.path, mode="r", zarr_format=3)
    except PermissionError:
        raise
    except Exception as error:  # Zarr reports bad metadata by many kinds of error
        raise _damaged(store, f"cannot be read ({error})") from error
    found = array.attrs.get("sgot")
    if not isinstance(found, dict) or not isinstance(array, zarr.Array):
        raise _foreign(store.path)
    if found.get("format") not in range(1, _FORMAT_VERSION + 1):
        raise ValueError(
            f"{store.path} has format version {found.get('format')}, which needs a newer sgot"
        )
    keys = description | {"precision": None}  # only a store in single precision names it
    if differences := [key for key in keys if found.get(key) != description.get(key)]:
        raise FileExistsError(
            f"{store.path} was made with other {', '.join(differences)}; choose another path, or "
            "delete it"
        )
    expected = _create_array({}, store.layout, found).metadata
    if not np.isnan(array.fill_value) or any(
        getattr(array.metadata, key) != getattr(expected, key) for key in _STRUCTURE
    ):
        raise _damaged(store, "does not describe this job's matrix")
    return array


def _create_array(files: dict[str, Any], layout: Layout, attributes: dict[str, Any]) -> Any:
    """An array in memory, for the sake of its metadata."""
    import zarr
    from zarr.codecs import BytesCodec, Crc32cCodec

    return zarr.create_array(
        files,
        shape=(*layout.stack, *layout.shape),
        chunks=layout.chunk_shape,
        dtype=layout.dtype,
        fill_value=np.nan,
        filters=None,
        serializer=BytesCodec(endian="little"),
        compressors=Crc32cCodec() if attributes["format"] > 1 else None,
        attributes={"sgot": attributes},
        zarr_format=3,
    )


def _is_unused(path: Path) -> bool:
    """Whether a folder is empty, or holds only a store without its metadata."""
    if not path.is_dir():
        return False
    names = {file.name for file in path.iterdir() if file.suffix != DRAFT_SUFFIX}
    return not names or (JOBS_FOLDER in names and names <= {JOBS_FOLDER, "c", _METADATA})


def _foreign(path: Path) -> FileExistsError:
    return FileExistsError(f"{path} exists and is not one of sgot's distance stores")


def _damaged(store: BlockStore, cause: str) -> ValueError:
    way_out = "Choose another path, or delete it"
    if store.job_folder.is_dir():
        way_out = "Delete that one file, and the same call resumes the job"
    return ValueError(f"{store.path} is damaged: its {_METADATA} {cause}. {way_out}")
