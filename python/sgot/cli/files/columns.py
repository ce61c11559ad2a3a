"""The roles of a table's columns, and the series that it holds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sgot._recordings.frames import SETTLED_RATE, channel_values, find_time_columns, take_times
from sgot._recordings.time_stamps import has_time_dtype, order_and_rate, row_name, words_of

_ID_WORDS = {"id", "series", "name", "recording"}
_COUNTER_WORDS = {"index", "idx", "sample", "step", "frame", "row", "n", "unnamed", "0"}
_LABEL_WORDS = {"label", "class", "target"}
NO_COLUMN = "none"


@dataclass(frozen=True)
class Roles:
    """Columns named by the user. NO_COLUMN says that there is none, and None to look for it."""

    id_column: str | None = None
    time_column: str | None = None
    channels: tuple[str, ...] | None = None


def names_id(name: object, chosen: str | None) -> bool:
    words = words_of(name)
    if chosen is not None:
        return words == words_of(chosen)
    return bool(words) and (words[-1] == "id" or (len(words) == 1 and words[0] in _ID_WORDS))


def _lookup(label: str, frame: Any, name: str) -> Any:
    matches = [column for column in frame if str(column) == name] or [
        column for column in frame if words_of(column) == words_of(name)
    ]
    if not matches:
        raise ValueError(f"{label} has no column {name!r}; it has {list(frame.columns)}")
    return matches[0]


def _chosen(label: str, frame: Any, name: str) -> list[Any]:
    return [] if name == NO_COLUMN else [_lookup(label, frame, name)]


def split_series(label: str, frame: Any, roles: Roles) -> dict[str | None, Any]:
    """A frame of channels for each id, or for None if the table is one series."""
    if any(name not in (None, "line") for name in frame.index.names) or has_time_dtype(frame.index):
        frame = frame.reset_index()
    channels = [_lookup(label, frame, name) for name in roles.channels or ()]
    others = frame.drop(columns=channels)
    if roles.id_column is None:
        ids = [name for name in others if names_id(name, None) and not _is_measured(frame[name])]
    else:
        ids = _chosen(label, frame, roles.id_column)
    if len(ids) > 1:
        raise ValueError(f"{label} has several id columns, {ids}; choose one with --id-column")
    if roles.time_column is None:
        times = find_time_columns(label, others) or _find_dates(others.drop(columns=ids))
    else:
        times = _chosen(label, frame, roles.time_column)

    if ids and frame[ids[0]].isna().any():
        row = row_name(frame[ids[0]], frame[ids[0]].isna().argmax())
        raise ValueError(f"{label}: id column {ids[0]!r} is empty at {row}")
    if not ids or (frame[ids[0]].is_unique and len(frame) > 1):  # such an id only counts the rows
        groups = {None: frame}
    else:
        keys = frame[ids[0]].astype(str).str.strip()
        groups = dict(list(frame.groupby(keys, sort=False)))
    if not channels:
        rest = [name for name in frame if name not in ids + times]
        is_timed = bool(times) or roles.time_column is not None
        channels = [name for name in rest if _is_channel(label, name, groups, is_timed, len(rest))]
        if not is_timed and len(channels) > max(map(len, groups.values())):
            raise ValueError(
                f"{label} has more columns than rows, so its series may run along the rows. "
                f"Transpose it, or pass --time-column {NO_COLUMN} if each row is one sample"
            )
    return {
        key: _settle(label if key is None else f"{label}, series {key!r}", group, times, channels)
        for key, group in groups.items()
    }


def _is_measured(column: Any) -> bool:
    """Whether it varies in fractions, as a current named Id does and no id or label would."""
    head = pd.to_numeric(column.head(100).astype(str).str.replace(",", "."), errors="coerce")
    return bool((head % 1 > 0).any() and head.nunique() > len(head) / 2)


def _find_dates(frame: Any) -> list[Any]:
    """The first column of text that is spelled like dates or clock times."""
    for name, column in frame.items():
        if column.dtype.kind == "O":
            head = column.head().astype(str)
            if head.str.contains(r"\d+[-/.]\w+[-/.]\d+|\d:\d\d").all() and head.is_unique:
                return [name]
    return []


def _is_channel(label: str, name: Any, groups: dict[Any, Any], is_timed: bool, rivals: int) -> bool:
    columns = [group[name] for group in groups.values()]
    words = set(words_of(name))
    if words and words <= _LABEL_WORDS and not _is_measured(columns[0]):
        return False
    if columns[0].dtype.kind not in "biufc":
        # Text that is the same throughout a series describes it. Other text is reported later.
        is_text = not columns[0].astype(str).str.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?").any()
        if is_text and any(column.astype(str).nunique() > 1 for column in columns):
            raise ValueError(
                f"{label}: column {name!r} holds text such as {columns[0].iloc[0]!r}, not numbers; "
                "pass --id-column if it names the series, or --channels to leave it out"
            )
        return not is_text
    if rivals == 1 or columns[0].dtype.kind not in "iuf" or len(columns[0]) < 3:
        return True
    steps = np.diff(columns[0].to_numpy(float))
    typical = np.median(steps)
    is_counter_name = name == 0 or (isinstance(name, str) and words <= _COUNTER_WORDS)
    if is_counter_name and typical == 1 and (steps >= 1).all():
        for column in columns:
            order_and_rate(label, column)  # refuses gaps
        return False
    if (
        not is_timed
        and typical > 0
        and (steps > 0).all()
        and np.median(abs(steps / typical - 1)) < 0.05
    ):
        raise ValueError(
            f"{label}: column {name!r} rises in even steps, like a time; pass --time-column "
            f"{name}, or --time-column {NO_COLUMN} if it is a channel"
        )
    return True


def _settle(label: str, frame: Any, times: list[Any], channels: list[Any]) -> Any:
    order, rate = order_and_rate(label, take_times(frame, times)) if times else (slice(None), None)
    table = frame[channels].iloc[order]
    values = channel_values(label, table)
    observed = np.flatnonzero(~np.isnan(values).all(axis=1))
    bad = np.argwhere(~np.isfinite(values[: observed[-1] + 1 if len(observed) else None]))
    for row, channel in bad[:1]:
        place = row_name(table.iloc[:, channel], row)
        raise ValueError(f"{label}: column {channels[channel]!r} has no finite number at {place}")
    settled = pd.DataFrame(values, columns=channels)
    settled.attrs[SETTLED_RATE] = rate
    return settled
