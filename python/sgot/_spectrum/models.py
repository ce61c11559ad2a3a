"""Reads the operators that other libraries have fitted, each by its own convention."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sgot._native.packing import pack
from sgot._spectrum.decomposition import decompose
from sgot._support.aliases import Array


def convert(model: Any, dt: float) -> Any:
    """A core collection of one. The libraries are recognised by name, and never imported."""
    for ancestor in type(model).__mro__:
        if reader := _READERS.get(ancestor.__module__.partition(".")[0]):
            return reader(model, dt)
    raise TypeError(f"model must come from {', '.join(_READERS)}, not be {type(model).__name__}")


def _lineage(model: object) -> set[str]:
    return {ancestor.__name__ for ancestor in type(model).__mro__}


def _unsupported(model: object, reason: str) -> TypeError:
    return TypeError(f"model is a {type(model).__name__}, {reason}")


def _fitted(model: object, attribute: str) -> Any:
    try:
        value = getattr(model, attribute)
    except (AttributeError, ValueError, RuntimeError):
        value = None
    if value is None:
        raise ValueError(f"model has no {attribute}; fit it first")
    return value


def _from_regression(coefficients: Array, dt: float) -> Any:
    """From the B of ``Y = X B``, which acts on rows."""
    return decompose("model", coefficients.T, dt, None, 1, batched=False)


def _from_modes(
    values: Array, modes: Array, dt: float, *, left: Array | None = None, discrete: bool = True
) -> Any:
    """A library without left vectors predicts with the pseudo-inverse, which is the dual basis."""
    if discrete:
        kept = np.abs(values) > 1e-14 * np.abs(values).max()
        values = np.log(values[kept].astype(complex)) / dt
        modes, left = modes[:, kept], None if left is None else left[:, kept]
    aliases = {"eigenvalues": "model's eigenvalues", "right": "model's modes"}
    return pack(values, modes, left, None, dt, batched=False, check=False, aliases=aliases)


def _read_pydmd(model: Any, dt: float) -> Any:
    model = getattr(model, "_dmd", model)  # PyDMD's preprocessing wraps the model
    lineage = _lineage(model)
    if "DMDBase" not in lineage or lineage & {"MrDMD", "LANDO", "EDMD"}:
        raise _unsupported(model, "which is not one linear operator on the state")
    if "HODMD" in lineage:
        raise _unsupported(model, "whose modes are in coordinates of its own; use HankelDMD")
    values, modes = _fitted(model, "eigs"), _fitted(model, "modes")
    return _from_modes(values, modes, dt, discrete=not lineage & {"BOPDMD", "VarProDMD"})


def _read_kooplearn(model: Any, dt: float) -> Any:
    if "Ridge" in _lineage(model):
        return _from_regression(_fitted(model, "estimator_"), dt)
    if "KernelRidge" in _lineage(model) and model.kernel == "linear":
        # It acts on observables, so its left eigenfunctions are our right vectors.
        basis = np.eye(_fitted(model, "n_features_in_"))
        values, right, left = model.eig(eval_left_on=basis, eval_right_on=basis)
        return _from_modes(values, right, dt, left=left.conj())
    raise _unsupported(
        model, "whose eigenfunctions have no coordinates shared with other models; use features="
    )


def _read_deeptime(model: Any, dt: float) -> Any:
    if hasattr(model, "fetch_model"):
        if getattr(model, "operator", "koopman") != "koopman":
            raise _unsupported(model, "fitted as a Perron-Frobenius operator, not a Koopman one")
        model = _fitted(model, "model")
    if "DMDModel" in _lineage(model):
        return _from_modes(model.eigenvalues, model.modes.T, dt)
    if "EDMDModel" in _lineage(model):
        return _from_regression(model.operator, dt)
    raise _unsupported(model, "but only deeptime's DMD and EDMD map a space to itself")


def _read_pykoop(model: Any, dt: float) -> Any:
    is_pipeline = "KoopmanPipeline" in _lineage(model)
    coefficients = _fitted(_fitted(model, "regressor_") if is_pipeline else model, "coef_")
    order = np.arange(coefficients.shape[1])  # the rows past these belong to control inputs
    if is_pipeline and model.lifting_functions_:
        last = model.lifting_functions_[-1][1]
        if "DelayLiftingFn" in _lineage(last):  # newest delay first, where ours is last
            order = order.reshape(-1, last.n_states_in_)[::-1].ravel()
    return _from_regression(coefficients[np.ix_(order, order)], dt)


_READERS: dict[str, Callable[[Any, float], Any]] = {
    "pydmd": _read_pydmd,
    "kooplearn": _read_kooplearn,
    "deeptime": _read_deeptime,
    "pykoop": _read_pykoop,
}
