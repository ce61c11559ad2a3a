"""The files of a store's blocks: Zarr chunks, and receipts that say which job wrote them.

Every file is drafted in a folder that is named after the job, and renamed from there. If the store
is replaced by another job's, that folder is gone and the rename fails. So a job cannot write into
a store that is not its own, however long it was suspended, and no lock is needed.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sgot._out_of_core.layout import Block, Layout
from sgot._support.aliases import Array
from sgot._support.atomic import errors_naming
from sgot._support.termination import removed_afterwards

JOBS_FOLDER = "sgot"
DRAFT_SUFFIX = ".partial"
_CHECKSUM_BYTES = 4
# Rows that are transposed together, few enough to stay in the cache.
_BAND = 16


@dataclass(frozen=True)
class BlockStore:
    """`has_checksums` is whether each chunk ends in its own, as it does from format 2 on."""

    path: Path
    layout: Layout
    job_name: str
    has_checksums: bool = True

    @property
    def job_folder(self) -> Path:
        return self.path / JOBS_FOLDER / self.job_name

    @property
    def stored_dtype(self) -> np.dtype[np.generic]:
        return self.layout.dtype.newbyteorder("<")

    def chunk_file(self, chunk: Block) -> Path:
        return self.path.joinpath("c", *["0"] * len(self.layout.stack), *map(str, chunk))

    def receipt_file(self, block: Block) -> Path:
        return self.job_folder / "{}.{}".format(*block)

    def make_chunk_folders(self) -> None:
        """Done once, since a writer that made folders could make them in another job's store."""
        rows = {row for block in self.layout.blocks() for row, _ in self.layout.chunks(block)}
        for row in rows:
            self.chunk_file((row, 0)).parent.mkdir(parents=True, exist_ok=True)

    def write_block(self, block: Block, values: Array) -> None:
        """Writes a whole chunk's `values`, any mirror image, and last the receipt."""
        checksums = []
        for chunk in self.layout.chunks(block):
            contents = values if chunk == block else _transposed(values)
            checksums.append(_checksum(contents))
            trailer = checksums[-1] if self.has_checksums else b""
            self.publish(self.chunk_file(chunk), contents.data, trailer)
        self.publish(self.receipt_file(block), self._receipt(block, checksums))

    def publish(self, file: Path, *parts: bytes | memoryview, durable: bool = False) -> None:
        """Puts a file in place. What has a checksum need not be `durable`: it can be redone."""
        draft = draft_in(self.job_folder)
        try:
            with errors_naming(self.path, draft), removed_afterwards(draft):
                with draft.open("wb") as stream:
                    stream.writelines(parts)
                    if durable:
                        stream.flush()
                        os.fsync(stream.fileno())
                draft.replace(file)
        except FileNotFoundError:
            # Otherwise a second run of this job finished first, and removed the draft.
            if not self.job_folder.is_dir():
                raise FileNotFoundError(
                    f"{self.path} is no longer this job's store: it was deleted or replaced while "
                    "the job ran, or a Dask worker does not see it at that path"
                ) from None

    def revoke(self, block: Block) -> None:
        """Empties any receipt. Without one, a block of format 1 would get only a spot check."""
        with suppress(FileNotFoundError):
            os.truncate(self.receipt_file(block), 0)

    def remove_drafts(self) -> None:
        """Killed writers leave them. Format 1 kept its drafts beside the chunks."""
        folder = self.job_folder if self.has_checksums else self.path
        for draft in folder.rglob(f"*{DRAFT_SUFFIX}"):
            with suppress(OSError):
                draft.unlink()

    def is_finished(self, block: Block, *, reread: bool) -> bool:
        """Whether the chunks are those in the receipt.

        Unless `reread` is set, a chunk that ends in a checksum is taken at its word.
        """
        try:
            receipt = self.receipt_file(block).read_bytes()
            checksums = [self._checksum_of(chunk, reread) for chunk in self.layout.chunks(block)]
        except FileNotFoundError:
            return False
        return receipt == self._receipt(block, checksums)

    def read_chunk(self, chunk: Block) -> Array | None:
        """Its values, or None if its file is missing or of the wrong size."""
        file = self.chunk_file(chunk)
        size = self.layout.chunk_bytes + (_CHECKSUM_BYTES if self.has_checksums else 0)
        if not file.is_file() or len(contents := np.fromfile(file, np.uint8)) != size:
            return None
        values = contents[: self.layout.chunk_bytes].view(self.stored_dtype)
        return values.reshape(self.layout.chunk_shape)

    def _checksum_of(self, chunk: Block, reread: bool) -> bytes:
        """Empty where the chunk contradicts itself."""
        with self.chunk_file(chunk).open("rb") as stream:
            stream.seek(self.layout.chunk_bytes)
            trailer = stream.read()
        if self.has_checksums and not reread:
            return trailer
        values = self.read_chunk(chunk)
        checksum = b"" if values is None else _checksum(values)
        return checksum if checksum == trailer or not self.has_checksums else b""

    def _receipt(self, block: Block, checksums: list[bytes]) -> bytes:
        return " ".join([self.job_name, *map(str, block), *map(bytes.hex, checksums)]).encode()


def draft_in(folder: Path) -> Path:
    import uuid

    return folder / f"{uuid.uuid4().hex}{DRAFT_SUFFIX}"


def _checksum(values: Array) -> bytes:
    """As Zarr's crc32c codec appends it."""
    import google_crc32c

    checksum = google_crc32c.value(values.reshape(-1).view(np.uint8))
    return checksum.to_bytes(_CHECKSUM_BYTES, "little")


def _transposed(values: Array) -> Array:
    """A contiguous copy of square matrices' transposes, several times faster than NumPy's own."""
    mirror = np.empty_like(values)
    for start in range(0, values.shape[-1], _BAND):
        band = slice(start, start + _BAND)
        mirror[..., band] = values[..., band, :].swapaxes(-1, -2)
    return mirror
