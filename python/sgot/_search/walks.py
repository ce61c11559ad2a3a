"""Walks over a graph of neighbours, with a beam as wide as a sample shows them to need."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._search.exact import Neighbors, search_exactly
from sgot._search.lists import Lists, without
from sgot._support.aliases import Array

# The recall that the tuning sample must show. It leaves room for its noise above the promised 0.95.
AIMED_RECALL = 0.97
# For tuning, and as many others for the recall that is reported.
SAMPLE_SIZE = 200
# A walk measures a pair in the time that the exact search takes for this many.
WALK_COST = 12
_BEAM_GROWTH = 1.5
# Distances that differ by less than this share are tied.
_TIE = 1e-12


def graph_of(neighbours: Array) -> Any:
    """Links each member with its neighbours, and with as many that have it as theirs."""
    return core.Graph(neighbours, links=2 * neighbours.shape[1])


class Walks(NamedTuple):
    """The members of `job.x` walk among those of `job.y`, each from its row of `seeds`."""

    job: Comparison
    graph: Any
    seeds: Array
    selves: Array | None  # where the queries are members too, their own indices

    def part(self, chosen: Array) -> "Walks":
        selves = None if self.selves is None else self.selves[chosen]
        job = self.job._replace(x=self.job.x._bare(chosen))
        return Walks(job, self.graph, self.seeds[chosen], selves)

    def run(
        self, k: int, beam: int, threads: int | None, progress: Callable[[int], None] | None = None
    ) -> tuple[Lists, float]:
        """The lists, and how many distances a query took on average."""
        settings = {"graph": self.graph, "seeds": self.seeds, "selves": self.selves, "beam": beam}
        distances, indices, count = self.job.run(core.walk, threads, progress, k=k, **settings)
        return (distances, indices), count / max(1, len(distances))


class Sample:
    """Some queries with the distances of their true k-th neighbours, in two halves."""

    def __init__(
        self, job: Comparison, k: int, threads: int | None, random: np.random.Generator
    ) -> None:
        self.queries = random.choice(len(job.x), min(len(job.x), 2 * SAMPLE_SIZE), replace=False)
        self._k, self._threads = k, threads
        self._reach = exact_lists(job, self.queries, k, threads)[0][:, -1:]
        self._tuning, self._reporting = np.array_split(np.arange(len(self.queries)), 2)

    def _try(self, walks: Walks, half: Array, beam: int) -> tuple[float, float]:
        (distances, _), effort = walks.part(half).run(self._k, beam, self._threads)
        return float(np.mean(distances <= self._reach[half] * (1 + _TIE))), effort

    def choose_beam(self, walks: Walks, most_effort: float) -> int | None:
        """For the walks of the sample. None if no beam finds enough within that many distances."""
        beam, last_effort = self._k, 0.0
        while True:
            recall, effort = self._try(walks, self._tuning, beam)
            if effort > most_effort:
                return None
            if recall >= AIMED_RECALL:
                return beam
            if effort <= last_effort:  # the walks have seen all that they can reach
                return None
            beam, last_effort = int(beam * _BEAM_GROWTH) + 1, effort

    def recall(self, walks: Walks, beam: int) -> float:
        """On the half of the sample that had no part in choosing the beam."""
        return self._try(walks, self._reporting, beam)[0]


def complete(job: Comparison, found: Neighbors, threads: int | None) -> Neighbors:
    """Searches exactly for any query whose walk could reach fewer than k members."""
    short = np.flatnonzero(found.indices[:, -1] < 0)
    if len(short):
        k = found.indices.shape[1]
        found.distances[short], found.indices[short] = exact_lists(job, short, k, threads)
    return found


def exact_lists(job: Comparison, queries: Array, k: int, threads: int | None) -> Lists:
    part = job._replace(x=job.x._bare(queries), y=job.columns)
    if job.y is not None:
        return search_exactly(part, k, threads)
    return without(search_exactly(part, k + 1, threads), queries)
