"""Distances and costs between the members of collections."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import DTypeLike

from sgot._distance import transport
from sgot._distance.options import Metric, Options, compiled, metric_between, uses_shortcuts
from sgot._distance.sides import as_sides
from sgot._native.core import core
from sgot._spectrum.spectra import Collection, Spectra
from sgot._support.aliases import Array
from sgot._support.progress import Progress
from sgot._support.resources import count_threads, require_memory

_OUTPUT_TYPES = np.dtype(np.float64), np.dtype(np.float32)


class Call(NamedTuple):
    """The first argument of each of the core's jobs, which reads the fields in this order."""

    x: Any
    y: Any
    metric: Any
    general_solver: Any
    shortcuts: bool
    single: bool
    threads: int
    progress: Callable[[int], None] | None


class Comparison(NamedTuple):
    """Checked collections and options. Without `y`, the members of `x` meet each other."""

    x: Spectra
    y: Spectra | None
    metric: Metric
    shortcuts: bool = True
    single: bool = False

    @classmethod
    def of(
        cls,
        X: Collection,
        Y: Collection | None,
        options: Mapping[str, Any],
        solver: str = "auto",
        *,
        names: tuple[str, str] = ("X", "Y"),
        stack: bool = False,
        precision: str = "double",
    ) -> "Comparison":
        x, y = as_sides(names[0], X, names[1], X if Y is None else Y, options)
        metric = metric_between(names[0], x, names[1], y, options, stack=stack)
        if precision not in ("double", "single"):
            raise ValueError(f"precision must be 'double' or 'single', not {precision!r}")
        single = precision == "single"
        return cls(x, None if Y is None else y, metric, uses_shortcuts(solver), single)

    @property
    def columns(self) -> Spectra:
        return self.x if self.y is None else self.y

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x), len(self.columns)

    @property
    def pairs(self) -> int:
        return math.comb(len(self.x), 2) if self.y is None else math.prod(self.shape)

    @property
    def stack_shape(self) -> tuple[int, ...]:
        """The leading axis that a sequence of etas adds to a result."""
        return (len(self.metric.blends),) if self.metric.stacked else ()

    def run(
        self,
        kernel: Any,
        threads: int | None,
        progress: Callable[[int], None] | None,
        *arguments: Any,
        **keywords: Any,
    ) -> Any:
        """Calls one of the core's jobs, which all begin with the same argument."""
        call = Call(
            self.x._operators,
            None if self.y is None else self.y._operators,
            compiled(self.metric),
            transport.distances,
            self.shortcuts,
            self.single,
            count_threads(threads),
            progress,
        )
        try:
            return kernel(call, *arguments, **keywords)
        except ValueError as error:
            # The core's objections are to the input. Raised anew, they count as sgot's own
            # refusals, which the command line prints without a traceback.
            raise ValueError(*error.args) from error

    def fill(self, out: Array, threads: int | None, progress: bool | None) -> Array:
        """Writes the matrix into `out`; with an axis fewer, that is the condensed form."""
        stack = out if self.metric.stacked else out[None]
        condensed = stack.ndim == 2
        with Progress(progress, self.pairs, "pairs") as bar:
            self.run(core.pairwise, threads, bar, stack[:, None] if condensed else stack, condensed)
        return out


def output_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    checked = np.dtype(dtype)
    if checked not in _OUTPUT_TYPES:
        raise TypeError(f"dtype must be float32 or float64 in native byte order, not {checked}")
    return checked


def pairwise(
    X: Collection,
    Y: Collection | None = None,
    *,
    condensed: bool = False,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    precision: str = "double",
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Array:
    """The matrix of distances between the members of one collection or two.

    Parameters
    ----------
    X, Y : Spectra or list of Spectrum
        Without `Y`, the result is exactly symmetric with a zero diagonal, and takes half the time.
    condensed : bool
        Give only the upper triangle, flat, in the order of `scipy.spatial.distance.pdist`.
    dtype : float64 or float32
        Of the result, whatever the precision; float64 by default.
    out : array or memory map, optional
        Where to write the result.
    precision : {"double", "single"}
        "single" is up to twice as fast, with errors below 1e-5 of each distance. Copies are still
        at exactly 0. What it cannot do to that accuracy is done in double: values outside the range
        of float32, p above 8, and the Martin metric.
    solver : {"auto", "pot"}
        "auto" settles small problems exactly in the core; "pot" sends every one to POT.
    threads : int, optional
        By default all usable processors, up to OMP_NUM_THREADS. It never changes the result.
    progress : bool, optional
        By default a bar appears on interactive work that takes over two seconds.
    **options
        `eta`, `p`, `q`, `grassmann` and `eigen_scaling`; see `Options`.

    Returns
    -------
    (len(X), len(Y)) array, with a leading axis if `eta` is a sequence.
    """
    job = Comparison.of(X, Y, options, solver, stack=True, precision=precision)
    if condensed and Y is not None:
        raise ValueError("condensed=True is for the distances within one collection; omit Y")
    shape = (*job.stack_shape, *((job.pairs,) if condensed else job.shape))
    if out is None:
        kind = output_dtype(np.float64 if dtype is None else dtype)
        require_memory(
            math.prod(shape) * kind.itemsize,
            "The result",
            "Use nearest for neighbours; pairwise_to_zarr or a memory map as out= for the disk (a "
            ".zarr or .npy output on the command line); or condensed=True and dtype='float32' for "
            "a quarter of the size.",
        )
        return job.fill(np.empty(shape, kind), threads, progress)
    _check_out(out, shape, dtype)
    return job.fill(out, threads, progress)


def _check_out(out: object, shape: tuple[int, ...], dtype: DTypeLike | None) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(
            f"out must be a NumPy array or memory map, not {type(out).__name__}; for Zarr, use "
            "sgot.pairwise_to_zarr"
        )
    if out.dtype not in _OUTPUT_TYPES:
        raise TypeError(f"out must be float32 or float64 in native byte order, not {out.dtype}")
    if dtype is not None and out.dtype != output_dtype(dtype):
        raise ValueError(f"out has dtype {out.dtype}, but dtype is {np.dtype(dtype)}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not (out.flags.writeable and out.flags.aligned):
        raise ValueError("out must be writable and aligned")


def paired(
    X: Collection,
    Y: Collection,
    *,
    precision: str = "double",
    solver: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[Options],
) -> Array:
    """The (n,) distances between ``X[i]`` and ``Y[i]``. The keywords are those of `pairwise`."""
    sides = as_sides("X", X, "Y", Y, options)
    job = Comparison.of(*sides, options, solver, stack=True, precision=precision)
    rows, columns = job.shape
    if rows != columns:
        raise ValueError(f"X has {rows} spectra and Y has {columns}, so they cannot be paired")
    with Progress(progress, rows, "pairs") as bar:
        return job.run(core.paired, threads, bar).reshape(*job.stack_shape, rows)


def cost_matrices(
    X: Collection,
    Y: Collection | None = None,
    *,
    threads: int | None = None,
    **options: Unpack[Options],
) -> Array:
    """Every pair's `cost_matrix`, as a (len(X), len(Y), atoms, atoms') array.

    Spectra with fewer atoms than the most in their collection are padded with NaN.
    """
    job = Comparison.of(X, Y, options)
    return atom_costs(job.x._operators, job.columns._operators, job.metric, threads)


def atom_costs(
    rows: Any, columns: Any, metric: Metric, threads: int | None = 1, *, pair_up: bool = False
) -> Array:
    """`cost_matrices` for two of the core's collections; with `pair_up`, item i meets only i."""
    counts = rows.atom_counts(), columns.atom_counts()
    shape = (
        len(rows),
        1 if pair_up else len(columns),
        *(int(side.max(initial=0)) for side in counts),
    )
    require_memory(
        8 * math.prod(shape),
        "The array of costs",
        "Work on slices of X, or use sgot.pairwise if only the distances are needed.",
    )
    is_full = all(
        side.sum() == len(side) * most for side, most in zip(counts, shape[2:], strict=True)
    )
    out = np.empty(shape) if is_full else np.full(shape, np.nan)
    core.cost_matrices(rows, columns, compiled(metric), count_threads(threads), out, pair_up)
    return out
