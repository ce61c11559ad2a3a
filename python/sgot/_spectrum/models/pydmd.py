"""PyDMD's models, in the coordinates of the data that the user gave."""

from typing import Any

import numpy as np

from sgot._spectrum.models.inspection import fitted, lineage, unsupported
from sgot._spectrum.models.operators import from_modes
from sgot._support.aliases import Array

# Preprocessing after which a state is still the user's channels, or delays of them oldest first.
_KEEPS_COORDINATES = {"PrePostProcessing", "_HankelPrePostProcessing", "_ZeroMeanPrePostProcessing"}


def read_pydmd(model: Any, dt: float) -> Any:
    wrappers = []
    while "PrePostProcessingDMD" in lineage(model):
        wrappers.append(model)
        model = model.pre_post_processed_dmd
    kinds = lineage(model)
    if "DMDBase" not in kinds or kinds & {"MrDMD", "LANDO", "EDMD"}:
        raise unsupported(model, "which is not one linear operator on the state")
    if "HODMD" in kinds:
        raise unsupported(model, "whose modes are in coordinates of its own; use HankelDMD")
    values, modes, left = _eigensystem(model)
    for wrapper in reversed(wrappers):
        if (basis := _basis_of(wrapper)) is not None:
            modes = _for_each_delay(basis, modes)
            left = None if left is None else _for_each_delay(np.linalg.pinv(basis).conj().T, left)
    return from_modes(values, modes, dt, left=left, discrete=not kinds & {"BOPDMD", "VarProDMD"})


def _eigensystem(model: Any) -> tuple[Array, Array, Array | None]:
    """Eigenvalues, modes, and left vectors if the model has any."""
    if "OptDMD" not in lineage(model) or model.factorization != "svd":
        return fitted(model, "eigs"), fitted(model, "modes"), None
    # It has no eigenvalues, only the factors of its operator, outputs @ inputs^H.
    outputs, inputs = fitted(model, "modes"), model._input_space
    values, vectors = np.linalg.eig(inputs.conj().T @ outputs)
    return values, outputs @ vectors, inputs @ np.linalg.inv(vectors).conj().T


def _basis_of(wrapper: Any) -> Array | None:
    """The matrix that takes a projected snapshot back to the user's, if the wrapper projects."""
    step = type(wrapper._pre_post_processing).__name__
    if step in _KEEPS_COORDINATES:
        return None
    if step == "_RandomizedPrePostProcessing":
        return fitted(wrapper, "_pre_processing_output").conj().T
    if step == "_SvdProjectionPrePostProcessing":
        # PyDMD transposes even a complex basis without conjugating it.
        basis = fitted(wrapper, "_pre_processing_output")
        return basis @ np.linalg.inv(basis.T @ basis)
    raise unsupported(
        wrapper, f"whose step {step} may change the coordinates; apply it to the data yourself"
    )


def _for_each_delay(matrix: Array, vectors: Array) -> Array:
    """Columns may stack several delays of what the matrix acts on."""
    rank = vectors.shape[1]
    return (matrix @ vectors.reshape(-1, matrix.shape[1], rank)).reshape(-1, rank)
