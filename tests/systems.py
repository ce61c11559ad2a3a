"""Simulated systems whose true modes are known, and a judge of whether a fit found them."""

import numpy as np
from scipy.signal import lfilter

# Samples that a driven system runs before it is recorded.
SETTLING = 4000


def eigenvalue(frequency, damping):
    return 2 * np.pi * frequency * (-damping + 1j * np.sqrt(1 - damping**2))


def respond(value, fs, force):
    """The two-pole filter with this eigenvalue and its conjugate."""
    multiplier = np.exp(value / fs)
    return lfilter([1], [1, -2 * multiplier.real, abs(multiplier) ** 2], force)


def driven(value, fs, length, random):
    """A mode of unit variance that white noise keeps shaking."""
    response = respond(value, fs, random.standard_normal(length + SETTLING))[SETTLING:]
    return response / response.std()


def free(values, fs, length, random, sizes=1.0):
    """(length, modes) free decays from random phases."""
    phases = 2j * np.pi * random.random(len(values))
    return sizes * np.exp(np.outer(np.arange(length) / fs, values) + phases).real


def tones(frequencies, fs, length, random, sizes=1.0):
    return free(2j * np.pi * np.array(frequencies), fs, length, random, np.array(sizes)).sum(axis=1)


def spread_frequencies(count, random, low=0.02, high=0.42):
    """In cycles per sample, each in the middle part of its own share of the range."""
    return low + (high - low) * (np.arange(count) + random.uniform(0.2, 0.8, count)) / count


def shapes(modes, channels, random):
    """No mode is faint in all channels."""
    values = random.standard_normal((modes, channels))
    return values / np.sqrt((values**2).mean(axis=1, keepdims=True))


def upper(spectrum):
    """The eigenvalues of the real modes and the pairs' upper halves, by frequency."""
    values = spectrum.eigenvalues[spectrum.eigenvalues.imag >= 0]
    return values[np.lexsort((values.real, values.imag))]


def is_right(spectrum, truth, frequency=0.01, decay=0.25):
    """The true modes and no others. A tone's decay must be below 1% of its angular frequency."""
    found, truth = upper(spectrum), np.array(sorted(truth, key=lambda z: (z.imag, z.real)), complex)
    if len(found) != len(truth) or not spectrum.report.has_dynamics:
        return False
    allowed = np.where(truth.real == 0, 0.01 * truth.imag, decay * np.abs(truth.real))
    return bool(
        (np.abs(found.imag - truth.imag) <= frequency * truth.imag).all()
        and (np.abs(found.real - truth.real) <= allowed).all()
    )
