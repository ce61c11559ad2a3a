"""Finds the series that are overlapping windows of one record, from their samples alone."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from sgot._estimation.taps import some_of
from sgot._support.aliases import Array

# A place in a series is known by this many steps from it, which together span this share of a
# series. Shorter overlaps go unseen, and matter little.
_STEPS, _SPAN = 8, 1 / 8
# Windows that were rescaled in single precision still agree to this share of their steps.
_TOLERANCE = 1e-3
# Coarsely rounded values repeat by chance. No more matches than this are tried for one series.
_MOST_TRIED = 64
_SERIES_SAMPLED = 8


@dataclass(frozen=True)
class Timeline:
    """The series laid on one axis, on which two intersect only if they share samples."""

    starts: Array
    stops: Array

    def take(self, chosen: Array) -> "Timeline":
        return Timeline(self.starts[chosen], self.stops[chosen])

    def apart_from(self, run: Array) -> Array:
        """Marks the series that share no sample with a run of consecutive ones."""
        return (self.stops <= self.starts[run].min()) | (self.starts >= self.stops[run].max())

    def independent_count(self) -> float:
        """How many series of the mean length the distinct samples would fill."""
        order = np.argsort(self.starts)
        starts, reach = self.starts[order], np.maximum.accumulate(self.stops[order])
        covered = reach - np.maximum(starts, np.concatenate([starts[:1], reach[:-1]]))
        return float(len(starts) * covered.sum() / (self.stops - self.starts).sum())

    def thinned(self, least_hop: float) -> Array:
        """In order, the series that start this share of a length after the last one kept."""
        kept, next_start = [], -np.inf
        for index in np.argsort(self.starts, kind="stable"):
            if self.starts[index] >= next_start:
                kept.append(index)
                length = self.stops[index] - self.starts[index]
                next_start = self.starts[index] + least_hop * length
        return np.array(kept)


def lay_out(series: list[Array], *, exact: bool = False) -> Timeline:
    """Of (time, channels) series in any order. Unless `exact`, each may be scaled or detrended."""
    count, lengths = len(series), np.array([len(item) for item in series])
    records, starts = np.arange(count), np.zeros(count, int)
    for later, (earlier, hop) in _predecessors(series, exact).items():
        if records[later] != records[earlier]:
            moved = records == records[later]
            starts[moved] += starts[earlier] + hop - starts[later]
            records[moved] = records[earlier]
    end = 0
    order = np.argsort(records, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(records[order])) + 1):
        starts[members] += end - starts[members].min()
        end = (starts[members] + lengths[members]).max()
    return Timeline(starts, starts + lengths)


def _predecessors(series: list[Array], exact: bool) -> dict[int, tuple[int, int]]:
    """For each series whose head lies in others: the one that starts last, and how much earlier."""
    channel = _liveliest_channel(series)
    stride = max(1, int(np.median([len(item) for item in series]) * _SPAN / _STEPS))
    owners, skips, heads = [], [], []
    for index, item in enumerate(series):
        steps = _steps(item[:, channel], stride)
        if len(moving := np.flatnonzero(steps.any(axis=1))):
            owners.append(index)
            skips.append(moving[0])  # a flat stretch looks like any other
            heads.append(_unit_rows(steps[moving[:1]])[0])
    if not owners:
        return {}
    tree = KDTree(heads)
    found: dict[int, tuple[int, int]] = {}
    for earlier in owners:
        places = _unit_rows(_steps(series[earlier][:, channel], stride))
        gaps, _ = tree.query(places, distance_upper_bound=_TOLERANCE)
        for place in np.flatnonzero(np.isfinite(gaps))[:_MOST_TRIED]:
            has_follower = False
            for head in tree.query_ball_point(places[place], _TOLERANCE)[:_MOST_TRIED]:
                later, hop = owners[head], int(place - skips[head])
                comes_later = (hop, later) > (0, earlier)
                if comes_later and _agree(series[earlier][hop:], series[later], exact):
                    if later not in found or hop < found[later][1]:
                        found[later] = earlier, hop
                    has_follower |= hop + len(series[later]) > len(series[earlier])
            if has_follower:
                break  # whatever starts further on lies in that follower too
    return found


def _liveliest_channel(series: list[Array]) -> int:
    """The one with the most distinct steps, which is the least likely to repeat by chance."""
    sample = [np.diff(series[k], axis=0) for k in some_of(len(series), _SERIES_SAMPLED)]
    steps = np.sort(np.concatenate(sample), axis=0)
    return int((np.diff(steps, axis=0) > 0).sum(axis=0).argmax())


def _steps(values: Array, stride: int) -> Array:
    """(places, _STEPS): the steps from each place on, about their mean to undo any trend."""
    if len(values) <= _STEPS * stride:
        return np.empty((0, _STEPS))
    steps = np.nan_to_num(values[stride:] - values[:-stride])
    runs = sliding_window_view(steps, (_STEPS - 1) * stride + 1)[:, ::stride]
    return runs - runs.mean(axis=1, keepdims=True)


def _unit_rows(rows: Array) -> Array:
    sizes = np.abs(rows).max(axis=1, keepdims=True)
    return rows / np.where(sizes > 0, sizes, 1)


def _agree(first: Array, second: Array, exact: bool) -> bool:
    """Whether two series are the same, as far as both go."""
    shared = min(len(first), len(second))
    if exact:
        return np.array_equal(first[:shared], second[:shared], equal_nan=True)
    ours, theirs = (np.nan_to_num(np.diff(item[:shared], axis=0)).T for item in (first, second))
    about_trends = (steps - steps.mean(axis=1, keepdims=True) for steps in (ours, theirs))
    gaps = np.abs(_unit_rows(ours) - _unit_rows(theirs)).max(axis=1)
    detrended_gaps = np.abs(np.subtract(*map(_unit_rows, about_trends))).max(axis=1)
    return bool(np.minimum(gaps, detrended_gaps).max() <= _TOLERANCE)
