"""Brings series to one sampling rate without moving their frequencies or decay rates."""

import functools
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sgot._recordings import missing
from sgot._recordings.options import spelled
from sgot._recordings.recordings import Recordings
from sgot._support import checks
from sgot._support.aliases import Array

# A filter changes only the amplitudes of damped sinusoids. What harms a fit is the aliases and
# images that it lets through, and its edges, which are cut off. This one stops all that lies past
# the lower Nyquist frequency, to well below _LEAKAGE.
_LEAKAGE = 1e-5
_KAISER_BETA = 13.0
_HALF_WIDTH = 24  # in samples at the lower of the two rates
_CUTOFF = 0.82  # of the lower Nyquist frequency
_LEAST_SURVIVING = 1e-3
# Time stamps cannot tell apart two rates that drift by less than this share of a sample.
_UNSEEN_DRIFT = 0.2
# Between two samples, each of the filter's weights is a polynomial with this many terms, to 1e-7.
# One small table then serves any ratio of rates (Farrow's structure).
_TERMS = 10
_NODES = np.cos(np.pi * (np.arange(_TERMS) + 0.5) / _TERMS)
_FROM_NODES = np.linalg.inv(np.vander(_NODES))
_CHUNK_VALUES = 1 << 15  # the windows that are gathered at once, which should stay in the cache
# This far from a gap, in samples at the lower rate, what fills it weighs under a hundredth.
_GAP_MARGIN = 8
_LARGEST_RATIO = 1000


def choose_rates(recordings: Recordings, fs: object, known: float | None) -> Array:
    """Each series' rate: `fs`, or else that of its time stamps, or else the `known` one or 1."""
    if fs is not None:
        return checks.positive_per_item("fs", fs, len(recordings))
    rates, unknown = recordings.rates, np.isnan(recordings.rates)
    if unknown.all():
        return np.full(len(rates), known or 1.0)
    if known is None and unknown.any():
        raise ValueError(
            f"{recordings.label(int(unknown.argmax()))} has no time stamps, but other series do; "
            f"pass {spelled('fs')}"
        )
    lengths = recordings.longest()
    common = known or rates[np.argmax(lengths * (rates < 1.02 * rates.min()))]
    return np.where(unknown | (np.abs(rates / common - 1) * lengths < _UNSEEN_DRIFT), common, rates)


def bring_to_rate(recordings: Recordings, rates: Array, rate: float) -> Array:
    """Resamples in place. Gives each series' error as a share of what is left of it, or 0."""
    errors = np.zeros(len(rates))
    changed = np.flatnonzero(np.abs(rates / rate - 1) > 1e-6)
    if len(changed):
        recordings.trials = list(recordings.trials)
    for series in changed.tolist():
        subject = f"{recordings.label(series)} has fs={rates[series]:g}"
        if max(rates[series] / rate, rate / rates[series]) > _LARGEST_RATIO:
            raise ValueError(
                f"{subject}, over {_LARGEST_RATIO} times off the common rate, {rate:g}"
            )
        step = float(rates[series] / rate)
        for index in range(*recordings.bounds[series : series + 2]):
            before = recordings.trials[index]
            before = before.astype(complex if before.dtype.kind == "c" else float, copy=False)
            if np.isfinite(size := np.abs(before).max()):
                after = _resample(before, step)
            else:
                recordings.require_finite(index, allow_missing=True)
                size, after = _largest(before), _resample_with_holes(before, step)
            recordings.trials[index] = after
            surviving = _largest(after) / size if size and len(after) else 1.0
            if surviving < _LEAST_SURVIVING:
                raise ValueError(
                    f"{subject}, and next to nothing of it is left at the common rate, {rate:g}"
                )
            errors[series] = max(errors[series], _LEAKAGE * max(1, 0.2 / surviving))
    return errors


def _largest(values: Array) -> float:
    return float(np.fmax.reduce(np.abs(values), axis=None, initial=0))


def _positions(length: int, step: float) -> Array:
    """Of the new samples among the old, wherever the whole filter lies inside the series."""
    reach = _HALF_WIDTH * max(step, 1)
    slack = 1e-9  # so that rounding does not decide about a sample at the very edge
    first, last = math.ceil(reach / step - slack), math.floor((length - 1 - reach) / step + slack)
    return np.arange(first, last + 1) * step


@functools.lru_cache(maxsize=8)
def _low_pass(width: float) -> Array:
    """(taps, terms) coefficients, highest power first, for `width` old samples to a slow one."""
    from scipy.special import i0

    reach = math.ceil(_HALF_WIDTH * width)
    lags = (np.arange(1 - reach, reach + 1)[:, None] - (_NODES + 1) / 2) / width
    taper = i0(_KAISER_BETA * np.sqrt(np.maximum(1 - (lags / _HALF_WIDTH) ** 2, 0)))
    weights = np.sinc(_CUTOFF * lags) * (taper - 1)
    return (weights / weights.sum(axis=0)) @ _FROM_NODES.T


def _resample(trial: Array, step: float) -> Array:
    """The filtered trial at every `step` samples."""
    positions, table = _positions(len(trial), step), _low_pass(max(step, 1))
    result = np.empty((len(positions), trial.shape[1]), trial.dtype)
    if len(positions) == 0:
        return result
    # A zero at each end stands under the taps that lie just past the filter's reach.
    padded = np.zeros((trial.shape[1], len(trial) + 2), trial.dtype)
    padded[:, 1:-1] = trial.T
    windows = sliding_window_view(padded, len(table), axis=1)
    size = max(1, _CHUNK_VALUES // (len(table) * trial.shape[1]))
    for start in range(0, len(positions), size):
        chunk = positions[start : start + size]
        whole = chunk.astype(np.intp)
        terms = windows[:, whole + 2 - len(table) // 2].reshape(-1, len(table)) @ table
        terms = terms.reshape(trial.shape[1], len(chunk), _TERMS)
        powers = np.vander(2 * (chunk - whole) - 1, _TERMS)
        np.einsum("cnt,nt->nc", terms, powers, out=result[start : start + size])
    return result


def _resample_with_holes(trial: Array, step: float) -> Array:
    """A new sample is missing where the nearest old one is, and at the edges of a long gap.

    The holes are filled only for the filter's sake, which would spread each NaN over its width.
    """
    result, width = _resample(missing.filled(trial), step), max(step, 1)
    nearest = np.rint(_positions(len(trial), step)).astype(np.intp)
    for channel, is_missing in enumerate(np.isnan(trial).T):
        gaps = missing.runs(is_missing)
        for start, stop in gaps[gaps[:, 1] - gaps[:, 0] > missing.LONGEST_HOLE * width]:
            margin = min(stop - start, math.ceil(_GAP_MARGIN * width))
            is_missing[max(0, start - margin) : stop + margin] = True
        result[is_missing[nearest], channel] = np.nan
    return result
