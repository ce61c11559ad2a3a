"""pykoop's models, where their lifted states mean the same from one fit to the next."""

import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from sgot._spectrum.models.inspection import fitted, lineage, unsupported
from sgot._spectrum.models.operators import from_regression
from sgot._support.aliases import Array

# Lifts that take nothing from the data but its shape.
_FIXED = {"AnglePreprocessor", "ConstantLiftingFn", "DelayLiftingFn", "PolynomialLiftingFn"}
# Lifts that keep the states they are given, and may append more.
_APPENDING = _FIXED | {"BilinearInputLiftingFn", "KernelApproxLiftingFn", "RbfLiftingFn"}


def read_pykoop(model: Any, dt: float) -> Any:
    is_pipeline = "KoopmanPipeline" in lineage(model)
    coefficients = fitted(fitted(model, "regressor_") if is_pipeline else model, "coef_")
    order: Array = np.arange(coefficients.shape[1])  # the rows past these belong to control inputs
    steps = list(_steps_on_states(model)) if is_pipeline else []
    for position, (name, step) in enumerate(steps, 1):
        if not _is_fixed(step):
            raise unsupported(
                model,
                f"whose step {name!r} ({type(step).__name__}) is fitted or random, so that each "
                "model has coordinates of its own; lift all the data with one fitted step, and "
                "fit the regressor on that",
            )
        if "DelayLiftingFn" in lineage(step):  # newest delay first, where ours is last
            if position < len(steps):
                raise unsupported(
                    model,
                    f"whose delays {name!r} are not its last step, so they cannot be put oldest "
                    "first; move them to the end",
                )
            order = order.reshape(-1, step.n_states_in_)[::-1].ravel()
    return from_regression(coefficients[np.ix_(order, order)], dt)


def _steps_on_states(pipeline: Any) -> Iterator[tuple[str, Any]]:
    """The named lifts that change the states, in order, through any nested pipelines."""
    is_split = "SplitPipeline" in lineage(pipeline)
    for name, step in (
        pipeline.lifting_functions_state_ if is_split else pipeline.lifting_functions_
    ):
        if lineage(step) & {"KoopmanPipeline", "SplitPipeline"}:
            yield from _steps_on_states(step)
        elif not lineage(step) & _APPENDING or step.n_states_out_ != step.n_states_in_:
            yield name, step


def _is_fixed(step: Any) -> bool:
    kinds = lineage(step)
    if "RbfLiftingFn" in kinds:
        return "DataCenters" in lineage(step.centers_) and step.centers_.centers is not None
    if "KernelApproxLiftingFn" in kinds:
        features = step.kernel_approx_
        is_seeded = isinstance(getattr(features, "random_state", None), numbers.Integral)
        return "RandomFourierKernelApprox" in lineage(features) and is_seeded
    if "SkLearnLiftingFn" in kinds:
        return "FunctionTransformer" in lineage(step.transformer_)
    return bool(kinds & _FIXED)
