"""The forms in which a system can be given, each with the gradient by its tensors."""

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from sgot._distance.matrix_gradient import by_matrix, splitting
from sgot._distance.options import Metric, compiled
from sgot._distance.plans import Gradient, differentiate
from sgot._native.core import core
from sgot._native.packing import pack, pack_modes
from sgot._spectrum.decomposition import decompose
from sgot._spectrum.packed import Packed
from sgot._spectrum.spectra import Spectra, as_collection
from sgot._support.aliases import Array

_PARTS = ("eigenvalues", "right", "left")


class Links(NamedTuple):
    """Those of the optimal plans, from our side. The spectra have no vectors if none compare."""

    ours: Spectra
    theirs: Spectra
    metric: Metric
    ends: Array
    masses: Array
    scales: Array

    def reversed(self) -> "Links":
        return self._replace(ours=self.theirs, theirs=self.ours, ends=np.roll(self.ends, 2, axis=1))

    def where(self, chosen: Array) -> "Links":
        ends, masses, scales = self.ends[chosen], self.masses[chosen], self.scales[chosen]
        return self._replace(ends=ends, masses=masses, scales=scales)

    def of_item(self, item: int) -> "Links":
        own = self.where(self.ends[:, 0] == item)
        own.ends[:, 0] = 0
        return own._replace(ours=self.ours[[item]])

    def by_eigenvalues(self) -> Array:
        """The gradient by those of `ours`, end to end."""
        sides = self.ours._operators, self.theirs._operators
        return core.gradient(*sides, compiled(self.metric), self.ends, self.masses, self.scales)[1]

    def gradient(self, eigenvalues: Array, right: Array, left: Array) -> Gradient:
        """By the stacks of arrays that `ours` stands for."""
        if self.metric.blends[0][1] > 0:
            ours, theirs = self.ours._operators, self.theirs._operators
            return differentiate(
                ours, right, left, theirs, self.metric, self.ends, self.masses, self.scales
            )
        # The copies of a repeated eigenvalue may have become one mode, and share its gradient.
        by_values = np.zeros(eigenvalues.shape, complex)
        found = np.split(self.by_eigenvalues(), np.cumsum(self.ours.ranks)[:-1])
        for k, item in enumerate(self.ours):
            copies = eigenvalues[k][:, None] == item.eigenvalues
            by_values[k] = copies @ (found[k] / copies.sum(axis=0))
        return Gradient(np.empty(0), by_values, np.zeros(right.shape), np.zeros(left.shape))


class Argument:
    """Spectra with batch axes, which are flattened. As it stands, it is a constant."""

    tensors: Sequence[torch.Tensor] = ()

    def __init__(self, spectra: Spectra, batch: tuple[int, ...]) -> None:
        self.spectra, self.batch = spectra, batch

    def items(self, batch: tuple[int, ...]) -> Array:
        return np.broadcast_to(np.arange(len(self.spectra)).reshape(self.batch), batch).ravel()

    def gradients(self, links: Links) -> Sequence[Array]:
        return ()


class _Modes(Argument):
    def __init__(self, name: str, tensors: Any, dt: float | None, check: bool) -> None:
        self.tensors, arrays = tensors, [_as_array(tensor) for tensor in tensors]
        batch = arrays[0].shape[:-1]
        if any(array.shape[:-2] != batch for array in arrays[1:]):
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise ValueError(f"{name} has shapes {shapes}, whose batch axes differ")
        if batch:
            arrays = [array.reshape(-1, *array.shape[len(batch) :]) for array in arrays]
        aliases = {part: f"{name}'s {part}" for part in _PARTS}
        values, right, left = arrays
        packed = pack(
            values, right, left, None, dt, batched=bool(batch), check=check, aliases=aliases
        )
        super().__init__(Spectra._of(packed), batch)
        self.right, self.left = (side.reshape(-1, *side.shape[-2:]) for side in (right, left))

    def gradients(self, links: Links) -> Sequence[Array]:
        values = self.spectra._operators.eigenvalues().reshape(len(self.spectra), -1)
        return links.gradient(values, self.right, self.left)[1:]


class _Matrices(Argument):
    def __init__(self, name: str, matrices: Any, dt: float | None, generator: bool) -> None:
        if isinstance(matrices, torch.Tensor):
            self.tensors, matrices = [matrices], _as_array(matrices)
        self.step, batch = None if generator else dt, matrices.shape[:-2]
        if batch:
            matrices = matrices.reshape(-1, *matrices.shape[-2:])
        packed = None
        if matrices.dtype in (np.float32, np.complex64):
            # Training takes eigenvalues past each other, which single precision calls defective.
            with contextlib.suppress(ValueError):
                packed = decompose(name, matrices, self.step, None, 1, batched=bool(batch))
            matrices = matrices.astype(np.result_type(matrices, float))
        if packed is None:
            packed = decompose(name, matrices, self.step, None, 1, batched=bool(batch))
        if generator and dt is not None:
            modes = packed.eigenvalues(), packed.right(), packed.left()
            packed = pack_modes(*modes, None, packed.ranks(), np.full(len(packed), dt))
        super().__init__(Spectra._of(packed), batch)

    def gradients(self, links: Links) -> Sequence[Array]:
        return [np.array([self._gradient(k, links.of_item(k)) for k in range(len(self.spectra))])]

    def _gradient(self, index: int, links: Links) -> Array:
        item = self.spectra[index]
        values, right, left = item.eigenvalues, item.right, item.left
        found = links.gradient(values[None], right[None], left[None])
        by_values = np.diag(found.eigenvalues[0])
        atoms = item._atoms()
        for atom in np.flatnonzero(atoms.multiplicities > 1):
            if (copies := np.flatnonzero(values == atoms.eigenvalues[atom])).size == 0:
                continue  # the second half of a negative multiplier
            # What draws the other side to this atom draws the atom the opposite way.
            back = links.where(links.ends[:, 1] == atom).reversed()
            by_values[np.ix_(copies, copies)] += splitting(-back.by_eigenvalues(), len(copies))
        return by_matrix(values, right, left, self.step, by_values, found.right[0], found.left[0])


def _as_array(tensor: torch.Tensor) -> Array:
    is_half = tensor.dtype in (torch.float16, torch.bfloat16)
    return (tensor.float() if is_half else tensor).numpy(force=True)


def is_matrix(value: object) -> bool:
    return isinstance(value, torch.Tensor | np.ndarray)


def read_argument(
    name: str, value: Any, dt: float | None, *, generator: bool, check: bool
) -> Argument:
    if isinstance(value, Packed):
        batch = (len(value),) if isinstance(value, Spectra) else ()
        return Argument(as_collection(name, value), batch)
    if is_matrix(value):
        return _Matrices(name, value, dt, generator)
    is_triple = isinstance(value, tuple | list) and len(value) == 3
    if not is_triple or not all(isinstance(part, torch.Tensor) for part in value):
        raise TypeError(
            f"{name} must be a tuple of three tensors, (eigenvalues, right, left), or a matrix as "
            "a tensor or array, or a Spectrum or Spectra"
        )
    return _Modes(name, value, dt, check)
