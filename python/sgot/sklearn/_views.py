"""The several ways in which the classifier compares two series.

The views and their settings were chosen by cross-validation on training splits, which
docs/learning.md lists.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from sgot._distance.batches import pairwise
from sgot._estimation.fitting import fit_many
from sgot._recordings.recordings import SHORTEST
from sgot._spectrum.features import GaussianFeatures
from sgot._spectrum.recipe import Recipe
from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot.sklearn import _summaries
from sgot.sklearn._series import stretches


class _Lift(NamedTuple):
    """A fit with Gaussian features."""

    span: float  # of a window, as a share of the typical length
    differences: bool
    clock: bool  # whether a channel tells the time
    bandwidth: float  # as a share of a window's deviation


_LIFTS = (
    _Lift(0.02, differences=True, clock=False, bandwidth=0.7),
    _Lift(0.05, differences=False, clock=False, bandwidth=1.0),
    _Lift(0.12, differences=False, clock=False, bandwidth=1.0),
    _Lift(0.3, differences=True, clock=True, bandwidth=0.7),
)
_TAPS = 8
_FEATURES = 64
# A short series has too few states to fill more features, which would only cost time.
_SHORT_LENGTH, _SHORT_FEATURES = 128, 32
_LIFTED_RANK = 8
# A record longer than this is many repeats of its dynamics, so the windows stop growing with it.
_LONGEST_SCALE = 1000
# The time of a distance grows faster than the square of the rank.
_LINEAR_RANK = 16
# This keeps a flat series from being all zeros, which a fit refuses.
_OFFSET = 0.01
# Past this many typical deviations it grows with the series, so that rounding does not hide it.
_LOUD = 1e3
# A spike of over this many could overflow the features.
_LARGEST = 1e6
_SUMMARIES: dict[str, _summaries.Summary] = {
    "power in bands": _summaries.power,
    "sizes of values, slopes and bends": _summaries.sizes,
    "skew and tails of values, slopes and bends": _summaries.proportions,
    "course over time": _summaries.course,
}
# For given spectra: eta / (1 - eta), with eigenvalues per sample.
_BALANCES = 0.05, 0.25, 1.0
# A channel that varies by less than this share of its level is constant, but for rounding.
_CONSTANT = 1e-13
# The same for a summary's numbers, which are of order 1.
_ROUNDING = 1e-9


class _View(Protocol):
    name: str

    def describe(self, items: Any, threads: int | None) -> Any:
        """What it compares of each item. The first call fixes how, for all later ones."""

    def compare(self, ours: Any, theirs: Any, threads: int | None) -> Array:
        """Dissimilarities whose negative exponential is a kernel. `theirs` is None for `ours`."""


class Views:
    """Compares series, or spectra, with a fixed set of references, in every view.

    The references' fits are many times their size and quick to repeat, so a pickle leaves them out.
    """

    def __init__(self, references: list[Array] | Spectra, seed: int, threads: int | None) -> None:
        self.references, self._seed, self._threads = references, seed, threads
        self._views = _plan_views(references, seed)
        self._described = [view.describe(references, threads) for view in self._views]

    def __reduce__(self) -> tuple[Any, ...]:
        return Views, (self.references, self._seed, self._threads)

    @property
    def names(self) -> list[str]:
        return [view.name for view in self._views]

    def compare(self, items: list[Array] | Spectra | None, threads: int | None) -> Array:
        """(views, references, items) dissimilarities. None stands for the references."""
        count = len(self.references if items is None else items)
        result = np.empty((len(self._views), len(self.references), count))
        for index, (view, ours) in enumerate(zip(self._views, self._described, strict=True)):
            theirs = None if items is None else view.describe(items, threads)
            result[index] = view.compare(ours, theirs, threads)
        return result


def _plan_views(references: list[Array] | Spectra, seed: int) -> list[_View]:
    if isinstance(references, Spectra):
        ratios = np.array(_BALANCES) * (references.dt or 1)
        return [
            _GivenSpectra(f"given spectra at eta={eta:.3g}", eta) for eta in ratios / (1 + ratios)
        ]
    length = int(np.median([len(series) for series in references]))
    units = {differences: _Units(references, differences) for differences in (False, True)}
    views: list[_View] = [
        _Modes(f"modes of {each.kind}", each, {"rank": _LINEAR_RANK}) for each in units.values()
    ]
    for index, lift in enumerate(_LIFTS):
        views.append(_lifted_modes(lift, units[lift.differences], length, seed + index))
    for name, summary in _SUMMARIES.items():
        views.append(_Summary(name, summary, units[False], length))
    return views


def _typical(sizes: Array, floor: Array | float) -> Array:
    """Each column's median over the rows that exceed the floor, or 0 if none does."""
    return np.ma.median(np.ma.masked_where(sizes <= floor, sizes), axis=0).filled(0)


class _Units:
    """Brings levels or differences to a mean of 0 and a total variance of 1 in a typical series."""

    def __init__(self, references: list[Array], differences: bool) -> None:
        self.kind = "differences" if differences else "levels"
        self._order = int(differences)
        known = [np.concatenate(stretches(np.diff(x, self._order, axis=0))) for x in references]
        self._centre = np.median([values.mean(axis=0) for values in known], axis=0)
        # Unlike a sum of squares, hypot neither overflows nor underflows.
        sizes = [np.hypot.reduce(values - self._centre) / len(values) ** 0.5 for values in known]
        spread = _typical(np.array(sizes), _CONSTANT * np.abs(self._centre))
        spread = np.where(spread > 0, spread, np.abs(self._centre))
        self._spread = np.where(spread > 0, spread, 1) * len(spread) ** 0.5

    def __call__(self, series: Array) -> Array:
        values = series[1:] - series[:-1] if self._order else series
        return (values - self._centre) / self._spread


@dataclass
class _GivenSpectra:
    name: str
    eta: float

    def describe(self, items: Spectra, threads: int | None) -> Spectra:
        return items

    def compare(self, ours: Spectra, theirs: Spectra | None, threads: int | None) -> Array:
        return pairwise(ours, theirs, eta=self.eta, threads=threads) ** 2


@dataclass
class _Modes:
    """The SGOT distance between fits with these `settings`."""

    name: str
    units: _Units
    settings: dict[str, Any]
    shortest: int = SHORTEST  # trial that such a fit takes
    clock: bool = False

    def describe(self, items: list[Array], threads: int | None) -> Spectra:
        trials = list(map(self._trials, items))
        spectra = fit_many(trials, trials=True, time_axis=-2, threads=threads, **self.settings)
        recipe = spectra.recipe
        assert isinstance(recipe, Recipe)
        self.settings = {"like": recipe}
        if recipe.is_short:  # such records are regressed on their windows
            self.shortest = max(self.shortest, recipe.span + 2)
        return spectra

    def compare(self, ours: Spectra, theirs: Spectra | None, threads: int | None) -> Array:
        return pairwise(ours, theirs, threads=threads) ** 2

    def _trials(self, series: Array) -> list[Array]:
        """Those between the gaps that are long enough, or else the longest, padded."""
        values = self.units(series).clip(-_LARGEST, _LARGEST)
        values += _OFFSET * max(1, np.nanmax(np.abs(values)) / _LOUD)
        longest = max(stretches(values), key=len)
        if len(longest) < self.shortest:
            values = np.pad(longest, ((0, self.shortest - len(longest)), (0, 0)), mode="edge")
        if self.clock:  # of unit variance, like the other channels together
            values = np.column_stack([values, np.linspace(-(3**0.5), 3**0.5, len(values))])
        return [trial for trial in stretches(values) if len(trial) >= self.shortest]


def _lifted_modes(lift: _Lift, units: _Units, length: int, seed: int) -> _Modes:
    span = max(1, int(min(length, _LONGEST_SCALE) * lift.span))
    stride = -(-span // _TAPS)
    window = (span - 1) // stride + 1
    bandwidth = lift.bandwidth * (window * (1 + lift.clock)) ** 0.5
    count = _SHORT_FEATURES if length < _SHORT_LENGTH else _FEATURES
    settings = {
        # With features, the default estimator tells classes apart far worse, and takes longer.
        "method": "dmd",
        "window": window,
        "stride": stride,
        "rank": _LIFTED_RANK,
        "features": GaussianFeatures(count, bandwidth, seed),
    }
    source = f"{units.kind} and time" if lift.clock else units.kind
    return _Modes(
        f"nonlinear modes of {source}, span {span}", units, settings, span + 2, lift.clock
    )


@dataclass
class _Summary:
    """The sum of absolute differences between summaries, each number on its own scale."""

    name: str
    summary: _summaries.Summary
    units: _Units
    length: int
    centre: Array = field(init=False)
    spread: Array = field(init=False)

    def describe(self, items: list[Array], threads: int | None) -> Array:
        rows = _summaries.summarise(self.summary, list(map(self.units, items)), self.length)
        if not hasattr(self, "centre"):
            self.centre = np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(0)
            spread = _typical(np.abs(np.nan_to_num(rows - self.centre)), _ROUNDING)
            self.spread = np.where(spread > 0, spread, np.inf)
        # The arcsinh grows like a logarithm, so one wild number cannot outvote the rest.
        return np.arcsinh(np.nan_to_num((rows - self.centre) / self.spread))

    def compare(self, ours: Array, theirs: Array | None, threads: int | None) -> Array:
        if theirs is None:
            return squareform(pdist(ours, "cityblock"))
        return cdist(ours, theirs, "cityblock")
