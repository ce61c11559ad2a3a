"""`Spectrum`: one operator, validated and packed."""

import contextlib
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sgot._native.packing import pack
from sgot._spectrum.decomposition import decompose
from sgot._spectrum.packed import Packed
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.tables import format_table

_MODES_SHOWN = 20


class Atoms(NamedTuple):
    eigenvalues: Array
    masses: Array
    multiplicities: Array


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
        return cls._of(decompose("A", A, checks.positive("dt", dt), rank, 1, batched=False))

    @classmethod
    def from_generator(cls, G: ArrayLike, *, rank: int | None = None) -> Self:
        """The spectrum of ``dx/dt = G x``. See `from_matrix` for `rank`."""
        return cls._of(decompose("G", G, None, rank, 1, batched=False))

    @classmethod
    def from_model(cls, model: object, *, dt: float) -> Self:
        """The spectrum of a fitted PyDMD, kooplearn, deeptime or pykoop model.

        `dt` is the time between the snapshots that the model maps onto each other.
        """
        from sgot._spectrum.models import convert

        return cls._of(convert(model, checks.positive("dt", dt)))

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

        It takes only their span from the left vectors. Nearly parallel modes, as in the fit of a
        trend, would otherwise amplify rounding by the square of their condition.
        """
        span, triangle = np.linalg.qr(self._operators.left().T)
        if np.abs(triangle.diagonal()).min() > 1e-15:
            with contextlib.suppress(np.linalg.LinAlgError):
                return np.linalg.solve(span.conj().T @ self.right, span.conj().T)
        raise ValueError("left and right are not dual, so they define no operator")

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
        from sgot._spectrum.forecasting import forecast

        return forecast(self, history, checks.count("steps", steps))

    def prediction_error(self, trajectory: ArrayLike) -> float:
        """The root-mean-square error of predicting each sample from those before it, as a share
        of the samples' own: 0 is perfect, and 1 no better than predicting zero."""
        from sgot._spectrum.forecasting import prediction_error

        return prediction_error(self, trajectory)

    def __repr__(self) -> str:
        name = "" if self.name is None else f"{self.name!r}, "
        columns = {"frequency": self.frequencies, "decay": self.decay_rates, "mass": self.weights}
        header = f"Spectrum({name}rank={self.rank}, dim={self.dim}, dt={self.dt})"
        return f"{header}\n{format_table(columns, _MODES_SHOWN)}"


def as_spectrum(name: str, value: object) -> Spectrum:
    if not isinstance(value, Spectrum):
        raise TypeError(
            f"{name} must be a Spectrum, not {type(value).__name__}; make one with sgot.fit, "
            "Spectrum.from_matrix or Spectrum(eigenvalues, right=..., left=...)"
        )
    return value
