"""`fit_many`, per series, against the textbook recipe and other libraries; and `fit_windows`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import modes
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
DEFAULT_CASES = [
    ("free", (250, 2, 2, 0.05)),
    ("free", (1000, 1, 6, 0.05)),
    ("free", (1000, 6, 4, 0.05)),
    ("free", (4000, 3, 4, 0.05)),
    ("free", (4000, 3, 4, 0.0)),
    ("driven", (2000, 1, 1, 0.1)),
    ("driven", (60_000, 1, 1, 0.0)),
    ("driven", (40_000, 1, 3, 0.2)),
    ("driven", (3000, 3, 3, 0.5)),
    ("driven", (14_000, 5, 5, 0.1)),
    ("driven", (5000, 24, 6, 0.5)),
]
_SERIES = 64
# (series, length, channels)
GAUSSIAN_CASES = [(200, 250, 2), (50, 500, 1), (10, 5000, 1), (20, 1000, 6), (10, 2000, 32)]
# (channels, oscillations)
WINDOW_CASES = [(1, 1), (1, 3), (2, 2), (3, 3), (4, 3), (6, 4), (8, 3), (8, 6)]
_RECORD, _LENGTH, _HOP = 260_000, 4000, 400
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

    def job(threads: int = 1, method: str = "dmd") -> sgot.Spectra:
        return sgot.fit_many(
            series,
            method=method,
            window=window,
            rank=rank,
            time_axis=1,
            threads=threads,
            progress=False,
        )

    def peer_time(fit: object) -> float:
        return settings.best_time(lambda: fit(series[0], window, rank), 0.5)

    spectra, peak = with_peak_memory(job)
    values, right, left = reference.fit([series[0]], window=window, rank=rank)
    error = sgot.distance(spectra[0], sgot.Spectrum(values, right=right, left=left, dt=1))
    one, two = np.min(
        [[settings.best_time(lambda t=t: job(t), 0.4) for t in (1, 2)] for _ in "abc"], 0
    )
    textbook = peer_time(peers.textbook_fit) * count
    ratios = {
        "over the textbook": (textbook / one, 10),
        "over the fastest library": (min(map(peer_time, LIBRARIES)) * count / one, 5),
        "two threads": (one / two, 1.8),
        "default method over the textbook": (
            textbook / settings.best_time(lambda: job(1, "auto")),
            10,
        ),
    }
    figures = {
        name: Figure(value, goal if has_targets else None) for name, (value, goal) in ratios.items()
    }
    case = f"({length:,}, {channels:,}, {window}, {rank}), {'noisy' if noise else 'clean'}"
    return Row(case, one / count, error, peak, figures)


def fitting(settings: Settings) -> Iterator[Row]:
    for case in CASES[:2] if settings.quick else CASES:
        yield _measure(settings, *case)


def _time_default(settings: Settings, kind: str, case: tuple) -> Row:
    simulate = modes.driven if kind == "driven" else modes.free_decay
    series = np.array([simulate(*case, seed)[0] for seed in range(settings.size(_SERIES, 2))])
    order, spectra = 2 * case[2], sgot.fit_many(series, time_axis=-2)

    def each(action: Callable[[np.ndarray], object], chosen: np.ndarray = series) -> float:
        return settings.best_time(lambda: [action(x) for x in chosen], 0.3) / len(chosen)

    def batch(values: np.ndarray, threads: int = 1) -> float:
        seconds = settings.best_time(lambda: sgot.fit_many(values, time_axis=-2, threads=threads))
        return seconds / len(values)

    ours = batch(series)
    textbook = each(lambda x: peers.textbook_fit(x, spectra.recipe.window, order), series[:1])
    rivals = [peers.koma_poles, peers.pyoma_poles] if not settings.quick else []
    rivals += [peers.bopdmd_poles] if settings.quick or kind == "free" else []
    fastest = min(each(lambda x, rival=rival: rival(x, order), series[:3]) for rival in rivals)
    figures = {
        "over the textbook": Figure(textbook / ours, 10),
        "over the fastest modal library": Figure(fastest / ours, 10),
        "one `fit` call over that library": Figure(fastest / each(sgot.fit)),
        "with an offset of 1e6": Figure(batch(series + 1e6) / ours, 1.2, True),
        "two threads": Figure(ours / batch(series, 2)),
    }
    return Row(f"{kind}, {modes.describe(*case)}", ours, figures=figures)


def default_fits(settings: Settings) -> Iterator[Row]:
    for kind, case in DEFAULT_CASES[:1] if settings.quick else DEFAULT_CASES:
        yield _time_default(settings, kind, case)


def gaussian_fits(settings: Settings) -> Iterator[Row]:
    for count, length, channels in GAUSSIAN_CASES[:1] if settings.quick else GAUSSIAN_CASES:
        seeds = range(settings.size(count, 2))
        series = np.array([modes.driven(length, channels, 2, 0.1, seed)[0] for seed in seeds])
        job = partial(sgot.fit_many, series, features="gaussian", threads=1)
        yield Row(f"{count} of ({length:,}, {channels})", settings.best_time(job) / len(series))


def _mean_miss(spectra: sgot.Spectra, truth: np.ndarray) -> float:
    """From each true eigenvalue to the nearest that was found, in its own decay rates."""
    misses = [np.abs(each.eigenvalues[:, None] - truth).min(axis=0) for each in spectra]
    return float(np.mean(misses / -truth.real))


def _time_windows(settings: Settings, channels: int, oscillations: int) -> Row:
    size = settings.size(_RECORD, 2 * _LENGTH)
    record, truth = modes.driven(size, channels, oscillations, 0.2, channels + oscillations)
    cut = sliding_window_view(record, _LENGTH, axis=0)[::_HOP].swapaxes(1, 2).copy()
    together = partial(sgot.fit_windows, record, length=_LENGTH, hop=_HOP, threads=1)
    apart = partial(sgot.fit_many, cut, threads=1)
    ours, peak = with_peak_memory(together)
    separate, seconds = sgot.fit_many(cut, like=ours), settings.best_time(together)
    singly = settings.best_time(lambda: [sgot.fit(window) for window in cut])
    errors = _mean_miss(ours, truth) / _mean_miss(separate, truth)
    figures = {
        "over `fit_many`": Figure(settings.best_time(apart) / seconds, 2),
        "over a loop of `fit`": Figure(singly / seconds, 2),
        "equal to a separate fit": Figure(
            100 * np.mean(sgot.paired(ours, separate) < 1e-8), unit="%"
        ),
        "error over theirs": Figure(errors, 1.05, True),
    }
    case = modes.describe(_LENGTH, channels, oscillations, 0.2)
    return Row(case, seconds / len(cut), peak_mb=peak, figures=figures)


def windows(settings: Settings) -> Iterator[Row]:
    for case in WINDOW_CASES[:1] if settings.quick else WINDOW_CASES:
        yield _time_windows(settings, *case)
