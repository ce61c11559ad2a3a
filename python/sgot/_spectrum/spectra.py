"""`Spectra`: many operators, packed once."""

import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from sgot._native.core import core
from sgot._native.packing import pack
from sgot._spectrum import storage
from sgot._spectrum.decomposition import decompose
from sgot._spectrum.mode_table import ModeTable, join_tables
from sgot._spectrum.packed import Packed, require_comparable
from sgot._spectrum.recipe import common_recipe, require_same_alignment
from sgot._spectrum.spectrum import Spectrum, as_spectrum
from sgot._support.aliases import Array


class Spectra(Packed):
    """An immutable sequence of spectra of one dimension, packed for the core.

    An integer index gives a `Spectrum`. A slice, a list of indices or a mask gives a `Spectra` that
    shares this one's memory. `names` labels the items.
    """

    __slots__ = ()

    def __init__(self, spectra: Iterable[Spectrum], *, names: Iterable[str] | None = None) -> None:
        source = as_collection("spectra", spectra)
        names = source._names if names is None else names
        self._hold(source._operators, source._recipe, names, source._starts)

    @classmethod
    def from_arrays(
        cls,
        eigenvalues: ArrayLike,
        *,
        right: ArrayLike,
        left: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        dt: ArrayLike | None = None,
        check: bool = True,
        names: Iterable[str] | None = None,
        threads: int | None = None,
    ) -> Self:
        """From (n, rank) eigenvalues and (n, dim, rank) vectors, each item as for `Spectrum`.

        `weights` and `dt` are given once for all, or for each item.
        """
        held = pack(
            eigenvalues, right, left, weights, dt, batched=True, check=check, threads=threads
        )
        return cls._of(held, None, names)

    @classmethod
    def from_matrices(
        cls,
        A: ArrayLike,
        *,
        dt: ArrayLike,
        rank: int | None = None,
        names: Iterable[str] | None = None,
        threads: int | None = None,
    ) -> Self:
        """From (n, dim, dim) matrices, each as for `Spectrum.from_matrix`."""
        if dt is None:
            raise TypeError("dt must be a number, or one for each matrix, not None")
        return cls._of(decompose("A", A, dt, rank, threads, batched=True), None, names)

    @property
    def names(self) -> tuple[str, ...] | None:
        """The items' labels, if they have any."""
        return self._names

    @property
    def starts(self) -> Array | None:
        """(n,) the first sample of each item's window if `fit_windows` made them, or else None."""
        if self._starts is None:
            return None
        starts = self._starts.view()
        starts.flags.writeable = False
        return starts

    @property
    def ranks(self) -> Array:
        """(n,) the rank of each item."""
        return self._operators.ranks()

    def modes(self) -> ModeTable:
        """Every item's modes in one table, whose column "series" has its name, start or index."""
        numbers = range(len(self)) if self._starts is None else self._starts.tolist()
        return join_tables([item.modes() for item in self], self._names or numbers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file at exactly `path`, replacing any old file only once it is whole."""
        storage.write(path, self._to_arrays(), self._recipe)

    def __len__(self) -> int:
        return len(self._operators)

    def __sizeof__(self) -> int:
        # Dask places tasks by the size of their inputs.
        return 16 * self.dim * int(self.ranks.sum())

    def __iter__(self) -> Iterator[Spectrum]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Spectrum: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> "Spectra": ...
    def __getitem__(self, index: Any) -> "Spectrum | Spectra":
        kind: type[Spectrum] | type[Spectra] = Spectra
        if isinstance(index, slice):
            chosen = np.arange(*index.indices(len(self)))
        elif np.ndim(index) == 0:
            if not -len(self) <= operator.index(index) < len(self):
                raise IndexError(f"index {index} is out of range for {len(self)} spectra")
            kind, chosen = Spectrum, np.array([int(index) % len(self)])
        else:
            chosen = np.arange(len(self))[index].ravel()
        names = None if self._names is None else [self._names[k] for k in chosen]
        starts = None if self._starts is None else self._starts[chosen]
        return kind._of(self._operators.take(chosen), self._recipe, names, starts)

    def _bare(self, indices: Array) -> "Spectra":
        """Only the operators of these items, which is all that a job of the core reads."""
        return Spectra._of(self._operators.take(indices))

    def __repr__(self) -> str:
        if len(self) == 0:
            return "Spectra(empty)"
        least, most = self.ranks.min(), self.ranks.max()
        rank = f"rank {least}" if least == most else f"ranks {least} to {most}"
        fitted = "" if self._recipe is None else f", {self._recipe.describe()}"
        return f"Spectra({len(self):,} systems, {rank}, dim={self.dim}, dt={self.dt}{fitted})"


Collection = Spectra | Spectrum | Iterable[Spectrum]


def as_collection(name: str, value: object) -> Spectra:
    """A `Spectra` from itself, one `Spectrum` or an iterable of them."""
    if isinstance(value, Spectra):
        return value
    if isinstance(value, Spectrum):
        return Spectra._of(value._operators, value._recipe, value._names, value._starts)
    if not isinstance(value, Iterable):
        raise TypeError(
            f"{name} must be a Spectra or a list of Spectrum, not {type(value).__name__}"
        )
    items = list(value)
    recipe, recipe_holder = None, ""
    for index, item in enumerate(items):
        if not isinstance(item, Spectrum) or item._dim != items[0]._dim:
            label = f"{name}[{index}]"
            require_comparable(f"{name}[0]", items[0], label, as_spectrum(label, item))
        if item._recipe is not recipe:
            label = f"{name}[{index}]"
            require_same_alignment(f"{name}[0]", items[0]._recipe, label, item._recipe)
            recipe = common_recipe(recipe_holder, recipe, label, item._recipe)
            recipe_holder = label if recipe is item._recipe else recipe_holder
    names = None
    if any(item._names for item in items):
        names = [str(index) if item.name is None else item.name for index, item in enumerate(items)]
    starts = None
    if items and all(item._starts is not None for item in items):
        starts = np.concatenate([item._starts for item in items])
    return Spectra._of(core.join([item._operators for item in items]), recipe, names, starts)


def load(path: str | os.PathLike[str]) -> Spectra:
    """Read what `Spectra.save` wrote. Nothing in the file is unpickled or run.

    Every array is verified against its checksum, and a damaged file raises `ValueError`.
    """
    with storage.reading(path) as (arrays, recipe):
        return Spectra._from_arrays(arrays, recipe)
