"""The series in a list of files, each format read by an existing library."""

import dataclasses
import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sgot._recordings.frames import table_of
from sgot._recordings.names import look_up
from sgot._recordings.sampled import Parts, Sampled
from sgot._recordings.splitting import chosen_channels, split_table
from sgot._spectrum.archive import blaming
from sgot._support.resources import require_memory
from sgot.cli.files import arrays
from sgot.cli.files.options import FileOptions

# Each memory map holds a file open, and macOS allows a process only 256 of those.
_MOST_MAPS = 100
# The memory that reading takes at its peak, as a multiple of the file's size.
_TEXT_GROWTH, _EXCEL_GROWTH = 6, 50


def list_files(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in _files_in(path)]


def read_series(files: Sequence[Path], options: FileOptions) -> dict[str, Sampled]:
    """Named series for `fit_many`."""
    options = dataclasses.replace(options, may_map=len(files) <= _MOST_MAPS)
    stems = Counter(file.stem for file in files)
    named: dict[str, Sampled] = {}
    for file in files:
        reader = _READERS.get(file.suffix.lower(), _read_text)
        prefix = file.stem if stems[file.stem] == 1 else file.as_posix()
        if not (parts := reader(file, options)):
            raise ValueError(f"{file} holds no series")
        for key, series in parts.items():
            name = prefix if key is None else key if len(files) == 1 else f"{prefix}/{key}"
            if name in named:
                raise ValueError(f"{file} gives a second series named {name!r}")
            named[name] = series
    return named


def _files_in(path: Path) -> list[Path]:
    """A folder's files of the known types, so that notes stay out, or all if it has none."""
    if not path.is_dir() or path.suffix.lower() == ".parquet":
        return [path]
    # Excel leaves a lock named ~$... beside a workbook that is open.
    files = sorted(file for file in path.iterdir() if not file.name.startswith((".", "~$")))
    files = [file for file in files if not holds_spectra(file)]
    known = [file for file in files if file.suffix.lower() in _READERS]
    if not (files := known or [file for file in files if file.is_file()]):
        raise ValueError(f"{path} holds no files of recordings")
    return files


def holds_spectra(file: Path) -> bool:
    if file.suffix.lower() != ".npz" or not zipfile.is_zipfile(file):
        return False
    with blaming(file), zipfile.ZipFile(file) as archive:
        return "sgot_format.npy" in archive.namelist()


def _read_text(path: Path, options: FileOptions) -> Parts:
    from sgot.cli.files.delimited import read_table

    size = _TEXT_GROWTH * path.stat().st_size
    require_memory(size, f"Reading {path}", "Split it, or save it as Parquet.")
    try:
        with path.open(encoding=options.encoding) as file:
            table = read_table(str(path), file, options)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text ({error}); save it as "
            f"UTF-8 or pass --encoding. Other files must end in one of {', '.join(_READERS)}"
        ) from None
    return split_table(table, options.reading)


def _read_excel(path: Path, options: FileOptions) -> Parts:
    """Each sheet is read as the text it would be saved as, so that the same layouts work."""
    import pandas as pd

    from sgot.cli.files.delimited import read_table

    require_memory(_EXCEL_GROWTH * path.stat().st_size, f"Reading {path}", "Save it as CSV.")
    with blaming(path):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    names = [look_up(str(path), sheets, key, "sheet") for key in options.keys]
    if not (names := names or [name for name, sheet in sheets.items() if sheet.size]):
        raise ValueError(f"{path} is empty")
    found: Parts = {}
    for name in names:
        label = f"{path}, sheet {name!r}"
        text = io.StringIO(sheets[name].to_csv(index=False, header=False, lineterminator="\n"))
        try:
            table = read_table(label, text, dataclasses.replace(options, sep=","))
        except ValueError as error:
            raise ValueError(f"{error}. Choose the sheets to read with --key") from None
        for key, series in split_table(table, options.reading).items():
            found["/".join(filter(None, [name if len(names) > 1 else None, key])) or None] = series
    return found


def _read_parquet(path: Path, options: FileOptions) -> Parts:
    import pandas as pd

    with blaming(path):
        frame = pd.read_parquet(path)
    table = table_of(str(path), frame)
    table.date_format = options.date_format
    return split_table(table, options.reading)


def _read_wav(path: Path, options: FileOptions) -> Parts:
    from scipy.io import wavfile

    # Its warnings are about tags that it skips.
    with blaming(path), warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
        rate, samples = wavfile.read(path)
    samples = samples[:, None] if samples.ndim == 1 else samples
    if chosen := chosen_channels(str(path), range(samples.shape[1]), options.reading):
        samples = samples[:, chosen]
    if samples.dtype.kind in "iu":  # to full scale 1 and silence 0, whatever the depth
        require_memory(8 * samples.size, f"Reading {path}", "Split the file.")
        limits = np.iinfo(samples.dtype)
        half = (limits.max - limits.min + 1) / 2
        samples = samples / half
        samples -= (limits.min + half) / half
    return {None: Sampled([samples], float(rate))}


def _read_ts(path: Path, options: FileOptions) -> Parts:
    from aeon.datasets import load_from_ts_file

    with blaming(path):
        with path.open(encoding=options.encoding) as file:
            tags = [line.casefold().split() for line in file if line.lstrip().startswith("@")]
        if ["@timestamps", "true"] in tags:  # aeon would drop their minus signs
            raise ValueError("@timeStamps true is not supported; save it as a table with ids")
        cases = load_from_ts_file(str(path))[0]
    chosen = chosen_channels(str(path), range(len(cases[0]) if len(cases) else 0), options.reading)
    return {str(k): Sampled([case[chosen or slice(None)].T]) for k, case in enumerate(cases)}


_READERS: dict[str, Callable[[Path, FileOptions], Parts]] = {
    ".csv": _read_text,
    ".tsv": _read_text,
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _read_excel),
    ".parquet": _read_parquet,
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_matlab,
    **dict.fromkeys([".h5", ".hdf5"], arrays.read_hdf5),
    ".wav": _read_wav,
    ".ts": _read_ts,
}
