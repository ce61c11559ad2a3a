"""The distance as a differentiable loss for PyTorch."""

from typing import Any, Unpack

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from sgot._distance.options import Metric, Options, make_metric
from sgot._distance.plans import differentiate, optimal_plans
from sgot._native.packing import pack
from sgot._support import checks
from sgot._support.aliases import Array

__all__ = ["distance"]

System = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
_PARTS = ("eigenvalues", "right", "left")


def distance(
    a: System, b: System, *, dt: float | None = None, check: bool = True, **options: Unpack[Options]
) -> torch.Tensor:
    """`sgot.distance` between tensors, with gradients for all six.

    The work is done on the CPU in double precision, and the result has the device and precision of
    the input. Where the distance has a kink, as at zero, the gradient is a finite subgradient.
    Equal eigenvalues are one atom and get equal gradients, so initialise them apart.

    Parameters
    ----------
    a, b : (eigenvalues, right, left)
        Real or complex tensors of shapes (..., rank), (..., dim, rank) and (..., dim, rank), as for
        `Spectrum`. The leading axes of `a` and `b` are broadcast.
    dt : float, optional
        The systems' time step, which sets the default `eta`.
    check : bool
        Whether to refuse left vectors that are not dual to the right ones. Turn it off where an
        optimiser moves the two sides separately, or `torch.autograd.gradcheck` takes large steps.
    **options
        See `sgot.Options`.
    """
    for name, system in ("a", a), ("b", b):
        is_triple = isinstance(system, tuple | list) and len(system) == 3
        if not is_triple or not all(isinstance(part, torch.Tensor) for part in system):
            raise TypeError(f"{name} must be a tuple of three tensors: (eigenvalues, right, left)")
    step = 0.0 if dt is None else checks.positive("dt", dt)
    return _Distance.apply(make_metric(options, step, step), dt, check, *a, *b)


class _Side:
    """One argument, packed, with its batch axes flattened."""

    def __init__(self, name: str, tensors: Any, dt: float | None, check: bool) -> None:
        arrays = [tensor.numpy(force=True) for tensor in tensors]
        self.batch = arrays[0].shape[:-1]
        if any(array.shape[:-2] != self.batch for array in arrays[1:]):
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise ValueError(f"{name} has shapes {shapes}, whose batch axes differ")
        if self.batch:
            arrays = [array.reshape(-1, *array.shape[len(self.batch) :]) for array in arrays]
        aliases = {part: f"{name}'s {part}" for part in _PARTS}
        values, right, left = arrays
        self.packed = pack(
            values, right, left, None, dt, batched=bool(self.batch), check=check, aliases=aliases
        )
        self.right, self.left = (side.reshape(-1, *side.shape[-2:]) for side in (right, left))

    def items(self, batch: tuple[int, ...]) -> Array:
        return np.broadcast_to(np.arange(len(self.packed)).reshape(self.batch), batch).ravel()


class _Distance(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, metric: Metric, dt: float | None, check: bool, *tensors: torch.Tensor
    ) -> torch.Tensor:
        a, b = ctx.sides = _Side("a", tensors[:3], dt, check), _Side("b", tensors[3:], dt, check)
        if a.right.shape[1] != b.right.shape[1]:
            raise ValueError(f"a has dimension {a.right.shape[1]}, but b has {b.right.shape[1]}")
        batch = np.broadcast_shapes(a.batch, b.batch)
        if 0 in batch:
            raise ValueError("the batch is empty")
        ours, theirs = a.items(batch), b.items(batch)
        plans = optimal_plans(a.packed.take(ours), b.packed.take(theirs), metric)
        plans.ends[:, 0], plans.ends[:, 2] = ours[plans.pairs], theirs[plans.pairs]
        ctx.metric, ctx.plans = metric, plans
        ctx.save_for_backward(*tensors)
        is_single = all(tensor.real.dtype != torch.float64 for tensor in tensors)
        kind = torch.float32 if is_single else torch.float64
        return torch.tensor(plans.distances.reshape(batch), dtype=kind, device=tensors[0].device)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        plans, (a, b), tensors = ctx.plans, ctx.sides, ctx.saved_tensors
        scales = plans.distances[plans.pairs]
        masses = plans.masses * upstream.numpy(force=True).ravel()[plans.pairs]
        gradients: list[Array] = []
        for ours, theirs, ends in (a, b, plans.ends), (b, a, np.roll(plans.ends, 2, axis=1)):
            gradients += differentiate(
                ours.packed, ours.right, ours.left, theirs.packed, ctx.metric, ends, masses, scales
            )[1:]
        results = (
            torch.tensor(gradient if tensor.is_complex() else gradient.real)
            .to(tensor)
            .reshape_as(tensor)
            for gradient, tensor in zip(gradients, tensors, strict=True)
        )
        return None, None, None, *results
