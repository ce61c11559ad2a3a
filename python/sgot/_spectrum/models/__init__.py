"""Reads the operators that other libraries have fitted, each by its own convention."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sgot._spectrum.models.inspection import fitted, lineage, unsupported
from sgot._spectrum.models.operators import from_modes, from_regression
from sgot._spectrum.models.pydmd import read_pydmd
from sgot._spectrum.models.pykoop import read_pykoop


def convert(model: Any, dt: float) -> Any:
    """A core collection of one. The libraries are recognised by name, and never imported."""
    for ancestor in type(model).__mro__:
        if reader := _READERS.get(ancestor.__module__.partition(".")[0]):
            return reader(model, dt)
    raise TypeError(f"model must come from {', '.join(_READERS)}, not be {type(model).__name__}")


def _read_kooplearn(model: Any, dt: float) -> Any:
    if "Ridge" in lineage(model):
        return from_regression(fitted(model, "estimator_"), dt)
    if "KernelRidge" in lineage(model) and model.kernel == "linear":
        # It acts on observables, so its left eigenfunctions are our right vectors.
        basis = np.eye(fitted(model, "n_features_in_"))
        values, right, left = model.eig(eval_left_on=basis, eval_right_on=basis)
        return from_modes(values, right, dt, left=left.conj())
    raise unsupported(
        model, "whose eigenfunctions have no coordinates shared with other models; use features="
    )


def _read_deeptime(model: Any, dt: float) -> Any:
    if hasattr(model, "fetch_model"):
        if getattr(model, "operator", "koopman") != "koopman":
            raise unsupported(model, "fitted as a Perron-Frobenius operator, not a Koopman one")
        model = fitted(model, "model")
    if "DMDModel" in lineage(model):
        return from_modes(model.eigenvalues, model.modes.T, dt)
    if "EDMDModel" in lineage(model):
        return from_regression(model.operator, dt)
    raise unsupported(model, "but only deeptime's DMD and EDMD map a space to itself")


_READERS: dict[str, Callable[[Any, float], Any]] = {
    "pydmd": read_pydmd,
    "kooplearn": _read_kooplearn,
    "deeptime": _read_deeptime,
    "pykoop": read_pykoop,
}
