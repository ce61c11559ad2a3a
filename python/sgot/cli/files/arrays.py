"""The series in files of arrays: NumPy, MATLAB and HDF5."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from sgot._recordings.containers import unpack
from sgot._recordings.names import look_up
from sgot._recordings.options import COLUMN_KEYWORDS
from sgot._recordings.recordings import orient_stack
from sgot._recordings.roles import tells_time
from sgot._recordings.sampled import Parts, Sampled
from sgot._recordings.splitting import chosen_channels, sample_evenly, split_table, usable_clock
from sgot._recordings.table import Table, as_column
from sgot._spectrum.archive import blaming, read_arrays
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import require_memory
from sgot.cli.files.options import FileOptions

_HDF5_MATLAB_VERSION = 2  # of the files that MATLAB calls version 7.3


def read_npy(path: Path, options: FileOptions) -> Parts:
    with blaming(path, "read an array of numbers from"):
        array = np.lib.format.open_memmap(path, mode="r")
    if options.may_map:
        return _array_series(str(path), array, options)
    require_memory(array.nbytes, f"Reading {path}", "Fit fewer files at once.")
    return _array_series(str(path), np.array(array), options)


def read_npz(path: Path, options: FileOptions) -> Parts:
    def choose(keys: Mapping[str, Any]) -> list[str]:
        if "sgot_format" in keys:
            raise ValueError("it holds spectra that are already fitted")
        return _keys_needed(keys, options)

    with path.open("rb") as file, blaming(path):
        arrays = read_arrays(file, choose, f"Reading {path}", "Split the file.")
    return _named_series(str(path), arrays, options)


def read_matlab(path: Path, options: FileOptions) -> Parts:
    from scipy.io import matlab

    with blaming(path):
        is_hdf5 = matlab.matfile_version(str(path))[0] == _HDF5_MATLAB_VERSION
        variables = {} if is_hdf5 else matlab.loadmat(str(path), simplify_cells=True)
    if is_hdf5:  # which holds each array with its axes reversed
        arrays = {key: array.T.squeeze() for key, array in _hdf5_arrays(path, options).items()}
    else:
        arrays = dict(_flatten({k: v for k, v in variables.items() if not k.startswith("__")}))
    return _named_series(str(path), arrays, options)


def read_hdf5(path: Path, options: FileOptions) -> Parts:
    return _named_series(str(path), _hdf5_arrays(path, options), options)


def _flatten(value: Any, key: str = "") -> Iterator[tuple[str, Array]]:
    """The numbers in MATLAB's structs and cells, named by their paths."""
    if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        value = dict(enumerate(value if isinstance(value, list) else value.flat))
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _flatten(member, f"{key}/{name}".lstrip("/"))
    elif (array := np.asarray(value)).dtype.kind in "biufc":
        yield key, array


def _hdf5_arrays(path: Path, options: FileOptions) -> dict[str, Array]:
    import h5py

    datasets = {}

    def visit(key: str, node: Any) -> None:
        # MATLAB stores text as integers, and its own bookkeeping under names with a hash.
        is_text = node.attrs.get("MATLAB_class") in (b"char", "char") or key.startswith("#")
        is_array = isinstance(node, h5py.Dataset) and node.size and not is_text
        if is_array and (node.dtype.kind in "biufc" or node.dtype.names):
            datasets[key] = node

    with blaming(path), h5py.File(path, "r") as file:
        file.visititems(visit)
        keys = _keys_needed(datasets, options)
        size = sum(datasets[key].nbytes for key in keys)
        require_memory(size, f"Reading {path}", "Choose fewer arrays with --key.")
        arrays = {key: _complex_if_paired(np.asarray(datasets[key])) for key in keys}
        groups = [file[parent.as_posix()] for key in keys for parent in PurePosixPath(key).parents]
        for node in *(datasets[key] for key in keys), *groups:
            for name in filter(_names_rate, node.attrs):
                arrays.setdefault(f"{node.name}/fs".lstrip("/"), np.asarray(node.attrs[name]))
    return arrays


def _complex_if_paired(array: Array) -> Array:
    return array["real"] + 1j * array["imag"] if array.dtype.names == ("real", "imag") else array


def _base(key: str) -> str:
    return key.rpartition("/")[2]


def _names_rate(key: str) -> bool:
    return _base(key).casefold() == "fs"


def _keys_needed(keys: Mapping[str, Any], options: FileOptions) -> list[str]:
    """All, or those chosen by --key and those that may give their rate."""
    if not options.keys:
        return list(keys)
    chosen = [look_up("it", keys, key.lstrip("/"), "array") for key in options.keys]
    clock = options.reading.get("time_column")
    rising = np.arange(3.0)  # stands for the values, which are not read yet
    timing = [k for k in keys if _names_rate(k) or k == clock or tells_time(_base(k), rising)]
    return list(dict.fromkeys(chosen + timing))


def _named_series(label: str, arrays: dict[str, Array], options: FileOptions) -> Parts:
    """Each array is one or more series, apart from single numbers and the times."""
    rates = {key: arrays.pop(key) for key in list(arrays) if _names_rate(key)}
    chosen = [look_up(label, arrays, key.lstrip("/"), "array") for key in options.keys]
    arrays = {
        key: array for key, array in arrays.items() if array.size > 1 or key in (*chosen, "lengths")
    }
    reading = options.reading
    # A single row or column is a vector too, as MATLAB has it.
    vectors = {k: as_column(x.ravel()) for k, x in arrays.items() if x.size in x.shape[-2:]}
    clocks = {k: v for k, v in vectors.items() if k not in chosen and tells_time(_base(k), v)}
    channels = reading.get("channels") or ()
    if channels and all(name in vectors for name in channels):
        first = str(channels[0])
        columns = {k: v for k, v in vectors.items() if len(v) == len(vectors[first])}
        times = _nearest({k: v for k, v in clocks.items() if k not in channels}, first)
        if times and "/" in times[0] and times[0] in columns:  # its path would hide its name
            reading = {"time_column": times[0]} | reading
        parts = split_table(Table(label, columns), reading)
        return _with_rate(label, parts, _nearest(rates, first))

    named = reading.get("time_column")
    arrays = {key: arrays[key] for key in chosen or arrays if key not in (*clocks, named)}
    if named in vectors:
        clocks = {str(named): vectors[str(named)]}
        options = replace(options, reading=reading | {"time_column": None})
    elif named is not None:  # there are no times, or they are a column of the arrays
        clocks = {}
    if not chosen and {"values", "lengths"} <= set(arrays):
        parts = _unstack(label, arrays["values"], arrays["lengths"], _nearest(clocks, ""), options)
        return _with_rate(label, parts, _nearest(rates, ""))
    if len({array.ndim for array in arrays.values()}) != 1:
        shapes = {key: array.shape for key, array in arrays.items()}
        problem = (
            f"arrays of different kinds, {shapes}; choose with --key" if shapes else "no series"
        )
        raise ValueError(f"{label} holds {problem}")

    if channels and all(x.ndim == 1 and not x.dtype.names for x in arrays.values()):
        for name in channels:
            if name not in vectors and str(name) != "0":  # each vector is its own column 0
                raise ValueError(f"{label} has no vector {name!r}; it has {list(vectors)}")

    found: Parts = {}
    for key, array in arrays.items():
        where = f"{label}[{key!r}]"
        parts = _with_rate(label, _array_series(where, array, options), _nearest(rates, key))
        for index, part in parts.items():
            if times := _nearest(clocks, key):
                part = _timed(where, part, Table(where, {_base(times[0]): times[1]}), options)
            name = "/".join(filter(None, [key if len(arrays) > 1 else None, index]))
            found[name or None] = part
    return found


def _nearest(arrays: dict[str, Array], key: str) -> tuple[str, Array] | None:
    """Of the arrays in the groups that enclose `key`, the innermost."""
    above = [name for name in arrays if f"{key}/".startswith(name.removesuffix(_base(name)))]
    name = max(above, key=lambda name: name.count("/"), default=None)
    return None if name is None else (name, arrays[name])


def _with_rate(label: str, parts: Parts, rate: tuple[str, Array] | None) -> Parts:
    if rate is None:
        return parts
    fs = checks.positive(f"{label}: {rate[0]}", rate[1].squeeze())
    return {key: replace(part, rate=fs) for key, part in parts.items()}


def _timed(label: str, part: Sampled, times: Table, options: FileOptions) -> Sampled:
    if [len(times)] != [len(trial) for trial in part.trials]:
        raise ValueError(f"{label} has {len(part.trials[0])} samples, but {len(times)} times")
    reading = options.reading if part.rate is None else {"fs": part.rate} | options.reading
    clock = usable_clock(times, list(times.columns), np.arange(len(times)), reading)
    trials, rate = sample_evenly(label, times, clock, slice(None), part.trials[0], reading)
    return replace(part, trials=trials, rate=rate or part.rate)


def _unstack(
    label: str, values: Array, lengths: Array, times: tuple[str, Array] | None, options: FileOptions
) -> Parts:
    values = checks.numeric_array(f"{label}['values']", values)
    is_whole = lengths.ndim <= 1 and lengths.dtype.kind in "iu"
    if not is_whole or values.ndim > 2 or lengths.min() < 1 or lengths.sum() != len(values):
        raise ValueError(
            f"{label}: lengths must be positive integers that add up to {len(values)}, the rows "
            "of values"
        )
    values, ends = values.reshape(len(values), -1), np.cumsum(lengths)[:-1]
    if chosen := chosen_channels(label, range(values.shape[1]), options.reading):
        values = values[:, chosen]
    parts = [Sampled([piece]) for piece in np.split(values, ends)]
    if times and len(times[1]) == len(values):
        tables = (Table(label, {times[0]: piece}) for piece in np.split(times[1], ends))
        parts = [_timed(label, *pair, options) for pair in zip(parts, tables, strict=True)]
    return {str(index): part for index, part in enumerate(parts)}


def _array_series(label: str, array: Array, options: FileOptions) -> Parts:
    reading = options.reading
    if (parts := unpack(label, array, reading)) is not None:  # its fields are columns
        return parts
    array, time_axis = checks.numeric_array(label, array), reading.get("time_axis")
    if not 1 <= array.ndim <= 3:
        raise ValueError(f"{label} has shape {array.shape}, but must have one to three axes")
    if array.ndim == 1:
        return {None: Sampled([array[:, None]])}
    if array.ndim == 3:
        stack = orient_stack(label, array, time_axis)
        if reading.get("channels"):
            stack = stack[:, :, chosen_channels(label, range(stack.shape[2]), reading)]
        return {str(index): Sampled([series]) for index, series in enumerate(stack)}
    from_end = time_axis - 2 if time_axis in (0, 1) else time_axis
    series = orient_stack(label, array[None], from_end)[0]
    # A first column that only rises may be the time, as in a table without a header.
    may_be_timed = (
        len(series) > series.shape[1] > 0 and (np.diff(series[:, 0].real * 1.0) > 0).all()
    )
    if may_be_timed or any(reading.get(key) for key in COLUMN_KEYWORDS):
        return split_table(Table(label, dict(enumerate(series.T))), reading)
    return {None: Sampled([series])}
