"""`fit` and `fit_many`: the choice of embedding, and the hand-over to the core."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from sgot import _checks
from sgot._checks import Array
from sgot._core import core
from sgot._estimation import resampling
from sgot._estimation.lifting import lift, sample_states
from sgot._estimation.recordings import Recordings, read_many, read_one
from sgot._estimation.taps import default_taps
from sgot._features import fix_features
from sgot._parallel import map_in_threads
from sgot._progress import Progress
from sgot._recipe import Recipe
from sgot._resources import count_threads, require_memory, serial_blas
from sgot._spectrum import Packed, Spectra, Spectrum

_FEATURE_RIDGE = 0.1
_LARGEST_RIDGE = 1e6
# The work is cubic in the lesser of the dimension and the number of states.
_LARGEST_PROBLEM = 10_000
_SLOW_PROBLEM = 700
_FINEST_RESOLUTION = 1e-12
# Series are gathered or converted for the core this many values at a time.
_CHUNK_VALUES = 1 << 23


class FitOptions(TypedDict, total=False):
    """The keywords of `fit` and `fit_many`.

    Attributes
    ----------
    fs : float, or one for each series
        Samples per unit of time. By default it comes from a frame's time stamps or from `like`,
        and is otherwise 1. Series are resampled to the lowest rate among them.
    window : int
        The number of samples in a state. By default a quarter of the median length, at most 100,
        and fewer for short series or many channels.
    stride : int
        The number of samples between a state's taps. By default 1, unless the series are so
        oversampled that the default window would span about a period or less.
    rank : int
        The most modes to fit. By default those above the noise, up to 8.
    ridge : float
        As a share of the states' energy. By default it follows the noise, and is 0 for clean data.
    features : "gaussian", GaussianFeatures, scikit-learn transformer or callable
        A map from (states, dimension) delay vectors to features, for nonlinear systems. A
        transformer that is not fitted yet is fitted on a sample of the delay vectors.
    like : Spectra, Spectrum or Recipe
        Fit exactly as that was fitted, resampling to its rate, so that the results compare.
    time_axis : int
        -2 for (time, channels) and -1 for (channels, time); on an array, the positive numbers of
        these axes work too. It is needed only where a shape could be misread.
    trials : bool
        Whether a series is a list of trials of one system. It is needed only for a list of
        vectors, which could also be samples.
    """

    fs: ArrayLike | None
    window: int | None
    stride: int | None
    rank: int | None
    ridge: float | None
    features: Any
    like: Packed | Recipe | None
    time_axis: int | None
    trials: bool | None


def fit(trajectory: Any, **options: Unpack[FitOptions]) -> Spectrum:
    """The spectrum of the system behind a trajectory.

    The samples are stacked into delay vectors, and each is regressed on the one before by
    reduced-rank regression (Kostic et al. 2022). The data is neither centred nor scaled.

    Parameters
    ----------
    trajectory : (time,) or (time, channels) array or DataFrame, or a list of such trials
        Trailing rows of NaN are padding.
    **options
        `fs`, `window`, `stride`, `rank`, `ridge`, `features`, `like`, `time_axis` and `trials`;
        see `FitOptions`.
    """
    recordings = _read(read_one, "trajectory", trajectory, options)
    return Spectrum._of(*fit_recordings(recordings, options, 1, False))


def fit_many(
    trajectories: Any,
    *,
    names: Iterable[str] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> Spectra:
    """A spectrum for each series, all with one embedding so that they can be compared.

    Parameters
    ----------
    trajectories : (n, time) or (n, time, channels) array, or a list or dict of series
        Each series is anything that `fit` takes, and their lengths may differ.
    names : optional
        A label for each series; by default the keys of a dict.
    threads, progress
        As for `pairwise`.
    **options
        As for `fit`; see `FitOptions`.
    """
    recordings = _read(read_many, "trajectories", trajectories, options)
    if names is not None:
        recordings.names = list(_checks.names(names, len(recordings)))
    fitted = fit_recordings(recordings, options, count_threads(threads), progress)
    return Spectra._of(*fitted, recordings.names)


def _template(options: FitOptions) -> Recipe | None:
    like = options.get("like")
    if like is None or isinstance(like, Recipe):
        return like
    if not isinstance(like, Packed):
        raise TypeError(f"like must be a Spectra, Spectrum or Recipe, not {type(like).__name__}")
    if like.recipe is None:
        raise ValueError("like was not fitted from trajectories, so there is no fit to repeat")
    return like.recipe


def _read(
    reader: Callable[..., Recordings], argument: str, data: Any, options: FitOptions
) -> Recordings:
    _checks.keywords(options, FitOptions)
    like = _template(options)
    channel_names = None if like is None else like.channel_names
    return reader(argument, data, options.get("time_axis"), options.get("trials"), channel_names)


def fit_recordings(
    recordings: Recordings, options: FitOptions, threads: int, progress: bool | None
) -> tuple[Any, Recipe]:
    """The core's collection, and its recipe. The recordings are resampled in place."""
    like = _template(options)
    rates = resampling.choose_rates(
        recordings, options.get("fs"), None if like is None else like.fs
    )
    rate = float(rates.min()) if like is None else like.fs
    # A computed oscillation carries the rounding of its phase, which grows with its length.
    roundings = np.maximum(8 * recordings.roundings, recordings.longest() * 2.0**-52)
    filter_errors = resampling.bring_to_rate(recordings, rates, rate)
    resolutions = np.maximum(roundings, filter_errors).clip(_FINEST_RESOLUTION)
    if like is None:
        recipe = _choose_recipe(recordings, rate, options)
    else:
        recipe = _repeat_recipe(recordings, like, options)
    _require_length(recordings, recipe, filter_errors > 0)
    if options.get("features") is not None or recipe.features is not None:
        recipe = _with_features(recordings, recipe, options.get("features"))

    quality = np.stack([resolutions, np.minimum(rates / rate, 1)])
    with serial_blas(), Progress(progress, len(recordings), "series") as bar:
        parts = [
            _fit_chunk(recordings, chunk, recipe, quality[:, chunk], threads, bar)
            for chunk in _chunks(recordings, recipe, threads)
        ]
    return core.join(parts), recipe


def _explicit(options: FitOptions) -> dict[str, Any]:
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    checked: dict[str, Any] = {
        key: _checks.count(key, given[key]) for key in ("window", "stride", "rank") if key in given
    }
    if "ridge" in given:
        checked["ridge"] = _checks.at_least("ridge", given["ridge"], 0)
        if checked["ridge"] > _LARGEST_RIDGE:
            raise ValueError(f"ridge is a share of the data's energy, at most {_LARGEST_RIDGE:g}")
    return checked


def _choose_recipe(recordings: Recordings, rate: float, options: FitOptions) -> Recipe:
    settings = _explicit(options)
    if "window" not in settings:
        settings["window"], settings["stride"] = default_taps(recordings, settings.get("stride"))
    settings.setdefault("stride", 1)
    if options.get("features") is not None:
        settings = {"ridge": _FEATURE_RIDGE} | settings
    fields: dict[str, Any] = {"fs": rate, "channel_names": recordings.channel_names, **settings}
    return Recipe(recordings.channels, **fields)


def _repeat_recipe(recordings: Recordings, like: Recipe, options: FitOptions) -> Recipe:
    for key, value in _explicit(options).items():
        if value != getattr(like, key):
            raise ValueError(f"{key} is {value}, but like was fitted with {getattr(like, key)}")
    if options.get("features") is not None and like.features is None:
        raise ValueError("features is given, but like was fitted without features")
    if recordings.channels != like.channels:
        raise ValueError(
            f"{recordings.label(0)} has {recordings.channels} channels, but like was fitted on "
            f"{like.channels}"
        )
    return like


def _require_length(recordings: Recordings, recipe: Recipe, resampled: Array) -> None:
    """Every trial must hold a step of the state, and every series two."""
    pairs = recordings.lengths() - recipe.span
    alone = np.repeat(np.diff(recordings.bounds) == 1, np.diff(recordings.bounds))
    for trial in np.flatnonzero(pairs < 1 + alone)[:1]:
        series = recordings.series_of(trial)
        raise ValueError(
            f"{recordings.label(series)} is too short: it has {'a trial of ' * (not alone[trial])}"
            f"{pairs[trial] + recipe.span} samples{' after resampling' * bool(resampled[series])}, "
            f"and window={recipe.window} with stride={recipe.stride} needs "
            f"{recipe.span + 1 + alone[trial]}"
        )


def _with_features(recordings: Recordings, recipe: Recipe, features: Any) -> Recipe:
    for trial in range(len(recordings.trials)):
        recordings.require_finite(trial)
    for series, (begin, end) in enumerate(
        zip(recordings.bounds, recordings.bounds[1:], strict=False)
    ):
        if not any(trial.any() for trial in recordings.trials[begin:end]):
            raise ValueError(f"{recordings.label(series)} is all zeros")
    is_named = isinstance(features, str) and features == "gaussian"
    if features is None or (is_named and recipe.features and recipe.features.is_builtin):
        return recipe
    fixed = fix_features(features, sample_states(recordings.trials, recipe))
    if recipe.features not in (None, fixed):
        raise ValueError(
            "features is not the map that like was fitted with. Omit it or, if like came from a "
            "file, pass a transformer that was fitted before that collection was"
        )
    return dataclasses.replace(recipe, features=fixed)


def _chunks(recordings: Recordings, recipe: Recipe, threads: int) -> Iterator[slice]:
    """Runs of series that are small enough to copy, yet keep every thread busy."""
    width = recordings.channels
    if recipe.features is not None:
        width = lift(recordings.trials[0][: recipe.span], recipe)[0].shape[1]
    ends = np.cumsum(recordings.lengths() * width)[recordings.bounds[1:] - 1]
    start = 0
    while start < len(recordings):
        limit = _CHUNK_VALUES + (ends[start - 1] if start else 0)
        stop = min(len(recordings), max(start + threads, int(np.searchsorted(ends, limit))))
        yield slice(start, stop)
        start = stop


def _fit_chunk(
    recordings: Recordings,
    chunk: slice,
    recipe: Recipe,
    quality: Array,
    threads: int,
    bar: Progress,
) -> Any:
    bounds = recordings.bounds[chunk.start : chunk.stop + 1]
    trials: Sequence[Array] | Array = recordings.trials[bounds[0] : bounds[-1]]
    bounds, window, stride = bounds - bounds[0], recipe.window, recipe.stride
    if recipe.features is not None:
        # A user's map may not be safe to call from several threads.
        lifting_threads = threads if recipe.features.is_builtin else 1
        lifted = map_in_threads(lambda trial: lift(trial, recipe), list(trials), lifting_threads)
        trials = [piece for pieces in lifted for piece in pieces]
        bounds = np.cumsum([0, *map(len, lifted)])[bounds]
        window = stride = 1
        quality[0] = quality[0].clip(8 * _checks.rounding_of(trials[0].dtype))

    if isinstance(trials, np.ndarray):
        samples = trials.reshape(-1, trials.shape[2])
        edges = np.arange(len(trials) + 1) * trials.shape[1]
    else:
        samples = trials[0] if len(trials) == 1 else np.concatenate(trials)
        edges = np.cumsum([0, *map(len, trials)])
    dim = samples.shape[1] * window
    size = _check_size(dim, int(np.diff(edges[bounds]).max()), min(threads, len(bounds) - 1))
    kernel = core.fit_complex if samples.dtype.kind == "c" else core.fit_real
    rank = recipe.rank and min(recipe.rank, size)
    abandoned = False

    def report(done: int) -> None:
        if abandoned:
            raise KeyboardInterrupt
        bar(chunk.start + done)

    def run(_: None) -> Any:
        settings = window, stride, rank, recipe.ridge, 1 / recipe.fs
        return kernel(samples, edges, bounds, *quality, *settings, threads, report)

    try:
        (fitted,) = map_in_threads(run, [None], 1, slow=size > _SLOW_PROBLEM)
    except core.BadItem as error:
        index, _, cause = error.args
        subject = recordings.label(chunk.start + index)
        raise ValueError(f"{subject}{', in features,' * bool(recipe.features)} {cause}") from None
    finally:
        abandoned = True
    if chunk.stop < len(recordings):
        bar(chunk.stop)
    return fitted


def _check_size(dim: int, samples: int, threads: int) -> int:
    """The size of the matrices that the longest series needs."""
    size = min(dim, samples)
    if size > _LARGEST_PROBLEM or dim >= 2**30:
        raise ValueError(
            f"a state of dimension {dim:,} on {samples:,} samples is past the limit of "
            f"{_LARGEST_PROBLEM:,} for the lesser of the two; lower window, or use stride"
        )
    require_memory(
        8 * threads * (16 * size**2 + 32 * dim),
        f"Fitting states of dimension {dim:,}",
        "Lower window or threads.",
    )
    return size
