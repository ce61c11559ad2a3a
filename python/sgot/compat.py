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
# Times the largest finite cost, this outweighs any detour even for a mass of one epsilon.
_PROHIBITIVE = 1e30
_SOURCE = {"eigenvalues": "Ds", "right": "Rs", "left": "Ls", "weights": "Ws"}
_TARGET = {"eigenvalues": "Dt", "right": "Rt", "left": "Lt", "weights": "Wt"}


def eigenvalue_cost_matrix(
    Ds: Any, Dt: Any, q: float = 1, eigen_scaling: Any = None, nx: Any = None
) -> Any:
    """The (len(Ds), len(Dt)) matrix ``|Ds[i] - Dt[j]|^q``, after scaling the two parts."""
    source, target = (np.ones((1, *np.shape(values)[:1]), np.float32) for values in (Ds, Dt))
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
    in columns. `eps` is the floor of the squared cosine in the Martin metric; with 0, orthogonal
    modes cost infinity. The result is in single precision if all six arrays are.
    """
    metric = _metric(eta, p, q, grassmann_metric, eigen_scaling, eps)
    sides = _pack_sides((Ds, Rs, Ls, None), (Dt, Rt, Lt, None))
    return _like((Ds, Rs, Ls, Dt, Rt, Lt), atom_costs(*sides, metric)[0, 0], nx)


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

    `Ws` and `Wt` are the atoms' masses, equal by default. NumPy arrays give a float.
    """
    metric = _metric(eta, p, q, grassmann_metric, eigen_scaling, eps)
    exponent = metric.q / (2 * checks.positive("r", r))
    sides = _pack_sides((Ds, Rs, Ls, Ws), (Dt, Rt, Lt, Wt))
    if metric.grassmann == "martin" and metric.martin_floor == 0:
        distance = _distance_around_infinities(*sides, metric)
    else:
        distance = core.distance(*sides, compiled(metric), transport.distances, True)
    value = np.float64(distance) ** exponent
    if not _is_tensor(Ds):
        return float(value)
    return _like((Ws,) if _is_tensor(Ws) else (Ds, Rs, Ls, Dt, Rt, Lt), value, nx)


def _distance_around_infinities(source: Any, target: Any, metric: Metric) -> float:
    """The solvers need finite costs. This is infinite only if every plan meets an infinite one."""
    costs = atom_costs(source, target, metric)[0, 0].ravel()
    barred = np.isinf(costs)
    costs[barred] = _PROHIBITIVE * (costs[~barred].max(initial=0) or 1)
    masses = source.atoms()[1], target.atoms()[1]
    batch = transport.Batch(costs, *masses, source.atom_counts(), target.atom_counts())
    (total,), flows = transport.solve(batch, 1.0)
    return np.inf if flows[barred].any() else total ** (1 / metric.p)


def _metric(eta: Any, p: Any, q: Any, grassmann: Any, scaling: Any, eps: Any) -> Metric:
    q = checks.at_least("q", q, _SMALLEST_Q)
    return Metric(
        (blend_of(_to_numpy(eta), q),),
        q * checks.positive("p", p) / 2,
        q,
        check_grassmann("grassmann_metric", grassmann),
        check_scaling(_to_numpy(scaling)),
        martin_floor=checks.at_least("eps", eps, 0),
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


def _is_single(array: Any) -> bool:
    return np.asarray(_to_numpy(array)).dtype.char in "efF"


def _like(arrays: tuple[Any, ...], result: Any, nx: Any) -> Any:
    """The result as POT's arithmetic on these arrays leaves it: of their kind and finest dtype."""
    if not _is_tensor(arrays[0]):
        return result.astype(np.float32) if all(map(_is_single, arrays)) else result
    from ot.backend import get_backend

    finest = min(filter(_is_tensor, arrays), key=_is_single)
    nx = nx or get_backend(finest)
    return nx.from_numpy(np.asarray(result), type_as=nx.real(finest * 1.0))
