"""The keywords of a fit, and their checks."""

import math
from typing import Any

from sgot._recordings.options import ReadOptions
from sgot._spectrum.packed import Packed
from sgot._spectrum.recipe import METHODS, Recipe
from sgot._support import checks

_LARGEST_RIDGE = 1e6


class FitOptions(ReadOptions, total=False):
    """The keywords of `fit` and `fit_many`, beside those that say how to read the data.

    Attributes
    ----------
    fs : float, or one for each series
        Samples per unit of time. By default it comes from a frame's time stamps or from `like`,
        and is otherwise 1. The spectra have the lowest rate among the series.
    method : {"auto", "dmd"}
        "auto" identifies the system, whether it decays freely or is driven by noise. "dmd"
        regresses each state on the one before, as the paper does; it suits only free decays.
    inputs : channel names or numbers, or data shaped like the trajectories
        Measured forcing. The spectrum then describes the system, and not what shook it.
    band : (low, high)
        Keeps the modes whose frequency lies in this range.
    scale : bool
        Divides each channel by its typical deviation in the collection, so that channels in
        different units count alike in the angles. Eigenvalues do not depend on it.
    errors : bool
        Also estimates the standard errors of frequencies and decay rates.
    rank : int
        The most eigenvalues to keep; an oscillation has two. The strongest modes are kept. By
        default, all that stand above the noise; with "dmd", at most 8.
    window : int
        The number of samples that an eigenvector spans. By default a quarter of the median length,
        at most 100, and fewer for many channels; 12 with features.
    stride : int
        The number of samples between a window's taps. By default 1, unless the series are so
        oversampled that the default window would span about a period or less.
    ridge : float
        Steadies a driven system's left vectors, as a share of the mean variance; 0.03 by default.
        With "dmd", a share of the states' energy, which by default follows the noise.
    features : "gaussian", GaussianFeatures, scikit-learn transformer or callable
        A map from (states, dimension) delay vectors to features, for nonlinear systems. A
        transformer that is not fitted yet is fitted on a sample of the delay vectors.
    like : Spectra, Spectrum or Recipe
        Fit exactly as that was fitted, at its rate, so that the results compare.
    """

    method: str | None
    inputs: Any
    band: tuple[float, float] | None
    scale: bool | None
    errors: bool | None
    rank: int | None
    window: int | None
    stride: int | None
    ridge: float | None
    features: Any
    like: Packed | Recipe | None


def is_aligned(aligned: object, options: FitOptions) -> bool:
    """By default as in `like`, and otherwise true."""
    like = recipe_of(options)
    if aligned is None:
        return like is None or like.aligned
    if like is not None and checked_flag("aligned", aligned) != like.aligned:
        raise ValueError(
            f"aligned is {aligned}, but like was fitted with aligned={like.aligned}; leave out one "
            "of the two, or fit the series behind like again"
        )
    return checked_flag("aligned", aligned)


def template_of(options: FitOptions) -> Recipe | None:
    """The recipe to repeat, for a fit in the series' own channels."""
    like = recipe_of(options)
    if like is not None and not like.aligned:
        raise ValueError("like was fitted with aligned=False, which cannot be repeated here")
    return like


def recipe_of(options: FitOptions) -> Recipe | None:
    like = options.get("like")
    if like is None or isinstance(like, Recipe):
        return like
    if not isinstance(like, Packed):
        raise TypeError(f"like must be a Spectra, Spectrum or Recipe, not {type(like).__name__}")
    if like.recipe is None:
        raise ValueError("like was not fitted from trajectories, so there is no fit to repeat")
    return like.recipe


def explicit_settings(options: FitOptions) -> dict[str, Any]:
    """Those that were given and that a recipe keeps, checked."""
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    checked: dict[str, Any] = {
        key: checks.count(key, given[key]) for key in ("window", "stride", "rank") if key in given
    }
    if "ridge" in given:
        checked["ridge"] = checks.at_least("ridge", given["ridge"], 0)
        if checked["ridge"] > _LARGEST_RIDGE:
            raise ValueError(f"ridge is a share of the data's energy, at most {_LARGEST_RIDGE:g}")
    if "method" in given:
        if not isinstance(given["method"], str) or given["method"] not in METHODS:
            raise ValueError(f"method must be 'auto' or 'dmd', not {given['method']!r}")
        checked["method"] = given["method"]
    if "band" in given:
        checked["band"] = checked_band(given["band"])
    if "scale" in given:
        checked["scale"] = checked_flag("scale", given["scale"])
    return checked


def require_as_in(like: Recipe, settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if value != getattr(like, key):
            raise ValueError(f"{key} is {value}, but like was fitted with {getattr(like, key)}")


def checked_flag(name: str, value: object) -> bool:
    """None stands for an option that was left out."""
    return value is not None and checks.flag(name, value)


def checked_band(band: Any) -> tuple[float, float]:
    edges = checks.numeric_array("band", band, real=True).astype(float)
    if edges.shape != (2,) or not 0 <= edges[0] < edges[1] <= math.inf:
        raise ValueError(f"band must be (low, high) with 0 <= low < high, not {band!r}")
    return float(edges[0]), float(edges[1])
