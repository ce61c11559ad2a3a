"""Finding when a vibrating structure loses stiffness, and when it then gains damping."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import lfilter

import sgot

FS, LENGTH = 50, 2000
# The seconds that each regime lasts, and the frequency and damping ratio of its upper mode.
REGIMES = [(300, 9.0, 0.01), (250, 8.6, 0.01), (250, 8.6, 0.04)]
random = np.random.default_rng(0)


def resonance(seconds, frequency, damping):
    """The response of one mode to random forcing."""
    pole = np.exp(2 * np.pi * frequency / FS * (-damping + 1j))
    return lfilter([1], np.poly([pole, pole.conjugate()]), random.standard_normal(seconds * FS))


upper = np.concatenate([resonance(*regime) for regime in REGIMES])
lower = resonance(len(upper) // FS, 3.0, 0.02)
sensors = np.column_stack([0.3 * lower + upper, 0.5 * lower - upper])
sensors += random.normal(0, 0.2, sensors.shape)

changes = sgot.change_points(sensors)
print(f"changes found at {changes / FS} s; they are at 300 and 550 s")
np.testing.assert_allclose(changes / FS, [300, 550], atol=5)
for regime in np.split(sensors, changes):
    print(sgot.fit(regime, fs=FS).modes(), end="\n\n")

windows = sgot.fit_windows(sensors, length=LENGTH, hop=LENGTH // 4, fs=FS)
figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
sgot.plot.modes_over_time(windows, changes, ax=ax, length=LENGTH)
figure.savefig("regime_change.png", dpi=120)
