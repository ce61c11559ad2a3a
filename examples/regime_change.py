"""Finding where one long signal changes its dynamics, by comparing neighbouring windows."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

import sgot

FS, CHANGE, WIDTH, HOP = 50, 7000, 1000, 50
random = np.random.default_rng(0)


def resonance(frequency, samples):
    """Noise that rings at a frequency, with unit variance."""
    pole = 0.98 * np.exp(2j * np.pi * frequency / FS)
    ringing = lfilter([1], np.poly([pole, pole.conjugate()]), random.standard_normal(samples))
    return ringing / ringing.std()


signal = np.concatenate([resonance(4.0, CHANGE), resonance(5.0, 5000)])
windows = sgot.fit_many(sliding_window_view(signal, WIDTH)[::HOP], fs=FS, window=12, rank=2)

# Each window against the one that starts where it ends.
lag = WIDTH // HOP
scores = sgot.paired(windows[:-lag], windows[lag:])
boundaries = (WIDTH + HOP * np.arange(len(scores))) / FS
# The peak is as wide as a window, so take its middle.
found = np.median(boundaries[scores > scores.max() / 2])
print(f"change found at {found:.1f} s; it is at {CHANGE / FS:.1f} s")
assert abs(found - CHANGE / FS) < 5

figure, axes = plt.subplots(2, sharex=True, figsize=(9, 4), layout="constrained")
axes[0].plot(np.arange(len(signal)) / FS, signal, linewidth=0.3)
axes[0].set_ylabel("signal")
axes[1].plot(boundaries, scores)
axes[1].axvline(CHANGE / FS, color="k", linestyle=":", label="true change")
axes[1].set(xlabel="time (s)", ylabel="distance across")
axes[1].legend()
figure.savefig("regime_change.png", dpi=80)
