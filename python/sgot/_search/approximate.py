"""Each member's neighbours within a collection, in less than quadratic time.

Small overlapping groups give rough lists, which make a graph. Each member then walks that graph
from its own list. A sample with known answers decides how often the groups are drawn and how wide
the walks are, and turns the search exact where neither helps.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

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
# The share of the exact search's pairs after which no more groups are drawn.
_PATIENCE = 0.25
# Drawing the groups takes as long as this many pairs for each member.
_DRAWING_COST = 300
# A walk needs about this many distances for each neighbour, however good its graph.
_LEAST_EFFORT = 15


class RoughLists(NamedTuple):
    neighbours: Array  # (members, DEGREE), with -1 for an empty place
    order: Array  # one in which near members follow each other
    spent: float  # the pairs measured so far, for each member


def improving_lists(
    job: Comparison, threads: int | None, progress: bool | None, random: np.random.Generator
) -> Iterator[RoughLists]:
    """Better lists after each draw of groups, for as long as more draws are worth their time."""
    size, spent = len(job.x), 0.0
    lists = core.Lists(members=size, places=DEGREE)
    while spent < _PATIENCE * size / 2:
        groups = overlapping_groups(job, threads, random)
        members, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
        pairs = sum(math.comb(len(group), 2) for group in groups)
        with Progress(progress, pairs, "pairs") as bar:
            neighbours = job.run(core.join_groups, threads, bar, members, starts, lists)
        spent += pairs / size + _DRAWING_COST
        firsts = np.unique(members, return_index=True)[1]
        yield RoughLists(neighbours, members[np.sort(firsts)], spent)


def search_within(
    job: Comparison, k: int, threads: int | None, progress: bool | None, random: np.random.Generator
) -> Neighbors:
    size = len(job.x)
    if size < max(FEWEST_MEMBERS, _FEWEST_PER_NEIGHBOUR * k):
        return search_exactly(job, k, threads, progress)
    sample = Sample(job, k, threads, random)
    # Without links a walk only measures its seeds, which may be good enough already.
    unlinked = np.full((size, 1), -1)
    for neighbours, order, spent in improving_lists(job, threads, progress, random):
        # Walks that take much longer than the groups so far would gain from more groups.
        most_effort = min(spent / WALK_COST + _LEAST_EFFORT * k, size / 2 / WALK_COST)
        for links in unlinked, neighbours:
            walks = Walks(job._replace(y=job.x), graph_of(links), neighbours, np.arange(size))
            trial = walks.part(sample.queries)
            if (beam := sample.choose_beam(trial, most_effort)) is None:
                continue
            with Progress(progress, size, "systems") as bar:
                (distances, indices), _ = walks.part(order).run(k, beam, threads, bar)
            back = np.argsort(order)
            found = Neighbors(distances[back], indices[back], sample.recall(trial, beam))
            return complete(job, found, threads)
    return search_exactly(job, k, threads, progress)
