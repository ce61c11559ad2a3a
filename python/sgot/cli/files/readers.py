"""The series in a list of files, each format read by an existing library."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sgot._recordings.frames import SETTLED_RATE
from sgot._recordings.recordings import orient_stack
from sgot._recordings.time_stamps import names_time
from sgot._spectrum.archive import unpacked_size
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import require_memory
from sgot.cli.files.columns import Roles, split_series

# Keyed by a name within the file, or by None if the file is one series.
Series = dict[str | None, Any]


@dataclass(frozen=True)
class Reading:
    """What the user said about the files."""

    roles: Roles
    time_axis: int | None
    keys: tuple[str, ...]
    encoding: str


def list_files(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in _files_in(path)]


def read_series(files: Sequence[Path], reading: Reading) -> dict[str, Any]:
    """Named series for `fit_many`, with time as their first axis."""
    stems = Counter(file.stem for file in files)
    named: dict[str, Any] = {}
    for file in files:
        reader = _READERS.get(file.suffix.lower())
        if reader is None:
            raise ValueError(f"{file} is not of a known type: {', '.join(_READERS)}")
        prefix = file.stem if stems[file.stem] == 1 else file.as_posix()
        for key, series in reader(file, reading).items():
            name = prefix if key is None else key if len(files) == 1 else f"{prefix}/{key}"
            if name in named:
                raise ValueError(f"{file} gives a second series named {name!r}")
            named[name] = series
    return named


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir() or path.suffix.lower() == ".parquet":
        return [path]
    files = [file for file in path.iterdir() if not file.name.startswith(".")]
    files = sorted(file for file in files if file.suffix.lower() in _READERS)
    files = [file for file in files if not _holds_spectra(file)]
    if not files:
        raise ValueError(f"{path} holds no files of a known type: {', '.join(_READERS)}")
    return files


def _holds_spectra(file: Path) -> bool:
    if file.suffix.lower() != ".npz" or not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return "sgot_format.npy" in archive.namelist()


def _array_series(label: str, array: Array, reading: Reading) -> Series:
    array = checks.numeric_array(label, array)
    if array.ndim == 3:
        stack = orient_stack(label, array, reading.time_axis)
        return {str(index): series for index, series in enumerate(stack)}
    if array.ndim == 2:
        series = orient_stack(label, array[None], _from_end(reading.time_axis))[0]
        # A first column that only rises may be the time, as in a table without a header.
        may_be_timed = series.size and (series[1:, 0].real > series[:-1, 0].real).all()
        if reading.roles != Roles() or (may_be_timed and len(series) > series.shape[1]):
            return split_series(label, pd.DataFrame(series), reading.roles)
        return {None: series}
    if array.ndim == 1:
        return {None: array}
    raise ValueError(f"{label} has shape {array.shape}, but must have one to three axes")


def _from_end(axis: int | None) -> int | None:
    return axis - 2 if axis in (0, 1) else axis


def _read_npy(path: Path, reading: Reading) -> Series:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"{path} is not an array of numbers: {error}") from None
    return _array_series(str(path), array, reading)


def _read_npz(path: Path, reading: Reading) -> Series:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if "sgot_format" in archive:
                raise ValueError("it holds spectra that are already fitted")
            require_memory(unpacked_size(archive), f"Reading {path}", "Split the file.")
            is_stacked = not reading.keys and {"values", "lengths"} <= set(archive)
            clocks = [key for key in archive if names_time(key) and key not in reading.keys]
            keys = reading.keys or [key for key in archive if key not in ("fs", *clocks)]
            keys = ["values", "lengths"] if is_stacked else keys
            if absent := [key for key in keys if key not in archive]:
                raise ValueError(f"it has no array {absent[0]!r}, only {list(archive)}")
            arrays = {key: archive[key] for key in keys}
            rate = checks.positive("fs", archive["fs"].squeeze()) if "fs" in archive else None
            columns = [pd.Index(archive[key], name=key) for key in clocks if archive[key].ndim == 1]
            times = columns[0] if columns else None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {error}") from None

    found: Series = {}
    if is_stacked:
        values, lengths = arrays["values"], arrays["lengths"]
        if (
            lengths.ndim != 1
            or lengths.dtype.kind not in "iu"
            or lengths.min() < 1
            or lengths.sum() != len(values)
        ):
            raise ValueError(
                f"{path}: lengths must be positive integers that add up to {len(values)}"
            )
        found = {str(k): part for k, part in enumerate(np.split(values, np.cumsum(lengths)[:-1]))}
    elif len({array.ndim for array in arrays.values()}) != 1:
        shapes = {key: array.shape for key, array in arrays.items()}
        raise ValueError(f"{path} holds arrays of different kinds, {shapes}; choose with --key")
    else:
        for key, array in arrays.items():
            for index, series in _array_series(f"{path}[{key!r}]", array, reading).items():
                parts = [key] * (len(arrays) > 1) + [index] * (index is not None)
                found["/".join(map(str, parts)) or None] = series
    if rate is None and times is None:
        return found
    return {key: _timed(f"{path}", series, rate, times) for key, series in found.items()}


def _timed(label: str, series: Any, rate: float | None, times: Any) -> Any:
    frame = pd.DataFrame(series)
    if times is None:
        frame.attrs[SETTLED_RATE] = rate
    elif times.shape == series.shape[:1]:
        frame.index, frame.attrs = times, {}
    else:
        raise ValueError(f"{label} has times of shape {times.shape} for {len(series)} samples")
    return frame


def _read_delimited(path: Path, reading: Reading) -> Series:
    from sgot.cli.files.delimited import read_table

    require_memory(12 * path.stat().st_size, f"Reading {path}", "Split it, or save it as Parquet.")
    table = read_table(path, reading.encoding, reading.roles.id_column)
    return split_series(str(path), table, reading.roles)


def _read_parquet(path: Path, reading: Reading) -> Series:
    try:
        frame = pd.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    return split_series(str(path), frame, reading.roles)


def _read_ts(path: Path, reading: Reading) -> Series:
    from aeon.datasets import load_from_ts_file

    try:
        cases = load_from_ts_file(str(path))[0]
    except (OSError, ValueError, IndexError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    return {str(index): case.T for index, case in enumerate(cases)}


_READERS: dict[str, Callable[[Path, Reading], Series]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".parquet": _read_parquet,
    ".ts": _read_ts,
}
