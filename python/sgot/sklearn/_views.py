"""The several fits through which the classifier sees each series."""

import itertools
from dataclasses import dataclass

import numpy as np

from sgot._estimation.fitting import fit_many
from sgot._recordings import missing
from sgot._recordings.recordings import SHORTEST, Recordings
from sgot._recordings.resampling import bring_to_rate, choose_rates
from sgot._spectrum.features import GaussianFeatures
from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array

# These were chosen by cross-validation on the training splits of nine UEA and UCR sets.
_SPANS = 0.04, 0.12, 0.3  # of a state, as shares of the median length
_TAPS = 6
_RANK = 4
_FEATURES = 128
# Gaussian features ignore a shift, and this one keeps a flat series from being all zeros.
_OFFSET = 10.0


def plain_series(recordings: Recordings, rate: float | None) -> tuple[list[Array], float | None]:
    """Real (time, channels) arrays at one rate, and that rate if time stamps give one.

    Short holes are filled. Rows of NaN remain in longer gaps, and stand between a series' trials.
    """
    if not np.isnan(recordings.rates).all():
        rates = choose_rates(recordings, None, rate)
        rate = rate or float(rates.min())
        bring_to_rate(recordings, rates, rate)
    is_complex = any(np.iscomplexobj(trial) for trial in recordings.trials)
    series = []
    for index, (begin, end) in enumerate(itertools.pairwise(recordings.bounds)):
        pieces = []
        for trial in range(begin, end):
            recordings.require_finite(trial, allow_missing=True)
            values = recordings.trials[trial]
            values = np.hstack([values.real, values.imag]) if is_complex else values
            pieces += [
                _without_holes(np.asarray(values, float)),
                np.full((1, values.shape[1]), np.nan),
            ]
        series.append(pieces[0] if end - begin == 1 else np.concatenate(pieces[:-1]))
        if (length := max(map(len, _stretches(series[-1])), default=0)) < SHORTEST:
            raise ValueError(
                f"{recordings.label(index)} is too short: it has {length} samples in a row"
            )
    return series, rate


def _without_holes(trial: Array) -> Array:
    if not np.isnan(trial).any():
        return trial
    result = missing.filled(trial)
    for is_missing in np.isnan(trial).T:
        for start, stop in missing.runs(is_missing):
            if stop - start > missing.LONGEST_HOLE:
                result[start:stop] = np.nan
    return result


def _stretches(series: Array) -> list[Array]:
    """The runs of rows without NaN."""
    if not np.isnan(series).any():
        return [series]
    return [series[start:stop] for start, stop in missing.runs(~np.isnan(series.sum(axis=1)))]


@dataclass
class View:
    """Levels or differences, with or without a channel that tells the time, at one time scale."""

    span: int
    differences: bool
    clock: bool
    centre: Array
    spread: Array  # divides the channels, to a total variance of 1
    spectra: Spectra | None = None  # of the training series

    @property
    def description(self) -> str:
        kind = "differences" if self.differences else "levels"
        return f"{kind}{' and time' * self.clock} over {self.span} samples"

    def _prepare(self, series: Array) -> list[Array]:
        """The trials between the gaps that are long enough for this view, or else the longest."""
        values = (np.diff(series, axis=0) if self.differences else series) - self.centre
        values /= self.spread
        longest = max(_stretches(values), key=len)
        if (lacking := self.span + 2 - len(longest)) > 0:
            values = np.pad(longest, ((0, lacking), (0, 0)), mode="edge")
        if self.clock:  # of unit variance, like the other channels together
            values = np.column_stack([values, np.linspace(-(3**0.5), 3**0.5, len(values))])
        return [trial for trial in _stretches(values + _OFFSET) if len(trial) >= self.span + 2]

    def fit(self, series: list[Array], seed: int, threads: int | None) -> Spectra:
        stride = -(-self.span // _TAPS)
        window = (self.span - 1) // stride + 1
        bandwidth = (window * (1 + self.clock)) ** 0.5
        self.spectra = fit_many(
            map(self._prepare, series),
            method="dmd",
            window=window,
            stride=stride,
            rank=_RANK,
            features=GaussianFeatures(_FEATURES, bandwidth, seed),
            time_axis=-2,
            threads=threads,
        )
        return self.spectra

    def transform(self, series: list[Array], threads: int | None) -> Spectra:
        return fit_many(
            map(self._prepare, series), like=self.spectra, time_axis=-2, threads=threads
        )


def plan_views(series: list[Array]) -> list[View]:
    length = np.median([len(item) for item in series])
    views = []
    for differences in False, True:
        values = np.concatenate([np.diff(item, axis=0) if differences else item for item in series])
        values = values[~np.isnan(values).any(axis=1)]
        size = np.abs(values).max() or 1.0
        deviations = size * (values / size).std(axis=0)
        # The channels may share a unit, whose ratios matter, or not. Half the views take each side.
        shared = np.full_like(deviations, np.hypot.reduce(deviations) or 1.0)
        own = np.where(deviations > 1e-12 * size, deviations * len(deviations) ** 0.5, shared)
        for scale, clock in itertools.product(range(len(_SPANS)), (False, True)):
            span, spread = (
                max(1, int(length * _SPANS[scale])),
                own if (scale + clock) % 2 else shared,
            )
            views.append(View(span, differences, clock, values.mean(axis=0), spread))
    return views
