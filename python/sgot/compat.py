"""The three public functions of ``ot.sgot``, with POT's signatures and values, on sgot's core.

POT's exponents differ from the paper's: its cost is ``c^(q p / 2)`` and it takes the root
``1 / (p r)``. It also treats every column as an atom of its own, and so do these functions. They
refuse input on which POT gives a wrong number, such as NaN or a zero vector.
"""

from typing import Any

import numpy as np

from sgot._distance import transport
from sgot._distance.batches import atom_costs
from sgot._distance.options import Metric, blend_of, check_grassmann, check_scaling, compiled
from sgot._native.core import core
from sgot._native.packing import pack
from sgot._support import checks

__all__ = ["eigenvalue_cost_matrix", "sgot_cost_matrix", "sgot_metric"]

# The core takes the power 1 / q of eta, which below this would underflow.
_SMALLEST_Q = 0.05
_SOURCE = {"eigenvalues": "Ds", "right": "Rs", "left": "Ls", "weights": "Ws"}
_TARGET = {"eigenvalues": "Dt", "right": "Rt", "left": "Lt", "weights": "Wt"}


def eigenvalue_cost_matrix(
    Ds: Any, Dt: Any, q: float = 1, eigen_scaling: Any = None, nx: Any = None
) -> Any:
    """The (len(Ds), len(Dt)) matrix ``|Ds[i] - Dt[j]|^q``, after scaling the two parts."""
    source, target = (np.ones((1, *np.shape(values)[:1])) for values in (Ds, Dt))
    return sgot_cost_matrix(
        Ds, source, source, Dt, target, target, eta=1.0, q=q, eigen_scaling=eigen_scaling, nx=nx
    )


def sgot_cost_matrix(
    Ds: Any,
    Rs: Any,
    Ls: Any,
    Dt: Any,
    Rt: Any,
    Lt: Any,
    eta: float = 0.5,
    p: float = 2,
    q: float = 1,
    grassmann_metric: str = "chordal",
    eigen_scaling: Any = None,
    nx: Any = None,
    eps: float = 1e-12,
) -> Any:
    """The (len(Ds), len(Dt)) matrix ``(eta |Ds[i] - Dt[j]|^q + (1 - eta) dG^q)^(p / 2)``.

    `Ds` and `Dt` are eigenvalues, and `Rs`, `Ls`, `Rt` and `Lt` hold their right and left vectors
    in columns. `eps` is the floor of the squared cosine in the Martin metric.
    """
    metric = _metric(eta, p, q, grassmann_metric, eigen_scaling, eps)
    sides = _pack_sides((Ds, Rs, Ls, None), (Dt, Rt, Lt, None))
    return _in_backend_of(Ds, atom_costs(*sides, metric)[0, 0], nx)


def sgot_metric(
    Ds: Any,
    Rs: Any,
    Ls: Any,
    Dt: Any,
    Rt: Any,
    Lt: Any,
    eta: float = 0.5,
    p: float = 2,
    q: float = 1,
    r: float = 2,
    grassmann_metric: str = "chordal",
    eigen_scaling: Any = None,
    Ws: Any = None,
    Wt: Any = None,
    nx: Any = None,
    eps: float = 1e-12,
) -> Any:
    """The optimal transport cost over `sgot_cost_matrix`, to the power ``1 / (p r)``.

    `Ws` and `Wt` are the atoms' masses, equal by default.
    """
    metric = _metric(eta, p, q, grassmann_metric, eigen_scaling, eps)
    exponent = metric.q / (2 * checks.positive("r", r))
    sides = _pack_sides((Ds, Rs, Ls, Ws), (Dt, Rt, Lt, Wt))
    distance = core.distance(*sides, compiled(metric), transport.distances, True)
    return _in_backend_of(Ds, np.float64(distance**exponent), nx)


def _metric(eta: Any, p: Any, q: Any, grassmann: Any, scaling: Any, eps: Any) -> Metric:
    q = checks.at_least("q", q, _SMALLEST_Q)
    return Metric(
        (blend_of(_to_numpy(eta), q),),
        q * checks.positive("p", p) / 2,
        q,
        check_grassmann("grassmann_metric", grassmann),
        check_scaling(_to_numpy(scaling)),
        martin_floor=checks.positive("eps", eps),
    )


def _pack_sides(source: tuple[Any, ...], target: tuple[Any, ...]) -> tuple[Any, Any]:
    first, second = _pack_side(source, _SOURCE), _pack_side(target, _TARGET)
    if first.dim() != second.dim():
        raise ValueError(f"Rs has dimension {first.dim()}, but Rt has dimension {second.dim()}")
    return first, second


def _pack_side(arrays: tuple[Any, ...], aliases: dict[str, str]) -> Any:
    values, right, left, weights = (
        arrays if type(arrays[0]) is np.ndarray else map(_to_numpy, arrays)
    )
    return pack(
        values, right, left, weights, None,
        batched=False, check=False, merge_repeated=False, aliases=aliases,
    )  # fmt: skip


def _is_tensor(value: object) -> bool:
    """Whether it is an array of one of POT's other backends."""
    return not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__")


def _to_numpy(value: Any) -> Any:
    if value is None or not _is_tensor(value):
        return value
    if getattr(value, "requires_grad", False):
        raise TypeError("sgot.compat computes no gradients; use sgot.torch.distance")
    from ot.backend import get_backend

    return get_backend(value).to_numpy(getattr(value, "resolve_conj", lambda: value)())


def _in_backend_of(model: Any, result: Any, nx: Any) -> Any:
    if not _is_tensor(model):
        return result
    from ot.backend import get_backend

    nx = nx or get_backend(model)
    return nx.from_numpy(np.asarray(result), type_as=nx.real(model * 1.0))
