"""Tells the channels of a data frame from its times."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sgot._recordings.time_stamps import (
    has_time_dtype,
    names_time,
    order_and_rate,
    row_name,
    words_of,
)
from sgot._support.aliases import Array

# Marks a frame whose columns are all channels, whatever their names, and gives its rate or None.
SETTLED_RATE = "sgot.rate"


class Table(NamedTuple):
    values: Array  # (time, channels), in order of time
    names: tuple[str, ...] | None
    rate: float | None


def find_time_columns(label: str, frame: Any) -> list[Any]:
    """None, one, or a column of dates with one of the times of day."""
    found = [name for name in frame if has_time_dtype(frame[name]) or names_time(name)]
    # Beside a clearer name, "T" is a temperature.
    found = [name for name in found if words_of(name)[:1] != ["t"]] or found
    if len(found) > 1 and "t" in found:
        found = ["t"]
    kinds = sorted(found, key=words_of)
    if [words_of(name) for name in kinds] == [["date"], ["time"]]:
        return kinds
    if len(found) > 1:
        raise ValueError(f"{label} has several time columns, {found}; keep or name only one")
    return found


def take_times(frame: Any, names: list[Any]) -> Any:
    if len(names) == 1:
        return frame[names[0]]
    dates, clock = (frame[name] for name in names)
    if clock.dtype.kind in "iuf":
        return clock
    return (dates.astype(str) + " " + clock.astype(str)).rename(f"{names[0]} {names[1]}")


def channel_values(label: str, frame: Any) -> Array:
    if frame.shape[1] == 0:
        raise ValueError(f"{label} has no channels")
    columns = []
    for name, column in frame.items():
        if column.dtype.kind not in "biufc":
            numbers = pd.to_numeric(column, errors="coerce")
            if (failed := numbers.isna() & column.notna()).any():
                # One bad cell leaves the column's decimal commas unread too.
                blamed = failed & ~column.astype(str).str.fullmatch(r"[-+]?\d*,\d+")
                bad = (blamed if blamed.any() else failed).argmax()
                raise ValueError(
                    f"{label}: column {name!r} has {column.iloc[bad]!r} at "
                    f"{row_name(column, bad)}, which is not a number"
                )
            column = numbers
        is_plain = isinstance(column.dtype, np.dtype)
        columns.append(column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan))
    values = np.column_stack(columns)
    # The dtype tells the estimator where rounding begins, and the coarsest channel decides that.
    is_single = any(column.dtype == np.float32 for column in columns) and values.dtype == float
    return values.astype(np.float32) if is_single else values


def split_frame(label: str, data: Any) -> Table:
    frame = data.to_frame(0) if data.ndim == 1 else data
    if not frame.columns.is_unique:
        raise ValueError(
            f"{label} has several columns named {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    if frame.index.nlevels > 1:  # (id, time) for one id; for several, the times will repeat
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        clocks = [level for level in levels if has_time_dtype(level) or names_time(level.name)]
        frame = frame.set_axis(clocks[0]) if clocks else frame
    order: Any = slice(None)
    rate = frame.attrs.get(SETTLED_RATE)
    if SETTLED_RATE not in frame.attrs:
        if has_time_dtype(frame.index) or names_time(frame.index.name):
            times = frame.index.to_series(name=frame.index.name or "index")
            order, rate = order_and_rate(label, times)
        elif time_columns := find_time_columns(label, frame):
            order, rate = order_and_rate(label, take_times(frame, time_columns))
            frame = frame.drop(columns=time_columns)
    is_named = all(isinstance(name, str) for name in frame.columns)
    names = tuple(" ".join(name.casefold().split()) for name in frame) if is_named else None
    if names is not None and len(set(names)) < len(names):
        names = tuple(frame.columns)
    return Table(channel_values(label, frame)[order], names, rate)
