"""Trajectories as users hold them, brought to one form: trials of (time, channels)."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgot._recordings.options import COLUMN_KEYWORDS, UNALIGNED_REMEDY, ReadOptions, spelled
from sgot._recordings.sampled import Parts, Sampled
from sgot._support import checks
from sgot._support.aliases import Array

# No fit is possible on fewer samples than this.
SHORTEST = 4
# Arrays with over this many times more columns than rows are as likely to be transposed as not.
_FLATNESS = 2


def channel_key(name: str) -> str:
    """What two spellings of one channel's name have in common, whatever their case and spacing."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


@dataclass
class Recordings:
    """The trials of all series in order. Series k owns ``bounds[k]`` to ``bounds[k + 1]``.

    A missing sample is NaN.
    """

    argument: str
    batched: bool
    trials: list[Array] | Array
    bounds: Array
    roundings: Array  # of each series' values, as a share of the largest
    rates: Array  # from each series' time stamps; NaN without them
    channel_names: tuple[str, ...] | None = None
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def channels(self) -> int:
        return self.trials[0].shape[1]

    def lengths(self) -> Array:
        if isinstance(self.trials, np.ndarray):
            return np.full(len(self.trials), self.trials.shape[1])
        return np.array([len(trial) for trial in self.trials])

    def longest(self) -> Array:
        """The length of each series' longest trial."""
        return np.maximum.reduceat(self.lengths(), self.bounds[:-1])

    def series_of(self, trial: int) -> int:
        return int(np.searchsorted(self.bounds, trial, side="right")) - 1

    def label(self, series: int) -> str:
        label = checks.item_label(self.argument, series, self.batched)
        return label if self.names is None else f"{label} ({self.names[series]})"

    def require_finite(self, trial: int, *, allow_missing: bool = False) -> None:
        """For paths that would smear a bad sample before the core could point at it."""
        values = self.trials[trial]
        is_bad = np.isinf(values) if allow_missing else ~np.isfinite(values)
        if is_bad.any():
            sample, channel = np.argwhere(is_bad)[0]
            raise ValueError(
                f"{self.label(self.series_of(trial))} has {'' if allow_missing else 'NaN or '}inf "
                f"at sample {sample}, channel {channel}"
            )


def _unpack(label: str, data: Any, options: ReadOptions, *, many: bool = False) -> Parts | None:
    """The series of a frame or another container with labels, or None for anything else."""
    if isinstance(data, Sampled):
        return {None: data}
    if type(data) in (list, tuple, dict) or (type(data) is np.ndarray and not data.dtype.names):
        return None
    from sgot._recordings.containers import unpack

    return unpack(label, data, options, many=many)


def _refuse_column_keywords(label: str, options: ReadOptions) -> None:
    for keyword in COLUMN_KEYWORDS:
        if options.get(keyword) is not None:
            raise TypeError(
                f"{keyword} is given, but {label} has no labels; index it, or pass a data frame"
            )


class _Reader:
    """Reads series one after another, and holds them to the same channels."""

    def __init__(
        self, options: ReadOptions, time_last: bool | None, channel_names: tuple[str, ...] | None
    ) -> None:
        self.options = options
        self.time_last = time_last
        self.channel_names = channel_names
        self.trials: list[Array] = []
        self.bounds = [0]
        self.roundings: list[float] = []
        self.rates: list[float] = []
        self.is_oriented = time_last is not None  # whether anything has shown which axis is time

    def add_series(self, label: str, series: Any) -> None:
        self.roundings.append(0.0)
        self.rates.append(np.nan)
        as_trials = self.options.get("trials")
        if (parts := _unpack(label, series, self.options)) is not None:
            self._add_parts(label, series, parts)
        elif _holds_trials(label, series) if as_trials is None else as_trials:
            for index, trial in enumerate(series):
                if (parts := _unpack(f"{label}[{index}]", trial, self.options)) is None:
                    self._add_array(f"{label}[{index}]", trial)
                else:
                    self._add_parts(f"{label}[{index}]", trial, parts)
        else:
            self._add_array(label, series)
        if len(self.trials) == self.bounds[-1]:
            raise ValueError(f"{label} has no trials")
        self.bounds.append(len(self.trials))

    def _add_array(self, label: str, trial: Any) -> None:
        _refuse_column_keywords(label, self.options)
        values = checks.numeric_array(label, trial)
        if values.ndim == 1:
            values = values[:, None]
        elif values.ndim != 2:
            raise ValueError(f"{label} has shape {values.shape}, but must be (time, channels)")
        elif self.time_last:
            values = values.T
        self.is_oriented = self.is_oriented or values.shape[1] <= _FLATNESS * len(values)
        self._add_trial(label, values, None)

    def _add_parts(self, label: str, container: Any, parts: Parts) -> None:
        if len(parts) > 1 and not self.options.get("trials"):
            from sgot._recordings.containers import holds_trials

            if not holds_trials(container):
                raise ValueError(
                    f"{label} holds {len(parts)} series, such as {next(iter(parts))!r}; pass it "
                    "alone to sgot.fit_many, or pass trials=True if they are trials of one system"
                )
        self.is_oriented = True
        for part in parts.values():
            if part.rate is not None:
                if abs(part.rate / self.rates[-1] - 1) > 1e-6 and self.options.get("fs") is None:
                    raise ValueError(
                        f"{label} has another sampling rate than the trials before it; pass fs= "
                        "if they share one"
                    )
                self.rates[-1] = part.rate
            order = self._channel_order(label, part.channel_names)
            for trial in part.trials:
                self._add_trial(label, trial if order is None else trial[:, order], part.rounding)

    def _channel_order(self, label: str, names: tuple[str, ...] | None) -> list[int] | None:
        """The columns that hold the known channels, or None if they are in place."""
        known = self.channel_names = self.channel_names or names
        if names is None or known is None or names == known or len(names) == 1:
            return None
        ours, theirs = ([channel_key(name) for name in each] for each in (names, known))
        if len(set(ours)) < len(ours):  # only their spelling tells "x" from "X"
            ours, theirs = list(names), list(known)
        if sorted(ours) != sorted(theirs):
            raise ValueError(
                f"{label} has the channels {names}, where {known} were expected; rename them, or "
                f"choose with {spelled('channels')}. {UNALIGNED_REMEDY}"
            )
        places = {key: place for place, key in enumerate(ours)}
        return [places[key] for key in theirs]

    def _add_trial(self, label: str, values: Array, rounding: float | None) -> None:
        if values.size == 0:
            raise ValueError(f"{label} is empty")
        if self.trials and values.shape[1] != self.trials[0].shape[1]:
            is_trial = len(self.trials) > self.bounds[-1]
            raise ValueError(
                f"{label} has {values.shape[1]} channels, but the series before it have "
                f"{self.trials[0].shape[1]}; if time is an array's last axis, pass "
                f"{spelled('time_axis', -1)}. "
                + ("Trials of one system share their channels" if is_trial else UNALIGNED_REMEDY)
            )
        if values[-1, 0] != values[-1, 0]:
            observed = np.flatnonzero(~np.isnan(values).all(axis=1))
            if len(observed) == 0:
                raise ValueError(f"{label} is all NaN")
            values = values[: observed[-1] + 1]
        self.roundings[-1] = max(self.roundings[-1], rounding or checks.rounding_of(values.dtype))
        self.trials.append(values)

    def finish(self, argument: str, batched: bool) -> Recordings:
        if not self.is_oriented:
            raise _unclear_time_axis(checks.item_label(argument, 0, batched), self.trials[0].shape)
        bounds, roundings, rates = map(np.array, (self.bounds, self.roundings, self.rates))
        return Recordings(
            argument, batched, self.trials, bounds, roundings, rates, self.channel_names
        )


def _unclear_time_axis(label: str, shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{label} has shape {shape}, which reads as {shape[-2]} samples of {shape[-1]} channels; "
        f"pass {spelled('time_axis', -2)} if that is right, or {spelled('time_axis', -1)} if time "
        "is the last axis"
    )


def _holds_trials(label: str, series: Any) -> bool:
    if not isinstance(series, list | tuple):
        return getattr(series, "ndim", 0) == 3
    if not series or np.isscalar(series[0]):
        return False
    if not isinstance(series[0], list | tuple | np.ndarray) and np.ndim(series[0]) != 1:
        return not hasattr(series[0], "__float__") or np.ndim(series[0]) == 2  # such as frames
    if np.ndim(series[0]) != 1:
        return np.ndim(series[0]) == 2
    # A list of vectors is either samples or trials of one channel.
    sizes = {np.size(item) for item in series}
    if max(sizes) < max(SHORTEST, len(series)) and len(sizes) == 1:
        return False
    if max(sizes) >= SHORTEST and (len(series) < SHORTEST or min(sizes) < max(sizes) > len(series)):
        return True
    raise ValueError(
        f"{label} is a list of {len(series)} vectors of length {' or '.join(map(str, sizes))}; "
        "pass trials=True if they are trials of one channel, or trials=False if they are samples"
    )


def _is_time_last(time_axis: int | None, ndim: int | None) -> bool | None:
    """`ndim` is None for a list, whose items' axes could be counted with or without the list's."""
    if time_axis is None:
        return None
    first, last = ({-2, 0}, {-1, 2}) if ndim is None else ({-2, ndim - 2}, {-1, ndim - 1})
    if time_axis not in first | last:
        raise ValueError(
            f"{spelled('time_axis', time_axis)} does not say which of the last two axes is time; "
            "use -2 for (time, channels) or -1 for (channels, time)"
        )
    return time_axis in last


def read_one(
    argument: str,
    trajectory: Any,
    options: ReadOptions,
    channel_names: tuple[str, ...] | None = None,
) -> Recordings:
    ndim = max(getattr(trajectory, "ndim", 2), 2)
    reader = _Reader(options, _is_time_last(options.get("time_axis"), ndim), channel_names)
    reader.add_series(argument, trajectory)
    return reader.finish(argument, False)


def read_many(
    argument: str,
    trajectories: Any,
    options: ReadOptions,
    channel_names: tuple[str, ...] | None = None,
) -> Recordings:
    time_axis, as_trials = options.get("time_axis"), options.get("trials")
    if (parts := _unpack(argument, trajectories, options, many=True)) is not None:
        if None in parts:
            raise TypeError(
                f"{argument} is one {type(trajectories).__name__} without ids; pass it to sgot.fit "
                "for one series, id_column= or a list for several, or .to_numpy() if each row is "
                "a series"
            )
        trajectories, time_axis = parts, None
    if isinstance(trajectories, str | bytes) or not isinstance(trajectories, Iterable):
        raise TypeError(f"{argument} must hold series, not be {type(trajectories).__name__}")
    names = None
    if isinstance(trajectories, Mapping):
        names, trajectories = list(map(str, trajectories)), trajectories.values()

    time_last = None
    if hasattr(trajectories, "__array__") and np.asarray(trajectories).dtype != object:
        _refuse_column_keywords(argument, options)
        trajectories = checks.numeric_array(argument, trajectories)
        stack = orient_stack(argument, trajectories, time_axis)
        trajectories, time_last = stack, False
        if stack.ndim == 3 and stack.size and not as_trials and not np.isnan(stack[:, -1, 0]).any():
            count = len(stack)
            roundings = np.full(count, checks.rounding_of(stack.dtype))
            bounds, rates = np.arange(count + 1), np.full(count, np.nan)
            return Recordings(argument, True, stack, bounds, roundings, rates, channel_names)
    else:
        time_last = _is_time_last(time_axis, None)

    reader = _Reader(options, time_last, channel_names)
    for index, series in enumerate(trajectories):
        label = f"{argument}[{index}]" if names is None else f"{argument}[{names[index]!r}]"
        reader.add_series(label, series)
    if not reader.trials:
        raise ValueError(f"{argument} is empty")
    recordings = reader.finish(argument, True)
    recordings.names = names
    return recordings


def orient_stack(argument: str, stack: Array, time_axis: int | None) -> Array:
    """As (series, time, channels) or (series, trials, time, channels)."""
    if not 2 <= stack.ndim <= 4:
        raise ValueError(
            f"{argument} has shape {stack.shape}, but must be (series, time) or "
            "(series, time, channels); sgot.fit takes a single series"
        )
    time_last = _is_time_last(time_axis, stack.ndim)
    if stack.ndim == 2:
        return (stack.T if time_last is False else stack)[:, :, None]
    if time_last is None and stack.shape[-1] > stack.shape[-2]:
        raise _unclear_time_axis(argument, stack.shape)
    return stack.swapaxes(-1, -2) if time_last else stack
