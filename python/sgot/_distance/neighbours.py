"""Exact nearest neighbours, without the distance matrix."""

from typing import TYPE_CHECKING, Unpack

import numpy as np

from sgot._distance.batches import Comparison
from sgot._distance.options import Options
from sgot._native.core import core
from sgot._spectrum.spectra import Collection, as_collection
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.progress import Progress
from sgot._support.resources import require_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def nearest(
    queries: Collection,
    database: Collection | None = None,
    *,
    k: int = 1,
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> tuple[Array, Array]:
    """The k nearest members of `database` to each query, exactly.

    A lower bound skips most transport problems, and the memory used is that of the answer. Without
    a database, each query is compared with all the others. The other keywords are those of
    `pairwise`.

    Returns
    -------
    distances, indices : (len(queries), k) arrays
        Nearest first; of equally near members, the one with the lower index.
    """
    job = Comparison.of(queries, database, options, solver, names=("queries", "database"))
    rows, columns = job.shape
    k = checks.count("k", k)
    candidates = columns - (database is None)
    if rows and k > candidates:
        raise ValueError(f"k is {k}, but each query has only {candidates} candidates")
    require_memory(
        32 * rows * k,
        f"Finding {k:,} neighbours for each of {rows:,} queries",
        "Lower k, or work on slices of the queries.",
    )
    return job.run(core.nearest, threads, Progress(progress, job.pairs, "pairs"), k)


def neighbor_graph(
    queries: Collection,
    database: Collection | None = None,
    *,
    k: int = 15,
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> "csr_matrix":
    """The result of `nearest` as a sparse (queries, database) matrix, for ``metric="precomputed"``.

    Rows are sorted by distance, as scikit-learn wants them. Without a database, each row also
    stores a zero for the query itself, and the graph is made symmetric, as UMAP wants it: a row
    holds its k nearest, then every member that counts it among its own.
    """
    from scipy.sparse import csr_matrix

    queries = as_collection("queries", queries)
    database = None if database is None else as_collection("database", database)
    distances, indices = nearest(
        queries, database, k=k, solver=solver, threads=threads, progress=progress, **options
    )
    size = len(queries)
    if database is not None:
        bounds = np.arange(size + 1) * k
        return csr_matrix((distances.ravel(), indices.ravel(), bounds), (size, len(database)))

    own = np.arange(size)
    rows = np.concatenate([own, np.repeat(own, k), indices.ravel()])
    columns = np.concatenate([own, indices.ravel(), np.repeat(own, k)])
    values = np.concatenate([np.zeros(size), distances.ravel(), distances.ravel()])
    kept = np.unique(rows * size + columns, return_index=True)[1]
    kept = kept[np.lexsort((kept, values[kept], rows[kept]))]
    bounds = np.searchsorted(rows[kept], np.arange(size + 1))
    return csr_matrix((values[kept], columns[kept], bounds), (size, size))
