"""The options of the distance, declared once for every function that takes them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from sgot._native.core import core
from sgot._spectrum.packed import DT_TOLERANCE, Packed, require_comparable
from sgot._support import checks

MARTIN_FLOOR = 1e-12
# By default, eigenvalues that differ by 1 / dt cost this share of orthogonal subspaces.
_DEFAULT_BALANCE = 0.05
GRASSMANN_METRICS: dict[str, Any] = dict(core.Grassmann.__members__)


class Options(TypedDict, total=False):
    """The keywords that define the distance.

    The ground cost between two atoms is ``c = (eta |lambda - lambda'|^q + (1 - eta) dG^q)^(1/q)``,
    and the distance is ``(min over plans P of sum P c^p)^(1/p)``.

    Attributes
    ----------
    eta : float from 0 to 1
        The weight of eigenvalues against subspaces. By default ``eta / (1 - eta) = (0.05 dt)^q``
        where the spectra share a time step, and 0.5 where none has one. `pairwise` and `paired`
        also take a sequence, and stack one result for each. At 1 the vectors do not count, so the
        spectra may differ in dimension and embedding, also within a list.
    p, q : float, at least 1
        Both are 1 by default.
    grassmann : {"chordal", "geodesic", "procrustes", "martin"}
        The distance dG between subspaces; chordal by default.
    eigen_scaling : (float, float)
        Factors for the real and imaginary parts of the eigenvalues.
    """

    eta: float | Sequence[float] | None
    p: float
    q: float
    grassmann: str
    eigen_scaling: tuple[float, float] | None


class Metric(NamedTuple):
    """Checked options. A blend is ``(eta^(1/q), (1 - eta)^(1/q))``, which cannot underflow."""

    blends: tuple[tuple[float, float], ...]
    p: float
    q: float
    grassmann: str
    eigen_scaling: tuple[float, float]
    stacked: bool = False  # eta was a sequence, so results have a leading axis for it
    martin_floor: float = MARTIN_FLOOR


@functools.lru_cache(maxsize=64)
def compiled(metric: Metric) -> Any:
    grassmann = GRASSMANN_METRICS[metric.grassmann]
    return core.Metric(
        metric.blends, metric.p, metric.q, grassmann, *metric.eigen_scaling, metric.martin_floor
    )


def blend_of(eta: object, q: float) -> tuple[float, float]:
    weight = checks.fraction("eta", eta)
    return weight ** (1 / q), (1 - weight) ** (1 / q)


def check_grassmann(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    if value not in GRASSMANN_METRICS:
        raise ValueError(f"{name} must be one of {', '.join(GRASSMANN_METRICS)}, not {value!r}")
    return value


def check_scaling(value: Any) -> tuple[float, float]:
    if value is None:
        return 1.0, 1.0
    if np.shape(value) != (2,):
        raise ValueError(f"eigen_scaling must be two numbers, not {value!r}")
    real, imaginary = (abs(checks.real_number("eigen_scaling", part)) for part in value)
    return real, imaginary


def _default_blend(least_dt: float, greatest_dt: float, q: float) -> tuple[float, float]:
    if greatest_dt == 0:
        return blend_of(0.5, q)
    if greatest_dt > least_dt * (1 + DT_TOLERANCE):
        raise ValueError(
            "eta has no default here, because it depends on the time step and the spectra do not "
            f"share one (dt runs from {least_dt or 'unknown'} to {greatest_dt}); pass eta "
            "(--eta on the command line)"
        )
    ratio = _DEFAULT_BALANCE * least_dt
    norm = max(ratio, 1) * (1 + min(ratio, 1 / ratio) ** q) ** (1 / q)
    return ratio / norm, 1 / norm


def make_metric(
    options: Mapping[str, Any], least_dt: float, greatest_dt: float, *, stack: bool = False
) -> Metric:
    """Checks the options for spectra with time steps in this range, 0 standing for unknown."""
    checks.keywords(options, Options)
    p = checks.at_least("p", options.get("p", 1.0), 1)
    q = checks.at_least("q", options.get("q", 1.0), 1)
    eta = options.get("eta")
    stacked = stack and eta is not None and np.ndim(eta) == 1
    if eta is None:
        blends: tuple[tuple[float, float], ...] = (_default_blend(least_dt, greatest_dt, q),)
    else:
        blends = tuple(blend_of(each, q) for each in eta) if stacked else (blend_of(eta, q),)
    if not blends:
        raise ValueError("eta is empty")
    grassmann = check_grassmann("grassmann", options.get("grassmann", "chordal"))
    return Metric(blends, p, q, grassmann, check_scaling(options.get("eigen_scaling")), stacked)


@functools.lru_cache(maxsize=64)
def _default_metric(least_dt: float, greatest_dt: float) -> Metric:
    return make_metric({}, least_dt, greatest_dt)


def metric_between(
    first_name: str,
    first: Packed,
    second_name: str,
    second: Packed,
    options: Mapping[str, Any],
    *,
    stack: bool = False,
) -> Metric:
    """The checked options for two sides, which must be comparable."""
    require_comparable(first_name, first, second_name, second)
    ours, theirs = first._dt_range, second._dt_range
    steps = min(ours[0], theirs[0]), max(ours[1], theirs[1])
    return make_metric(options, *steps, stack=stack) if options else _default_metric(*steps)


def uses_shortcuts(solver: object) -> bool:
    if solver not in ("auto", "pot"):
        raise ValueError(f"solver must be 'auto' or 'pot', not {solver!r}")
    return solver == "auto"
