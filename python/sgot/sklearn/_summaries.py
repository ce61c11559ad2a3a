"""What the SGOT distance ignores by design: power, size, skew, and where things happen.

Each summary maps a (series, channels, time) stack to (series, channels, numbers). It also takes the
typical length of a training series, which fixes how many numbers there are. A missing sample is
NaN, and so is a number that a series is too short or too broken to give.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from sgot._support.aliases import Array

Summary = Callable[[Array, int], Array]

_BANDS = 32
_TAPERED_SHARE = 0.125  # at each end
_SEGMENTS = 4, 16, 64, 256
# Closer together in the tails, where spikes and short events show.
_QUANTILES = (1 - np.cos(np.linspace(0, np.pi, 16))) / 2
# A smoothed series is thinned to this many samples for each lag, so the time is linear in length.
_SAMPLES_PER_LAG = 8
# Channels have about unit variance, so a deviation below this is rounding.
_FAINTEST = 1e-6
_VALUES_AT_ONCE = 1 << 20


def summarise(summary: Summary, series: list[Array], length: int) -> Array:
    """A row for each (time, channels) series. Those of one length are stacked, for speed."""
    by_length = defaultdict(list)
    for index, item in enumerate(series):
        by_length[len(item)].append(index)
    rows: dict[int, Array] = {}
    for indices in by_length.values():
        count = max(1, _VALUES_AT_ONCE // series[indices[0]].size)
        for start in range(0, len(indices), count):
            chosen = indices[start : start + count]
            stack = np.array([series[index].T for index in chosen])
            rows.update(zip(chosen, summary(stack, length), strict=True))
    return np.array([rows[index].ravel() for index in range(len(series))])


def power(stack: Array, length: int) -> Array:
    """The log power in frequency bands, which are narrower at low frequencies."""
    is_known = ~np.isnan(stack)
    times = (np.arange(stack.shape[-1]) + 0.5) / stack.shape[-1]
    ramp = (np.minimum(times, 1 - times) / _TAPERED_SHARE).clip(max=1)
    taper = is_known * np.sin(np.pi / 2 * ramp) ** 2
    centred = np.nan_to_num(stack - np.nanmean(stack, axis=-1, keepdims=True))
    padded = max(length, stack.shape[-1])
    density = np.abs(np.fft.rfft(taper * centred, padded)) ** 2
    density /= np.sum(taper**2, axis=-1, keepdims=True)
    shares = np.linspace(0, 1, _BANDS, endpoint=False) ** 2
    starts = np.unique(1 + (shares * (length // 2)).astype(int)) * padded // length
    widths = np.diff(starts, append=density.shape[-1])
    return np.log(np.add.reduceat(density, starts, axis=-1) / widths + _FAINTEST**2)


def sizes(stack: Array, length: int) -> Array:
    """Quantiles of the values, and of the slopes and bends at each time scale."""
    return np.concatenate(list(map(_quantiles, _time_scales(stack, length))), axis=-1)


def proportions(stack: Array, length: int) -> Array:
    """The same quantiles over their spread, which leaves skew and tails, and the log spread."""
    parts = []
    for quantiles in map(_quantiles, _time_scales(stack, length)):
        spread = quantiles.std(axis=-1, keepdims=True) + _FAINTEST
        parts.append((quantiles - quantiles.mean(axis=-1, keepdims=True)) / spread)
        parts.append(np.repeat(np.log(spread), len(_QUANTILES) // 4, axis=-1))
    return np.concatenate(parts, axis=-1)


def course(stack: Array, length: int) -> Array:
    """The means of consecutive segments, coarse and fine, each a fixed share of the series."""
    is_known = ~np.isnan(stack)
    values, parts = np.nan_to_num(stack), []
    for segments in np.minimum(_SEGMENTS, length):
        starts = np.arange(segments) * stack.shape[-1] // segments
        counts = np.add.reduceat(is_known, starts, axis=-1, dtype=float)
        parts.append(np.add.reduceat(values, starts, axis=-1) / np.where(counts, counts, np.nan))
    return np.concatenate(parts, axis=-1)


def _time_scales(stack: Array, length: int) -> Iterator[Array]:
    """The values, then first and second differences at lags of 1, 2, 4... of ever smoother ones."""
    yield stack
    lag = step = 1  # in samples of the series, and of what is left of it after thinning
    while 4 * lag < length:
        slopes = stack[..., step:] - stack[..., :-step]
        yield slopes
        yield slopes[..., step:] - slopes[..., :-step]
        stack = (stack[..., step:] + stack[..., :-step]) / 2
        lag *= 2
        if step < _SAMPLES_PER_LAG:
            step *= 2
        else:
            stack = stack[..., ::2]


def _quantiles(stack: Array) -> Array:
    """Along the last axis. `np.nanquantile` would take one row at a time."""
    if stack.shape[-1] == 0:
        return np.full((*stack.shape[:-1], len(_QUANTILES)), np.nan)
    known = np.sum(~np.isnan(stack), axis=-1, keepdims=True)
    places = np.rint(_QUANTILES * (known - 1)).astype(int)
    return np.take_along_axis(np.sort(stack), places, axis=-1)  # NaN sorts last
