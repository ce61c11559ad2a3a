"""`fit_many`, per series, against the textbook recipe and other libraries."""

from collections.abc import Iterator

import numpy as np

import peers
import sgot
from harness import Figure, Row, Settings, with_peak_memory
from sgot import reference

# (length, channels, window, rank, noise, series, whether the targets apply)
CASES = [
    (250, 2, 4, 4, 0.05, 4000, True),
    (1000, 6, 20, 8, 0.05, 200, True),
    (4000, 3, 100, 8, 0.05, 24, True),
    (250, 2, 4, 4, 0, 4000, False),
    (1000, 6, 20, 8, 0, 100, False),
    (61, 5, 15, 7, 0.05, 400, False),
    (427, 1, 100, 8, 0.05, 200, False),
    (100, 1500, 1, 8, 0.05, 20, False),
    (200_000, 1, 50, 4, 0.05, 4, False),
]
LIBRARIES = peers.kooplearn_fit, peers.pydmd_fit, peers.deeptime_fit


def damped_sines(count: int, length: int, channels: int, modes: int, noise: float) -> np.ndarray:
    random = np.random.default_rng(0)
    size = count, 1, modes
    exponents = -random.uniform(0, 2 / length, size) + 1j * random.uniform(0.1, 2.5, size)
    mixing = random.standard_normal((count, modes, 2 * channels)).view(complex)
    signal = (np.exp(np.arange(length)[:, None] * exponents) @ mixing).real
    return signal + noise * random.standard_normal(signal.shape)


def _measure(
    settings: Settings, length: int, channels: int, window: int, rank: int, noise: float,
    count: int, has_targets: bool,
) -> Row:  # fmt: skip
    count = settings.size(count, 2)
    series = damped_sines(count, length, channels, rank // 2, noise)

    def job(threads: int = 1) -> sgot.Spectra:
        return sgot.fit_many(
            series, window=window, rank=rank, time_axis=1, threads=threads, progress=False
        )

    def peer_time(fit: object) -> float:
        return settings.best_time(lambda: fit(series[0], window, rank), 0.5)

    spectra, peak = with_peak_memory(job)
    values, right, left = reference.fit([series[0]], window=window, rank=rank)
    error = sgot.distance(spectra[0], sgot.Spectrum(values, right=right, left=left, dt=1))
    one, two = np.min(
        [[settings.best_time(lambda t=t: job(t), 0.4) for t in (1, 2)] for _ in "abc"], 0
    )
    ratios = {
        "over the textbook": (peer_time(peers.textbook_fit) * count / one, 10),
        "over the fastest library": (min(map(peer_time, LIBRARIES)) * count / one, 5),
        "two threads": (one / two, 1.8),
    }
    figures = {
        name: Figure(value, goal if has_targets else None) for name, (value, goal) in ratios.items()
    }
    case = f"({length:,}, {channels:,}, {window}, {rank}), {'noisy' if noise else 'clean'}"
    return Row(case, one / count, error, peak, figures)


def fitting(settings: Settings) -> Iterator[Row]:
    for case in CASES[:2] if settings.quick else CASES:
        yield _measure(settings, *case)
