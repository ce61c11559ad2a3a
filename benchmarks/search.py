"""Approximate neighbours and the index, against the exact search."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

import archive
import sgot
from harness import Figure, Row, Settings, in_fresh_process, peak_of_process, timed

K = 10
ALONE = {"threads": 1, "progress": False}
# Larger exact searches are timed on this many queries, which also give the true recall.
CHECKED = 2000
LARGEST_EXACT = 100_000


def _fitted(parts: Iterable[np.ndarray], **options: object) -> sgot.Spectra:
    fits = (
        sgot.fit_many(part, window=32, time_axis=1, progress=False, **options) for part in parts
    )
    return sgot.Spectra(spectrum for part in fits for spectrum in part)


def _recorded(folder: Path, count: int) -> sgot.Spectra:
    return _fitted(archive.windows(folder, archive.RECORDINGS, 256, count))


def _simulated(count: int, seed: int = 0) -> sgot.Spectra:
    """Independent noisy decays of four modes each, whose frequencies and rates are all random."""
    random = np.random.default_rng(seed)

    def part(size: int) -> np.ndarray:
        exponents = random.uniform(-0.02, 0, (size, 4)) + 1j * random.uniform(0.1, 3, (size, 4))
        phases = 2j * np.pi * random.uniform(size=(size, 4))
        signal = np.exp(np.arange(128)[:, None, None] * exponents + phases).real.sum(axis=2).T
        return signal + 0.05 * random.standard_normal(signal.shape)

    return _fitted(map(part, np.diff([*range(0, count, 10_000), count])), rank=8)


def _recall(found: np.ndarray, exact: np.ndarray, target: float = 95) -> Figure:
    return Figure(100 * np.mean(found <= exact[:, -1:] * (1 + 1e-12)), target, unit="%")


def _all_neighbours(case: str, spectra: sgot.Spectra, threads: int, target: float | None) -> Row:
    size, running = len(spectra), {"threads": threads, "progress": False}
    found, seconds = timed(lambda: sgot.nearest(spectra, k=K, exact=False, **running))
    peak = peak_of_process()
    chosen = np.random.default_rng(1).choice(size, min(size, CHECKED), replace=False)
    exact, exact_seconds = timed(lambda: sgot.nearest(spectra[chosen], spectra, k=K + 1, **running))
    exact_seconds *= math.comb(size, 2) / (len(chosen) * size)
    if size <= LARGEST_EXACT:
        exact_seconds = timed(lambda: sgot.nearest(spectra, k=K, **running))[1]
    again = sgot.paired(spectra[chosen], spectra[found.indices[chosen, -1]])
    figures = {
        "over exact": Figure(exact_seconds / seconds, target),
        "recall": _recall(found.distances[chosen], exact.distances),
        "reported recall": Figure(100 * found.recall, unit="%"),
    }
    if peak is not None:
        figures["whole process"] = Figure(peak, 12_000, True, " MB")
    error = np.abs(again - found.distances[chosen, -1]).max()
    return Row(f"{size:,} {case}", seconds, error, figures=figures)


def _recorded_row(folder: Path, count: int, target: float) -> Row:
    return _all_neighbours("windows of recordings", _recorded(folder, count), 1, target)


def _simulated_row(count: int, threads: int) -> Row:
    case = "simulated, d=32, r=8" + (", two threads" if threads == 2 else "")
    return _all_neighbours(case, _simulated(count), threads, None)


def approximate(settings: Settings) -> Iterator[Row]:
    for count, target in ((100_000, 6), (1_000_000, 40)) if settings.data else ():
        yield in_fresh_process(_recorded_row, settings.data, settings.size(count), target)
    yield in_fresh_process(_simulated_row, settings.size(1_000_000), 2)


def index(settings: Settings) -> Iterator[Row]:
    count = settings.size(1_000_000)
    spectra, queries = _simulated(count), _simulated(settings.size(300), seed=1)
    built, seconds = timed(lambda: sgot.NeighborIndex(spectra, threads=2, progress=False))
    yield Row(f"building, {count:,} of d=32, r=8, two threads", seconds)
    with tempfile.TemporaryDirectory() as folder:
        yield Row("saving", timed(built.save, Path(folder, "index.npz"))[1])
        del built, spectra
        loaded, seconds = timed(sgot.NeighborIndex.load, Path(folder, "index.npz"))
        yield Row("loading", seconds)
    spectra = loaded.spectra
    exact = sgot.nearest(queries, spectra, k=K, progress=False).distances
    found, seconds = timed(lambda: [loaded.query(query, K, **ALONE).distances for query in queries])
    seconds /= len(queries)
    exact_seconds = settings.best_time(lambda: sgot.nearest(queries[0], spectra, k=K, **ALONE))
    figures = {
        "over exact": Figure(exact_seconds / seconds, 50),
        "recall": _recall(np.vstack(found), exact),
        "reported recall": Figure(100 * loaded.recall, unit="%"),
    }
    yield Row("one query by a new system", seconds, figures=figures)
