"""The default window and stride."""

import numpy as np

from sgot._recordings.recordings import Recordings
from sgot._support.aliases import Array

_LONGEST_WINDOW = 100
_LARGEST_DIMENSION = 600
# A sinusoid's autocorrelation halves in a sixth of its period, so this is nearly three periods.
_WANTED_HALVINGS = 16
_TRIALS_EXAMINED, _SAMPLES_EXAMINED, _CHANNELS_EXAMINED = 16, 1 << 16, 8


def default_taps(recordings: Recordings, stride: int | None) -> tuple[int, int]:
    lengths = recordings.lengths()
    span = min(int(np.median(lengths)) // 4, int(lengths.min()) - 3)
    widest = max(1, min(_LONGEST_WINDOW, _LARGEST_DIMENSION // recordings.channels))
    if stride is None:
        stride = 1
        if 1 < widest <= span // 2:
            wanted = int(_WANTED_HALVINGS * _typical_halving_lag(recordings) // widest)
            # Coarse steps let separate fits of similar series agree on their embedding.
            stride = min(1 << max(0, wanted.bit_length() - 1), -(-span // widest))
    return max(1, min((span - 1) // stride + 1, widest)), stride


def _typical_halving_lag(recordings: Recordings) -> float:
    chosen = np.unique(np.linspace(0, len(recordings.trials) - 1, _TRIALS_EXAMINED).astype(int))
    step = -(-recordings.channels // _CHANNELS_EXAMINED)
    return float(
        np.median([_halving_lag(recordings.trials[k][:_SAMPLES_EXAMINED, ::step]) for k in chosen])
    )


def _halving_lag(trial: Array) -> int:
    """Where the autocorrelation is half of that at lag 1, which white noise does not touch."""
    values = trial.astype(complex)
    size = np.abs(values).max()
    if not 0 < size < np.inf:
        return 0
    values /= size
    # Offsets and drifts are slow, but say nothing about how finely the dynamics are sampled.
    ramp = np.linspace(-1, 1, len(values))[:, None]
    values -= values.mean(axis=0) + ramp * (ramp.T @ values) / np.sum(ramp**2)
    padded = 1 << (2 * len(values) - 1).bit_length()
    power = np.sum(np.abs(np.fft.fft(values, padded, axis=0)) ** 2, axis=1)
    correlation = np.fft.ifft(power).real[: len(values)]
    if correlation[1] < 1e-20:
        return 0
    return int(np.argmax(correlation < correlation[1] / 2))
