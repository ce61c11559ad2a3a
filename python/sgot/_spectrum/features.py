"""Maps from delay vectors to features, for nonlinear systems."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sgot._support import checks
from sgot._support.aliases import Array


@dataclass(frozen=True)
class GaussianFeatures:
    """Random Fourier features of the kernel ``exp(-|z - z'|^2 / (2 bandwidth^2))``.

    By default the bandwidth is the total standard deviation of the collection's delay vectors.
    ``features="gaussian"`` stands for ``GaussianFeatures()``.
    """

    count: int = 400
    bandwidth: float | None = None
    random_state: int = 0


@dataclass(frozen=True)
class FourierMap:
    """``cos((z - centre) @ frequencies + phases)``. Unlike a user's map, it can be saved."""

    centre: Array
    frequencies: Array
    phases: Array

    def __call__(self, states: Array) -> Array:
        if states.shape[1] < len(self.centre):  # the map was drawn for complex states
            states = states.astype(complex)
        elif np.iscomplexobj(states):
            raise ValueError("a series is complex, but its Gaussian features are for real ones")
        angles = (_real_parts(states) - self.centre) @ self.frequencies + self.phases
        # Single precision is ten times faster, and its error far below the kernel's approximation.
        return np.cos(angles, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A fixed map, known by a signature so that it is recognised after saving or in another call.

    `function` is None for a user's map that was read from a file.
    """

    description: str
    signature: Array
    function: Callable[[Array], Any] | None

    @property
    def is_builtin(self) -> bool:
        return isinstance(self.function, FourierMap)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FeatureMap):
            return False
        # The signatures in files of format 1 end before the answers to the signed probes.
        shared = min(len(self.signature), len(other.signature))
        ours, theirs = self.signature[:shared], other.signature[:shared]
        return np.allclose(ours, theirs, rtol=1e-6, atol=0, equal_nan=True)

    def __call__(self, states: Array) -> Array:
        if self.function is None:
            raise ValueError(
                f"the feature map ({self.description}) is code, which files do not hold; pass the "
                "same fitted map as features= beside like="
            )
        return _apply(self.function, states)


def _real_parts(states: Array) -> Array:
    return np.hstack([states.real, states.imag]) if np.iscomplexobj(states) else states


def _apply(function: Callable[[Array], Any], states: Array) -> Array:
    result = function(states)
    values = checks.numeric_array(
        "the result of features", result.toarray() if hasattr(result, "toarray") else result
    )
    if values.ndim != 2 or len(values) != len(states) or values.shape[1] == 0:
        raise ValueError(
            f"features must map (states, dimension) to (states, features), but mapped "
            f"{states.shape} to {values.shape}"
        )
    return values


def fix_features(features: Any, sample: Array) -> FeatureMap:
    """The map that `features` stands for, fitted where it needs to be on a sample of states."""
    if isinstance(features, str):
        if features != "gaussian":
            raise ValueError(
                f"features must be 'gaussian', a transformer or a callable: {features!r}"
            )
        features = GaussianFeatures()
    if isinstance(features, GaussianFeatures):
        fourier = _draw_fourier_map(features, _real_parts(sample))
        signature = np.concatenate([fourier.centre, fourier.frequencies[0], fourier.phases])
        return FeatureMap(f"gaussian({len(fourier.phases)})", signature, fourier)

    learned: list[Any] = []
    if hasattr(features, "transform"):
        transformer = _fitted(features, sample)
        function, description = transformer.transform, type(transformer).__name__
        # A kernel map can answer every probe with zeros, but its landmarks tell it apart.
        arrays = (v for v in vars(transformer).values() if isinstance(v, np.ndarray))
        learned = [np.abs(array).sum() for array in arrays if array.dtype.kind == "f"]
    elif callable(features):
        function, description = features, getattr(features, "__name__", type(features).__name__)
    else:
        raise TypeError(
            "features must be 'gaussian', a transformer or a callable, "
            f"not {type(features).__name__}"
        )
    probes = np.outer([0.01, 1, 100], np.sqrt(np.linspace(0.1, 0.9, sample.shape[1])))
    with np.errstate(all="ignore"):
        answers = [_apply(function, probes).ravel(), np.array(learned)]
        # Maps such as abs and ReLU differ only on negative numbers, which others may refuse.
        signed = np.vstack([-probes, probes * np.cos(2 * np.arange(sample.shape[1]))])
        with contextlib.suppress(ValueError):
            answers.append(_apply(function, signed).ravel())
    return FeatureMap(description, np.concatenate(answers), function)


def _fitted(transformer: Any, sample: Array) -> Any:
    """A private copy, so that refitting the user's transformer later changes no spectrum."""
    from copy import deepcopy

    from sklearn.exceptions import NotFittedError

    transformer = deepcopy(transformer)
    try:
        transformer.transform(sample[:2])  # check_is_fitted sees only the end of a pipeline
    except NotFittedError:
        transformer.fit(sample)
    return transformer


def _draw_fourier_map(settings: GaussianFeatures, sample: Array) -> FourierMap:
    count = checks.count("count", settings.count)
    centre = sample.mean(axis=0)
    if settings.bandwidth is None:
        size = max(sample.max(), -sample.min()) or 1.0
        moved = sample - centre
        moved /= size  # so that no square overflows
        bandwidth = size * (np.sqrt(np.vdot(moved, moved) / len(sample)) or 1.0)
    else:
        bandwidth = checks.positive("bandwidth", settings.bandwidth)
    random = np.random.default_rng(settings.random_state)
    frequencies = random.standard_normal((sample.shape[1], count)) / bandwidth
    return FourierMap(centre, frequencies, random.uniform(0, 2 * np.pi, count))
