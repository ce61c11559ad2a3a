"""Reading files, against pandas alone, and bringing series of many rates to one."""

import contextlib
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import sgot
from estimation import damped_sines
from harness import Figure, Row, Settings, timed
from sgot.cli import main

RATE = 100
# (rows, what stands before the three channels); each file has about 200 MB.
LARGE_FILES = [(5_300_000, "times"), (4_000_000, "dates"), (4_700_000, "ids and times")]
ROWS_PER_ID = 5000
# (series, length, channels)
MIXED_RATES = [(1000, 500, 1), (200, 2000, 3), (20, 50_000, 2)]
_READ_ALONE = (
    "import pathlib; from sgot.cli.files import options, readers; "
    "readers.read_series([pathlib.Path({file!r})], options.FileOptions({{}}))"
)


def _table(rows: int, kind: str = "times") -> pd.DataFrame:
    table = pd.DataFrame(damped_sines(1, rows, 3, 2, 0.05)[0].round(6), columns=list("xyz"))
    ticks = np.arange(rows)
    if kind == "dates":
        table.insert(0, "time", (np.datetime64("2024-01-01", "ms") + 10 * ticks).astype(str))
    elif kind == "times":
        table.insert(0, "time", ticks / RATE)
    else:
        table.insert(0, "time", ticks % ROWS_PER_ID / RATE)
        table.insert(0, "id", np.char.add("run", (ticks // ROWS_PER_ID).astype(str)))
    return table


def _in_new_process(code: str, repeats: int) -> tuple[float, float | None]:
    """The least time, and the peak memory where the system tells it."""
    command = [sys.executable, "-c", f"{code}; import harness; print(harness.peak_of_process())"]

    def run() -> str:
        return subprocess.check_output(command, cwd=Path(__file__).parent, text=True).split()[-1]

    peak, seconds = min((timed(run) for _ in range(repeats)), key=lambda result: result[1])
    return seconds, None if peak == "None" else float(peak)


def _large_file(settings: Settings, folder: Path, rows: int, kind: str) -> Row:
    file, repeats = folder / "large.csv", 1 if settings.quick else 2
    _table(settings.size(rows), kind).to_csv(file, index=False)
    arguments = ["fit", str(file), "-o", str(folder / "spectra.npz")]
    seconds, peak = _in_new_process(f"from sgot.cli import main; main({arguments})", repeats)
    floor, least = _in_new_process(f"import pandas; pandas.read_csv({str(file)!r})", repeats)
    figures = {"time over pandas": Figure(seconds / floor, 3, at_most=True)}
    alone, _ = _in_new_process(_READ_ALONE.format(file=str(file)), repeats)
    figures["reading alone"] = Figure(alone / floor)
    if peak and least:
        figures["memory over pandas"] = Figure(peak / least, 2, at_most=True)
    return Row(f"{file.stat().st_size / 1e6:.0f} MB with {kind}", seconds, None, peak, figures)


def _small_files(settings: Settings, folder: Path) -> Row:
    count, table = settings.size(3000), _table(250)
    files = [folder / "small" / f"{index}.csv" for index in range(count)]
    files[0].parent.mkdir()
    for file in files:
        table.to_csv(file, index=False)

    def by_command() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            output = str(folder / "spectra.npz")
            main(["fit", str(files[0].parent), "-o", output, "--threads", "1", "--no-progress"])

    def by_hand() -> None:
        series = [pd.read_csv(file).to_numpy()[:, 1:] for file in files]
        sgot.fit_many(series, fs=RATE, threads=1, progress=False)

    seconds = settings.best_time(by_command)
    figure = Figure(seconds / settings.best_time(by_hand), 2, at_most=True)
    return Row(f"{count:,} files of 250 rows", seconds, figures={"time over pandas": figure})


def reading(settings: Settings) -> Iterator[Row]:
    """`sgot fit` against `pandas.read_csv`, to which the small files add `fit_many`."""
    with tempfile.TemporaryDirectory() as folder:
        for rows, kind in LARGE_FILES[:1] if settings.quick else LARGE_FILES:
            yield _large_file(settings, Path(folder), rows, kind)
        yield _small_files(settings, Path(folder))


def _own_rates(settings: Settings, count: int, length: int, channels: int) -> Row:
    count = settings.size(count, 4)
    series = damped_sines(count, length, channels, 2, 0.05)

    def seconds(rates: np.ndarray) -> float:
        return settings.best_time(
            lambda: sgot.fit_many(series, fs=rates, threads=1, progress=False)
        )

    own = seconds(np.random.default_rng(0).uniform(RATE, 1.25 * RATE, count))
    figure = Figure(own / seconds(np.resize([RATE, 1.25 * RATE], count)), 3, at_most=True)
    case = f"{count:,} series of ({length:,}, {channels})"
    return Row(case, own / count, figures={"time over two rates": figure})


def mixed_rates(settings: Settings) -> Iterator[Row]:
    """Series that each have their own rate, against the same series at two rates."""
    for case in MIXED_RATES[:1] if settings.quick else MIXED_RATES:
        yield _own_rates(settings, *case)
