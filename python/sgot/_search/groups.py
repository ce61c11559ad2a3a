"""Cuts a collection into small, overlapping groups of systems that lie near each other."""

from collections.abc import Iterator

import numpy as np

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._support.aliases import Array

# All pairs of a group are measured. At this size its strips fill their vectors.
LARGEST_GROUP = 1000
# How many leaders each system follows, level by level; one from there on. Overlap near the top
# mends the borders between large regions.
_LEADERS_FOLLOWED = 3, 2
_MOST_LEADERS = 200
# Groups differ in size, so the leaders are as many as would make them this fraction of the largest.
_AIMED_FILL = 0.25


def overlapping_groups(
    job: Comparison, threads: int | None, random: np.random.Generator
) -> list[Array]:
    """Arrays of indices. Groups that follow each other are mostly near each other."""

    def cut(members: Array, level: int) -> Iterator[Array]:
        if len(members) <= LARGEST_GROUP:
            yield members
            return
        followed = _LEADERS_FOLLOWED[level] if level < len(_LEADERS_FOLLOWED) else 1
        count = min(_MOST_LEADERS, int(followed * len(members) / (_AIMED_FILL * LARGEST_GROUP)))
        leaders = random.choice(members, count, replace=False)
        part = job._replace(x=job.x._bare(members), y=job.x._bare(leaders))
        choices = part.run(core.nearest, threads, None, followed, core.Search.rough)[1].ravel()
        followers = members[np.argsort(choices, kind="stable") // followed]
        for group in np.split(followers, np.cumsum(np.bincount(choices))[:-1]):
            if len(group) > 0.9 * len(members):  # copies, or a hub that is nearest to all
                for half in np.array_split(random.permutation(group), 2):
                    yield from cut(half, level + 1)
            elif len(group):
                yield from cut(group, level + 1)

    return list(cut(np.arange(len(job.x)), 0))
