"""From matrices to their eigenvalues and eigenspaces, allowing for rounding."""

from typing import Any, NamedTuple

import numpy as np

from sgot._native.core import core
from sgot._native.packing import MAX_RANK, pack_modes
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.parallel import map_in_threads
from sgot._support.resources import count_threads, serial_blas

DEFECTIVE_CONDITION = 1e7
DEFECTIVE = (
    "is defective, or within rounding of it: its eigenvectors do not form a basis, and the "
    "distance is not defined for it"
)
_DOUBLE = 2.0**-52
# The cubes of the sizes in one task, which then takes some tens of milliseconds.
_TASK_WORK = 4e6
_SLOW_DIMENSION = 400


class _Modes(NamedTuple):
    """For a stack of matrices: (n, d) values with their uncertainty, and (n, d, d) columns."""

    values: Array
    radii: Array
    right: Array
    left: Array


class _Refusal(Exception):
    """Its arguments are an index into the stack and the cause."""


def decompose(
    name: str, matrices: object, dt: object, rank: int | None, threads: int | None, *, batched: bool
) -> Any:
    """A core collection from transition matrices, or from generators where `dt` is None."""
    stack = checks.numeric_array(name, matrices)
    if stack.ndim != 2 + batched or stack.shape[-1] != stack.shape[-2] or stack.shape[-1] == 0:
        wanted = "(n, d, d)" if batched else "(d, d)"
        raise ValueError(f"{name} has shape {stack.shape}, but must be {wanted}")
    stack = stack if batched else stack[None]
    items, dim = stack.shape[:2]
    if dim > MAX_RANK:
        raise ValueError(f"{name} has dimension {dim:,}, past the limit of {MAX_RANK:,}")
    steps = np.full(items, np.nan) if dt is None else checks.positive_per_item("dt", dt, items)
    limit = dim if rank is None else checks.count("rank", rank)
    size = max(1, int(_TASK_WORK / (dim + 12) ** 3))

    def pack_chunk(start: int) -> Any:
        chunk = slice(start, start + size)
        try:
            return _pack(stack[chunk], steps[chunk], limit, discrete=dt is not None)
        except _Refusal as refusal:
            index, cause = refusal.args
            label = checks.item_label(name, start + index, batched)
            raise ValueError(f"{label} {cause}") from None

    starts = range(0, items, size)
    with serial_blas():
        parts = map_in_threads(
            pack_chunk, starts, count_threads(threads), slow=dim > _SLOW_DIMENSION
        )
    return core.join(parts)


def _refuse_any(failed: Array | np.bool_, cause: str) -> None:
    if failed.any():
        raise _Refusal(int(failed.argmax()), cause)


def _pack(stack: Array, dt: Array, limit: int, *, discrete: bool) -> Any:
    rounding = 2 * checks.rounding_of(stack.dtype)
    stack = stack.astype(complex if stack.dtype.kind == "c" else float)
    _refuse_any(~np.isfinite(stack).all(axis=(1, 2)), "has NaN or inf")
    if not stack.imag.any():
        stack = stack.real
    # Scaling by a power of two keeps norms in range and rounds nothing.
    scales = np.ldexp(1.0, np.frexp(np.abs(stack).max(axis=(1, 2)))[1] - 1)
    stack /= scales[:, None, None]

    modes = _find_modes(stack, rounding)
    values, kept = modes.values, np.ones(modes.values.shape, bool)
    if discrete:
        kept = np.abs(values) > modes.radii
        _refuse_any(~kept.any(axis=1), "has only zero multipliers, and so no atoms")
        negative = (values.real < 0) & (np.abs(values.imag) <= modes.radii)
        values = np.where(negative, values.real, values) * scales[:, None]
        values = np.log(np.where(kept, values, 1)) / dt[:, None]
        radii = modes.radii / np.abs(np.where(kept, modes.values, 1)) / dt[:, None]
    else:
        values, radii = values * scales[:, None], modes.radii * scales[:, None]
    if limit < stack.shape[1]:
        kept = _limit_rank(values, radii, kept, limit)
    right, left = (side.transpose(0, 2, 1)[kept] for side in (modes.right, modes.left))
    return pack_modes(values[kept], right, left, None, kept.sum(axis=1), dt)


def _limit_rank(values: Array, radii: Array, kept: Array, limit: int) -> Array:
    """Keeps the slowest-decaying modes, never part of a conjugate pair or repeated eigenvalue."""
    by_growth = np.lexsort((-values.real, ~kept), axis=1)
    growth, slack = (np.take_along_axis(array, by_growth, axis=1) for array in (values.real, radii))
    # Among rates that are equal within rounding, as in an undamped system, slow modes come first.
    drops = growth[:, :-1] - growth[:, 1:] > slack[:, :-1] + slack[:, 1:]
    tiers = np.zeros(values.shape, int)
    np.put_along_axis(tiers, by_growth[:, 1:], np.cumsum(drops, axis=1), axis=1)
    order = np.lexsort((np.abs(values.imag), tiers, ~kept), axis=1)
    orbits = values.real + 1j * np.abs(values.imag)
    inside = np.argsort(order, axis=1) < limit

    def orbit_at(place: int) -> Array:
        index = order[:, place, None]
        same = np.isclose(orbits, np.take_along_axis(orbits, index, axis=1), rtol=1e-12, atol=0)
        return same & np.take_along_axis(kept, index, axis=1)

    chosen = kept & inside & ~orbit_at(limit)
    return np.where(chosen.any(axis=1, keepdims=True), chosen, kept & orbit_at(0))


def _shifts(matrices: Array, left: Array, right: Array, rounding: float) -> Array:
    """For each column, a bound on ``|l^H E r|`` over the errors E of a matrix.

    The input is rounded entry by entry. Only our own arithmetic errs by the matrix's whole norm,
    which in single precision would blur the close multipliers of a finely sampled system.
    """
    entrywise = np.sum(np.abs(left) * (np.abs(matrices) @ np.abs(right)), axis=-2)
    normwise = np.linalg.norm(matrices, axis=(-2, -1))[..., None] * np.linalg.norm(left, axis=-2)
    return rounding * entrywise + 10 * _DOUBLE * normwise


def _find_modes(stack: Array, rounding: float) -> _Modes:
    """Repeated eigenvalues come out exactly equal."""
    values, right = (part.astype(complex) for part in np.linalg.eig(stack))
    left = _dual_bases(values, right, real=stack.dtype.kind == "f")
    with np.errstate(over="ignore", invalid="ignore"):
        conditions = np.linalg.norm(left, axis=1)
        radii = _shifts(stack, left, right, rounding)
        apart = np.abs(values[:, :, None] - values[:, None, :]) > radii[:, :, None] + radii[:, None]
    dim = stack.shape[1]
    simple = apart.sum(axis=(1, 2)) == dim * (dim - 1)
    modes = _Modes(values, radii, right, left)
    for index in np.flatnonzero(~simple | ~(conditions.max(axis=1) < DEFECTIVE_CONDITION / 2)):
        resolved = _resolve_clusters(stack[index], rounding)
        if resolved is None:
            advice = ". If its digits are exact, pass it as float64" if rounding > 1e-9 else ""
            raise _Refusal(index, DEFECTIVE + advice)
        for whole, part in zip(modes, resolved, strict=True):
            whole[index] = part
    return modes


def _dual_bases(values: Array, right: Array, *, real: bool) -> Array:
    """inv(right)^H, or NaN where that is singular."""
    # LAPACK lists a real matrix's pairs upper half first. Inverting their real and imaginary parts
    # is cheaper, and keeps the left vectors exact conjugates.
    upper, lower = (values.imag > 0)[:, None], (values.imag < 0)[:, None]
    basis = np.where(lower, -right.imag, right.real) if real else right
    try:
        dual = np.linalg.inv(basis).conj().transpose(0, 2, 1)
    except np.linalg.LinAlgError:
        if len(right) == 1:
            return np.full_like(right, np.nan)
        parts = [_dual_bases(values[[k]], right[[k]], real=real) for k in range(len(right))]
        return np.concatenate(parts)
    if not real:
        return dual
    with np.errstate(over="ignore", invalid="ignore"):
        pairs = (dual + 1j * np.roll(dual, -1, axis=2)) / 2
    return np.where(upper, pairs, np.where(lower, np.roll(pairs, 1, axis=2).conj(), dual))


def _resolve_clusters(matrix: Array, rounding: float) -> _Modes | None:
    """One matrix's modes, with a null space for each cluster of eigenvalues; None if defective."""
    from scipy.linalg import eig
    from scipy.sparse.csgraph import connected_components

    values, left, right = (part.astype(complex) for part in eig(matrix, left=True))
    overlaps = np.abs(np.sum(left.conj() * right, axis=0))
    radii = _shifts(matrix, left, right, rounding) / np.maximum(overlaps, 0.1 / DEFECTIVE_CONDITION)
    # Inside a cluster the computed vectors are arbitrary and overstate the radii, so at first a
    # link needs both ends to reach. The clusters' own radii are then known.
    reach = 2 * np.minimum.outer(radii, radii)
    settled: set[tuple[int, ...]] = set()
    for _ in range(2):
        links = np.abs(values[:, None] - values) <= reach
        labels = connected_components(links, directed=False)[1]
        for label in np.flatnonzero(np.bincount(labels) > 1):
            members = np.flatnonzero(labels == label)
            if tuple(members) in settled:
                continue
            settled.add(tuple(members))
            centre = values[members].mean()
            if np.isrealobj(matrix) and abs(centre.imag) <= radii[members].min():
                centre = centre.real
            space = _eigenspace(matrix, centre, len(members), rounding)
            if space is None:
                return None
            values[members] = centre
            left[:, members], right[:, members], radii[members] = space
        reach = np.add.outer(radii, radii)
    singular_values = np.linalg.svd(right, compute_uv=False)
    if singular_values[0] > DEFECTIVE_CONDITION * singular_values[-1]:
        return None
    return _Modes(values, radii, right, left)


def _eigenspace(
    matrix: Array, value: complex, multiplicity: int, rounding: float
) -> tuple[Array, Array, float] | None:
    """Left and right bases and the value's uncertainty, if it has that many eigenvectors."""
    u, singular_values, vh = np.linalg.svd(matrix - value * np.eye(len(matrix)))
    left, right = u[:, -multiplicity:], vh[-multiplicity:].conj().T
    overlap = np.linalg.svd(left.conj().T @ right, compute_uv=False)[-1]
    noise = (rounding + 8 * _DOUBLE) * np.linalg.norm(matrix)
    # Where the two spaces are this close to orthogonal, any residual would pass as rounding.
    if overlap < max(1 / DEFECTIVE_CONDITION, np.sqrt(noise) / 10):
        return None
    if singular_values[-multiplicity] > 4 * noise / overlap:
        return None
    return left, right, _shifts(matrix, left, right, rounding).max() / overlap
