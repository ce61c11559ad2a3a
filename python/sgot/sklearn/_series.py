"""Recordings as the plain arrays that the classifier and the detector work on."""

import itertools
from collections.abc import Callable

import numpy as np

from sgot._recordings import missing
from sgot._recordings.recordings import SHORTEST, Recordings
from sgot._support.aliases import Array


def has_complex(recordings: Recordings) -> bool:
    return any(np.iscomplexobj(trial) for trial in recordings.trials)


def plain_series(
    recordings: Recordings, is_complex: bool, mend: Callable[[Array], Array] = np.asarray
) -> list[Array]:
    """Real (time, channels) arrays, with a row of NaN between two trials.

    If the training series were complex, the imaginary parts follow as channels of their own.
    """
    if not is_complex and has_complex(recordings):
        raise ValueError("X is complex, but was real in fit")
    series = []
    for begin, end in itertools.pairwise(recordings.bounds):
        pieces = []
        for trial in range(begin, end):
            recordings.require_finite(trial, allow_missing=True)
            values = recordings.trials[trial]
            if is_complex:
                values = np.hstack([values.real, np.where(np.isnan(values), np.nan, values.imag)])
            pieces += [mend(np.asarray(values, float)), np.full((1, values.shape[1]), np.nan)]
        series.append(pieces[0] if end - begin == 1 else np.concatenate(pieces[:-1]))
    return series


def mended_series(recordings: Recordings, is_complex: bool) -> list[Array]:
    """Plain series with their short holes filled, each with a stretch long enough to fit."""
    series = plain_series(recordings, is_complex, _without_holes)
    for index, item in enumerate(series):
        if (length := max(map(len, stretches(item)), default=0)) >= SHORTEST:
            continue
        label, own = recordings.label(index), range(*recordings.bounds[index : index + 2])
        is_empty = np.all([np.isnan(recordings.trials[k]).all(axis=0) for k in own], axis=0)
        if is_empty.any():
            channel = (recordings.channel_names or range(recordings.channels))[is_empty.argmax()]
            raise ValueError(f"{label} has only NaN in channel {channel!r}")
        raise ValueError(f"{label} is too short: it has {length} samples in a row")
    return series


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
