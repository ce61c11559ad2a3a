"""Change points on the TSSB benchmark and on simulated records, and the test of groups."""

import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import sgot
from harness import Figure, Row, Settings, timed, with_peak_memory

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import records

Labelled = tuple[np.ndarray, np.ndarray]  # a series and its true changes
# A change counts as found if it is the only one reported, and within this share of the length.
_NEAR = 0.05


def _find(series: np.ndarray, count: int | None = None) -> np.ndarray:
    return sgot.change_points(series, count=count, threads=1)


def covering(truth: np.ndarray, found: np.ndarray, length: int) -> float:
    """Each true regime's best overlap with a found one, over their union, weighted by length."""
    true, ours = np.r_[0, truth, length], np.r_[0, found, length]
    shared = np.minimum.outer(true[1:], ours[1:]) - np.maximum.outer(true[:-1], ours[:-1])
    shared = shared.clip(0)
    unions = np.add.outer(np.diff(true), np.diff(ours)) - shared
    return float(np.diff(true) @ (shared / unions).max(axis=1) / length)


def _mean_covering(cases: list[Labelled], find: Callable[..., np.ndarray]) -> float:
    return np.mean([covering(truth, find(x, len(truth)), len(x)) for x, truth in cases])


def _tssb(settings: Settings) -> list[Labelled]:
    """Or, without the folder of data, simulated stand-ins."""
    if settings.data is None:
        random = np.random.default_rng(0)
        truth = np.array([int(records.BEFORE * 2000)])
        return [(make(2000, random), truth) for make in list(records.CHANGING.values())[-2:]]
    with np.load(settings.data / "recordings" / "TSSB.npz") as file:
        series = np.split(file["values"][:, 0].astype(float), np.cumsum(file["lengths"])[:-1])
        truths = np.split(file["change_points"], np.cumsum(file["n_change_points"])[:-1])
    return list(zip(series, truths, strict=True))[: settings.size(len(series), 2)]


def _clasp(series: np.ndarray, _count: int = 0) -> np.ndarray:
    from claspy.segmentation import BinaryClaSPSegmentation

    return BinaryClaSPSegmentation(n_jobs=1).fit_predict(series)


def segmentation(settings: Settings) -> Iterator[Row]:
    cases, name = _tssb(settings), "TSSB" if settings.data else "simulated"
    has_peer = find_spec("claspy") is not None and not settings.quick
    _find(cases[0][0])
    if has_peer:
        _clasp(cases[0][0])  # which compiles it
    for half, chosen in ("even series (tuned on)", cases[::2]), ("odd series", cases[1::2]):
        score, seconds = timed(_mean_covering, chosen, lambda series, _: _find(series))
        regimes = [regime for series, truth in chosen for regime in np.split(series, truth)]
        silent = np.mean([len(_find(regime)) == 0 for regime in regimes])
        figures = {
            "covering": Figure(score, 0.86, unit=""),
            "with the count given": Figure(_mean_covering(chosen, _find), unit=""),
            "single regimes left alone": Figure(100 * silent, 90, unit="%"),
        }
        if has_peer:
            their_score, their_seconds = timed(_mean_covering, chosen, _clasp)
            figures["claspy's covering"] = Figure(their_score, unit="")
            figures["over claspy"] = Figure(their_seconds / seconds, 5)
        yield Row(f"{name}, {half}, per series", seconds / len(chosen), figures=figures)


def stationary_records(settings: Settings) -> Iterator[Row]:
    lengths, repeats = ((300,), 1) if settings.quick else ((300, 2000, 10_000), 10)
    random = np.random.default_rng(2024)
    for name, make in records.STATIONARY.items():
        found = [_find(make(length, random)) for length in lengths for _ in range(repeats)]
        silent = 100 * np.mean([len(changes) == 0 for changes in found])
        yield Row(name, None, figures={"left alone": Figure(silent, 90, unit="%")})


def simulated_changes(settings: Settings) -> Iterator[Row]:
    length, repeats = (1000, 1) if settings.quick else (6000, 20)
    random = np.random.default_rng(2024)
    for name, make in records.CHANGING.items():
        found = [_find(make(length, random)) - records.BEFORE * length for _ in range(repeats)]
        errors = np.array([abs(each[0]) if len(each) == 1 else np.inf for each in found])
        near = errors[errors <= _NEAR * length]
        figures = {"found, and nothing else": Figure(100 * len(near) / repeats, unit="%")}
        if len(near):
            figures["median error"] = Figure(np.median(near), unit=" samples")
        yield Row(name, None, figures=figures)


def large_analyses(settings: Settings) -> Iterator[Row]:
    random = np.random.default_rng(0)
    length = settings.size(2_000_000)
    for regimes in 1, 4, settings.size(50, 5):
        frequencies = 0.1 + 0.005 * (np.arange(length) * regimes // length % 2)
        series = records.resonance(frequencies, 0.02, random)
        (found, seconds), peak = with_peak_memory(lambda x=series: timed(_find, x))
        score = covering(np.flatnonzero(np.diff(frequencies)) + 1, found, length)
        case = f"`change_points`, {length:,} samples, {regimes - 1} changes of 5% in frequency"
        yield Row(case, seconds, peak_mb=peak, figures={"covering": Figure(score, unit="")})
    for size in 100, settings.size(2000):
        points = random.standard_normal(size)
        arguments = np.abs(points[:, None] - points), np.arange(size) % 2
        seconds = settings.best_time(lambda given=arguments: sgot.group_test(*given))
        yield Row(f"`group_test`, {size:,} systems' distances, two groups", seconds)
