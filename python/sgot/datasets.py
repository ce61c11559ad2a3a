"""Generated signals and operators whose truth is known."""

from typing import NamedTuple

import numpy as np

from sgot._support import checks
from sgot._support.aliases import Array

__all__ = ["FAMILIES", "Oscillators", "oscillators", "random_operators", "two_modes"]

# Each family's frequencies in Hz, decay rates per second, and direction of motion in radians.
FAMILIES = {
    "slow": ((0.8, 1.9), (0.08, 0.18), 0.0),
    "fast": ((2.6, 4.1), (0.08, 0.18), 0.0),
    "turned": ((0.8, 1.9), (0.08, 0.18), 1.0),
    "three-mode": ((1.3, 3.2, 5.5), (0.30, 0.20, 0.40), 0.5),
}


def two_modes(
    *,
    fs: float = 50.0,
    duration: float = 5.0,
    frequencies: tuple[float, ...] = (1.0, 2.0),
    decay_rates: tuple[float, ...] = (0.08, 0.18),
    angle: float | None = None,
    noise: float = 0.0,
    random_state: int | np.random.Generator | None = None,
) -> Array:
    """The sum of ``exp(-decay t) sin(2 pi frequency t)``, plus Gaussian noise of that deviation.

    The shape is (time,), or (time, 2) for motion in a plane along `angle`.
    """
    times = np.arange(round(checks.positive("duration", duration) * checks.positive("fs", fs))) / fs
    signal = sum(
        np.exp(-decay * times) * np.sin(2 * np.pi * frequency * times)
        for frequency, decay in zip(frequencies, decay_rates, strict=True)
    )
    if angle is not None:
        signal = np.outer(signal, [np.cos(angle), np.sin(angle)])
    return signal + noise * np.random.default_rng(random_state).standard_normal(np.shape(signal))


class Oscillators(NamedTuple):
    series: Array  # (n, time, 2)
    labels: Array  # (n,) names from FAMILIES
    frequencies: list[Array]  # the truth for each series
    decay_rates: list[Array]
    fs: float


def oscillators(
    per_family: int = 50, *, noise: float = 0.02, random_state: int | None = 0
) -> Oscillators:
    """Noisy planar oscillators, each within a few percent of one of the `FAMILIES`."""
    random = np.random.default_rng(random_state)
    labels = np.repeat(list(FAMILIES), checks.count("per_family", per_family))
    series, all_frequencies, all_decays = [], [], []
    for label in labels:
        typical_frequencies, typical_decays, angle = FAMILIES[label]
        modes = len(typical_frequencies)
        frequencies = typical_frequencies * random.normal(1, 0.02, modes)
        decays = typical_decays * random.normal(1, 0.05, modes)
        signal = two_modes(
            frequencies=tuple(frequencies),
            decay_rates=tuple(decays),
            angle=random.normal(angle, 0.03),
            noise=noise,
            random_state=random,
        )
        series.append(signal)
        all_frequencies.append(frequencies)
        all_decays.append(decays)
    return Oscillators(np.array(series), labels, all_frequencies, all_decays, 50.0)


def random_operators(
    n: int,
    dim: int,
    rank: int,
    *,
    real: bool = True,
    random_state: int | np.random.Generator | None = 0,
) -> tuple[Array, Array, Array]:
    """The (n, rank) eigenvalues and (n, dim, rank) right and left vectors of random generators.

    Each is a Gaussian matrix acting on a random subspace, so real ones mix real eigenvalues with
    conjugate pairs.
    """
    if checks.count("rank", rank) > checks.count("dim", dim):
        raise ValueError(f"rank is {rank}, which is more than dim, {dim}")
    random = np.random.default_rng(random_state)

    def gaussian(*shape: int) -> Array:
        values = random.standard_normal((checks.count("n", n), *shape))
        return values if real else values + 1j * random.standard_normal(values.shape)

    def adjoint(stack: Array) -> Array:
        return stack.conj().swapaxes(1, 2)

    eigenvalues, vectors = np.linalg.eig(gaussian(rank, rank) / np.sqrt(rank))
    image = np.linalg.qr(gaussian(dim, rank))[0]
    tilt = gaussian(dim, rank) / np.sqrt(dim)
    coimage = image + tilt - image @ (adjoint(image) @ tilt)
    right, left = image @ vectors, coimage @ adjoint(np.linalg.inv(vectors))
    return eigenvalues.astype(complex), right.astype(complex), left.astype(complex)
