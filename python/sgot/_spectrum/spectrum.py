"""`Spectrum`: one operator, validated and packed."""

import contextlib
import dataclasses
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sgot._native.packing import pack
from sgot._spectrum import forecasting
from sgot._spectrum.decomposition import decompose
from sgot._spectrum.findings import Findings, Report
from sgot._spectrum.mode_table import ModeTable
from sgot._spectrum.packed import Packed
from sgot._spectrum.shapes import Motion, measure_motion
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.tables import format_table

_MODES_SHOWN = 20
_LARGEST_DEFAULT_DMD_RANK = 8
_REGRESSED = "The record shows no stationary system, so these modes only describe its course."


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

        `dt` is the time between the snapshots that the model maps onto each other. A model whose
        coordinates cannot be put back into yours is refused. Three things do not show in a model:

        - PyDMD's `BOPDMD` and `VarProDMD` give eigenvalues per unit of the times that they were
          fitted on, and `dt` does not rescale them. Fit on times in the unit of `dt`, not on
          sample numbers.
        - The `fit` of a PyDMD preprocessor returns the inner model. Pass the preprocessor itself.
        - deeptime's `fetch_model()` forgets whether an `EDMD` was a Perron-Frobenius operator, and
          the result is read as a Koopman one. Pass the estimator, which is checked.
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
    def damping_ratios(self) -> Array:
        """(rank,) shares of critical damping: 0.02 is 2%, and a mode that grows has less than 0."""
        sizes = np.abs(self.eigenvalues)
        return self.decay_rates / np.where(sizes > 0, sizes, 1)

    @property
    def amplitudes(self) -> Array:
        """(rank,) sizes in each mode's largest channel, in that channel's unit; NaN if unknown.

        For a free decay it is the size of the envelope at the first sample. For a driven mode it is
        that of a steady one with the same power. Both halves of a pair have the whole amplitude.
        """
        return self._motion().amplitudes

    @property
    def mode_shapes(self) -> Array:
        """(channels, rank) complex shapes in the recorded units, each 1 in its largest channel."""
        self._require_coordinates("mode_shapes")
        if (shapes := self._motion().shapes) is None:
            raise ValueError("this spectrum's modes are known in its features only; see .right")
        return shapes

    @property
    def frequency_errors(self) -> Array:
        """(rank,) standard errors of `frequencies` after ``errors=True``, and otherwise NaN."""
        return self._errors().imag / (2 * np.pi)

    @property
    def decay_errors(self) -> Array:
        """(rank,) standard errors of `decay_rates` after ``errors=True``, and otherwise NaN."""
        return self._errors().real

    @property
    def report(self) -> Report | None:
        """How the fit went, or None if this spectrum does not come from one."""
        if (findings := self._findings()) is not None:
            band = None if self._recipe is None else self._recipe.band
            return dataclasses.replace(findings.report, band=band)
        if self._recipe is None or self._recipe.method != "dmd":
            return None
        is_limited = self.rank >= (self._recipe.rank or _LARGEST_DEFAULT_DMD_RANK)
        return Report("dmd", self.rank, "rank" if is_limited else None)

    def modes(self) -> ModeTable:
        """Frequency, period, damping, amplitude and shape: a row for each real mode or pair."""
        frequencies, decays, errors = self.frequencies, self.decay_rates, self._errors()
        shapes, amplitudes = self._motion()
        with np.errstate(divide="ignore", invalid="ignore"):
            facts = {
                "frequency": frequencies,
                "period": 1 / np.abs(frequencies),
                "damping_ratio": self.damping_ratios,
                "decay_rate": decays,
            }
            if not np.isnan(amplitudes).all():
                facts["amplitude"] = amplitudes
            if not np.isnan(errors).all():
                turns = self.eigenvalues.imag
                spread = np.abs(turns) * np.hypot(turns * errors.real, decays * errors.imag)
                facts["frequency_error"] = self.frequency_errors
                facts["damping_ratio_error"] = spread / np.abs(self.eigenvalues) ** 3
                facts["decay_error"] = errors.real
        rows = np.lexsort((decays, frequencies))
        rows = rows[~(self._is_paired() & (frequencies < 0))[rows]]
        report, notes = self.report, []
        if report is not None and not report.has_dynamics:
            rows, notes = rows[:0], [report._absence()]
        elif report is not None and report.method == "dmd" and self._findings() is not None:
            notes = [_REGRESSED]
        elif report is not None and report.limit_reached:
            notes = [f"The {report.limit} limits the number of modes."]
        shapes = np.empty((0, self.rank)) if shapes is None else shapes
        names = self._recipe.channel_names if self._recipe and len(shapes) else None
        facts = {name: values[rows] for name, values in facts.items()}
        return ModeTable(facts, shapes.T[rows], names or range(len(shapes)), notes)

    def _findings(self) -> Findings | None:
        flat = self._operators.findings()
        return Findings(flat) if len(flat) else None

    def _errors(self) -> Array:
        findings = self._findings()
        if findings is None or not findings.modes:
            return np.full(self.rank, complex(np.nan, np.nan))
        return findings.errors / self._operators.dts()

    def _is_aligned(self) -> bool:
        return self._recipe is None or self._recipe.aligned

    def _require_coordinates(self, purpose: str) -> None:
        if not self._is_aligned():
            raise ValueError(
                f"{purpose} needs the series' own channels, which a fit with aligned=False does "
                "not keep; use sgot.fit(series) on that one series"
            )

    def _motion(self) -> Motion:
        if not self._is_aligned():
            return Motion(None, np.full(self.rank, np.nan))
        return measure_motion(self.right, self._is_paired(), self._recipe, self._findings())

    def _is_paired(self) -> Array:
        """Marks the halves of a real system's conjugate pairs."""
        return (self.eigenvalues.imag != 0) & ~self._at_nyquist() & self.is_real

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

        For a driven system's filters, and after ``aligned=False``, only the diagonal of that
        product is 1. Vectors that are orthogonal to their own modes have no such scale, and keep
        unit length.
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
        self._require_coordinates("to_generator")
        generator = (self.right * self.eigenvalues) @ self._projector()
        is_real = np.abs(generator.imag).max() <= 1e-9 * np.abs(generator.real).max()
        return generator.real.copy() if is_real else generator

    def forecast(self, history: ArrayLike, steps: int) -> Array:
        """The (steps, channels) samples that follow `history`, (time, channels) at this `dt`.

        A linear fit needs one window of history, and gains from more. A fit with features needs
        enough to learn how its modes show in the channels, such as the series it was fitted on.
        After a fit with inputs, this is how the system moves once they stop.
        """
        self._require_coordinates("forecast")
        return forecasting.forecast(self, history, checks.count("steps", steps))

    def prediction_error(self, trajectory: ArrayLike) -> float:
        """The root-mean-square error of predicting each sample from those before it, as a share
        of the samples' own: 0 is perfect, and 1 no better than predicting zero."""
        self._require_coordinates("prediction_error")
        return forecasting.prediction_error(self, trajectory)

    def __repr__(self) -> str:
        name = "" if self.name is None else f"{self.name!r}, "
        columns = {"frequency": self.frequencies, "decay": self.decay_rates, "mass": self.weights}
        header = f"Spectrum({name}rank={self.rank}, dim={self.dim}, dt={self.dt})"
        if (report := self.report) is not None and not report.has_dynamics:
            return f"{header}\n{report}"
        return f"{header}\n{format_table(columns, _MODES_SHOWN)}"


def as_spectrum(name: str, value: object) -> Spectrum:
    if not isinstance(value, Spectrum):
        raise TypeError(
            f"{name} must be a Spectrum, not {type(value).__name__}; make one with sgot.fit, "
            "Spectrum.from_matrix or Spectrum(eigenvalues, right=..., left=...)"
        )
    return value
