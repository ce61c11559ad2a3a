"""Each member's neighbours within a collection, in less than quadratic time.

Small overlapping groups give first lists, which make a graph. Each member then walks that graph
from its own list. A sample with known answers sets the width of the walks, and turns the search
exact where no graph helps.
"""

import math

import numpy as np

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._search.exact import Neighbors, search_exactly
from sgot._search.groups import overlapping_groups
from sgot._search.walks import WALK_COST, Sample, Walks, complete, graph_of
from sgot._support.aliases import Array
from sgot._support.progress import Progress

# Below this many members, and this many for each neighbour, the exact search is as quick.
FEWEST_MEMBERS, _FEWEST_PER_NEIGHBOUR = 10_000, 200
# Fewer neighbours than this link a graph too thinly to walk.
DEGREE = 16
# Distances for each neighbour. Past this, it is quicker to improve the graph by narrow walks first.
_NARROW_EFFORT = 40


def first_lists(
    job: Comparison, threads: int | None, progress: bool | None, random: np.random.Generator
) -> tuple[Array, Array]:
    """Rough neighbours of each member, and an order in which near members follow each other."""
    groups = overlapping_groups(job, threads, random)
    members, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    with Progress(progress, sum(math.comb(len(group), 2) for group in groups), "pairs") as bar:
        indices = job.run(core.join_groups, threads, bar, members=members, starts=starts, k=DEGREE)
    return indices[1], members[np.sort(np.unique(members, return_index=True)[1])]


def search_within(
    job: Comparison, k: int, threads: int | None, progress: bool | None, random: np.random.Generator
) -> Neighbors:
    size = len(job.x)
    if size < max(FEWEST_MEMBERS, _FEWEST_PER_NEIGHBOUR * k):
        return search_exactly(job, k, threads, progress)
    sample = Sample(job, k, threads, random)
    seeds, order = first_lists(job, threads, progress, random)

    def walk_all(walks: Walks, places: int, beam: int) -> tuple[Array, Array]:
        with Progress(progress, size, "systems") as bar:
            (distances, indices), _ = walks.part(order).run(places, beam, threads, bar)
        back = np.argsort(order)
        return distances[back], indices[back]

    def attempt(walks: Walks, most_effort: float) -> Neighbors | None:
        trial = walks.part(sample.queries)
        if (beam := sample.choose_beam(trial, most_effort)) is None:
            return None
        found = Neighbors(*walk_all(walks, k, beam), sample.recall(trial, beam))
        return complete(job, found, threads)

    # Without links, a walk only measures its seeds, which may be good enough already.
    affordable = size / 2 / WALK_COST
    walks = Walks(job._replace(y=job.x), graph_of(np.full((size, 1), -1)), seeds, np.arange(size))
    if found := attempt(walks, affordable):
        return found
    walks = walks._replace(graph=graph_of(seeds))
    if found := attempt(walks, min(affordable, _NARROW_EFFORT * max(k, DEGREE))):
        return found
    if affordable > 2 * _NARROW_EFFORT * DEGREE:
        seeds = walk_all(walks, DEGREE, DEGREE)[1]
        if found := attempt(walks._replace(graph=graph_of(seeds), seeds=seeds), affordable):
            return found
    return search_exactly(job, k, threads, progress)
