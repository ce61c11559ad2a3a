"""The spectra of series, set against those of the healthy ones."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgot._distance.batches import pairwise
from sgot._estimation.fitting import fit_many
from sgot._spectrum.recipe import Recipe
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array
from sgot.sklearn._outliers.measures import Measured

# A series with fewer samples than this, or with less than this share of them, is not fitted.
_FEWEST_SAMPLES, _LEAST_KNOWN = 32, 0.75
# The numbers in an eigenvector. The default window would make the spectra larger than the series.
_VECTOR_SIZE = 64
# A mode with a higher damping ratio has no sharp frequency to follow.
_MOST_DAMPING = 0.2
# Where the nearest mode is off by more than this share of an eigenvalue, it is another mode.
SAME_MODE = 0.25
# A mode is followed only if this share of the healthy series have it, and at least so many.
_LEAST_PRESENT, _FEWEST_PRESENT = 0.25, 4


class Modes(NamedTuple):
    distances: Measured  # to each healthy spectrum
    followed: Measured  # the modes' frequencies, and then their decays, over half a series


@dataclass(frozen=True)
class ModeGauge:
    """The healthy spectra, and the sharp modes of the most typical one. Time is in samples."""

    spectra: Spectra | None  # None if the series are too short to fit
    is_fitted: Array  # marks the reference series that have a spectrum
    eigenvalues: Array
    shapes: Array  # (channels, modes) sizes
    length: int

    @classmethod
    def for_series(
        cls,
        standardised: list[Array],
        references: Array,
        is_input: Array,
        length: int,
        threads: int | None,
    ) -> tuple["ModeGauge", Modes]:
        """With the modes of the series themselves. `references` marks those to compare with."""
        counts = _usable_counts(standardised)
        is_fitted, nothing = counts[references] > 0, np.empty(0, complex)
        if length < _FEWEST_SAMPLES or not is_fitted.any():
            gauge = cls(None, is_fitted, nothing, nothing, length)
            return gauge, gauge.measure(standardised, threads)
        outputs = int((~is_input).sum())
        window = max(1, min(length // 4, _VECTOR_SIZE // outputs))
        inputs = tuple(np.flatnonzero(is_input).tolist())
        spectra = _fit(
            standardised, counts, Recipe(outputs, window, 1, 1.0, inputs=inputs), threads
        )
        healthy = spectra[references[counts > 0]]
        distances = pairwise(spectra, healthy, threads=threads)
        typical = healthy[int(distances.sum(axis=0).argmin())]
        is_sharp = (typical.frequencies > 0) & (typical.damping_ratios < _MOST_DAMPING)
        gaps = np.abs(_nearest_eigenvalues(healthy, typical.eigenvalues) - typical.eigenvalues)
        presence = (gaps < SAME_MODE * np.abs(typical.eigenvalues)).sum(axis=0)
        is_followed = is_sharp & (presence >= max(_LEAST_PRESENT * len(healthy), _FEWEST_PRESENT))
        shapes = np.zeros((len(is_input), is_followed.sum()))
        shapes[~is_input] = np.abs(typical.mode_shapes[:, is_followed])
        gauge = cls(healthy, is_fitted, typical.eigenvalues[is_followed], shapes, length)
        return gauge, gauge._modes(spectra, distances, counts)

    def measure(self, standardised: list[Array], threads: int | None) -> Modes:
        counts = _usable_counts(standardised)
        if self.spectra is None or not counts.any():
            return self._modes([], np.empty((0, self.is_fitted.sum())), 0 * counts)
        spectra = _fit(standardised, counts, self.spectra, threads)
        return self._modes(spectra, pairwise(spectra, self.spectra, threads=threads), counts)

    def _modes(self, spectra: Spectra | list[Spectrum], distances: Array, counts: Array) -> Modes:
        padded = np.full((len(counts), len(self.is_fitted)), np.nan)
        padded[np.ix_(counts > 0, self.is_fitted)] = distances
        found = np.full((len(counts), len(self.eigenvalues)), complex(np.nan, np.nan))
        found[counts > 0] = _nearest_eigenvalues(spectra, self.eigenvalues) * self.length / 2
        # A decay's error grows with the decay, once that is fast enough to show within the series.
        values = np.hstack([found.imag, np.arcsinh(-found.real)])
        followed = Measured(values, np.broadcast_to(counts[:, None], values.shape))
        return Modes(Measured(padded, counts), followed)

    def eigenvalues_of(self, followed: Array) -> Array:
        """Per sample, from one row of `Modes.followed`."""
        turns, decays = np.split(followed, 2)
        return (1j * turns - np.sinh(decays)) * 2 / self.length


def _nearest_eigenvalues(spectra: Spectra | list[Spectrum], wanted: Array) -> Array:
    """(spectra, wanted)"""
    found = np.empty((len(spectra), len(wanted)), complex)
    for row, spectrum in enumerate(spectra):
        values = spectrum.eigenvalues
        found[row] = values[np.abs(values[:, None] - wanted).argmin(axis=0)]
    return found


def _usable_counts(series: list[Array]) -> Array:
    """Each series' number of samples, or 0 if it is not to be fitted."""
    counts = np.array([(~np.isnan(item)).mean(axis=1).sum() for item in series])
    is_whole = np.array([(~np.isnan(item)).mean(axis=0).min() >= _LEAST_KNOWN for item in series])
    is_moving = np.array([np.nan_to_num(item).any() for item in series])
    return np.where((counts >= _FEWEST_SAMPLES) & is_whole & is_moving, counts, 0)


def _fit(
    series: list[Array], counts: Array, like: Recipe | Spectra, threads: int | None
) -> Spectra:
    usable = [item for item, count in zip(series, counts, strict=True) if count]
    return fit_many(usable, time_axis=-2, like=like, threads=threads, progress=False)
