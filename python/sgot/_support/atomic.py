"""Writing a file without ever harming the one it replaces."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sgot._support.termination import removed_afterwards

_DRAFT_PREFIX = ".sgot-"
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def require_replaceable(path: str | os.PathLike[str]) -> Path:
    """The file that writing to `path` would replace, if it may be written."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if target.exists():
        if not target.is_file():
            raise FileExistsError(f"cannot write {path}: it exists and is not a file")
        # A rename asks only the folder's permission, and root has access to everything.
        if not (target.stat().st_mode & _WRITE_BITS and os.access(target, os.W_OK)):
            raise PermissionError(f"cannot write {path}: it is read-only")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` only if the block succeeds."""
    target = require_replaceable(path)
    _remove_abandoned_drafts(target)
    with errors_naming(path, target.parent / _DRAFT_PREFIX), _draft_of(target) as draft:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if require_replaceable(path).exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def errors_naming(output: str | os.PathLike[str], drafts: Path) -> Iterator[None]:
    """Makes system errors about no file, or one whose path begins as `drafts`, name the output."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or drafts).startswith(str(drafts)):
            raise OSError(error.errno, error.strerror, os.fspath(output)) from None
        raise


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    import tempfile

    folder = Path(tempfile.mkdtemp(dir=target.parent, prefix=_DRAFT_PREFIX))
    lock = _lock_of(folder)
    with removed_afterwards(folder):
        # Where the file system refuses locks, nobody can take this draft for abandoned either.
        with suppress(OSError):
            lock.acquire()
        try:
            (folder / target.name).touch()
            yield folder / target.name
        finally:
            lock.release()


def _lock_of(folder: Path) -> Any:
    """A writer holds it while its draft exists, and the system releases it if the writer dies."""
    from filelock import FileLock

    return FileLock(folder / folder.name, timeout=0)


def _remove_abandoned_drafts(target: Path) -> None:
    for folder in target.parent.glob(f"{_DRAFT_PREFIX}*"):
        with suppress(OSError):  # the draft is still being written, or is another user's
            if not folder.is_symlink() and (folder / target.name).is_file():
                with _lock_of(folder):
                    (folder / target.name).unlink()
                shutil.rmtree(folder)
