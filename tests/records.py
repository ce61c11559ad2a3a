"""Simulated records that stay the same, and records with one known change."""

from itertools import pairwise

import numpy as np
from scipy.signal import lfilter

from systems import SETTLING, driven, eigenvalue, tones

# The share of a changing record that comes before its change.
BEFORE = 0.4


def switch(length, before, after):
    return np.where(np.arange(length) < int(BEFORE * length), before, after)


def resonance(frequencies, dampings, random):
    """A driven mode whose frequency and damping are given for each sample. Its state carries on."""
    frequencies, dampings = np.broadcast_arrays(frequencies, dampings)
    poles = np.exp(eigenvalue(frequencies, dampings))
    poles = np.concatenate([np.full(SETTLING, poles[0]), poles])
    edges = [0, *np.flatnonzero(np.diff(poles)) + 1, len(poles)]
    values = np.zeros(len(poles) + 2)
    for start, stop in pairwise(edges):
        _, first, second = denominator = np.poly([poles[start], poles[start].conjugate()])
        older, newer = values[start : start + 2]
        state = [-first * newer - second * older, -second * newer]
        force = random.standard_normal(stop - start)
        values[start + 2 : stop + 2] = lfilter([1], denominator, force, zi=state)[0]
    return values[SETTLING + 2 :] / values[SETTLING + 2 :].std()


def lorenz(rayleighs, random):
    """By the midpoint rule, with a sample every 0.02 units of time."""

    def slope(x, y, z, rayleigh):
        return 10 * (y - x), x * (rayleigh - z) - y, x * y - 8 / 3 * z

    state, states = random.normal([1, 1, 20]).tolist(), []
    for rayleigh in np.repeat(np.r_[np.full(500, rayleighs[0]), rayleighs], 2).tolist():
        middle = [a + 0.005 * b for a, b in zip(state, slope(*state, rayleigh), strict=True)]
        state = [a + 0.01 * b for a, b in zip(state, slope(*middle, rayleigh), strict=True)]
        states.append(state)
    return np.array(states[1000::2])


def logistic(rates, random):
    values = [random.uniform(0.2, 0.8)]
    for rate in rates.tolist():
        values.append(rate * values[-1] * (1 - values[-1]))
    return np.array(values[1:])


def _relaxing(force, pole):
    return lfilter([1], [1, -pole], force, axis=0)


def _pink(length, random):
    spectrum = np.fft.rfft(random.standard_normal(4 * length))
    return np.fft.irfft(spectrum / np.sqrt(np.arange(len(spectrum)).clip(1)))[:length]


def _structure(length, random):
    values = [eigenvalue(frequency, 0.02) for frequency in random.uniform(0.02, 0.3, 3)]
    modes = np.column_stack([driven(value, 1, length, random) for value in values])
    return modes @ random.standard_normal((3, 5)) + random.normal(0, 0.2, (length, 5))


def _coupled(length, random):
    leader = _relaxing(random.standard_normal(length), 0.7)
    force = switch(length, 0, 0.2) * np.roll(leader, 1) + random.standard_normal(length)
    return np.column_stack([leader, _relaxing(force, 0.7)])


# Each takes a length and a generator.
STATIONARY = {
    "white noise": lambda n, r: r.standard_normal(n),
    "pink noise": _pink,
    "a random walk": lambda n, r: r.standard_normal(n).cumsum(),
    "a lightly damped mode": lambda n, r: driven(eigenvalue(r.uniform(0.02, 0.3), 0.01), 1, n, r),
    "three tones in noise": lambda n, r: (
        tones(r.uniform(0.01, 0.3, 3), 1, n, r) + r.normal(0, 0.3, n)
    ),
    "a clean tone": lambda n, r: tones(r.uniform(0.01, 0.3, 1), 1, n, r),
    "the Lorenz system": lambda n, r: lorenz(np.full(n, 28.0), r),
    "the logistic map": lambda n, r: logistic(np.full(n, 3.9), r),
    "heavy tails": lambda n, r: _relaxing(r.standard_t(2, n), 0.7),
    "three modes in five channels": _structure,
}
CHANGING = {
    "frequency, by 3%": lambda n, r: resonance(switch(n, 0.1, 0.103), 0.01, r),
    "damping, from 2% to 6%": lambda n, r: resonance(0.1, switch(n, 0.02, 0.06), r),
    "a tone in noise, by 2%": lambda n, r: (
        np.sin(np.cumsum(switch(n, 0.3, 0.306))) + r.normal(0, 0.5, n)
    ),
    "coupling, from 0 to 0.2": _coupled,
    "the Lorenz system, from 28 to 35": lambda n, r: lorenz(switch(n, 28.0, 35.0), r),
    "the logistic map, from 3.8 to 3.9": lambda n, r: logistic(switch(n, 3.8, 3.9), r),
    "size, by 40%": lambda n, r: switch(n, 1, 1.4) * r.standard_normal(n),
    "level, by one deviation": lambda n, r: switch(n, 0, 1) + r.standard_normal(n),
}
