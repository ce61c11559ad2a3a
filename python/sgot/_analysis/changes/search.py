"""The order in which the parts of a record are examined."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sgot._analysis.changes.survey import SHORTEST_STRETCH, Cut, Survey
from sgot._support.aliases import Array

# The parts of a run without a change are examined down to this many cells.
_SHORTEST_PART = 16
# A piece between two changes gets a survey of its own if it has this many samples. In fewer, a
# single beat or gesture of a real recording would pass for a regime.
_SHORTEST_PIECE = 2000
# A longer stretch than this could hide a brief regime in a few cells, so it is surveyed again in
# pieces, each of which shares a part of itself with the one before.
_LONGEST_UNDIVIDED, _PIECES, _SHARED_PART = 1 << 16, 6, 8
# A change is judged on at most this many times more samples on one side than on the other.
_IMBALANCE = 8


class Change(NamedTuple):
    sample: int
    strength: float  # its evidence, as a multiple of what a change needs


class Search:
    """Proposes changes by cutting a record in two again and again, and then tests each of them."""

    def __init__(self, values: Array, threads: int) -> None:
        self._values, self._threads = values, threads
        self._best: dict[tuple[int, int], Change] = {}

    def changes(self, count: int | None) -> list[Change]:
        """In order. With `count`, that many unless the record has no room for them."""
        changes = self._confirmed(self._candidates(0, len(self._values)), count)
        while count is not None and len(changes) < count:
            edges = [0, *(change.sample for change in changes), len(self._values)]
            pieces = [self._best_change(*piece) for piece in pairwise(edges)]
            best = max(pieces, key=lambda change: change.strength)
            if best.strength == -np.inf:
                break
            changes = sorted([*changes, best])
        return changes

    def _survey(self, start: int, stop: int) -> Survey:
        return Survey(self._values[start:stop], len(self._values), self._threads)

    def _candidates(self, start: int, stop: int) -> list[Change]:
        found = _changes_in(self._survey(start, stop), start)
        if found:
            pieces = list(pairwise([start, *(change.sample for change in found), stop]))
        elif stop - start > _LONGEST_UNDIVIDED:
            edges = np.linspace(start, stop, _PIECES + 1).astype(int).tolist()
            shared = (stop - start) // (_PIECES * _SHARED_PART)
            pieces = [(max(start, begin - shared), end) for begin, end in pairwise(edges)]
        else:
            pieces = []
        for begin, end in pieces:
            if end - begin >= _SHORTEST_PIECE:
                found += self._candidates(begin, end)
        return sorted(found)

    def _best_change(self, start: int, stop: int) -> Change:
        if stop - start < SHORTEST_STRETCH:
            return Change((start + stop) // 2, -np.inf)
        if (start, stop) not in self._best:
            survey = self._survey(start, stop)
            cut = survey.best_cut(0, survey.cells)
            sample = start + survey.locate(0, cut, survey.cells)
            self._best[start, stop] = Change(sample, cut.strength)
        return self._best[start, stop]

    def _sought_again(self, changes: list[Change], index: int) -> Change:
        """Between its neighbours, where it should be the only change."""
        sample = changes[index].sample
        start = changes[index - 1].sample if index > 0 else 0
        stop = changes[index + 1].sample if index + 1 < len(changes) else len(self._values)
        reach = max(_SHORTEST_PIECE, _IMBALANCE * min(sample - start, stop - sample))
        return self._best_change(max(start, sample - reach), min(stop, sample + reach))

    def _confirmed(self, candidates: list[Change], most: int | None) -> list[Change]:
        """The weakest are tested first. When one falls, its neighbours are tested again."""
        changes, is_settled = list(candidates), [False] * len(candidates)
        while not all(is_settled) or (most is not None and len(changes) > most):
            is_surplus = all(is_settled)
            waiting = [k for k, settled in enumerate(is_settled) if is_surplus or not settled]
            index = min(waiting, key=lambda k: changes[k].strength)
            if not is_surplus:
                changes[index], is_settled[index] = self._sought_again(changes, index), True
            if is_surplus or changes[index].strength < 1:
                del changes[index], is_settled[index]
                for neighbour in range(max(0, index - 1), min(index + 1, len(changes))):
                    is_settled[neighbour] = False
        return changes


def _changes_in(survey: Survey, start: int) -> list[Change]:
    cuts = _divide(survey, 0, survey.cells)
    edges = [0, *(cut.cell for cut in cuts), survey.cells]
    return [
        Change(start + survey.locate(first, cut, stop), cut.strength)
        for first, cut, stop in zip(edges, cuts, edges[2:], strict=False)
    ]


def _divide(survey: Survey, first: int, stop: int) -> list[Cut]:
    """Regimes that come back can cancel over a whole run, so its parts are examined too."""
    for parts in _parts(first, stop):
        cut = max(survey.best_cut(*part) for part in parts)
        if cut.strength >= 1:
            # The cells beside a cut may hold some of the other side.
            before, after = (
                _divide(survey, first, cut.cell - 1),
                _divide(survey, cut.cell + 1, stop),
            )
            return [*before, cut, *after]
    return []


def _parts(first: int, stop: int) -> Iterator[list[tuple[int, int]]]:
    """The whole, its halves, its quarters and so on, each overlapping the next by half."""
    yield [(first, stop)]
    pieces = 2
    while (stop - first) // pieces >= _SHORTEST_PART:
        edges = np.linspace(first, stop, 2 * pieces + 1).astype(int).tolist()
        yield list(zip(edges, edges[2:], strict=False))
        pieces *= 2
