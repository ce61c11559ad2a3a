"""Evidence from the modes: the frequencies fitted to windows move at a change."""

import numpy as np

from sgot._analysis.changes.record import leading_components
from sgot._distance.batches import pairwise
from sgot._estimation.fitting import fit_many
from sgot._support.aliases import Array

_CHANNELS = 8
_COORDINATES = 3
# The vectors go unused, and their window has no effect on the frequencies.
_TAPS = 2
# Coordinates that agree to this many decimals differ only by rounding.
_DECIMALS = 6


def _ranks(values: Array) -> Array:
    """Down each column, with ties broken at random so that they favour no time."""
    shuffle = np.random.default_rng(0).permutation(len(values))
    ranks = np.empty(values.shape)
    ranks[shuffle] = values[shuffle].argsort(axis=0, kind="stable").argsort(axis=0)
    return ranks


def frequency_distances(values: Array, length: int, threads: int) -> Array:
    """Between the fits of consecutive windows, by their modes' frequencies alone.

    A short window shows a frequency far more exactly than a decay rate or a shape.
    """
    values = leading_components(values, _CHANNELS)
    count = len(values) // length
    windows = values[: count * length].reshape(count, length, -1)
    spectra = fit_many(
        windows, time_axis=-2, window=_TAPS, stride=1, threads=threads, progress=False
    )
    return pairwise(spectra, eta=1, eigen_scaling=(0, 1), threads=threads, progress=False)


def frequency_traces(distances: Array) -> Array:
    """(windows, traces) coordinates by multidimensional scaling, as ranks."""
    ranks = np.searchsorted(np.sort(distances.ravel()), distances).astype(float)
    ranks -= ranks.mean(axis=0)
    ranks -= ranks.mean(axis=1, keepdims=True)
    scales, axes = np.linalg.eigh(-ranks)
    return _ranks((axes * np.sqrt(scales.clip(0)))[:, -_COORDINATES:].round(_DECIMALS))
