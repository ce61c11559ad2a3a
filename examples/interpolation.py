"""Between two oscillators, the barycenter's mode moves in a line. The mean matrix over-damps."""

import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import expm

import sgot

DT = 0.05


def oscillator(frequency, decay, stretch):
    spin = 2 * np.pi * frequency
    return expm(DT * np.array([[-decay, -spin * stretch], [spin / stretch, -decay]]))


def upper_mode(spectrum):
    index = spectrum.frequencies.argmax()
    return spectrum.frequencies[index], spectrum.decay_rates[index]


A, B = oscillator(1.0, 0.1, 1.0), oscillator(3.0, 0.4, 1.3)
a, b = (sgot.Spectrum.from_matrix(matrix, dt=DT) for matrix in (A, B))
ts = np.linspace(0, 1, 11)
paths = {
    "sgot.interpolate": [sgot.interpolate(a, b, t) for t in ts],
    "mean of the matrices": [sgot.Spectrum.from_matrix((1 - t) * A + t * B, dt=DT) for t in ts],
}
modes = {name: np.array([upper_mode(system) for system in path]) for name, path in paths.items()}

figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")
for name, path in paths.items():
    axes[0].plot(ts, modes[name][:, 0], "o-", label=name)
    axes[1].plot(ts, modes[name][:, 1], "o-")
    axes[2].plot(DT * np.arange(1, 81), path[5].forecast([[1.0, 0.0]], 80)[:, 0])
    print(f"{name}, halfway: {modes[name][5, 0]:.3f} Hz, decay {modes[name][5, 1]:.3f}")
axes[0].set(xlabel="t", ylabel="frequency (Hz)")
axes[1].set(xlabel="t", ylabel="decay rate (1/s)")
axes[2].set(xlabel="time (s)", ylabel="forecast at t = 0.5")
figure.legend(loc="outside lower center", ncols=2)
np.testing.assert_allclose(
    modes["sgot.interpolate"], np.linspace([1, 0.1], [3, 0.4], 11), rtol=0.01
)
figure.savefig("interpolation.png", dpi=80)
