"""What `Spectrum` and `Spectra` share, and what makes two of them comparable."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from sgot._native.packing import pack_modes
from sgot._spectrum import storage
from sgot._spectrum.findings import check_findings
from sgot._spectrum.recipe import EIGENVALUE_REMEDY, Recipe, common_recipe, require_same_alignment
from sgot._support import checks
from sgot._support.aliases import Array

# Time steps this close are one time step.
DT_TOLERANCE = 1e-6


class Packed:
    """Operators held by the core, and how they were fitted."""

    __slots__ = ("_dim", "_dt_range", "_names", "_operators", "_recipe", "_starts")

    def _hold(
        self,
        operators: Any,
        recipe: Recipe | None = None,
        names: Iterable[object] | None = None,
        starts: Array | None = None,
    ) -> Self:
        self._operators = operators
        self._recipe = recipe
        self._dim: int = operators.dim()
        self._dt_range: tuple[float, float] = operators.dt_range()  # 0 stands for unknown
        self._names = None if names is None else checks.names(names, len(operators))
        self._starts = starts
        return self

    @classmethod
    def _of(
        cls,
        operators: Any,
        recipe: Recipe | None = None,
        names: Iterable[object] | None = None,
        starts: Array | None = None,
    ) -> Self:
        return cls.__new__(cls)._hold(operators, recipe, names, starts)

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
        if (sizes := held.findings_sizes()).any():
            arrays |= {"findings": held.findings(), "findings_sizes": sizes}
        if self._starts is not None:
            arrays["starts"] = self._starts
        return arrays if self._names is None else arrays | storage.encode_names(self._names)

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, Array], recipe: Recipe | None) -> Self:
        findings = None
        if "findings" in arrays or "findings_sizes" in arrays:
            findings = arrays["findings"], arrays["findings_sizes"]
            check_findings(*findings, arrays["ranks"])
        modes = arrays["eigenvalues"], arrays["right"], arrays["left"], arrays["weights"]
        operators = pack_modes(*modes, arrays["ranks"], arrays["dt"], findings)
        return cls._of(
            operators, recipe, storage.decode_names(arrays), storage.decode_starts(arrays)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_arrays, (self._to_arrays(), self._recipe)


def require_comparable(first_name: str, first: Packed, second_name: str, second: Packed) -> None:
    if first._recipe is not second._recipe and first._dim and second._dim:
        require_same_alignment(first_name, first._recipe, second_name, second._recipe)
    if first._recipe is not second._recipe:
        common_recipe(first_name, first._recipe, second_name, second._recipe)
    if first._dim != second._dim and first._dim and second._dim:
        raise ValueError(
            f"{first_name} has dimension {first._dim}, but {second_name} has dimension "
            f"{second._dim}. {EIGENVALUE_REMEDY}"
        )
