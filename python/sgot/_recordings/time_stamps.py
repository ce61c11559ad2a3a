"""From a column of times, however they are spelled, to numbers."""

import re
import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from sgot._recordings.names import SECONDS_PER_DAY, unit_of, words_of
from sgot._recordings.table import Table
from sgot._support.aliases import Array

CELLS_EXAMINED = 200
DATE_OR_TIME = re.compile(
    r"(?i)^\d+[-/.]\w+[-/.]\d+|\d:\d\d|^\d{4}[-/]\d\d$|^\d\d/\d{4}$"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]\d\d?(\d\d|, )"
)
TIME_OF_DAY = re.compile(r"(\d+ days )?\d+:\d\d(:\d\d)?([.,]\d+)?( ?[AP]M)?")
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d(\d{4}|\d{6})?)?")
_SPREADSHEET_DAYS = 10_000, 80_000  # since 1900, which is how spreadsheets store dates
# Numbers in this range are too large for seconds since 1970, and could count any finer unit.
# Only nanoseconds since 1970 lie above it.
_UNCLEAR_TICKS = 1e11, 1e18


class Clock(NamedTuple):
    name: Hashable
    times: Array  # from the earliest; NaN where a cell is no time
    unit: str  # "seconds"; "plain" or "ticks" if no unit is given; "rows" for a counter


def read_clock(table: Table, name: Hashable) -> Clock:
    column, unit = table.columns[name], unit_of(name)
    if column.dtype.kind in "mM":
        return Clock(name, _seconds(column), "seconds")
    head = column[:CELLS_EXAMINED]
    is_packed = all(_PACKED_DATE.fullmatch(str(cell).removesuffix(".0")) for cell in head)
    is_text = column.dtype == object and sum(table.number(x) is None for x in head) > len(head) / 2
    if table.date_format or is_packed or is_text:
        return Clock(name, _parse_text(table, name), "seconds")
    if column.dtype.kind not in "iuf":
        column = np.array([table.number(cell) for cell in column], float)
    column = column.astype(float if column.dtype.kind == "f" else np.int64, copy=False)
    earliest = np.fmin.reduce(column)
    if "date" in words_of(name) and _SPREADSHEET_DAYS[0] < earliest < _SPREADSHEET_DAYS[1]:
        unit = unit or SECONDS_PER_DAY
    if earliest >= _UNCLEAR_TICKS[1]:
        unit = unit or 1e-9
    # Integers are subtracted first, since a double cannot hold nanoseconds since 1970.
    times = (column - earliest if np.isfinite(earliest) else column) * (unit or 1.0)
    unnamed = "ticks" if earliest >= _UNCLEAR_TICKS[0] else "plain"
    return Clock(name, times, "seconds" if unit else unnamed)


def _seconds(stamps: Array) -> Array:
    if np.datetime_data(stamps.dtype)[0] in ("Y", "M"):
        stamps = stamps.astype(f"{stamps.dtype.kind}8[s]")
    # Three centuries of nanoseconds overflow a signed difference, but not an unsigned one.
    ticks = stamps.view(np.uint64) - np.fmin.reduce(stamps).view(np.uint64)
    tick = np.ones(1, stamps.dtype.str.replace("M8", "m8")) / np.timedelta64(1, "s")
    return np.where(np.isnat(stamps), np.nan, ticks * tick)


def _parse_text(table: Table, name: Hashable) -> Array:
    import pandas as pd

    def parse(**way: Any) -> Array:
        with warnings.catch_warnings(action="ignore"):  # pandas' advice is not for our users
            dates = pd.to_datetime(text, utc=True, errors="coerce", **way)
        return _seconds(dates.tz_convert(None).to_numpy())

    column = table.columns[name]
    text = pd.Index(column, dtype=object)
    is_plain = column.dtype == object and not table.date_format
    if is_plain and not np.isnan(times := parse(format="ISO8601")).any():
        return times
    first = str(next(iter(text.dropna()), "")).strip().removesuffix(".0")
    text = text.astype(str).str.strip().str.removesuffix(".0" if column.dtype == float else "")
    if table.date_format or (first.isdigit() and len(first) == len("202401")):
        return parse(format=table.date_format or "%Y%m")
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    if TIME_OF_DAY.fullmatch(first):
        if first.count(":") == 1 and first[-1] != "M":  # minutes and seconds if it has fractions
            text = "0:" + text if re.search("[.,]", first) else text + ":00"
        spans = None if first[-1] == "M" else pd.to_timedelta(text, errors="coerce").to_numpy()
        return _past_midnight(parse(format="mixed") if spans is None else _seconds(spans))
    if re.match(r"\d{4}", first):  # after a leading year, the month always comes first
        return parse(format="mixed", yearfirst=True)
    readings = [parse(dayfirst=False), parse(dayfirst=True)]
    if all(np.isnan(reading).any() for reading in readings):  # as when midnight has no time of day
        readings = [parse(format="mixed", dayfirst=dayfirst) for dayfirst in (False, True)]
    best, other = sorted(readings, key=_faults)
    if 2 * _faults(best) >= _faults(other) and not np.array_equal(best, other, equal_nan=True):
        raise ValueError(
            f"{table.label}: time column {name!r} has dates such as {first!r}, which could have "
            "the day or the month first; write them as year-month-day, or give a file's "
            "--date-format, such as %d/%m/%Y"
        )
    return best


def _past_midnight(times: Array) -> Array:
    """Times of day that go on into the next day, if that puts them in better order."""
    known, unwrapped = ~np.isnan(times), times.copy()
    unwrapped[known] = np.unwrap(times[known], period=SECONDS_PER_DAY)
    steps = (np.diff(reading[known]) for reading in (times, unwrapped))
    before, after = (min((each < 0).sum(), (each > 0).sum()) for each in steps)
    return unwrapped if after < before else times


def _faults(times: Array) -> int:
    """The cells that were not read, and the steps that differ from the usual one by half."""
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    uneven = np.abs(steps / np.median(steps) - 1) > 0.5 if len(steps) else steps
    return int(np.isnan(times).sum() + uneven.sum())
