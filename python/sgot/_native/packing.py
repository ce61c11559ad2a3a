"""Hands arrays of eigenvalues and eigenvectors to the core, and words its objections."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sgot._native.core import core
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import count_threads, require_memory

MAX_RANK = 5_000
# Input that is not complex128 is converted this many entries at a time.
_CHUNK_ENTRIES = 1 << 22
_COMPLEX = np.dtype(complex)


def pack(
    eigenvalues: object,
    right: object,
    left: object,
    weights: object,
    dt: object,
    *,
    batched: bool,
    check: bool,
    merge_repeated: bool = True,
    threads: int | None = 1,
    aliases: Mapping[str, str] | None = None,
) -> Any:
    """A core collection from one spectrum's arrays, or from stacks of them if `batched`.

    `aliases` gives the names under which the caller's user knows the arguments.
    """
    name = aliases or {}
    values = checks.numeric_array(name.get("eigenvalues", "eigenvalues"), eigenvalues)
    rights = checks.numeric_array(name.get("right", "right"), right)
    lefts = None if left is None else checks.numeric_array(name.get("left", "left"), left)
    masses = None
    if weights is not None:
        masses = checks.numeric_array(name.get("weights", "weights"), weights, real=True)
        if batched and masses.shape == values.shape[1:]:
            masses = np.broadcast_to(masses, values.shape)
    _check_shapes(values, rights, lefts, masses, batched, name)
    options = (checks.rounding_of(values.dtype), merge_repeated, check, count_threads(threads))

    if batched:
        steps = None if dt is None else checks.positive_per_item("dt", dt, len(values))
        require_memory(16 * rights.size, "Packing these spectra", "Work on part of them.")
    else:
        steps = None if dt is None else np.array([checks.positive("dt", dt)])

    start = 0
    try:
        if not batched or 0 < rights.size <= _CHUNK_ENTRIES:
            return core.pack(
                values, _aligned(rights), _aligned(lefts), masses, steps, None, *options
            )
        parts = []
        size = max(1, _CHUNK_ENTRIES // (rights.shape[1] * rights.shape[2]))
        for start in range(0, len(values), size):
            arrays = values, rights, lefts, masses, steps
            chunk = [None if array is None else array[start : start + size] for array in arrays]
            chunk[1:3] = map(_aligned, chunk[1:3])
            parts.append(core.pack(*chunk, None, *options))
        return core.join(parts)
    except core.BadItem as error:
        index, argument, cause = error.args
        if cause.startswith("is not dual") and lefts is not None:
            cause += _diagnose_left(values, rights, lefts, start + index)
        label = checks.item_label(name.get(argument, argument), start + index, batched)
        raise ValueError(f"{label} {cause}") from None


def pack_modes(
    eigenvalues: Array,
    right: Array,
    left: Array,
    weights: Array | None,
    ranks: Array,
    dt: Array,
    findings: tuple[Array, Array] | None = None,
) -> Any:
    """A core collection from trusted modes laid end to end, with their vectors in rows.

    `findings` holds those of the items' fits end to end, and the size of each.
    """
    if len(ranks) == 0:
        return core.join([])
    starts = np.concatenate([[0], np.cumsum(ranks)])
    sides = _aligned(right).T, _aligned(left).T
    options = (checks.rounding_of(eigenvalues.dtype), True, False, count_threads(None))
    if findings is not None:
        findings = findings[0], np.concatenate([[0], np.cumsum(findings[1])])
    try:
        return core.pack(eigenvalues, *sides, weights, dt, starts, *options, findings)
    except core.BadItem as error:
        raise ValueError("item {}: {} {}".format(*error.args)) from None


def _aligned(vectors: Any) -> Any:
    """complex128 with steps of whole elements, which a field of a record array may lack."""
    if vectors is None:
        return None
    flags = vectors.flags
    is_whole = flags.forc or not any(step % 16 for step in vectors.strides)
    if vectors.dtype is _COMPLEX and flags.aligned and is_whole:
        return vectors
    return vectors.astype(_COMPLEX)


def _check_shapes(
    values: Array,
    right: Array,
    left: Array | None,
    weights: Array | None,
    batched: bool,
    name: Mapping[str, str],
) -> None:
    def describe(argument: str, array: Array) -> str:
        return f"{name.get(argument, argument)} has shape {array.shape}"

    stack = "n, " * batched
    if values.ndim != 1 + batched:
        raise ValueError(f"{describe('eigenvalues', values)}, but must be ({stack}rank)")
    rank = values.shape[-1]
    if not 0 < rank <= MAX_RANK:
        raise ValueError(
            f"{describe('eigenvalues', values)}, but a spectrum has from 1 to {MAX_RANK:,} atoms"
        )
    if (
        right.ndim != 2 + batched
        or right.shape[-1] != rank
        or right.shape[:-2] != values.shape[:-1]
        or right.shape[-2] == 0
    ):
        raise ValueError(
            f"{describe('right', right)} and {describe('eigenvalues', values)}, but the vectors "
            f"must be the columns of a ({stack}dimension, rank) array"
        )
    if left is not None and left.shape != right.shape:
        raise ValueError(
            f"{describe('left', left)}, but {describe('right', right)}; both hold their vectors "
            "in columns, so inv(right) or pinv(right) needs .conj().T"
        )
    if weights is not None and weights.shape != values.shape:
        raise ValueError(f"{describe('weights', weights)}, but {describe('eigenvalues', values)}")


def _diagnose_left(values: Array, rights: Array, lefts: Array, index: int) -> str:
    """Names the mix-up, if there is one whose repair makes the two sides dual."""
    right, left = (side.reshape(-1, *side.shape[-2:])[index] for side in (rights, lefts))
    values = values.reshape(-1, right.shape[1])[index]
    repairs = {"it looks like inv(right).T, so conjugate it": left.conj()}
    if left.shape[0] == left.shape[1]:
        repairs["it looks like inv(right), so take its .conj().T"] = left.conj().T
        repairs["it looks like inv(right).conj(), so transpose it"] = left.T
    advice = (
        "check that the columns of both sides are in the same order, and use Spectrum.from_matrix "
        "for a matrix with repeated eigenvalues"
    )
    for description, repaired in repairs.items():
        try:
            sides = _aligned(right), _aligned(repaired)
            core.pack(values, *sides, None, None, None, 2.0**-52, True, True, 1)
        except core.BadItem:
            continue
        advice = description
        break
    return (
        ". The convention is l^H A = mu l^H with the vectors in columns, as in scipy.linalg.eig "
        f"or inv(right).conj().T; {advice}. check=False skips this test"
    )
