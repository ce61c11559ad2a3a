"""`nearest` and `neighbor_graph`, which choose among the searches."""

from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from sgot._distance.batches import Comparison
from sgot._distance.options import Options
from sgot._search.approximate import FEWEST_MEMBERS, search_within
from sgot._search.exact import Neighbors, checked_k, search_exactly
from sgot._search.on_cluster import search_on_cluster
from sgot._search.segment import Segment
from sgot._spectrum.spectra import Collection
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import count_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def nearest(
    queries: Collection,
    database: Collection | None = None,
    *,
    k: int = 1,
    exact: bool = True,
    random_state: int = 0,
    client: Any = None,
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Neighbors:
    """The k nearest members of `database` to each query, without the distance matrix.

    Parameters
    ----------
    queries, database : Spectra or list of Spectrum
        Without a database, each query is compared with all the others.
    k : int
    exact : bool
        False takes less than quadratic time, and aims to find over 95% of the true neighbours. The
        distances that it returns are still exact. It turns exact where that is as quick: for fewer
        than 10,000 systems, and for those that have no near neighbours.
    random_state : int
        The seed of an approximate search, whose result is the same with any number of threads.
    client : dask.distributed.Client, optional
        Run an exact search on this cluster. Nothing is written to disk. Each task uses `threads`,
        here 1 by default.
    solver, threads, progress, **options
        As for `pairwise`.

    Returns
    -------
    distances, indices : (len(queries), k) arrays
        Nearest first; of equally near members, the one with the lower index. The pair is a
        `Neighbors`, whose `recall` is the share of true neighbours that a sample found.

    Examples
    --------
    >>> import sgot
    >>> spectra = sgot.fit_many(sgot.datasets.oscillators(15).series)
    >>> distances, indices = sgot.nearest(spectra, k=3)
    >>> indices.shape
    (60, 3)
    """
    job = Comparison.of(queries, database, options, solver, names=("queries", "database"))
    rows, columns = job.shape
    k = checked_k(k, rows, columns - (database is None))
    seed = checks.seed("random_state", random_state)
    if checks.flag("exact", exact):
        if client is None:
            return search_exactly(job, k, threads, progress)
        return search_on_cluster(
            job, k, client, count_threads(1 if threads is None else threads), progress
        )
    if client is not None:
        raise ValueError("exact=False runs on one machine; omit client, or search exactly")
    random = np.random.default_rng(seed)
    if database is None:
        return search_within(job, k, threads, progress, random)
    # A graph of the database takes as long to build as this many exact queries.
    if rows < FEWEST_MEMBERS / 2:
        return search_exactly(job, k, threads, progress)
    segment = Segment.build(job, k, threads, progress, random)
    return segment.search(job, k, segment.beam, threads, progress)


def neighbor_graph(
    queries: Collection,
    database: Collection | None = None,
    *,
    k: int = 15,
    exact: bool = True,
    random_state: int = 0,
    client: Any = None,
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> "csr_matrix":
    """The result of `nearest` as a sparse (queries, database) matrix, for ``metric="precomputed"``.

    Rows are sorted by distance, as scikit-learn wants them. Without a database, each row also
    stores a zero for the query itself, and the graph is made symmetric, as UMAP wants it: a row
    holds its k nearest, then every member that counts it among its own. The parameters are those
    of `nearest`, and the matrix has its `recall` as an attribute.
    """
    from scipy.sparse import csr_matrix

    job = Comparison.of(queries, database, options, names=("queries", "database"))
    queries, database = job.x, job.y
    search: dict[str, Any] = {"exact": exact, "random_state": random_state, "client": client}
    running: dict[str, Any] = {"solver": solver, "threads": threads, "progress": progress}
    found = nearest(queries, database, k=k, **search, **running, **options)
    size = len(queries)
    if database is None:
        graph = csr_matrix(_made_symmetric(*found), (size, size))
    else:
        bounds = np.arange(size + 1) * k
        entries = found.distances.ravel(), found.indices.ravel(), bounds
        graph = csr_matrix(entries, (size, len(database)))
    graph.recall = found.recall
    return graph


def _made_symmetric(distances: Array, indices: Array) -> tuple[Array, Array, Array]:
    """The values, their columns, and the bounds of the rows."""
    size, k = distances.shape
    own = np.arange(size)
    rows = np.concatenate([own, np.repeat(own, k), indices.ravel()])
    columns = np.concatenate([own, indices.ravel(), np.repeat(own, k)])
    values = np.concatenate([np.zeros(size), distances.ravel(), distances.ravel()])
    # The two directions of a pair may differ in their last digit. Both take the lesser.
    by_value = np.argsort(values, kind="stable")
    kept = by_value[np.unique((rows * size + columns)[by_value], return_index=True)[1]]
    kept = kept[np.lexsort((kept, values[kept], rows[kept]))]
    bounds = np.searchsorted(rows[kept], np.arange(size + 1))
    return values[kept], columns[kept], bounds
