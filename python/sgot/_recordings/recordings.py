"""Trajectories as users hold them, brought to one form: trials of (time, channels)."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgot._recordings.options import ReadOptions
from sgot._support import checks
from sgot._support.aliases import Array

# No fit is possible on fewer samples than this.
SHORTEST = 4
# A lone (rows, columns) array this flat is more likely transposed than a real recording.
_FEW_SAMPLES, _FLATNESS = 16, 4


@dataclass
class Recordings:
    """The trials of all series in order. Series k owns ``bounds[k]`` to ``bounds[k + 1]``."""

    argument: str
    batched: bool
    trials: list[Array] | Array
    bounds: Array
    roundings: Array  # of each series' dtype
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

    def require_finite(self, trial: int) -> None:
        """For paths that would smear a bad sample before the core could point at it."""
        finite = np.isfinite(self.trials[trial])
        if not finite.all():
            sample, channel = np.argwhere(~finite)[0]
            raise ValueError(
                f"{self.label(self.series_of(trial))} has NaN or inf at sample {sample}, "
                f"channel {channel}"
            )


def _is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


class _Reader:
    """Reads series one after another, and holds them to the same channels."""

    def __init__(self, time_last: bool | None, channel_names: tuple[str, ...] | None) -> None:
        self.time_last = time_last
        self.channel_names = channel_names
        self.trials: list[Array] = []
        self.bounds = [0]
        self.roundings: list[float] = []
        self.rates: list[float] = []

    def add_series(self, label: str, series: Any, as_trials: bool | None) -> None:
        if as_trials is None:
            as_trials = _holds_trials(label, series)
        self.roundings.append(0.0)
        self.rates.append(np.nan)
        if as_trials:
            for index, trial in enumerate(series):
                self._add_trial(f"{label}[{index}]", trial)
        else:
            self._add_trial(label, series)
        if len(self.trials) == self.bounds[-1]:
            raise ValueError(f"{label} has no trials")
        self.bounds.append(len(self.trials))

    def _add_trial(self, label: str, trial: Any) -> None:
        is_frame = type(trial) is not np.ndarray and _is_frame(trial)
        values = checks.numeric_array(label, self._unframe(label, trial) if is_frame else trial)
        if values.ndim == 1:
            values = values[:, None]
        elif values.ndim != 2:
            raise ValueError(f"{label} has shape {values.shape}, but must be (time, channels)")
        elif self.time_last and not is_frame:
            values = values.T
        elif self.time_last is None and not is_frame:
            samples, channels = values.shape
            if 0 < samples <= _FEW_SAMPLES and channels > _FLATNESS * samples:
                raise _unclear_time_axis(label, values.shape)
        if values.size == 0:
            raise ValueError(f"{label} is empty")
        if self.trials and values.shape[1] != self.trials[0].shape[1]:
            raise ValueError(
                f"{label} has {values.shape[1]} channels, but the series before it have "
                f"{self.trials[0].shape[1]}; if time is the last axis, pass time_axis=-1"
            )
        if values[-1, 0] != values[-1, 0]:
            observed = np.flatnonzero(~np.isnan(values).all(axis=1))
            if len(observed) == 0:
                raise ValueError(f"{label} is all NaN")
            values = values[: observed[-1] + 1]
        self.roundings[-1] = max(self.roundings[-1], checks.rounding_of(values.dtype))
        self.trials.append(values)

    def _unframe(self, label: str, frame: Any) -> Array:
        from sgot._recordings.frames import split_frame

        values, names, rate = split_frame(label, frame)
        if rate is not None:
            if abs(rate / self.rates[-1] - 1) > 1e-6:
                raise ValueError(f"{label} has another sampling rate than the trials before it")
            self.rates[-1] = rate
        known = self.channel_names = self.channel_names or names
        if names is None or known is None or names == known or len(names) == 1:
            return values
        if sorted(names) != sorted(known):
            raise ValueError(f"{label} has the channels {names}, where {known} were expected")
        return values[:, [names.index(name) for name in known]]

    def finish(self, argument: str, batched: bool) -> Recordings:
        bounds, roundings, rates = map(np.array, (self.bounds, self.roundings, self.rates))
        return Recordings(
            argument, batched, self.trials, bounds, roundings, rates, self.channel_names
        )


def _unclear_time_axis(label: str, shape: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{label} has shape {shape}, which reads as {shape[-2]} samples of {shape[-1]} channels; "
        "pass time_axis=-2 if that is right, or time_axis=-1 if time is the last axis"
    )


def _holds_trials(label: str, series: Any) -> bool:
    if not isinstance(series, list | tuple):
        return getattr(series, "ndim", 0) == 3
    if not series or np.ndim(series[0]) != 1:
        return bool(series) and np.ndim(series[0]) == 2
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
            f"time_axis={time_axis!r} does not say which of the last two axes is time; use -2 for "
            "(time, channels) or -1 for (channels, time)"
        )
    return time_axis in last


def read_one(
    argument: str,
    trajectory: Any,
    options: ReadOptions,
    channel_names: tuple[str, ...] | None = None,
) -> Recordings:
    time_axis, as_trials = options.get("time_axis"), options.get("trials")
    ndim = max(getattr(trajectory, "ndim", 2), 2)
    reader = _Reader(_is_time_last(time_axis, ndim), channel_names)
    reader.add_series(argument, trajectory, as_trials)
    return reader.finish(argument, False)


def read_many(
    argument: str,
    trajectories: Any,
    options: ReadOptions,
    channel_names: tuple[str, ...] | None = None,
) -> Recordings:
    time_axis, as_trials = options.get("time_axis"), options.get("trials")
    if _is_frame(trajectories) and trajectories.ndim == 2:
        raise TypeError(
            f"{argument} is one DataFrame; pass it to sgot.fit for one series, a list or dict of "
            "frames for several, or .to_numpy() if each row is a series"
        )
    if isinstance(trajectories, str | bytes) or not isinstance(trajectories, Iterable):
        raise TypeError(f"{argument} must hold series, not be {type(trajectories).__name__}")
    names = None
    if isinstance(trajectories, Mapping):
        names, trajectories = list(map(str, trajectories)), trajectories.values()

    time_last = None
    if hasattr(trajectories, "__array__") and np.asarray(trajectories).dtype != object:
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

    reader = _Reader(time_last, channel_names)
    for index, series in enumerate(trajectories):
        label = f"{argument}[{index}]" if names is None else f"{argument}[{names[index]!r}]"
        reader.add_series(label, series, as_trials)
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
