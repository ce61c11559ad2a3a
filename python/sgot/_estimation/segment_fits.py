"""Fits the segments of long records a run at a time, and leaves out those that fail."""

from typing import Any

import numpy as np

from sgot._estimation.batches import Batches
from sgot._estimation.fitting import plan_batches
from sgot._estimation.forcing import Forcing
from sgot._estimation.options import FitOptions, template_of
from sgot._estimation.segments import Segments
from sgot._estimation.settings import needs_one_rate
from sgot._estimation.taps import some_of
from sgot._native.core import core
from sgot._recordings.resampling import choose_rates
from sgot._spectrum.packed import DT_TOLERANCE
from sgot._support.aliases import Array
from sgot._support.progress import Progress
from sgot._support.resources import require_memory

# The embedding is chosen on this many segments, spread over the record, and on fewer long ones.
_MOST_EXAMPLES, _FEWEST_EXAMPLES = 256, 16
# What may be copied at once, and the segments that keep many threads busy whatever their size.
_VALUES_AT_ONCE, _SHORTEST_RUN, _LONGEST_RUN = 1 << 23, 64, 1 << 14
_BYTES_OF_A_SPECTRUM = 500  # at the least, beside the two vectors of one mode


class SegmentFits:
    def __init__(
        self, segments: Segments, forcing: Forcing, options: FitOptions, threads: int, bar: Progress
    ) -> None:
        self._segments, self._forcing, self._threads, self._bar = segments, forcing, threads, bar
        self._parts: list[Any] = []
        self.is_fitted = np.ones(len(segments), bool)
        self.first_cause: str | None = None

        source, like = segments.source, template_of(options)
        source.rates = choose_rates(source, options.get("fs"), None if like is None else like.fs)
        most = _VALUES_AT_ONCE // (segments.hop * source.channels)
        self._runs = segments.runs(min(max(most, _SHORTEST_RUN), _LONGEST_RUN))
        self._present = np.concatenate([_count_present(segments[run]) for run in self._runs])
        self.recipe = self._plan(self._examples(), options | {"fs": None}).recipe
        require_memory(
            len(segments) * (_BYTES_OF_A_SPECTRUM + 16 * self.recipe.window * self.recipe.channels),
            f"Keeping {len(segments):,} windows",
            "Raise hop.",
        )
        self._options: FitOptions = {"like": self.recipe, "errors": options.get("errors")}

    def run(self) -> Any:
        """The core's collection."""
        for run in self._runs:
            if (model := self._model_for(run)) is not None:
                self._fit_in_place(run, model)
                continue
            size = self._segments.length * self._segments.source.channels
            for part in self._segments[run].runs(max(self._threads, _VALUES_AT_ONCE // size)):
                self._fit_cut(run.start + part.start, run.start + part.stop)
        return core.join(self._parts)

    def _plan(self, segments: Segments, options: FitOptions) -> Batches:
        return plan_batches(segments.recordings(), self._forcing, options, self._threads)

    def _examples(self) -> Segments:
        """Some of the more complete ones. A gap or a dead sensor must not decide the embedding."""
        segments, present = self._segments, self._present
        if present.any():
            segments = segments[present >= np.median(present[present > 0])]
        affordable = _VALUES_AT_ONCE // (segments.length * segments.source.channels)
        count = min(max(affordable, _FEWEST_EXAMPLES), _MOST_EXAMPLES)
        return segments[np.array(some_of(len(segments), count))]

    def _model_for(self, run: slice) -> Batches | None:
        """The plan for one of its segments, if the core can take the samples as they are."""
        best = run.start + int(self._present[run].argmax())
        one = self._segments[best : best + 1]
        paces = one.source.rates[one.series()] / self.recipe.fs
        if abs(paces[0] - 1) > DT_TOLERANCE and needs_one_rate(one.source, paces, self._options):
            return None
        try:
            model = self._plan(one, self._options)
        except ValueError:
            return None
        return None if model.lifts else model

    def _fit_in_place(self, run: slice, model: Batches) -> None:
        own = self._segments[run]
        fitted, failed, cause = model.fit_windows(
            own.samples(), own.length, own.hop, lambda done: self._bar(run.start + done)
        )
        self._parts.append(fitted)
        if len(failed):
            self._leave_out(run.start + failed, f"{own.label(failed[0])} {cause}")
        if run.stop < len(self._segments):
            self._bar(run.stop)

    def _fit_cut(self, begin: int, end: int) -> None:
        """For segments that are resampled or lifted first. Halving finds those that fail."""
        try:
            self._parts.append(self._plan(self._segments[begin:end], self._options).fit(False))
        except ValueError as error:
            if end - begin == 1:
                self._leave_out(begin, str(error))
            else:
                self._fit_cut(begin, (begin + end) // 2)
                self._fit_cut((begin + end) // 2, end)
        self._bar(end)

    def _leave_out(self, indices: int | Array, cause: str) -> None:
        self.is_fitted[indices] = False
        self.first_cause = self.first_cause or cause


def _count_present(segments: Segments) -> Array:
    """The values that each one has, or 0 if they are all zero or one is infinite."""
    size = segments.length * segments.source.channels
    present = size - segments.count_values(np.isnan)
    is_alive = present > segments.count_values(lambda values: values == 0)
    return np.where(is_alive & (segments.count_values(np.isinf) == 0), present, 0)
