"""The evenly sampled series that a table holds."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from sgot._recordings import grid, roles
from sgot._recordings.names import look_up
from sgot._recordings.options import ReadOptions, spelled
from sgot._recordings.sampled import Parts, Sampled
from sgot._recordings.table import Table
from sgot._recordings.time_stamps import Clock
from sgot._support import checks
from sgot._support.aliases import Array

Rows = slice | Array
_BY_RATE = f"pass {spelled('fs')} to take the rows as evenly spaced"
# With `fs`, rows whose time cannot be read are lost rows. Past this share, the clock is dropped.
_MOST_UNREAD = 0.1


def split_table(table: Table, options: ReadOptions) -> Parts:
    if len(table) == 0:
        raise ValueError(f"{table.label} is empty")
    channels = chosen_channels(table.label, table.columns, options)
    free = [name for name in table.columns if name not in channels]
    ids = roles.find_ids(table, options, free)
    groups = group_rows(table, ids)
    free = [name for name in free if name not in ids]
    head = _first_rows(groups.values(), len(table))

    clocks = roles.find_clocks(table, options, free, head)
    free = [name for name in free if name not in clocks]
    clock = usable_clock(table, clocks, head, options)
    is_untimed = not clocks and options.get("time_column") is None
    if is_untimed:
        clock = roles.find_counter(table, free, head)
        if clock is None or clock.times[head[-1]] >= clock.times[head[0]]:
            roles.refuse_falling_time(table, free, head)
    if clock is None and table.objection_if_untimed:
        raise ValueError(table.objection_if_untimed)
    if not channels:
        channels = _find_channels(table, free, groups, head, clock, is_untimed)
        if is_untimed:
            roles.refuse_unnamed_time(table, options, channels, head)

    values, rounding = _stack(table, channels)
    names = tuple(channels) if all(isinstance(name, str) for name in channels) else None
    parts: Parts = {}
    for key, rows in groups.items():
        label = table.label if key is None else f"{table.label}, series {key!r}"
        trials, rate = sample_evenly(label, table, clock, rows, values[rows], options)
        parts[key] = Sampled(trials, rate, names, rounding)
    return parts


def chosen_channels(label: str, names: Any, options: ReadOptions) -> list[Any]:
    """The `channels` that the user asked for, as the container spells them."""
    wanted = options.get("channels")
    if wanted is None:
        return []
    listed = (
        list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    )
    found = [look_up(label, names, name) for name in listed]
    if not found or len(set(found)) < len(found):
        raise ValueError(f"channels must name one or more channels, each once, not {listed}")
    return found


def group_rows(table: Table, ids: list[Any]) -> dict[str | None, Rows]:
    """The rows of each series, in order of first appearance."""
    if not ids:
        return {None: slice(None)}
    columns = [table.columns[name] for name in ids]
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    # Only the first row of each run is looked at, and each distinct id is tidied once.
    cells = list(zip(*(column[starts] for column in columns), strict=True))
    numbers: dict[str | None, int] = {}
    codes = {}
    for cell in dict.fromkeys(cells):
        for name, part in zip(ids, cell, strict=True):
            if part is None or part != part:
                row = table.row_name(starts[cells.index(cell)])
                raise ValueError(f"{table.label}: id column {name!r} is empty at {row}")
        key = "/".join(unicodedata.normalize("NFC", str(part).strip()) for part in cell)
        codes[cell] = numbers.setdefault(key, len(numbers))
    if len(numbers) == len(table) > 1:  # such an id only counts the rows
        return {None: slice(None)}
    if len(numbers) == len(starts):
        return dict(zip(numbers, map(slice, starts, [*starts[1:], len(table)]), strict=True))
    owners = np.repeat([codes[cell] for cell in cells], np.diff(starts, append=len(table)))
    members = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    return dict(zip(numbers, members, strict=True))


def _first_rows(groups: Iterable[Rows], count: int) -> Array:
    """The start of the longest series, from which the columns' roles are told."""
    members = (range(count)[rows] if isinstance(rows, slice) else rows for rows in groups)
    longest = max(members, key=len)[: roles.ROWS_EXAMINED]
    return np.arange(longest.start, longest.stop) if isinstance(longest, range) else longest


def usable_clock(table: Table, found: list[Any], head: Array, options: ReadOptions) -> Clock | None:
    """The clock that the `found` columns give. Only `fs` lets one that is unreadable pass."""
    if not found:
        return None
    try:
        clock = roles.choose_clock(table, found, head)
    except ValueError as error:
        if options.get("fs") is None:
            raise ValueError(f"{error}. Or {_BY_RATE}") from None
        return None
    is_read = np.isfinite(clock.times)
    if is_read.all():
        return clock
    if options.get("fs") is None:
        cell = table.cell(clock.name, int(is_read.argmin()))
        raise ValueError(
            f"{table.label}: time column {clock.name!r} has {cell}, which is no time; correct it, "
            f"name another column with {spelled('time_column')}, or pass {spelled('fs')}"
            f"{table.layout_advice}"
        )
    return clock if np.count_nonzero(~is_read) <= max(1, _MOST_UNREAD * len(table)) else None


def _find_channels(
    table: Table,
    free: list[Any],
    groups: dict[str | None, Rows],
    head: Array,
    clock: Clock | None,
    is_untimed: bool,
) -> list[Any]:
    # Where the times are left out or unusable, other clocks must still be left out too.
    times = None if is_untimed else np.zeros(len(head))
    if clock is not None:
        head = head[np.argsort(clock.times[head], kind="stable")]
        times = None if is_untimed else clock.times[head]
    channels = []
    for name in free:
        column = table.columns[name]
        if name in table.index or column.dtype.kind in "mM":
            continue
        if column.dtype.kind == "O":
            if not _holds_numbers(table, name, groups, head):
                continue
            table.columns[name] = table.numbers(name)
        if roles.is_channel(table, name, head, times):
            channels.append(name)
    if not channels:
        raise ValueError(f"{table.label} has no channels; name them with {spelled('channels')}")
    return channels


def _holds_numbers(table: Table, name: Any, groups: dict[str | None, Rows], head: Array) -> bool:
    """For a column of text. False if it is a label or a time, or the same throughout a series."""
    column = table.columns[name]
    cells = [cell for cell in column[head] if cell is not None]
    if any(table.number(cell) is not None for cell in cells):
        return True
    is_constant = all((column[rows] == column[rows][:1]).all() for rows in groups.values())
    if is_constant or roles.describes_rows(name, column[head]):
        return False
    example = table.cell(name, next(row for row, cell in enumerate(column) if cell is not None))
    raise ValueError(
        f"{table.label}: column {name!r} holds text, such as {example}; pass "
        f"{spelled('id_column', name)} if it names the series, or {spelled('channels')} to leave "
        f"it out{table.layout_advice}"
    )


def _stack(table: Table, channels: list[Any]) -> tuple[Array, float | None]:
    """The values, and their rounding if the channels differ in it."""
    columns = [table.numbers(name) for name in channels]
    for name, column in zip(channels, columns, strict=True):
        if column.dtype.kind in "fc" and not np.isfinite(column).all():
            if np.isinf(column).any():
                cell = table.cell(name, int(np.isinf(column).argmax()))
                raise ValueError(f"{table.label}: column {name!r} has {cell}, which is not finite")
            if np.isnan(column).all():
                raise ValueError(
                    f"{table.label}: column {name!r} is empty; leave it out with "
                    f"{spelled('channels')}"
                )
    values = np.stack(columns, axis=1)
    roundings = [checks.rounding_of(column.dtype) for column in columns]
    if len(set(roundings)) == 1:
        return values, None
    # A small float32 channel must not blur a large float64 one.
    sizes = np.nanmax(np.abs(values), axis=0).astype(float)
    return values, float((roundings * sizes).max() / (sizes.max() or 1))


def sample_evenly(
    label: str, table: Table, clock: Clock | None, rows: Rows, values: Array, options: ReadOptions
) -> tuple[list[Array], float | None]:
    """The trials and rate of the series whose `values` are these `rows` of the table."""
    if clock is None:
        return [values], None
    times, fs = clock.times[rows], options.get("fs")
    if fs is not None and not (is_read := np.isfinite(times)).all():
        rows, times, values = np.arange(len(table))[rows][is_read], times[is_read], values[is_read]
    if len(times) < 2:
        raise ValueError(f"{label} is too short: it has {len(times)} samples")
    one_rate = checks.positive("fs", fs) if fs is not None and np.ndim(fs) == 0 else None
    try:
        trials, rate = grid.put_on_grid(times, values, fs=one_rate, is_counter=clock.unit == "rows")
    except grid.UnusableStamps as error:
        remedy = _BY_RATE
        if isinstance(error, grid.SeveralSeries):
            implied = float(f"{(len(times) - 1) / np.ptp(times):.4g}")
            remedy = (
                f"pass the rate of the rows, about {spelled('fs', implied)}, if it is one series"
            )
        elif fs is not None:
            return grid.in_given_order(times, values), None
        problem, row = error.args
        row = np.arange(len(table))[rows][row]
        if len(np.unique(times)) < len(times):
            remedy = f"several series need an id column, {spelled('id_column')}; or else {remedy}"
        kind = "counter" if clock.unit == "rows" else "time column"
        raise ValueError(
            f"{label}: {kind} {clock.name!r} {problem} at {table.row_name(row)} "
            f"({table.columns[clock.name][row]}); {remedy}"
        ) from None
    if clock.unit == "ticks" and fs is None:
        raise ValueError(
            f"{label}: time column {clock.name!r} has {table.cell(clock.name, 0)}, whose unit "
            f"could be ms, us or ns. Add the unit to its name, as in '{clock.name}_ms', or pass "
            f"the rate: {spelled('fs', float(f'{1000 * rate:.12g}'))} if they are milliseconds"
        )
    return trials, None if clock.unit in ("rows", "ticks") else rate
