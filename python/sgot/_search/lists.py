"""Lists of neighbours as two (queries, places) arrays. An empty place is at infinity."""

import numpy as np

from sgot._support.aliases import Array

Lists = tuple[Array, Array]


def empty_lists(queries: int, places: int) -> Lists:
    return np.full((queries, places), np.inf), np.full((queries, places), -1)


def merged(first: Lists, second: Lists) -> Lists:
    """The nearest of both, in as many places as the first has. No index may be in both."""
    distances, indices = (np.hstack(parts) for parts in zip(first, second, strict=True))
    order = np.lexsort((indices, distances), axis=1)[:, : first[0].shape[1]]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def without(lists: Lists, selves: Array) -> Lists:
    """One place fewer: each query's own index is dropped, or else its last."""
    kept = np.argsort(lists[1] == selves[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(lists[0], kept, 1), np.take_along_axis(lists[1], kept, 1)
