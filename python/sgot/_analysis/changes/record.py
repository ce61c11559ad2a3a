"""A record as the search wants it: real, complete, and in units of its own spread."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sgot._estimation.lifted import fill_gaps
from sgot._recordings.missing import filled, runs
from sgot._recordings.recordings import Recordings
from sgot._support.aliases import Array

# The estimator draws values for holes up to this long. Longer gaps are cut out.
_LONGEST_FILLED = 16
# Gaps in some channels make at most this many parts, and none for less than this share of rows.
_MOST_PARTS, _NEGLIGIBLE_SHARE = 4, 0.03
# The usual range leaves out this share at each end. No value stays further off than it is wide.
_WILD_SHARE = 0.005
# Noise of this share of a typical step is added. Without any, the rounding errors and the sampling
# phase of a clean signal would be all that tells its parts apart, and would look like changes.
_DITHER = 1e-3
# As a share of the deviation. Fainter noise would be lost in an autoregression's rounding.
_LEAST_DITHER = 1e-4
# Directions with less than this share of the strongest one's variance repeat the others.
_REDUNDANT = 1e-12


class Record(NamedTuple):
    values: Array  # (samples, channels)
    places: Array  # of those samples in the user's record


def complete_records(recordings: Recordings) -> list[Record]:
    """Parts without gaps that together cover the trials, laid end to end. The longest is first.

    There is just one, unless channels have long gaps at different times.
    """
    for trial in range(len(recordings.trials)):
        recordings.require_finite(trial, allow_missing=True)
    values = np.concatenate(list(recordings.trials))
    if np.iscomplexobj(values):
        values = np.hstack([values.real, np.where(np.isnan(values), np.nan, values.imag)])
    values = values.astype(float, copy=False)
    if np.isnan(values).all():
        raise ValueError(f"{recordings.label(0)} is all NaN")
    values = _without_wild_values(values[:, np.fmax.reduce(values) > np.fmin.reduce(values)])
    if not np.isnan(values).any():
        return [Record(values, np.arange(len(values)))]
    records = [
        Record(_without_holes(values[np.ix_(places, channels)], recordings), places)
        for places, channels in _parts_without_gaps(_long_gaps(values))
    ]
    return sorted(records, key=lambda record: -len(record.places))


def _without_wild_values(values: Array) -> Array:
    """In place. One such value would make up a channel's whole variance."""
    for column in values.T:
        low, high = np.nanquantile(column, [_WILD_SHARE, 1 - _WILD_SHARE]).tolist()
        if high > low:
            column.clip(low - (high - low), high + (high - low), out=column)
    return values


def _long_gaps(values: Array) -> Array:
    in_gap = np.zeros(values.shape, bool)
    for channel, column in enumerate(values.T):
        gaps = runs(np.isnan(column))
        for start, stop in gaps[gaps[:, 1] - gaps[:, 0] > _LONGEST_FILLED]:
            in_gap[start:stop, channel] = True
    return in_gap


def _parts_without_gaps(in_gap: Array) -> Iterator[tuple[Array, Array]]:
    """Rows and channels: those that hold the most values, and then some for what they leave out."""

    def rows_kept(rows: Array) -> tuple[Array, Array]:
        """The channels from most to least complete, and the rows left as each of them joins."""
        order = np.argsort(in_gap[rows].sum(axis=0), kind="stable")
        return order, (~np.logical_or.accumulate(in_gap[np.ix_(rows, order)], axis=1)).sum(axis=0)

    is_left = ~in_gap
    order, kept = rows_kept(np.arange(len(in_gap)))
    channels = order[: np.argmax(kept * np.arange(1, len(kept) + 1)) + 1]
    for _ in range(_MOST_PARTS):
        rows = np.flatnonzero(~in_gap[:, channels].any(axis=1))
        yield rows, np.sort(channels)
        is_left[np.ix_(rows, channels)] = False
        left = is_left.sum(axis=0)
        if left.max() <= _NEGLIGIBLE_SHARE * len(in_gap):
            return
        order, kept = rows_kept(np.flatnonzero(~in_gap[:, left.argmax()]))
        channels = order[kept >= (1 - _NEGLIGIBLE_SHARE) * kept[0]]


def _without_holes(values: Array, source: Recordings) -> Array:
    """Interpolated values are smoother than real ones, so those that a fit draws are preferred."""
    if not np.isnan(values).any():
        return values
    mended = dataclasses.replace(source, trials=[values], bounds=np.array([0, 1]))
    try:
        fill_gaps(mended)
    except ValueError:  # too few values for an autoregression
        return filled(values)
    is_whole = mended.trials[0].shape == values.shape
    return np.where(np.isnan(values), mended.trials[0] if is_whole else filled(values), values)


def standardised(values: Array, random: np.random.Generator) -> Array:
    """A copy whose channels have mean 0 and variance 1, with a trace of noise."""
    scaled = values / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    scaled -= scaled.mean(axis=0)
    steps = np.abs(np.diff(scaled, axis=0)).mean(axis=0)
    sizes = np.maximum(_DITHER * steps, _LEAST_DITHER * scaled.std(axis=0))
    scaled += np.where(sizes > 0, sizes, 1) * random.standard_normal(scaled.shape)
    scaled /= scaled.std(axis=0)
    return scaled


def leading_components(values: Array, most: int) -> Array:
    """Of standardised channels, if there are more than `most`."""
    if values.shape[1] <= most:
        return values
    variances, directions = np.linalg.eigh(values.T @ values)
    kept = min(most, int((variances > _REDUNDANT * variances[-1]).sum()))
    return values @ directions[:, -kept:]


def block_means(values: Array, size: int) -> Array:
    """The means of each `size` rows. Rows left over at the end are dropped."""
    if size == 1:
        return values
    count = len(values) // size
    return values[: count * size].reshape(count, size, *values.shape[1:]).mean(axis=1)
