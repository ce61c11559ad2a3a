"""The two-mode study: what a fit recovers, and how the distance responds to each change."""

import matplotlib.pyplot as plt
import numpy as np

import sgot
from sgot.datasets import two_modes

FS, ETA = 50, 0.1
METRICS = "chordal", "geodesic", "procrustes", "martin"

figure, axes = plt.subplots(2, 3, figsize=(12, 6.5), layout="constrained")
signal_ax, modes_ax, *sweep_axes = axes.ravel()

# Fit five noisy seconds, and predict the next three.
truth = two_modes(duration=8)
seen = two_modes(noise=0.05, random_state=0)
fitted = sgot.fit(seen, fs=FS)
times = np.arange(len(truth)) / FS
signal_ax.plot(times, truth, color="0.75", linewidth=4, label="true")
signal_ax.plot(times[:250], seen, ".", markersize=3, label="seen")
signal_ax.plot(times[250:], fitted.forecast(seen, 150), label="predicted")
signal_ax.set(xlabel="time (s)", title="Signal")
signal_ax.margins(y=0.2)
signal_ax.legend(loc="upper right", ncols=3, columnspacing=0.8, handlelength=1.2)
print(fitted.modes(), f"\none-step error: {fitted.prediction_error(seen):.3f}")

sgot.plot.spectrum(fitted, ax=modes_ax, label="recovered")
modes_ax.scatter([1, 2], [0.08, 0.18], marker="+", color="k", label="true")
modes_ax.set_title("Modes")
modes_ax.legend(loc="lower right")

angles = np.linspace(0, np.pi, 60)
sweeps = {
    "rotation (rad)": (angles, lambda angle: {"angle": angle}),
    "second frequency (Hz)": (np.linspace(1.2, 2.8, 41), lambda f: {"frequencies": (1, f)}),
    "second decay rate (1/s)": (np.linspace(0, 1.2, 41), lambda d: {"decay_rates": (0.08, d)}),
    "sampling rate (Hz)": (np.arange(50, 201, 5), lambda fs: {"fs": fs}),
}
original = sgot.fit(two_modes(angle=0), fs=FS)
curves = {}
for ax, (label, (values, change)) in zip(sweep_axes, sweeps.items(), strict=True):
    settings = [{"angle": 0, "fs": FS} | change(value) for value in values]
    series = [two_modes(**each) for each in settings]
    changed = sgot.fit_many(series, fs=[each["fs"] for each in settings], like=original)
    for metric in METRICS:
        curves[label, metric] = sgot.pairwise(original, changed, eta=ETA, grassmann=metric)[0]
        ax.plot(values, curves[label, metric], label=metric)
    ax.set(xlabel=label, ylabel="distance")

closed_form = (1 - ETA) * np.sqrt(1 - np.cos(angles) ** 4)
sweep_axes[0].plot(angles[::3], closed_form[::3], "k.", label="closed form")
figure.legend(*sweep_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
gap = np.abs(curves["rotation (rad)", "chordal"] - closed_form).max()
print(f"rotation curve against its closed form: {gap:.1e}")
assert gap < 1e-7
figure.savefig("two_modes.png", dpi=80)
