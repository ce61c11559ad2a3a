"""Brings a series to another sampling rate without moving its frequencies or decay rates."""

import functools
from fractions import Fraction

import numpy as np

from sgot._checks import Array

# A filter changes only the amplitudes of damped sinusoids. What harms a fit is the images that it
# lets through, which this window holds below RESOLUTION, and its edges, which are cut off.
RESOLUTION = 1e-5
_KAISER_BETA = 13.0
_HALF_WIDTH = 16  # in samples at the lower of the two rates
_CUTOFF = 0.9  # of the lower Nyquist frequency
_LARGEST_TERM = 20_000
LARGEST_RATIO = 1000


@functools.lru_cache(maxsize=1024)
def ratio_of(new_rate: float, old_rate: float) -> Fraction:
    low, high = sorted((new_rate, old_rate))
    ratio = Fraction(low / high).limit_denominator(_LARGEST_TERM)
    return ratio if new_rate <= old_rate else 1 / ratio


@functools.lru_cache(maxsize=8)
def _low_pass(factor: int) -> Array:
    from scipy.signal import firwin

    return firwin(2 * _HALF_WIDTH * factor + 1, _CUTOFF / factor, window=("kaiser", _KAISER_BETA))


def resample(trial: Array, ratio: Fraction) -> Array:
    from scipy.signal import resample_poly

    up, down = ratio.numerator, ratio.denominator
    factor = max(up, down)
    values = trial.astype(complex if trial.dtype.kind == "c" else float, copy=False)
    result = resample_poly(values, up, down, axis=0, window=_low_pass(factor))
    reach = _HALF_WIDTH * factor
    inside = np.arange(-(-reach // down), ((len(trial) - 1) * up - reach) // down + 1)
    return result[inside]
