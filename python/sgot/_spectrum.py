"""`Spectrum` and `Spectra`: one operator and many, validated and packed."""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from sgot import _checks, _storage
from sgot._checks import Array
from sgot._core import core
from sgot._decomposition import decompose
from sgot._packing import pack, pack_modes
from sgot._recipe import Recipe, common_recipe
from sgot._tables import format_table

# Time steps this close are one time step.
DT_TOLERANCE = 1e-6
_MODES_SHOWN = 20


class Atoms(NamedTuple):
    eigenvalues: Array
    masses: Array
    multiplicities: Array


class Packed:
    """What the two classes share: operators held by the core, and how they were fitted."""

    __slots__ = ("_dim", "_dt_range", "_names", "_operators", "_recipe")

    def _hold(
        self, operators: Any, recipe: Recipe | None = None, names: Iterable[object] | None = None
    ) -> Self:
        self._operators = operators
        self._recipe = recipe
        self._dim: int = operators.dim()
        self._dt_range: tuple[float, float] = operators.dt_range()  # 0 stands for unknown
        self._names = None if names is None else _checks.names(names, len(operators))
        return self

    @classmethod
    def _of(
        cls, operators: Any, recipe: Recipe | None = None, names: Iterable[object] | None = None
    ) -> Self:
        return cls.__new__(cls)._hold(operators, recipe, names)

    @property
    def dim(self) -> int:
        """The length of the eigenvectors."""
        return self._dim

    @property
    def dt(self) -> float | None:
        """The time step, or None where it is unknown or not the same throughout."""
        least, greatest = self._dt_range
        return least if 0 < least <= greatest <= least * (1 + DT_TOLERANCE) else None

    @property
    def recipe(self) -> Recipe | None:
        """The delay embedding and settings of the fit, or None if there was no fit."""
        return self._recipe

    def _to_arrays(self) -> dict[str, Array]:
        """Everything but the recipe, with all items' modes laid end to end."""
        held = self._operators
        arrays = {
            "eigenvalues": held.eigenvalues(),
            "right": held.right(),
            "left": held.left(),
            "weights": held.weights(),
            "ranks": held.ranks(),
            "dt": held.dts(),
        }
        return arrays if self._names is None else arrays | _storage.encode_names(self._names)

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, Array], recipe: Recipe | None) -> Self:
        keys = ("eigenvalues", "right", "left", "weights", "ranks", "dt")
        operators = pack_modes(*(arrays[key] for key in keys))
        return cls._of(operators, recipe, _storage.decode_names(arrays))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_arrays, (self._to_arrays(), self._recipe)


class Spectrum(Packed):
    """The eigenvalues and eigenspaces of one linear system. It is immutable.

    Parameters
    ----------
    eigenvalues : (rank,) array
        Continuous-time eigenvalues: ``log(mu) / dt`` for the multipliers ``mu`` of a map. Values
        equal within the rounding of their dtype form one atom. An eigensolver splits a repeated
        eigenvalue by more than that, so give such a matrix to `from_matrix` instead.
    right : (dim, rank) array
        The modes, as columns, at any scale and phase.
    left : (dim, rank) array, optional
        Columns with ``l^H A = mu l^H``, as `scipy.linalg.eig` returns them. By default, the dual
        basis inside the span of `right`.
    weights : (rank,) array, optional
        The mass of each column, up to a common factor. Equal by default.
    dt : float, optional
        The time step, which sets the default `eta` and marks the negative multipliers.
    check : bool
        Whether to refuse left vectors that are plainly not dual to the right ones.
    """

    __slots__ = ()

    def __init__(
        self,
        eigenvalues: ArrayLike,
        *,
        right: ArrayLike,
        left: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        dt: float | None = None,
        check: bool = True,
    ) -> None:
        self._hold(pack(eigenvalues, right, left, weights, dt, batched=False, check=check))

    @classmethod
    def from_matrix(cls, A: ArrayLike, *, dt: float, rank: int | None = None) -> Self:
        """The spectrum of ``x[t + dt] = A x[t]``, for a (dim, dim) matrix that is not defective.

        Zero multipliers carry no atom. `rank` keeps the modes that decay slowest; it drops a
        conjugate pair or repeated eigenvalue that it would split, unless that leaves nothing.
        """
        return cls._of(decompose("A", A, _checks.positive("dt", dt), rank, 1, batched=False))

    @classmethod
    def from_generator(cls, G: ArrayLike, *, rank: int | None = None) -> Self:
        """The spectrum of ``dx/dt = G x``. See `from_matrix` for `rank`."""
        return cls._of(decompose("G", G, None, rank, 1, batched=False))

    @classmethod
    def from_model(cls, model: object, *, dt: float) -> Self:
        """The spectrum of a fitted PyDMD, kooplearn, deeptime or pykoop model.

        `dt` is the time between the snapshots that the model maps onto each other.
        """
        from sgot._models import convert

        return cls._of(convert(model, _checks.positive("dt", dt)))

    @property
    def rank(self) -> int:
        """The number of eigenvalues, counted with multiplicity."""
        return int(self._operators.ranks()[0])

    @property
    def name(self) -> str | None:
        """The name it has in the collection that it came from."""
        return self._names[0] if self._names else None

    @property
    def eigenvalues(self) -> Array:
        """(rank,) continuous-time eigenvalues."""
        return self._operators.eigenvalues()

    @property
    def frequencies(self) -> Array:
        """(rank,) cycles per unit of time, with opposite signs for the two halves of a pair."""
        return self.eigenvalues.imag / (2 * np.pi)

    @property
    def decay_rates(self) -> Array:
        """(rank,) rates per unit of time, negative for modes that grow."""
        return 0.0 - self.eigenvalues.real

    @property
    def weights(self) -> Array:
        """(rank,) masses that sum to 1."""
        weights = self._operators.weights()
        return weights / weights.sum()

    @property
    def right(self) -> Array:
        """(dim, rank) unit modes; those of a repeated eigenvalue are orthonormal."""
        return self._operators.right().T

    @property
    def left(self) -> Array:
        """(dim, rank) left eigenvectors, scaled so that ``left.conj().T @ right`` is the identity.

        Vectors that are orthogonal to their own modes have no such scale, and keep unit length.
        """
        right, left, values = self.right, self._operators.left().T, self.eigenvalues
        overlaps = np.where(values[:, None] == values, left.conj().T @ right, 0)
        try:
            return np.linalg.solve(overlaps, left.conj().T).conj().T
        except np.linalg.LinAlgError:
            return left

    @property
    def is_real(self) -> bool:
        """Whether the spectrum, with its vectors and masses, is its own complex conjugate."""
        return bool(self._operators.are_real()[0]) or self._conjugation() is not None

    def _conjugation(self) -> Array | None:
        """The unitary P with ``conj(right) = right P``, if the system is real."""
        values, right, left, weights = self.eigenvalues, self.right, self.left, self.weights
        mirrored = np.where(self._at_nyquist(), values, values.conj())
        partners = np.isclose(values[:, None], mirrored, rtol=1e-12, atol=0)
        change = np.where(partners, (right.T @ right).conj(), 0)
        is_real = np.allclose(partners @ weights, (values[:, None] == values) @ weights) and all(
            np.abs(side @ change - side.conj()).max() <= 1e-9 * np.abs(side).max()
            for side in (right, left)
        )
        return change if is_real else None

    def _at_nyquist(self) -> Array:
        """Marks the negative multipliers."""
        return self.eigenvalues.imag == np.pi / self._operators.dts()

    def _atoms(self) -> Atoms:
        return Atoms(*self._operators.atoms())

    def _projector(self) -> Array:
        """The (rank, dim) map to the coordinates along the modes.

        Unlike ``left.conj().T`` it also undoes the rounding between different modes, which nearly
        parallel ones, as in the fit of a trend, would amplify.
        """
        adjoint = self._operators.left().conj()
        try:
            return np.linalg.solve(adjoint @ self.right, adjoint)
        except np.linalg.LinAlgError:
            raise ValueError("left and right are not dual, so they define no operator") from None

    def to_generator(self) -> Array:
        """The (dim, dim) matrix G with these modes and zero elsewhere, real if the system is."""
        generator = (self.right * self.eigenvalues) @ self._projector()
        is_real = np.abs(generator.imag).max() <= 1e-9 * np.abs(generator.real).max()
        return generator.real.copy() if is_real else generator

    def forecast(self, history: ArrayLike, steps: int) -> Array:
        """The (steps, channels) samples that follow `history`, (time, channels) at this `dt`.

        A linear fit needs one window of history. A fit with features needs enough to learn how its
        modes show in the channels, such as the series it was fitted on.
        """
        from sgot._estimation.prediction import forecast

        return forecast(self, history, _checks.count("steps", steps))

    def prediction_error(self, trajectory: ArrayLike) -> float:
        """The root-mean-square error of predicting each sample from those before it, as a share
        of the samples' own: 0 is perfect, and 1 no better than predicting zero."""
        from sgot._estimation.prediction import prediction_error

        return prediction_error(self, trajectory)

    def __repr__(self) -> str:
        name = "" if self.name is None else f"{self.name!r}, "
        columns = {"frequency": self.frequencies, "decay": self.decay_rates, "mass": self.weights}
        header = f"Spectrum({name}rank={self.rank}, dim={self.dim}, dt={self.dt})"
        return f"{header}\n{format_table(columns, _MODES_SHOWN)}"


class Spectra(Packed):
    """An immutable sequence of spectra of one dimension, packed for the core.

    An integer index gives a `Spectrum`. A slice, a list of indices or a mask gives a `Spectra` that
    shares this one's memory. `names` labels the items.
    """

    __slots__ = ()

    def __init__(self, spectra: Iterable[Spectrum], *, names: Iterable[str] | None = None) -> None:
        source = as_collection("spectra", spectra)
        self._hold(source._operators, source._recipe, source._names if names is None else names)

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
    def ranks(self) -> Array:
        """(n,) the rank of each item."""
        return self._operators.ranks()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file at exactly `path`, replacing any old file only once it is whole."""
        _storage.write(path, self._to_arrays(), self._recipe)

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
        return kind._of(self._operators.take(chosen), self._recipe, names)

    def __repr__(self) -> str:
        if len(self) == 0:
            return "Spectra(empty)"
        least, most = self.ranks.min(), self.ranks.max()
        rank = f"rank {least}" if least == most else f"ranks {least} to {most}"
        fitted = "" if self._recipe is None else f", {self._recipe.describe()}"
        return f"Spectra({len(self):,} systems, {rank}, dim={self.dim}, dt={self.dt}{fitted})"


Collection = Spectra | Spectrum | Iterable[Spectrum]


def as_spectrum(name: str, value: object) -> Spectrum:
    if not isinstance(value, Spectrum):
        raise TypeError(
            f"{name} must be a Spectrum, not {type(value).__name__}; make one with sgot.fit, "
            "Spectrum.from_matrix or Spectrum(eigenvalues, right=..., left=...)"
        )
    return value


def as_collection(name: str, value: object) -> Spectra:
    """A `Spectra` from itself, one `Spectrum` or an iterable of them."""
    if isinstance(value, Spectra):
        return value
    if isinstance(value, Spectrum):
        return Spectra._of(value._operators, value._recipe, value._names)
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
            recipe = common_recipe(recipe_holder, recipe, label, item._recipe)
            recipe_holder = label if recipe is item._recipe else recipe_holder
    names = None
    if any(item._names for item in items):
        names = [str(index) if item.name is None else item.name for index, item in enumerate(items)]
    return Spectra._of(core.join([item._operators for item in items]), recipe, names)


def require_comparable(first_name: str, first: Packed, second_name: str, second: Packed) -> None:
    if first._recipe is not second._recipe:
        common_recipe(first_name, first._recipe, second_name, second._recipe)
    if first._dim != second._dim and first._dim and second._dim:
        raise ValueError(
            f"{first_name} has dimension {first._dim}, but {second_name} has dimension "
            f"{second._dim}"
        )


def load(path: str | os.PathLike[str]) -> Spectra:
    """Read what `Spectra.save` wrote. Nothing in the file is unpickled or run."""
    with _storage.reading(path) as (arrays, recipe):
        return Spectra._from_arrays(arrays, recipe)
