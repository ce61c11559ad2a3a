"""The default window and stride."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sgot._support.aliases import Array


class Reach(NamedTuple):
    """The most taps of a window, and how often the autocorrelation should halve within it."""

    taps: int
    halvings: float


# A sinusoid's autocorrelation halves in a sixth of its period, so this is nearly three periods.
LINEAR = Reach(100, 16)
# A kernel on many taps sees every state as far from every other.
LIFTED = Reach(12, 3)
_LARGEST_DIMENSION = 600
_TRIALS_EXAMINED, _SAMPLES_EXAMINED, _CHANNELS_EXAMINED = 16, 1 << 16, 8
# Most series halve within a few lags, which cost less one by one than all do by transform.
_LAGS_ONE_BY_ONE = 32
# A rise of the autocorrelation by this share shows an oscillation that a stride would fold.
_RIPPLE = 0.01
_TAPS_PER_PERIOD = 8


def default_taps(
    trials: list[Array] | Array,
    paces: Array,
    channels: int,
    span: int,
    stride: int | None,
    *,
    reach: Reach,
    fastest: float | None = None,
    heeds_ripples: bool = False,
    scales: tuple[float, ...] | None = None,
) -> tuple[int, int]:
    """For a window over at most `span` samples of the first `channels` channels.

    `paces` are each trial's own samples for one of those.
    `fastest` is the highest frequency of interest, in cycles per sample, if that is known.
    """
    widest = max(1, min(reach.taps, _LARGEST_DIMENSION // channels))
    if stride is None:
        stride = 1
        if 1 < widest <= span // 2:
            if fastest is None:
                examined = slice(0, channels, -(-channels // _CHANNELS_EXAMINED))
                units = np.array(scales[examined] if scales else [1.0])
                lags = [
                    _halving_lag(trials[k][:_SAMPLES_EXAMINED, examined], units, heeds_ripples)
                    / paces[k]
                    for k in some_of(len(trials), _TRIALS_EXAMINED)
                ]
                wanted = int(reach.halvings * statistics.median(lags) // widest)
            else:
                wanted = int(1 / (_TAPS_PER_PERIOD * fastest))
            # Coarse steps let separate fits of similar series agree on their embedding.
            stride = min(1 << max(0, wanted.bit_length() - 1), -(-span // widest))
    return max(1, min((span - 1) // stride + 1, widest)), stride


def some_of(count: int, most: int) -> Iterable[int]:
    """Indices spread evenly over all."""
    return range(count) if count <= most else np.linspace(0, count - 1, most).astype(int)


def _halving_lag(values: Array, units: Array, heeds_ripples: bool) -> int:
    """Where the autocorrelation is half of that at lag 1, which white noise does not touch."""
    values = _about_trend(values / units)
    flat, (length, width) = values.ravel(), values.shape
    products = [float(np.vdot(flat, flat).real)]
    for lag in range(1, min(length, _LAGS_ONE_BY_ONE)):
        products.append(float(np.vdot(flat[: -lag * width], flat[lag * width :]).real))
        if not products[1] > 1e-20:
            return 0
        chance = 3 * (products[0] - products[1]) / np.sqrt(len(flat))
        rise = products[lag] - min(products)
        if products[lag] < products[1] / 2 or (
            heeds_ripples and rise > _RIPPLE * products[1] + 2 * chance
        ):
            return lag
    padded = 1 << (2 * length - 1).bit_length()
    forward, back = (
        (np.fft.fft, np.fft.ifft) if flat.dtype.kind == "c" else (np.fft.rfft, np.fft.irfft)
    )
    power = np.sum(np.abs(forward(values.T, padded)) ** 2, axis=0)
    correlation = back(power).real[:length]
    return int(np.argmax(correlation < correlation[min(1, length - 1)] / 2))


def _about_trend(values: Array) -> Array:
    """Offsets and drifts are slow, but say nothing about how finely the dynamics are sampled."""
    size = np.abs(values).max()
    if not size < np.inf:
        known = np.ma.masked_invalid(values)
        values = (known - known.mean(axis=0)).filled(0)
        size = np.abs(values).max()
    values = np.ascontiguousarray(values / (size or 1))
    line = np.ones((2, len(values)))
    line[1] = np.arange(len(values)) - (len(values) - 1) / 2
    norms = np.array([[len(values)], [line[1] @ line[1] or 1]])
    values -= line.T @ (line @ values / norms)
    return values
