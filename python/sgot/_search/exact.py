"""Exact neighbours on this machine, and the result that every search gives."""

from typing import Self

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.progress import Progress
from sgot._support.resources import require_memory

# A list holds its neighbours and some spares, and is then copied into the result.
_BYTES_PER_NEIGHBOUR, _SPARE_NEIGHBOURS = 40, 2


class Neighbors(tuple[Array, Array]):
    """The pair ``(distances, indices)``, each of shape (queries, k), with the nearest first.

    Attributes
    ----------
    recall : float
        The share of the true k nearest that were found. It is 1 after an exact search, and is
        otherwise measured on a random sample: of the queries, or of the members of an index.
    """

    recall: float

    def __new__(cls, distances: Array, indices: Array, recall: float = 1.0) -> Self:
        found = super().__new__(cls, (distances, indices))
        found.recall = recall
        return found

    def __getnewargs__(self) -> tuple[Array, Array]:
        return self.distances, self.indices

    @property
    def distances(self) -> Array:
        return self[0]

    @property
    def indices(self) -> Array:
        return self[1]


def checked_k(k: object, rows: int, candidates: int) -> int:
    count = checks.count("k", k)
    if rows and count > candidates:
        raise ValueError(f"k is {count}, but each query has only {candidates} candidates")
    require_memory(
        _BYTES_PER_NEIGHBOUR * rows * (count + _SPARE_NEIGHBOURS),
        f"Finding {count:,} neighbours for each of {rows:,} queries",
        "Lower k, or work on slices of the queries.",
    )
    return count


def search_exactly(
    job: Comparison, k: int, threads: int | None, progress: bool | None = False
) -> Neighbors:
    with Progress(progress, job.pairs, "pairs") as bar:
        return Neighbors(*job.run(core.nearest, threads, bar, k, core.Search.exact))
