"""Recordings as the plain arrays that the classifier's views take."""

import itertools

import numpy as np

from sgot._recordings import missing
from sgot._recordings.recordings import SHORTEST, Recordings
from sgot._recordings.resampling import bring_to_rate, choose_rates
from sgot._support.aliases import Array


def plain_series(recordings: Recordings, rate: float | None) -> tuple[list[Array], float | None]:
    """Real (time, channels) arrays at one rate, and that rate if time stamps give one.

    Short holes are filled. Rows of NaN remain in longer gaps, and stand between a series' trials.
    """
    if not np.isnan(recordings.rates).all():
        rates = choose_rates(recordings, None, rate)
        rate = rate or float(rates.min())
        bring_to_rate(recordings, rates, rate)
    is_complex = any(np.iscomplexobj(trial) for trial in recordings.trials)
    series = []
    for index, (begin, end) in enumerate(itertools.pairwise(recordings.bounds)):
        pieces = []
        for trial in range(begin, end):
            recordings.require_finite(trial, allow_missing=True)
            values = recordings.trials[trial]
            values = np.hstack([values.real, values.imag]) if is_complex else values
            pieces += [
                _without_holes(np.asarray(values, float)),
                np.full((1, values.shape[1]), np.nan),
            ]
        series.append(pieces[0] if end - begin == 1 else np.concatenate(pieces[:-1]))
        if (length := max(map(len, stretches(series[-1])), default=0)) < SHORTEST:
            raise ValueError(
                f"{recordings.label(index)} is too short: it has {length} samples in a row"
            )
    return series, rate


def _without_holes(trial: Array) -> Array:
    if not np.isnan(trial).any():
        return trial
    result = missing.filled(trial)
    for is_missing in np.isnan(trial).T:
        for start, stop in missing.runs(is_missing):
            if stop - start > missing.LONGEST_HOLE:
                result[start:stop] = np.nan
    return result


def stretches(series: Array) -> list[Array]:
    """The runs of rows without NaN."""
    if not np.isnan(series).any():
        return [series]
    return [series[start:stop] for start, stop in missing.runs(~np.isnan(series.sum(axis=1)))]
