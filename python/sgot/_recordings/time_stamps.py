"""From a column of times, however they are spelled, to a sampling rate."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from sgot._support.aliases import Array

_SECONDS_PER_UNIT = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
}
_TIME_WORDS = {
    "t",
    "time",
    "times",
    "timestamp",
    "timestamps",
    "stamp",
    "date",
    "datetime",
    "elapsed",
}
_UNITS_THAT_NAME_TIME = {"sec", "secs", "seconds", "milliseconds", "millis"}
_QUALIFIERS = {"utc", "local", "unix", "epoch", "in"}
_CLOCK = r"\d+:\d\d(:\d\d)?(\.\d+)?"
_PACKED_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?"
_SPREADSHEET_DAYS = 10_000, 80_000  # since 1900, which is how spreadsheets store dates
# Steps may wander by this share of the typical step, which allows for rounding and for months.
_JITTER = 0.45


def words_of(name: object) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def is_time_unit(text: str) -> bool:
    words = words_of(text)
    return len(words) == 1 and words[0] in _SECONDS_PER_UNIT


def names_time(name: object) -> bool:
    """Whether a column's name says that it holds times, as "Time (ms)" and "t_s" do."""
    words = set(words_of(name))
    allowed = _TIME_WORDS | _QUALIFIERS | _SECONDS_PER_UNIT.keys()
    return bool(words & (_TIME_WORDS | _UNITS_THAT_NAME_TIME)) and words <= allowed


def has_time_dtype(column: Any) -> bool:
    return column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype)


def order_and_rate(label: str, column: Any) -> tuple[Array, float]:
    """The order that sorts the rows, and the samples per second, or per unit of plain numbers."""
    where = f"{label}: time column {column.name!r}"
    if column.isna().any():
        raise ValueError(f"{where} is empty at {row_name(column, column.isna().argmax())}")
    if len(column) < 2:
        raise ValueError(f"{label} is too short: it has {len(column)} samples")
    readings, failures = [], []
    for times in _readings(where, column):
        try:
            readings.append(_regular(where, column, times))
        except ValueError as error:
            failures.append(error)
    if not readings:
        raise failures[0]
    if not all(np.array_equal(o, readings[0][0]) and r == readings[0][1] for o, r in readings):
        raise ValueError(
            f"{where} has dates such as {column.iloc[0]!r} that are evenly spaced both with the "
            "day first and with the month first; write them as year-month-day"
        )
    return readings[0]


def row_name(column: Any, position: int) -> str:
    """A file's table is indexed by line number."""
    return f"line {column.index[position]}" if column.index.name == "line" else f"row {position}"


def _readings(where: str, column: Any) -> list[Array]:
    """The times from the first, in each way that the column can be read."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "mM":
        return [((column - column.iloc[0]) / pd.Timedelta(1, "s")).to_numpy(float)]
    if column.dtype.kind in "iuf" and not _has_packed_dates(column):
        units = [_SECONDS_PER_UNIT[w] for w in words_of(column.name) if w in _SECONDS_PER_UNIT]
        if "date" in words_of(column.name) and column.between(*_SPREADSHEET_DAYS).all():
            units.append(_SECONDS_PER_UNIT["day"])
        values = column.to_numpy(float if column.dtype.kind == "f" else np.int64)
        return [(values - values[0]) * (units[0] if units else 1.0)]

    if column.dtype.kind in "iuf":
        column = column.astype(np.int64)
    elif (is_number := pd.to_numeric(column, errors="coerce").notna()).mean() > 0.5:
        if not is_number.all():
            raise _no_time(where, column, is_number.argmin())
        return _readings(where, pd.to_numeric(column))
    text = column.astype(str).str.strip().str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    if text.str.fullmatch(_CLOCK).all():
        if text.str.count(":").eq(1).all():  # minutes and seconds if it has fractions
            text = "0:" + text if text.str.contains(".", regex=False).any() else text + ":00"
        clock = _readings(where, pd.to_timedelta(text))[0]
        return [clock, np.unwrap(clock, period=86400)]  # the second runs past midnight
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas' advice on formats is not for our users
        for attempts in (
            [{"format": "ISO8601"}],
            [{"dayfirst": False}, {"dayfirst": True}],
            [{"format": "mixed", "dayfirst": False}, {"format": "mixed", "dayfirst": True}],
        ):
            parsed = [pd.to_datetime(text, utc=True, errors="coerce", **way) for way in attempts]
            if whole := [dates for dates in parsed if dates.notna().all()]:
                return [_readings(where, dates)[0] for dates in whole]
    raise _no_time(where, column, parsed[0].isna().argmax())


def _no_time(where: str, column: Any, row: int) -> ValueError:
    return ValueError(
        f"{where} has {column.iloc[row]!r} at {row_name(column, row)}, which is no time"
    )


def _has_packed_dates(column: Any) -> bool:
    """Whether numbers such as 20240131 are dates."""
    is_whole = "date" in words_of(column.name) and (column % 1 == 0).all()
    return is_whole and column.astype(np.int64).astype(str).str.fullmatch(_PACKED_DATE).all()


def _regular(where: str, column: Any, times: Array) -> tuple[Array, float]:
    if not np.isfinite(times).all():
        raise ValueError(
            f"{where} is infinite at {row_name(column, int(np.isfinite(times).argmin()))}"
        )
    order = np.argsort(times, kind="stable")
    times = times[order]
    steps = np.diff(times)

    def refuse(problem: str, position: Any, advice: str) -> ValueError:
        row = order[position]
        return ValueError(
            f"{where} {problem} at {row_name(column, row)} ({column.iloc[row]}); {advice}"
        )

    if steps.min() == 0:
        advice = (
            "times must be distinct, and a table of several series needs an id column (--id-column)"
        )
        raise refuse("repeats a time", steps.argmin() + 1, advice)
    typical = np.quantile(steps, 0.5, method="lower")
    for position in np.flatnonzero(np.abs(steps / typical - 1) > _JITTER)[:1]:
        advice = f"the step there is {steps[position]:g}, where it is usually {typical:g}. "
        advice += "Leave the times out to take the rows as evenly spaced"
        problem = "has a gap" if steps[position] > typical else "has an uneven step"
        raise refuse(problem, position + 1, advice)
    duration = times[-1] - times[0]
    drift = times - np.linspace(times[0], times[-1], len(times))
    if np.abs(drift).max() > typical:
        raise refuse("changes its rate", np.abs(drift).argmax(), "samples must be evenly spaced")
    return order, _simplest(len(steps) / duration, max(2 * np.ptp(drift) / duration, 1e-12))


def _simplest(rate: float, uncertainty: float) -> float:
    """The roundest rate or step that the times allow, so that files of one rate agree on it."""
    if uncertainty * rate < 0.5 and abs(round(rate) / rate - 1) <= uncertainty:
        return float(round(rate))
    for digits in range(15):
        for candidate in float(f"{rate:.{digits}e}"), 1 / float(f"{1 / rate:.{digits}e}"):
            if abs(candidate / rate - 1) <= uncertainty:
                return candidate
    return rate
