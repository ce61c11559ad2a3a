"""`distance`, and its place in PyTorch's graph."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import torch
from torch.autograd.function import once_differentiable

from sgot._distance.options import Options, metric_between
from sgot._distance.plans import optimal_plans
from sgot._distance.sides import as_sides
from sgot._spectrum.packed import Packed
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot.torch._arguments import Argument, Links, is_matrix, read_argument

System = torch.Tensor | Array | Spectrum | Spectra | tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def distance(
    a: System,
    b: System,
    *,
    dt: float | None = None,
    generator: bool = False,
    check: bool = True,
    **options: Unpack[Options],
) -> torch.Tensor:
    """`sgot.distance` with gradients for every tensor that it is given.

    The work is done on the CPU in double precision, and the result has the device and precision of
    the tensors. Where the distance has a kink, as at zero, the gradient is a finite subgradient.

    To train a matrix, pass ``eta=1``, so that only its eigenvalues count. The term for the vectors
    is nearly flat until they are close, and at the default `eta` descent mostly stalls. Start near
    the identity, or train a generator: a negative eigenvalue cannot cross zero, and a random
    matrix, such as the weights of a new `torch.nn.RNN`, often has one.

    At a matrix with a repeated eigenvalue, such as ``0.9 I``, the distance jumps. The gradient is
    then finite, and a step against it splits that eigenvalue towards those it is matched with.
    Equal eigenvalues in a tuple get equal gradients, so initialise them apart.

    Parameters
    ----------
    a, b : matrix, Spectrum, Spectra or (eigenvalues, right, left)
        A matrix is a (..., dim, dim) tensor or array, as for `Spectrum.from_matrix`. A tuple holds
        real or complex tensors of shapes (..., rank), (..., dim, rank) and (..., dim, rank), as for
        `Spectrum`. A `Spectra` has one leading axis. The leading axes of `a` and `b` are broadcast.
    dt : float, optional
        The time step of matrices and tuples, which sets the default `eta`. By default it is that of
        a spectrum on the other side, or else 1 if a side is a matrix.
    generator : bool
        Whether a matrix is the G of ``dx/dt = G x``, and not the A of ``x[t + dt] = A x[t]``.
    check : bool
        Whether to refuse left vectors that are not dual to the right ones. Turn it off where an
        optimiser moves the two sides separately, or `torch.autograd.gradcheck` takes large steps.
    **options
        See `sgot.Options`. With ``eta=1`` the dimensions may differ.

    Returns
    -------
    Tensor with the leading axes.

    Examples
    --------
    >>> weights = (0.9 * torch.eye(4)).requires_grad_()
    >>> target = Spectrum.from_matrix([[0.8, -0.5], [0.5, 0.8]], dt=1)
    >>> optimiser = torch.optim.Adam([weights], lr=0.01)
    >>> for _ in range(200):
    ...     optimiser.zero_grad()
    ...     loss = distance(weights, target, eta=1)
    ...     loss.backward()
    ...     optimiser.step()
    >>> loss.item() < 0.01
    True
    """
    step = _default_step(a, b, generator) if dt is None else checks.positive("dt", dt)
    first, second = (
        read_argument(name, value, step, generator=generator, check=check)
        for name, value in (("a", a), ("b", b))
    )
    return _Distance.apply(first, second, options, *first.tensors, *second.tensors)


def _default_step(a: object, b: object, generator: bool) -> float | None:
    has_transition = not generator and (is_matrix(a) or is_matrix(b))
    for name, side in ("a", a), ("b", b):
        if isinstance(side, Packed):
            if side.dt is None and has_transition:
                raise ValueError(
                    f"{name} has no one time step for the matrix to share; pass dt= and eta=, or "
                    "generator=True if the matrix is that of dx/dt = G x"
                )
            return side.dt
    return 1.0 if has_transition else None


class _Distance(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, a: Argument, b: Argument, options: Mapping[str, Any], *tensors: torch.Tensor
    ) -> torch.Tensor:
        try:
            batch = np.broadcast_shapes(a.batch, b.batch)
        except ValueError:
            raise ValueError(
                f"a has the leading axes {a.batch} and b has {b.batch}, which do not broadcast"
            ) from None
        if 0 in batch:
            raise ValueError("the batch is empty")
        x, y = as_sides("a", a.spectra, "b", b.spectra, options)
        metric = metric_between("a", x, "b", y, options)
        ours, theirs = a.items(batch), b.items(batch)
        plans = optimal_plans(x._operators.take(ours), y._operators.take(theirs), metric)
        plans.ends[:, 0], plans.ends[:, 2] = ours[plans.pairs], theirs[plans.pairs]
        ctx.arguments, ctx.compared, ctx.metric, ctx.plans = (a, b), (x, y), metric, plans
        ctx.save_for_backward(*tensors)
        is_single = tensors and all(tensor.real.dtype != torch.float64 for tensor in tensors)
        return torch.tensor(
            plans.distances.reshape(batch),
            dtype=torch.float32 if is_single else torch.float64,
            device=tensors[0].device if tensors else None,
        )

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (x, y), plans, saved = ctx.compared, ctx.plans, iter(ctx.saved_tensors)
        scales = plans.distances[plans.pairs]
        masses = plans.masses * upstream.numpy(force=True).ravel()[plans.pairs]
        links = Links(x, y, ctx.metric, plans.ends, masses, scales)
        results: list[torch.Tensor | None] = []
        for argument, own in zip(ctx.arguments, (links, links.reversed()), strict=True):
            tensors = [next(saved) for _ in argument.tensors]
            if not any(tensor.requires_grad for tensor in tensors):
                results += [None] * len(tensors)
                continue
            for gradient, tensor in zip(argument.gradients(own), tensors, strict=True):
                gradient = gradient if tensor.is_complex() else gradient.real
                results.append(torch.tensor(gradient).to(tensor).reshape_as(tensor))
        return None, None, None, *results
