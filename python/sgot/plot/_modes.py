"""Modes in the plane of frequency and decay."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sgot._distance.match import Match
from sgot._spectrum.spectra import Collection, as_collection
from sgot.plot._canvas import as_text, axes_or_new


def _frequency_decay_plane(ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    ax.axhline(0, color="0.85", linewidth=0.8, zorder=0)
    ax.set(xlabel="frequency", ylabel="decay rate")
    return ax


def spectrum(spectra: Collection, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The atoms of one spectrum or many in the frequency-decay plane, with area showing mass.

    `style` goes to `Axes.scatter`.
    """
    members = as_collection("spectra", spectra)
    values, masses, _ = members._operators.atoms()
    ax = _frequency_decay_plane(ax)
    area = 400 / max(1, len(members)) ** 0.4
    defaults = {"s": area * masses, "alpha": 0.9 if len(members) == 1 else 0.5}
    ax.scatter(values.imag / (2 * np.pi), -values.real, **(defaults | style))
    return ax


def matching(match: Match, *, ax: Axes | None = None, labels: tuple[str, str] = ("a", "b")) -> Axes:
    """The result of `sgot.match`: both spectra, and a line for each link, as thick as its mass."""
    if not isinstance(match, Match):
        raise TypeError(f"match must come from sgot.match, not be {type(match).__name__}")
    ax = _frequency_decay_plane(ax)
    frequencies = np.stack([match.source_frequency, match.target_frequency])
    decays = np.stack([match.source_decay, match.target_decay])
    for k, mass in enumerate(match.mass):
        width = 3 * mass / match.mass.max()
        ax.plot(frequencies[:, k], decays[:, k], color="0.6", linewidth=width, zorder=1)
    for side, marker in enumerate("os"):
        ax.scatter(frequencies[side], decays[side], 60, marker=marker, label=as_text(labels[side]))
    ax.set_title(f"distance {match.distance:.3g}")
    ax.legend()
    return ax
