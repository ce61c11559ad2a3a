"""The statistics of each series, in units of the healthy series' deviations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgot._support.aliases import Array

# Each coefficient of a channel's own autoregression gets this many samples.
_SAMPLES_PER_ORDER, _LOWEST_ORDER, _HIGHEST_ORDER = 25, 2, 24
# Each coefficient of a regression on all channels and their pasts gets at least this many.
_SAMPLES_PER_REGRESSOR, _MOST_REGRESSORS, _MOST_LAGS = 20, 64, 4
# Past this many channels, their products would take more time and memory than all the rest.
_MOST_COUPLED = 128
# Of a channel's healthy deviation. Finer differences may be rounding in single precision.
RESOLUTION = 1e-5
# A channel that varies by less than this share of its value is constant.
_CONSTANT = 1e-12
# In healthy deviations. Larger values are faults beyond doubt, and their powers could overflow.
_LARGEST = 1e12


class Measured(NamedTuple):
    """(series, features) values, and the number of samples behind each; NaN without any."""

    values: Array
    counts: Array

    def take(self, chosen: Array) -> "Measured":
        return Measured(self.values[chosen], self.counts[chosen])


class Measures(NamedTuple):
    """Of each series. Feature k belongs to channel ``k % channels``."""

    means: Measured
    mean_noises: Measured  # the variance that missing values add to each mean
    log_deviations: Measured
    log_kurtoses: Measured
    reflections: Measured  # of each channel's autoregression, after Fisher's transform
    covariances: Measured  # (series, width, width): of the channels, and then of their pasts
    own_errors: Measured  # the variance that the series' own regression leaves, or 1 without one

    def take(self, chosen: Array) -> "Measures":
        return Measures(*(part.take(chosen) for part in self))


@dataclass(frozen=True)
class Gauge:
    """The units and the orders, which are chosen once on the healthy series."""

    centre: Array
    spread: Array  # NaN for a channel that was never recorded
    length: int
    order: int
    lags: int | None  # None if the channels' products are not measured
    is_input: Array  # marks the channels of measured forcing

    @classmethod
    def for_series(cls, series: list[Array], is_input: Array) -> "Gauge":
        peak = np.max([np.abs(np.nan_to_num(item)).max(axis=0) for item in series], axis=0)
        unit = np.where(peak > 0, peak, 1)
        counts = np.array([(~np.isnan(item)).sum(axis=0) for item in series])
        total = np.maximum(counts.sum(axis=0), 1)
        centre = sum(np.nansum(item / unit, axis=0) for item in series) / total
        squares = sum(np.nansum((item / unit - centre) ** 2, axis=0) for item in series)
        spread = np.sqrt(squares / total)
        # A constant channel has no deviation, so its value has to serve as its unit.
        spread = np.where(spread > _CONSTANT, spread, 1)
        spread = np.where(counts.any(axis=0), spread * unit, np.nan)
        length, channels = int(np.median(counts.max(axis=1))), len(unit)
        regressors = min(length // _SAMPLES_PER_REGRESSOR, _MOST_REGRESSORS)
        lags = min(regressors // channels, _MOST_LAGS) if 1 < channels <= _MOST_COUPLED else None
        if lags is None and is_input.any():
            raise ValueError(f"inputs needs at most {_MOST_COUPLED} channels, not {channels}")
        order = min(max(length // _SAMPLES_PER_ORDER, _LOWEST_ORDER), _HIGHEST_ORDER)
        return cls(centre * unit, spread, length, order, lags, is_input)

    @property
    def channels(self) -> int:
        return len(self.centre)

    def standardise(self, series: Array) -> Array:
        """A channel that was never recorded in health becomes constant."""
        with np.errstate(over="ignore"):
            values = ((series - self.centre) / self.spread).clip(-_LARGEST, _LARGEST)
        return np.where(np.isnan(self.spread), 0, values)

    def measure(self, standardised: list[Array]) -> Measures:
        parts = zip(*map(self._measure_one, standardised), strict=True)
        return Measures(*(Measured(*map(np.array, zip(*part, strict=True))) for part in parts))

    def _measure_one(self, series: Array) -> list[tuple[Array, Array]]:
        mean, count = _mean(series)
        centred = series - mean
        squares = centred**2
        variance = _mean(squares)[0] * count / np.maximum(count - 1, 1) + RESOLUTION**2
        kurtosis = np.maximum(_mean((squares / variance) ** 2)[0], 1)
        return [
            (mean, count),
            (np.nan_to_num(variance) * (1 / np.maximum(count, 1) - 1 / len(series)), count),
            (np.log(variance) / 2, count - 1),
            (np.log(kurtosis), count - 1),
            _reflections(centred, self.order),
            *_regression(centred, self.lags),
        ]


def _mean(values: Array) -> tuple[Array, Array]:
    """Of each column's known values, and their number."""
    totals, count = np.einsum("tc->c", values), np.full(values.shape[1], len(values))
    if np.isnan(totals).any():
        totals, count = np.nansum(values, axis=0), count - np.isnan(values).sum(axis=0)
    return totals / np.where(count > 0, count, np.nan), count


def _reflections(centred: Array, order: int) -> tuple[Array, Array]:
    """By Burg's recursion, in which a missing value drops out of every product that it touches."""
    forward = backward = centred
    values, counts = [], []
    for _ in range(order):
        forward, backward = forward[1:], backward[:-1]
        product, count = _mean(forward * backward)
        power, _ = _mean(forward**2 + backward**2)
        reflection = 2 * product / (power + RESOLUTION**2)
        forward, backward = forward - reflection * backward, backward - reflection * forward
        values.append(np.arctanh(reflection * (1 - RESOLUTION**2)))
        counts.append(count)
    return np.concatenate(values), np.concatenate(counts)


def _regression(centred: Array, lags: int | None) -> list[tuple[Array, Array]]:
    """The covariance, and what a regression of each channel on all its other columns leaves."""
    channels = centred.shape[1]
    if lags is None:
        return [(np.empty((0, 0)), np.array(0)), (np.empty(0), np.empty(0))]
    length = max(len(centred) - lags, 0)
    rows = np.hstack([centred[lags - lag :][:length] for lag in range(lags + 1)])
    rows = rows[~np.isnan(rows).any(axis=1)]
    count, width = rows.shape
    covariance = rows.T @ rows / max(count, 1)
    covariance += RESOLUTION**2 * (1 + np.trace(covariance)) * np.eye(width)
    errors, free = np.ones(channels), count - 1
    if lags > 0:
        free = count - width if count > 2 * width else 0
        errors = count / max(free, 1) / np.linalg.inv(covariance).diagonal()[:channels]
    errors = errors if free > 0 else np.full(channels, np.nan)
    return [(covariance, np.array(count)), (errors, np.full(channels, free))]
