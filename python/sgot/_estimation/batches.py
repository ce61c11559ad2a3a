"""Hands recordings to the core, a bounded batch at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sgot._native.core import core
from sgot._recordings.recordings import Recordings
from sgot._spectrum.lifting import lift
from sgot._spectrum.recipe import Recipe
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.parallel import map_in_threads
from sgot._support.progress import Progress
from sgot._support.resources import require_memory, serial_blas

# The work is cubic in the lesser of the dimension and the number of states.
_LARGEST_PROBLEM = 10_000
_SLOW_PROBLEM = 700
# Series are gathered or converted for the core this many values at a time.
_CHUNK_VALUES = 1 << 23


def fit_batches(
    recordings: Recordings, recipe: Recipe, quality: Array, threads: int, progress: bool | None
) -> Any:
    """The core's collection. `quality` has two rows: each series' resolution and bandwidth."""
    with serial_blas(), Progress(progress, len(recordings), "series") as bar:
        parts = [
            _fit_chunk(recordings, chunk, recipe, quality[:, chunk], threads, bar)
            for chunk in _chunks(recordings, recipe, threads)
        ]
    return core.join(parts)


def _chunks(recordings: Recordings, recipe: Recipe, threads: int) -> Iterator[slice]:
    """Runs of series that are small enough to copy, yet keep every thread busy."""
    width = recordings.channels
    if recipe.features is not None:
        width = lift(recordings.trials[0][: recipe.span], recipe)[0].shape[1]
    ends = np.cumsum(recordings.lengths() * width)[recordings.bounds[1:] - 1]
    start = 0
    while start < len(recordings):
        limit = _CHUNK_VALUES + (ends[start - 1] if start else 0)
        stop = min(len(recordings), max(start + threads, int(np.searchsorted(ends, limit))))
        yield slice(start, stop)
        start = stop


def _fit_chunk(
    recordings: Recordings,
    chunk: slice,
    recipe: Recipe,
    quality: Array,
    threads: int,
    bar: Progress,
) -> Any:
    bounds = recordings.bounds[chunk.start : chunk.stop + 1]
    trials: Sequence[Array] | Array = recordings.trials[bounds[0] : bounds[-1]]
    bounds, window, stride = bounds - bounds[0], recipe.window, recipe.stride
    if recipe.features is not None:
        # A user's map may not be safe to call from several threads.
        lifting_threads = threads if recipe.features.is_builtin else 1
        lifted = map_in_threads(lambda trial: lift(trial, recipe), list(trials), lifting_threads)
        trials = [piece for pieces in lifted for piece in pieces]
        bounds = np.cumsum([0, *map(len, lifted)])[bounds]
        window = stride = 1
        quality[0] = quality[0].clip(8 * checks.rounding_of(trials[0].dtype))

    if isinstance(trials, np.ndarray):
        samples = trials.reshape(-1, trials.shape[2])
        edges = np.arange(len(trials) + 1) * trials.shape[1]
    else:
        samples = trials[0] if len(trials) == 1 else np.concatenate(trials)
        edges = np.cumsum([0, *map(len, trials)])
    dim = samples.shape[1] * window
    size = _check_size(dim, int(np.diff(edges[bounds]).max()), min(threads, len(bounds) - 1))
    kernel = core.fit_complex if samples.dtype.kind == "c" else core.fit_real
    rank = recipe.rank and min(recipe.rank, size)
    abandoned = False

    def report(done: int) -> None:
        if abandoned:
            raise KeyboardInterrupt
        bar(chunk.start + done)

    def run(_: None) -> Any:
        settings = window, stride, rank, recipe.ridge, 1 / recipe.fs
        return kernel(samples, edges, bounds, *quality, *settings, threads, report)

    try:
        (fitted,) = map_in_threads(run, [None], 1, slow=size > _SLOW_PROBLEM)
    except core.BadItem as error:
        index, _, cause = error.args
        subject = recordings.label(chunk.start + index)
        raise ValueError(f"{subject}{', in features,' * bool(recipe.features)} {cause}") from None
    finally:
        abandoned = True
    if chunk.stop < len(recordings):
        bar(chunk.stop)
    return fitted


def _check_size(dim: int, samples: int, threads: int) -> int:
    """The size of the matrices that the longest series needs."""
    size = min(dim, samples)
    if size > _LARGEST_PROBLEM or dim >= 2**30:
        raise ValueError(
            f"a state of dimension {dim:,} on {samples:,} samples is past the limit of "
            f"{_LARGEST_PROBLEM:,} for the lesser of the two; lower window, or use stride"
        )
    require_memory(
        8 * threads * (16 * size**2 + 32 * dim),
        f"Fitting states of dimension {dim:,}",
        "Lower window or threads.",
    )
    return size
