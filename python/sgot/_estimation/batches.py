"""Hands recordings to the core, a bounded batch at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sgot._estimation.lifted import LARGEST_LIFT, in_all_features, lift_series, map_for_core
from sgot._native.core import core
from sgot._recordings.recordings import Recordings
from sgot._spectrum.lifting import lift, lifted_pieces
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

Report = Callable[[int], None]  # is told how many fits are done


class _Chunk(NamedTuple):
    """As the core takes them. Series k owns the trials ``bounds[k]`` to ``bounds[k + 1]``."""

    trials: Sequence[Array] | Array
    bounds: Array
    basis: Array | None = None  # of the features of a lone series, if they were reduced


@dataclass
class Batches:
    """`quality` has three rows: each series' rounding, resolution and pace."""

    recordings: Recordings
    recipe: Recipe
    quality: Array
    errors: bool
    threads: int

    def __post_init__(self) -> None:
        self._fourier = map_for_core(self.recordings, self.recipe)
        # Whether the core is given features, and not the samples.
        self.lifts = self.recipe.features is not None and self._fourier is None

    def fit(self, progress: bool | None) -> Any:
        """The core's collection."""
        self._width = self.recordings.channels
        if self.lifts:
            longest = self.recordings.trials[int(self.recordings.lengths().argmax())]
            features = next(lifted_pieces(longest[: self.recipe.span], self.recipe))
            self._width = features.shape[1]
            self.quality[0] = self.quality[0].clip(checks.rounding_of(features.dtype))
            self.quality[1] = self.quality[1].clip(8 * checks.rounding_of(features.dtype))
        with serial_blas(), Progress(progress, len(self.recordings), "series") as bar:
            parts = [self._fit_part(part, bar) for part in self._parts()]
        return parts[0] if len(parts) == 1 else core.join(parts)

    def fit_windows(
        self, samples: Array, length: int, hop: int, report: Report
    ) -> tuple[Any, Array, str]:
        """Each window of `samples`, as the first series would be fitted. It must need no lifting.

        Gives the core's collection, the windows that are not in it, and what the first one lacks.
        """
        kernel = core.fit_windows_complex if samples.dtype.kind == "c" else core.fit_windows_real
        threads = min(self.threads, (len(samples) - length) // hop + 1)
        data = samples, [0, len(samples)], [0, 1], self.quality[:, :1]
        with serial_blas():
            return self._call(kernel, data, length, threads, report, length, hop)

    def _parts(self) -> Iterator[slice]:
        """Runs of series that are small enough to copy, yet keep every thread busy."""
        recordings = self.recordings
        if len(recordings) == 1:
            yield slice(0, 1)
            return
        sizes = np.add.reduceat(recordings.lengths() * self._width, recordings.bounds[:-1])
        # A series' result must not depend on its neighbours, as it would if they made it complex.
        kinds = np.zeros(len(recordings), int)
        if isinstance(recordings.trials, list):
            is_complex = [trial.dtype.kind == "c" for trial in recordings.trials]
            kinds += np.logical_or.reduceat(is_complex, recordings.bounds[:-1])
        if self.lifts:
            kinds = np.where(sizes > LARGEST_LIFT, 2 + np.arange(len(sizes)), kinds)
        ends, start = np.cumsum(sizes), 0
        for end in [*(np.flatnonzero(np.diff(kinds)) + 1).tolist(), len(recordings)]:
            while start < end:
                limit = _CHUNK_VALUES + (ends[start - 1] if start else 0)
                stop = min(end, max(start + self.threads, int(np.searchsorted(ends, limit))))
                yield slice(start, stop)
                start = stop

    def _chunk(self, part: slice) -> _Chunk:
        recipe = self.recipe
        bounds = self.recordings.bounds[part.start : part.stop + 1]
        trials, bounds = self.recordings.trials[bounds[0] : bounds[-1]], bounds - bounds[0]
        if recipe.features is None or not self.lifts:
            return _Chunk(trials, bounds)
        # A user's map may not be safe to call from several threads.
        threads = self.threads if recipe.features.is_builtin else 1
        if recipe.method == "dmd":
            pieces = map_in_threads(lambda trial: lift(trial, recipe), list(trials), threads)
            bounds = np.cumsum([0, *map(len, pieces)])[bounds]
            return _Chunk([piece for each in pieces for piece in each], bounds)
        series = [list(trials[a:b]) for a, b in pairwise(bounds)]
        lifted = map_in_threads(lambda own: lift_series(own, recipe, self._width), series, threads)
        bounds = np.cumsum([0, *(len(each.trials) for each in lifted)])
        return _Chunk([trial for each in lifted for trial in each.trials], bounds, lifted[0].basis)

    def _settings(self) -> Any:
        recipe, settings = self.recipe, core.FitSettings()
        settings.identifies = recipe.method == "auto"
        settings.ridge, settings.dt = recipe.ridge, 1 / recipe.fs
        settings.inputs, settings.with_errors = len(recipe.inputs), self.errors
        settings.is_short = recipe.is_short
        if recipe.band is not None:
            settings.slowest, settings.fastest = (2 * math.pi * f / recipe.fs for f in recipe.band)
        if recipe.features is None:
            settings.window, settings.stride = recipe.window, recipe.stride
            settings.scales = recipe.scales or ()
            settings.may_regress = not recipe.inputs and recipe.band is None
        elif settings.identifies:
            settings.carried, settings.feature_span = recipe.channels, recipe.span
        if (fourier := self._fourier) is not None:
            scales = recipe.scales or np.ones(recipe.channels)
            arrays = fourier.centre, fourier.frequencies, fourier.phases
            settings.set_fourier_map(recipe.window, recipe.stride, scales, *arrays)
        return settings

    def _fit_part(self, part: slice, bar: Progress) -> Any:
        trials, bounds, basis = self._chunk(part)
        if isinstance(trials, np.ndarray):
            samples = trials.reshape(-1, trials.shape[2])
            edges = np.arange(len(trials) + 1) * trials.shape[1]
        else:
            samples = trials[0] if len(trials) == 1 else np.concatenate(trials)
            edges = np.cumsum([0, *map(len, trials)])
        kernel = core.fit_complex if samples.dtype.kind == "c" else core.fit_real
        data = samples, edges, bounds, self.quality[:, part]
        longest, threads = int(np.diff(edges[bounds]).max()), min(self.threads, len(bounds) - 1)
        try:
            fitted = self._call(kernel, data, longest, threads, lambda done: bar(part.start + done))
        except core.BadItem as error:
            index, _, cause = error.args
            subject = self.recordings.label(part.start + index)
            if self.recipe.features is not None:
                subject += ", in features,"
            raise ValueError(f"{subject} {cause}") from None
        if part.stop < len(self.recordings):
            bar(part.stop)
        return fitted if basis is None else in_all_features(fitted, basis)

    def _call(
        self, kernel: Any, data: Any, longest: int, threads: int, report: Report, *more: int
    ) -> Any:
        """`data` are the kernel's first arguments, and `longest` is the most samples in a fit."""
        settings = self._settings()
        size = _check_size(data[0].shape[1] * settings.window, longest, threads)
        if self.recipe.rank is not None:
            settings.rank = min(self.recipe.rank, _LARGEST_PROBLEM if settings.identifies else size)
        abandoned = False

        def poll(done: int) -> None:
            if abandoned:
                raise KeyboardInterrupt
            report(done)

        def run(_: None) -> Any:
            return kernel(*data, settings, threads, poll, *more)

        try:
            return map_in_threads(run, [None], 1, slow=size > _SLOW_PROBLEM)[0]
        finally:
            abandoned = True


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
