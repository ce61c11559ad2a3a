"""The two sides of a comparison. At ``eta=1`` only eigenvalues count, so any spectra compare."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from sgot._native.packing import pack_modes
from sgot._spectrum.packed import Packed, require_comparable
from sgot._spectrum.spectra import Spectra, as_collection
from sgot._spectrum.spectrum import Spectrum, as_spectrum


def as_sides(
    first_name: str, first: Any, second_name: str, second: Any, options: Mapping[str, Any]
) -> tuple[Spectra, Spectra]:
    """Two collections. If they do not compare and `options` ignore vectors, these are dropped."""
    is_one = second is first
    if not _ignores_vectors(options):
        x = as_collection(first_name, first)
        return x, x if is_one else as_collection(second_name, second)
    first = list(first) if isinstance(first, Iterator) else first
    second = first if is_one else list(second) if isinstance(second, Iterator) else second
    with contextlib.suppress(ValueError):
        x, y = as_sides(first_name, first, second_name, second, {})
        require_comparable(first_name, x, second_name, y)
        return x, y
    x = _without_vectors(first_name, first)
    return x, x if is_one else _without_vectors(second_name, second)


def as_pair(a: object, b: object, options: Mapping[str, Any]) -> tuple[Spectrum, Spectrum]:
    """The same for the arguments `a` and `b`."""
    a, b = as_spectrum("a", a), as_spectrum("b", b)
    if not _ignores_vectors(options):
        return a, b
    x, y = as_sides("a", a, "b", b, options)
    return x[0], y[0]


def _ignores_vectors(options: Mapping[str, Any]) -> bool:
    eta = options.get("eta")
    if isinstance(eta, list | tuple | np.ndarray):
        return bool(np.all(np.asarray(eta) == 1))
    return bool(eta == 1)


def _without_vectors(name: str, value: object) -> Spectra:
    """The same atoms in one dimension, where a repeated eigenvalue is one mode of their mass."""
    names = None
    if isinstance(value, Packed) or not isinstance(value, Iterable):
        parts: list[Packed] = [as_collection(name, value)]
        names = parts[0]._names
    else:
        parts = [as_spectrum(f"{name}[{k}]", item) for k, item in enumerate(value)]
    if not any(len(part._operators) for part in parts):
        return Spectra([])
    values, weights, ranks, steps = (
        np.concatenate([getattr(part._operators, field)() for part in parts])
        for field in ("eigenvalues", "weights", "ranks", "dts")
    )
    owners = np.repeat(np.arange(len(ranks)), ranks)
    keys = np.column_stack([owners, values.real + 0.0, values.imag + 0.0])
    _, firsts, atoms = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    masses = np.bincount(firsts[atoms.ravel()], weights)[kept]
    ones = np.ones((len(kept), 1), complex)
    operators = pack_modes(values[kept], ones, ones, masses, np.bincount(owners[kept]), steps)
    return Spectra._of(operators, None, names)
