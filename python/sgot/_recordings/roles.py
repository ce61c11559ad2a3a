"""Which of a table's columns name its series, which tell the time, and which are channels."""

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np

from sgot._recordings import names
from sgot._recordings.names import is_among, look_up, names_id, names_time, words_of
from sgot._recordings.options import NO_COLUMN, ReadOptions, spelled
from sgot._recordings.table import Table
from sgot._recordings.time_stamps import (
    CELLS_EXAMINED,
    DATE_OR_TIME,
    TIME_OF_DAY,
    Clock,
    read_clock,
)
from sgot._support.aliases import Array

ROWS_EXAMINED = 1000
# Two clocks keep the same pace, and a column rises evenly, to within this share.
_TOLERANCE = 0.05
_CLOSE = 0.01  # the same, where no name or other sign backs it up
_FINER_PARTS = "day", "hour", "minute", "second"
_MOSTLY = 0.75  # of the steps of a count that starts again now and then
_CALENDAR_STEPS = 8  # the most that the day of the month takes, with weekends and months' ends


def find_ids(table: Table, options: ReadOptions, free: list[Any]) -> list[Any]:
    """Of the `free` columns, those that together name a row's series."""
    if (chosen := options.get("id_column")) is not None:
        return [] if chosen == NO_COLUMN else [look_up(table.label, table.columns, chosen)]
    if len(table.index) > 1:
        levels = [name for name in table.index if name != options.get("time_column")]
        steps = [name for name in levels if tells_time(name, table.columns[name])]
        steps = steps or [name for name in levels if words_of(name) in [("step",), ("sample",)]]
        if len(levels) == len(table.index) and not steps:
            steps = [name for name in levels if not names_id(name)][-1:]
        return [name for name in levels if name not in steps]
    ids = [name for name in free if names_id(name) and not _is_measured(table, name)]
    if len(ids) > 1:
        raise ValueError(
            f"{table.label} has several id columns, {ids}; choose one with {spelled('id_column')}"
        )
    return ids


def tells_time(name: Hashable, column: Array) -> bool:
    """Whether a column holds times, going by its name, its type or its first cells."""
    if column.dtype.kind in "mM" or names_time(name):
        return True
    if column.dtype.kind == "O":
        cells = {str(cell).strip() for cell in column[:CELLS_EXAMINED] if cell is not None}
        return len(cells) > 1 and 2 * sum(bool(DATE_OR_TIME.search(x)) for x in cells) > len(cells)
    # A temperature may rise evenly too, but hardly from zero.
    may_be_time = names.hints_at_time(name) or (name == "T" and column[0] == 0)
    return may_be_time and _rises_evenly(column[:ROWS_EXAMINED])


def find_clocks(table: Table, options: ReadOptions, free: list[Any], rows: Array) -> list[Any]:
    """Of the `free` columns, those that tell the time. `rows` are the first of one series."""
    if (chosen := options.get("time_column")) is not None:
        return [] if chosen == NO_COLUMN else [look_up(table.label, table.columns, chosen)]
    found = [name for name in free if tells_time(name, table.columns[name][rows])]
    if in_index := [name for name in found if name in table.index]:
        return in_index
    # Beside a clearer name, "t" is a temperature, and "day" is only a part of the date.
    clear = [name for name in found if names_time(name) or table.columns[name].dtype.kind in "OMm"]
    return [name for name in clear if name != "t"] or clear or found


def choose_clock(table: Table, found: list[Any], rows: Array) -> Clock:
    """The finest of the clocks that have a unit, as long as all keep the same pace."""
    if len(found) == 2:
        found = _joined(table, *found) or _joined(table, *found[::-1]) or found
    clocks = [read_clock(table, name) for name in found]
    if len(clocks) == 1:
        return clocks[0]
    distinct = {clock.name: len(np.unique(clock.times[rows])) for clock in clocks}
    # A clock that stands still for long, such as the day of the recording, only describes it.
    clocks = [c for c in clocks if distinct[c.name] >= _TOLERANCE * max(distinct.values())]
    clocks = [clock for clock in clocks if distinct[clock.name] > 1] or clocks[:1]
    best = max(clocks, key=lambda clock: (distinct[clock.name], clock.unit == "seconds"))
    if not all(_keeps_pace(clock.times[rows], best.times[rows]) for clock in clocks):
        raise ValueError(
            f"{table.label} has several time columns that disagree, {found}; choose one with "
            f"{spelled('time_column')}"
        )
    return best


def _joined(table: Table, date: Any, time: Any) -> list[str] | None:
    """A new column of the two, if they hold whole days and the times of day."""
    days, times = table.columns[date], table.columns[time]
    if not TIME_OF_DAY.fullmatch(str(times[0]).strip()):
        return None
    if days.dtype.kind == "M" and (days == days.astype("M8[D]")).all():
        days = days.astype("M8[D]")
    dates = [str(day).removesuffix(" 00:00:00") for day in days]
    if ":" in dates[0] or not (DATE_OR_TIME.search(dates[0]) or "date" in words_of(date)):
        return None
    table.columns[f"{date} {time}"] = np.array([*map("{} {}".format, dates, times)], object)
    return [f"{date} {time}"]


def find_counter(table: Table, free: list[Any], rows: Array) -> Clock | None:
    """A row counter or a rising index, which shows lost rows but gives no rate."""
    if (dates := _count_dates(table, free)) and np.diff(np.sort(dates.times[rows])).all():
        return dates
    for name in sorted(free, key=lambda name: name in table.index):
        column = table.columns[name]
        if column.dtype.kind not in "iuf":
            continue
        # A lone index beside ids numbers the whole table's rows, and not those of a series.
        is_sole = table.index == (name,) and len(free) == len(table.columns)
        is_step = name in table.index and len(table.index) > 1
        is_rising = is_sole and (column[1:] > column[:-1]).all()
        if is_step or is_rising or _counts_rows(name, column[rows]):
            return Clock(name, column.astype(float), "rows")
    return None


def _count_dates(table: Table, free: list[Any]) -> Clock | None:
    """From columns of the year and the month, and any of the day and the time of day."""
    named = {" ".join(words_of(name)): name for name in free}
    words = itertools.takewhile(named.__contains__, ["year", "month", *_FINER_PARTS])
    parts = {word: table.columns[named[word]] for word in words}
    if len(parts) < 2 or any(part.dtype.kind not in "iu" for part in parts.values()):
        return None
    if parts["month"].max() > 12 or np.max(parts.get("day", 1)) > 31:  # as days of the year are
        return None
    months = 12 * (parts.pop("year").astype(np.int64) - 1970) + parts.pop("month").astype(int) - 1
    starts = months.astype("M8[M]").astype("M8[s]").astype(np.int64) if parts else months
    times = starts + sum(names.SECONDS_PER_UNIT[word] * part for word, part in parts.items())
    return Clock(named["month"], times.astype(float), "rows")


def describes_rows(name: Hashable, text: Array) -> bool:
    """Whether a column of text is a label or a second clock, which may vary within a series."""
    is_label = is_among(name, names.LABEL_WORDS | names.CALENDAR_WORDS)
    return is_label or names_time(name) or bool(DATE_OR_TIME.search(str(text[0])))


def is_channel(table: Table, name: Hashable, rows: Array, times: Array | None) -> bool:
    """For a column of numbers. `rows` are in order of time, and `times` are theirs."""
    values = table.columns[name][rows]
    if is_among(name, names.LABEL_WORDS):
        return _is_measured(table, name)
    if is_among(name, names.CALENDAR_WORDS):  # a part of a date has only a few different steps
        return len(np.unique(np.diff(values))) > _CALENDAR_STEPS and not _rises_evenly(values)
    if values.dtype.kind not in "iuf" or name == "T":
        return True
    if _counts_rows(name, values) or _counts_rows(name, values[::-1]):
        return False
    if times is not None and (_is_stopwatch(name, values) or _splits_seconds(name, values)):
        return False
    if times is None or not times.any() or not _rises_evenly(values):
        return True
    steps = np.diff(values)
    counts_ticks = values.dtype.kind in "iu" and np.mean(steps != np.median(steps)) < _TOLERANCE
    return not (counts_ticks or _keeps_pace(values, times, _CLOSE))


def refuse_falling_time(table: Table, free: list[Any], rows: Array) -> None:
    """For a table in which no time was found, and whose rows keep their order."""
    for name in filter(names.hints_at_time, free):
        values = table.columns[name][rows]
        is_years = words_of(name) == ("year",) and values.dtype.kind in "iuf"
        if _rises_evenly(values[::-1]) or (is_years and values[-1] < values[0]):
            raise ValueError(
                f"{table.label}: column {name!r} falls, like a time with the newest row first; "
                f"pass {spelled('time_column', name)}, or {spelled('time_column', NO_COLUMN)} to "
                "keep the rows' order"
            )


def refuse_unnamed_time(
    table: Table, options: ReadOptions, channels: list[Any], rows: Array
) -> None:
    """For a table in which no time was found."""
    remedy = spelled("time_column", NO_COLUMN)
    if len(rows) < min(len(channels), ROWS_EXAMINED) and options.get("time_axis") not in (-2, 0):
        raise ValueError(
            f"{table.label} has more columns than rows, so its series may run along the rows. "
            f"Transpose it, or pass {remedy} if each row is one sample"
        )
    for name in channels:
        values = table.columns[name][rows]
        is_stopwatch = _is_stopwatch(name, values) and values[-1] != values[0]
        if len(channels) > 1 and (is_stopwatch or _rises_evenly(values)):
            raise ValueError(
                f"{table.label}: column {name!r} rises in even steps, like a time; pass "
                f"{spelled('time_column', name)}, or {remedy} if it is a channel"
            )


def _is_measured(table: Table, name: Hashable) -> bool:
    """Whether it varies in fractions, as a current named Id does and no id or label would."""
    head = [table.number(cell) for cell in table.columns[name][:CELLS_EXAMINED]]
    return any(x and x % 1 > 0 for x in head) and len(set(head)) > len(head) / 2


def _is_stopwatch(name: Hashable, values: Array) -> bool:
    """Whether it never falls, and its name has to do with time, as "uptime" and "gps_secs" do."""
    is_named = "time" in str(name).casefold() or not names.TIME_WORDS.isdisjoint(words_of(name))
    return is_named and bool((values[1:] >= values[:-1]).all())


def _splits_seconds(name: Hashable, values: Array) -> bool:
    """Whether it counts up through each second, as "nanosec" does beside "sec"."""
    unit = names.unit_of(name) if is_among(name, {*names.SECONDS_PER_UNIT, "stamp"}) else None
    if (
        unit is None
        or unit >= 1
        or len(values) < 2
        or not 0 <= values.min() <= values.max() < 1 / unit
    ):
        return False
    steps = np.diff(values * unit)
    return bool(steps.min() < -0.5 and np.mean(steps > 0) > _MOSTLY)


def _counts_rows(name: Hashable, values: Array) -> bool:
    if name == 0 or (isinstance(name, str) and is_among(name, names.COUNTER_WORDS)):
        steps = np.diff(values[np.isfinite(values)].astype(float))
        if len(steps) > 1 and np.median(steps) == 1:  # it may start again, or wrap around
            return bool((steps >= 1).all() or np.mean(steps == 1) > _MOSTLY)
    return False


def _rises_evenly(values: Array) -> bool:
    """Whether most steps are alike, as with lost rows, or all lie on a line, as with jitter."""
    if values.dtype.kind not in "iuf":
        return False
    values = values[np.isfinite(values)].astype(float)
    if len(values) < 3 or not values[-1] > values[0]:
        return False
    steps = np.diff(values)
    off_line = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
    if off_line < _CLOSE * (values[-1] - values[0]):
        return True
    return steps.min() > 0 and np.median(np.abs(steps / np.median(steps) - 1)) < _TOLERANCE


def _keeps_pace(values: Array, times: Array, tolerance: float = _TOLERANCE) -> bool:
    """Whether two columns span the same time, in some units."""
    ours, theirs = (float(np.nanmax(x) - np.nanmin(x)) for x in (values, times))
    units = set(names.SECONDS_PER_UNIT.values())
    pairs = itertools.chain(((unit, 1) for unit in units), ((1, unit) for unit in units))
    return any(abs(ours * a - theirs * b) <= tolerance * theirs * b for a, b in pairs)
