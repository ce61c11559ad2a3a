"""Where the windows of long records lie. The code calls them segments, since a fit has a window."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sgot._recordings.recordings import Recordings
from sgot._support.aliases import Array


@dataclass
class _Cut(Recordings):
    """Segments as series of their own, which messages name by their place."""

    segments: "Segments" = field(kw_only=True)

    def label(self, series: int) -> str:
        return self.segments.label(series)


@dataclass(frozen=True)
class Segments:
    """Stretches of `length` samples of the `source`, in order."""

    source: Recordings
    length: int
    hop: int
    trials: Array  # that each lies in
    offsets: Array  # of its first sample within that trial

    @classmethod
    def of(cls, source: Recordings, length: int, hop: int) -> Self:
        longest = source.longest()
        if (longest < length).any():
            series = int(longest.argmin())
            raise ValueError(
                f"{source.label(series)} has {longest[series]:,} samples in a row, fewer than a "
                f"window of {length:,}"
            )
        hop = min(hop, int(longest.max()))
        offsets = [np.arange(0, size - length + 1, hop) for size in source.lengths()]
        trials = np.repeat(np.arange(len(offsets)), [len(each) for each in offsets])
        return cls(source, length, hop, trials, np.concatenate(offsets))

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, chosen: slice | Array) -> "Segments":
        return replace(self, trials=self.trials[chosen], offsets=self.offsets[chosen])

    def series(self) -> Array:
        return np.searchsorted(self.source.bounds, self.trials, side="right") - 1

    def starts(self) -> Array:
        """Within each one's series, whose trials count as laid end to end."""
        before = np.cumsum([0, *self.source.lengths()])
        return self.offsets + before[self.trials] - before[self.source.bounds[self.series()]]

    def label(self, index: int) -> str:
        one = self[index : index + 1]
        return f"the window at sample {one.starts()[0]} of {self.source.label(one.series()[0])}"

    def runs(self, most: int) -> list[slice]:
        """Of at most this many segments, which lie in one trial."""
        edges = [0, *(np.flatnonzero(np.diff(self.trials)) + 1).tolist(), len(self)]
        return [
            slice(first, min(first + most, end))
            for begin, end in pairwise(edges)
            for first in range(begin, end, most)
        ]

    def samples(self) -> Array:
        """A view of all that they cover, for segments of one trial."""
        return self.source.trials[self.trials[0]][self.offsets[0] : self.offsets[-1] + self.length]

    def count_values(self, holds: Callable[[Array], Array]) -> Array:
        """For how many of its values the test holds, in each segment of one trial."""
        places = np.flatnonzero(holds(self.samples()))
        edges = (self.offsets - self.offsets[0] + [[0], [self.length]]) * self.source.channels
        return np.diff(np.searchsorted(places, edges), axis=0)[0]

    def recordings(self) -> Recordings:
        """Views of the samples."""
        source, series = self.source, self.series()
        steps = np.diff(self.offsets)
        views: list[Array] | Array
        if len(steps) and self.trials[0] == self.trials[-1] and (steps == steps[0]).all():
            every = sliding_window_view(source.trials[self.trials[0]], self.length, axis=0)
            views = every[self.offsets[0] : self.offsets[-1] + 1 : steps[0]].swapaxes(1, 2)
        else:
            places = zip(self.trials.tolist(), self.offsets.tolist(), strict=True)
            views = [source.trials[trial][at : at + self.length] for trial, at in places]
        return _Cut(
            source.argument,
            True,
            views,
            np.arange(len(self) + 1),
            source.roundings[series],
            source.rates[series],
            source.channel_names,
            segments=self,
        )
