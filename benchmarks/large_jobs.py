"""Jobs that do not fit in memory as a matrix, and how the cost grows with the size."""

import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sgot
from distances import pack
from estimation import damped_sines
from harness import (
    Figure,
    Row,
    Settings,
    in_fresh_process,
    peak_of_process,
    timed,
    with_peak_memory,
)
from sgot.datasets import random_operators


def _collection(count: int, dim: int, rank: int) -> sgot.Spectra:
    """Made in parts, so that the raw arrays do not count towards the peak."""
    sizes = np.diff([*range(0, count, 2000), count])
    parts = (
        pack(random_operators(size, dim, rank, random_state=k)) for k, size in enumerate(sizes)
    )
    return sgot.Spectra(spectrum for part in parts for spectrum in part)


def _all_neighbours(count: int) -> tuple[float, float, float | None]:
    spectra = _collection(count, 8, 4)
    (found, _), seconds = timed(lambda: sgot.nearest(spectra, k=5, threads=2, progress=False))
    error = np.abs(found[:20] - np.sort(sgot.pairwise(spectra[:20], spectra))[:, 1:6]).max()
    return seconds, error, peak_of_process()


def _into_zarr(count: int, block: int, workers: int) -> tuple[float, float, float | None]:
    spectra = _collection(count, 64, 8)
    with tempfile.TemporaryDirectory() as folder:
        keywords = {"path": Path(folder, "distances.zarr"), "block": block, "progress": False}
        if workers:
            array, seconds = _on_two_workers(
                lambda client: sgot.pairwise_to_zarr(spectra, client=client, **keywords)
            )
        else:
            array, seconds = timed(lambda: sgot.pairwise_to_zarr(spectra, threads=2, **keywords))
        peak = peak_of_process()
        return seconds, np.abs(array[-1] - sgot.pairwise(spectra[-1:], spectra)[0]).max(), peak


def _on_two_workers(job: Callable[[Any], object]) -> tuple[Any, float]:
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        return timed(job, client)


def _neighbours_on_cluster(count: int) -> Row:
    spectra = _collection(count, 64, 8)
    search = partial(sgot.nearest, spectra, k=10, progress=False)
    expected, baseline = timed(lambda: search(threads=2))
    found, seconds = _on_two_workers(lambda client: search(client=client))
    return Row(
        f"`nearest` on two Dask workers, k=10, {count:,} of the same",
        seconds,
        np.abs(found.distances - expected.distances).max(),
        figures={"of the in-memory rate": Figure(100 * baseline / seconds, unit="%")},
    )


def _in_memory(count: int) -> float:
    spectra = _collection(count, 64, 8)
    return timed(lambda: sgot.pairwise(spectra, threads=2, progress=False))[1]


def _process_memory(peak: float | None, limit: float) -> dict[str, Figure]:
    return {} if peak is None else {"whole process": Figure(peak, limit, True, " MB")}


def large_jobs(settings: Settings) -> Iterator[Row]:
    count = settings.size(100_000)
    seconds, error, peak = in_fresh_process(_all_neighbours, count)
    yield Row(
        f"`nearest`, k=5, {count:,} of d=8, r=4", seconds, error, None, _process_memory(peak, 1000)
    )

    small, block = settings.size(12_000), settings.size(2048, 100)
    baseline = in_fresh_process(_in_memory, small)
    yield Row(f"`pairwise` in memory, {small:,} of d=64, r=8", baseline)
    for case, count, workers, target in [
        ("into Zarr", settings.size(30_000), 0, 80),
        ("into Zarr on two Dask workers", small, 2, 75),
    ]:
        seconds, error, peak = in_fresh_process(_into_zarr, count, block, workers)
        share = math.comb(count, 2) / seconds / (math.comb(small, 2) / baseline)
        figures = {} if workers else _process_memory(peak, 1500)
        figures["of the in-memory rate"] = Figure(100 * share, target, unit="%")
        yield Row(f"{case}, {count:,} of the same", seconds, error, None, figures)
    yield in_fresh_process(_neighbours_on_cluster, settings.size(30_000))


def growth(settings: Settings) -> Iterator[Row]:
    """Each job at a size and at ten times that, against the ratios that counting predicts."""

    def compare(
        count: int, dim: int, rank: int, function: Callable[..., object] = sgot.pairwise
    ) -> Callable[[], object]:
        operators = random_operators(settings.size(count, 4), dim, rank)
        return lambda: function(pack(operators), threads=1, progress=False)

    def fit(count: int, length: int, window: int) -> Callable[[], object]:
        series = damped_sines(settings.size(count, 2), length, 2, 3, 0.05)
        return lambda: sgot.fit_many(series, window=window, threads=1, progress=False)

    def square(count: int) -> float:
        return math.comb(10 * count, 2) / math.comb(count, 2)

    cases = [
        (
            "`pairwise`, 1,000 to 10,000 operators",
            lambda k: compare(1000 * k, 16, 4),
            square(1000),
            100,
        ),
        ("`pairwise`, dimension 200 to 2,000", lambda k: compare(400, 200 * k, 8), 10, 10),
        ("`pairwise`, rank 8 to 80", lambda k: compare(100, 200, 8 * k), 1000, 100),
        (
            "`nearest`, 2,000 to 20,000 operators",
            lambda k: compare(2000 * k, 8, 4, sgot.nearest),
            square(2000),
            10,
        ),
        ("`fit_many`, 1,000 to 10,000 series", lambda k: fit(1000 * k, 200, 10), 10, 10),
        (
            "`fit_many`, length 200,000 to 2,000,000",
            lambda k: fit(1, settings.size(200_000) * k, 50),
            10,
            10,
        ),
    ]
    for case, make, time_ratio, memory_ratio in cases:
        small, large = make(1), make(10)
        peaks = [with_peak_memory(job)[1] for job in (small, large)]
        before, after = settings.best_time(small), settings.best_time(large)
        figures = {"time ratio": Figure(after / before, time_ratio, True)}
        if peaks[0] is not None:  # the peak is not resolved below a megabyte
            figures["memory ratio"] = Figure(
                max(peaks[1], 1) / max(peaks[0], 1), memory_ratio, True
            )
        yield Row(case, after, None, peaks[1], figures)
