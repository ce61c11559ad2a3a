"""How well `SGOTOutlierDetector` tells faults from health, and how often it cries wolf."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import archive
from harness import Figure, Row, Settings, timed
from sgot.sklearn import SGOTOutlierDetector

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import machines

_PLANT_WINDOW, _PLANT_ONSET = 100, 160
_SIMULATED_FAULTS = {
    "a frequency 4% lower": ("dynamics", {"frequency": 0.96}),
    "three times the damping": ("dynamics", {"damping": 3}),
    "a sensor's gain 30% higher": ("size", {"gain": 1.3}),
    "a level up by 7% of the deviation": ("level", {"level": 0.1}),
    "three spikes of 5 deviations": ("spikes", {"spikes": 7}),
}


def _percent(share: float, target: float | None = None, *, at_most: bool = False) -> Figure:
    return Figure(100 * float(share), target, at_most, "%")


def _figures(detector: SGOTOutlierDetector, healthy: list, faulty: list) -> np.ndarray:
    """The AUC, and the shares of the healthy and of the faulty series that are flagged."""
    scores = -detector.decision_function([*healthy, *faulty])
    is_faulty = np.arange(len(scores)) >= len(healthy)
    flagged = [np.mean(scores[side] > 0) for side in (~is_faulty, is_faulty)]
    return np.array([roc_auc_score(is_faulty, scores), *flagged])


def _row(case: str, seconds: float, figures: np.ndarray, target: float | None = None) -> Row:
    area, false_alarms, found = figures
    cells = {"AUC": _percent(area, target), "false alarms": _percent(false_alarms)}
    return Row(case, seconds, figures=cells | {"faults flagged": _percent(found)})


def _fit(series: list, inputs: list[int] | None = None) -> tuple[SGOTOutlierDetector, float]:
    return timed(SGOTOutlierDetector(inputs=inputs, threads=1).fit, series)


def _plant(folder: Path) -> Iterator[Row]:
    """Fitted on the 500 healthy training samples. Faults 1 to 10 guided the design."""
    train, test = archive.load(folder, "TennesseeEastman")
    runs = dict(zip(test.labels.astype(int), test.series, strict=True))
    healthy = machines.windows(runs[0], _PLANT_WINDOW, 10)

    def faulty(first: int, last: int) -> list:
        cut = (runs[fault][_PLANT_ONSET:] for fault in range(first, last + 1))
        return [window for run in cut for window in machines.windows(run, _PLANT_WINDOW, 20)]

    detector, seconds = _fit(machines.windows(train.series[0], _PLANT_WINDOW, 10))
    for first, last, target in (1, 21, 95), (1, 10, None), (11, 21, None):
        figures = _figures(detector, healthy, faulty(first, last))
        yield _row(f"TennesseeEastman, faults {first} to {last}", seconds, figures, target)
    before = [runs[fault][_PLANT_ONSET - _PLANT_WINDOW : _PLANT_ONSET] for fault in range(1, 22)]
    figures = _figures(detector, before, faulty(1, 21))
    yield _row("TennesseeEastman, against the windows before each fault", seconds, figures)
    detector, seconds = _fit(machines.windows(train.series[0], _PLANT_WINDOW, _PLANT_WINDOW))
    figures = _figures(detector, healthy, faulty(1, 21))
    yield _row("TennesseeEastman, fitted on 5 separate windows", seconds, figures)


def _one_class(
    case: str,
    train: archive.Split,
    test: archive.Split,
    names: list[str],
    inputs: list[int] | None = None,
) -> Row:
    """The mean over the named classes, each taken as the healthy one in turn."""

    def members(split: archive.Split, is_member: np.ndarray) -> list:
        return [split.series[k] for k in np.flatnonzero(is_member)]

    figures, times = [], []
    for name in names:
        detector, seconds = _fit(members(train, train.labels == name), inputs)
        is_healthy = test.labels == name
        figures.append(_figures(detector, members(test, is_healthy), members(test, ~is_healthy)))
        times.append(seconds)
    return _row(case, float(np.mean(times)), np.mean(figures, axis=0))


def _recordings(folder: Path) -> Iterator[Row]:
    train, test = archive.load(folder, "FrameDamage")
    yield _one_class("FrameDamage, under other earthquakes", train, test, ["Undamage"])
    yield _one_class("FrameDamage, `inputs=[0]`", train, test, ["Undamage"], [0])
    train, test = archive.load(folder, "BonnEEG")
    yield _one_class("BonnEEG, each class as healthy", train, test, sorted(set(train.labels)))
    train, test = archive.load(folder, "Bearings")
    names = sorted(set(train.labels))
    yield _one_class("Bearings, each class as healthy, at other loads", train, test, names)
    series, labels = train.series + test.series, np.concatenate([train.labels, test.labels])
    halves = [archive.Split(series[half::2], labels[half::2]) for half in (0, 1)]
    yield _one_class("Bearings, each class as healthy, all loads in both halves", *halves, names)


def faults(settings: Settings) -> Iterator[Row]:
    """The time is that of the fit, and the false-alarm rate asked for is 5%."""
    if settings.data is not None:
        yield from _plant(settings.data / "recordings")
        yield from _recordings(settings.data / "recordings")
    random, count = np.random.default_rng(100), settings.size(200, 6)
    detector, seconds = _fit(machines.records(settings.size(100, 10), 1000, random))
    healthy = machines.records(settings.size(500, 6), 1000, random)
    for name, (kind, fault) in _SIMULATED_FAULTS.items():
        faulty = machines.records(count, 1000, random, **fault)
        row = _row(f"simulated: {name}", seconds, _figures(detector, healthy, faulty))
        found = detector.explain(faulty)
        if found["faulty"].any():
            row.figures["kind right"] = _percent(np.mean(found["kind"][found["faulty"]] == kind))
        yield row


def false_alarms(settings: Settings) -> Iterator[Row]:
    """The share of new healthy windows that are flagged, as a mean over fresh training records."""
    random, length = np.random.default_rng(101), 300
    for separate in (10,) if settings.quick else (10, 20, 50, 200):
        for hop in length, length // 10:
            shares, times = [], []
            for _ in range(settings.size(20, 1)):
                windows = machines.windows(machines.record(separate * length, random), length, hop)
                detector, seconds = _fit([windows[k] for k in random.permutation(len(windows))])
                new = machines.record(settings.size(200, 6) * length, random)
                shares.append(np.mean(detector.predict(machines.windows(new, length, length)) < 0))
                times.append(seconds)
            overlap = "separate" if hop == length else "overlapping by 90%, shuffled"
            case = f"a record of {separate} window lengths; windows {overlap}"
            figures = {"false alarms, 5% asked": _percent(np.mean(shares))}
            yield Row(case, float(np.mean(times)), figures=figures)
