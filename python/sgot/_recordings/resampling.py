"""Brings series to one sampling rate without moving their frequencies or decay rates."""

import functools
from fractions import Fraction

import numpy as np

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
_LARGEST_TERM = 20_000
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
            "pass fs"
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
        ratio = _ratio(rate, float(rates[series]))
        for index in range(*recordings.bounds[series : series + 2]) if ratio != 1 else ():
            recordings.require_finite(index)
            before = recordings.trials[index]
            before = before.astype(complex if before.dtype.kind == "c" else float, copy=False)
            after = recordings.trials[index] = _resample(before, ratio)
            size = np.abs(before).max()
            surviving = np.abs(after).max() / size if size and len(after) else 1.0
            if surviving < _LEAST_SURVIVING:
                raise ValueError(
                    f"{subject}, and next to nothing of it is left at the common rate, {rate:g}"
                )
            errors[series] = max(errors[series], _LEAKAGE * max(1, 0.2 / surviving))
    return errors


@functools.lru_cache(maxsize=1024)
def _ratio(new_rate: float, old_rate: float) -> Fraction:
    low, high = sorted((new_rate, old_rate))
    ratio = Fraction(low / high).limit_denominator(_LARGEST_TERM)
    return ratio if new_rate <= old_rate else 1 / ratio


@functools.lru_cache(maxsize=8)
def _low_pass(factor: int) -> Array:
    from scipy.signal import firwin

    return firwin(2 * _HALF_WIDTH * factor + 1, _CUTOFF / factor, window=("kaiser", _KAISER_BETA))


def _resample(trial: Array, ratio: Fraction) -> Array:
    from scipy.signal import resample_poly

    up, down = ratio.numerator, ratio.denominator
    factor = max(up, down)
    result = resample_poly(trial, up, down, axis=0, window=_low_pass(factor))
    reach = _HALF_WIDTH * factor
    inside = np.arange(-(-reach // down), ((len(trial) - 1) * up - reach) // down + 1)
    return result[inside]
