"""How right the default fit's modes are, on simulated systems and on real recordings."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import archive
import peers
import sgot
from harness import Figure, Row, Settings

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import systems

# (length, channels, oscillations, noise). Each has a power of about 1 in each channel at first.
FREE_DECAYS = [
    (100, 1, 1, 0.1),
    (250, 1, 2, 0.05),
    (250, 2, 2, 0.3),
    (1000, 1, 6, 0.05),
    (1000, 6, 4, 0.5),
    (4000, 3, 4, 0.001),
    (20_000, 1, 3, 1.0),
    (500, 40, 5, 0.5),
]
DRIVEN = [
    (1000, 1, 1, 0.0),
    (5000, 1, 1, 0.5),
    (60_000, 1, 1, 0.0),
    (5000, 1, 3, 0.1),
    (40_000, 1, 3, 0.2),
    (14_000, 5, 5, 0.1),
    (3000, 3, 3, 0.5),
    (20_000, 2, 6, 0.3),
    (5000, 24, 6, 0.5),
]
_RECORDS = 200
_Z_95 = 1.96

Simulation = Callable[..., tuple[np.ndarray, np.ndarray]]


def free_decay(
    length: int, channels: int, modes: int, noise: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A record and its upper eigenvalues, whose modes decay by 0.3 to 10 e-foldings within it."""
    random = np.random.default_rng(seed)
    decays = 10 ** random.uniform(-0.5, 1, modes) / length
    truth = 2j * np.pi * systems.spread_frequencies(modes, random) - decays
    clean = systems.free(truth, 1, length, random) @ systems.shapes(modes, channels, random)
    return clean + noise * random.standard_normal(clean.shape), truth


def driven(
    length: int, channels: int, modes: int, noise: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Likewise, for modes with 1 to 5% of damping that white noise shakes."""
    random = np.random.default_rng(seed)
    frequencies = systems.spread_frequencies(modes, random)
    truth = systems.eigenvalue(frequencies, random.uniform(0.01, 0.05, modes))
    states = np.transpose([systems.driven(value, 1, length, random) for value in truth])
    clean = states @ systems.shapes(modes, channels, random)
    return clean + noise * random.standard_normal(clean.shape), truth


def describe(length: int, channels: int, modes: int, noise: float) -> str:
    return f"({length:,}, {channels}, {2 * modes}), noise {noise:g}"


def _nearest(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.abs(found[:, None] - truth).argmin(axis=0)


def _compare(
    settings: Settings, simulate: Simulation, case: tuple, rivals: dict[str, Callable], limit: float
) -> Row:
    """Errors are root mean squares over all modes, so a missed mode counts in full."""
    errors: dict[str, list[np.ndarray]] = {name: [] for name in ("ours", *rivals)}
    held, right = [], []
    for seed in range(settings.size(_RECORDS, 2)):
        series, truth = simulate(*case, seed)
        fitted = sgot.fit(series, errors=True, time_axis=-2)
        chosen = _nearest(fitted.eigenvalues, truth)
        miss = fitted.eigenvalues[chosen] - truth
        errors["ours"].append(miss)
        for name, rival in rivals.items():
            found = rival(series, truth)
            errors[name].append(found[_nearest(found, truth)] - truth)
        right.append(fitted.rank == 2 * len(truth))
        bounds = fitted.decay_errors[chosen], 2 * np.pi * fitted.frequency_errors[chosen]
        held.append(np.abs([miss.real, miss.imag]) < _Z_95 * np.array(bounds))
    ours, *theirs = (np.sqrt(np.mean(np.abs(each) ** 2)) for each in errors.values())
    figures = {
        f"error over {name}": Figure(ours / error, limit, True)
        for name, error in zip(rivals, theirs, strict=True)
    }
    for name, share in zip(("decay", "frequency"), np.mean(held, axis=(0, 2)), strict=True):
        figures[f"95% intervals that hold the {name}"] = Figure(100 * share, 90, unit="%")
    figures["right order"] = Figure(100 * np.mean(right), 80, unit="%")
    return Row(describe(*case), None, figures=figures)


def free_decays(settings: Settings) -> Iterator[Row]:
    for case in FREE_DECAYS[:1] if settings.quick else FREE_DECAYS:
        yield _compare(settings, free_decay, case, {"the likeliest": peers.likeliest_poles}, 1.25)


def driven_systems(settings: Settings) -> Iterator[Row]:
    rivals = {
        "koma's": lambda series, truth: peers.koma_poles(series, 2 * len(truth)),
        "pyOMA2's": lambda series, truth: peers.pyoma_poles(series, 2 * len(truth)),
    }
    for case in DRIVEN[:1] if settings.quick else DRIVEN:
        yield _compare(settings, driven, case, {} if settings.quick else rivals, 1)


def _accuracy(train: archive.Split, test: archive.Split, **options: object) -> float:
    database = sgot.fit_many(train.series, **options)
    queries = sgot.fit_many(test.series, like=database)
    return 100 * np.mean(train.labels[sgot.nearest(queries, database)[1][:, 0]] == test.labels)


def recordings(settings: Settings) -> Iterator[Row]:
    if settings.data is None:
        return
    folder, scores = settings.data / "recordings", []
    for name in archive.RECORDINGS:
        train, test = archive.load(folder, name)
        by_welch = train.labels[peers.welch_nearest(test.series, train.series)]
        scores.append(
            {
                "default": _accuracy(train, test),
                '`method="dmd"`': _accuracy(train, test, method="dmd"),
                "Welch": 100 * np.mean(by_welch == test.labels),
            }
        )
        yield Row(name, None, figures={key: Figure(v, unit="%") for key, v in scores[-1].items()})
    means = {key: np.mean([score[key] for score in scores]) for key in scores[0]}
    figures = {
        key: Figure(v, 80 if key == "default" else None, unit="%") for key, v in means.items()
    }
    yield Row("mean of these five", None, figures=figures)
    frames = archive.load(folder, "FrameDamage")
    for case, options, target in [
        ("FrameDamage, `inputs=0, rank=6`", {"inputs": 0, "rank": 6}, 90),
        ("FrameDamage, `inputs=0`", {"inputs": 0}, None),
        ("FrameDamage, without `inputs`", {}, None),
    ]:
        score = _accuracy(*frames, **options)
        yield Row(case, None, figures={"default": Figure(score, target, unit="%")})


def structures(settings: Settings) -> Iterator[Row]:
    """Two records whose modes are known by other means."""
    if settings.data is None:
        return
    with np.load(settings.data / "recordings" / "ShearFrame.npz") as file:
        table = sgot.fit(file["values"], fs=file["fs"]).modes()
        frequencies, dampings = file["omega_n"] / (2 * np.pi), file["damping_ratio"]
    rows = _nearest(table["frequency"], frequencies)
    off = [
        np.abs(table[key][rows] / true - 1).max()
        for key, true in [("frequency", frequencies), ("damping_ratio", dampings)]
    ]
    figures = {
        "modes": Figure(len(table), 5, True, ""),
        "frequency off by": Figure(100 * off[0], 4, True, "%"),
        "damping off by": Figure(100 * off[1], 35, True, "%"),
    }
    yield Row("ShearFrame, the worst of five modes", None, figures=figures)

    with np.load(settings.data / "recordings" / "GridEvent.npz") as file:
        rate = int(file["fs"])
        table = sgot.fit(file["values"][51 * rate : 66 * rate + 1], fs=rate).modes()
    row = _nearest(table["frequency"], np.array([1.145]))[0]
    figures = {
        "modes": Figure(len(table), unit=""),
        "frequency off by": Figure(100 * abs(table["frequency"][row] / 1.145 - 1), 1, True, "%"),
        "growth": Figure(-100 * table["damping_ratio"][row], 0.9, unit="%"),
    }
    yield Row("GridEvent, seconds 51 to 66, the mode at 1.145 Hz", None, figures=figures)
