"""Evidence from linear prediction: one autoregression errs differently on two sides of a change."""

from typing import NamedTuple

import numpy as np

from sgot._analysis.changes import autoregression
from sgot._analysis.changes.autoregression import RIDGE, SAMPLES_PER_REGRESSOR
from sgot._analysis.changes.record import block_means, leading_components
from sgot._analysis.changes.steps import MARGIN
from sgot._support.aliases import Array

# The work grows with the cube of their number.
_CHANNELS = 16
# The directions in which the groups' errors vary most are examined, up to this many.
_DIRECTIONS = 3
# No group pulls on a model harder than this many times the median, so a spike decides nothing.
_STRONGEST_PULL = 2
# Errors are taken to follow Student's law with this many degrees of freedom, for the same reason.
_TAIL_DEGREES = 8
# Each side of a split is cut into this many parts, to see what cutting gains without a change.
_SIDE_PARTS = 4
_SIDE_SAMPLES_PER_REGRESSOR = 4
# Chow's law is nearly exact where it is used, so its test needs less caution than that for steps.
_SPLIT_CHANCE = 1e-4
# In samples. It keeps a part solvable in which a channel stands still.
_PRIOR = 1e-3
# A part's errors count as at least this share of the usual. Between rare events a channel's errors
# are only what the common model adds to it, and the part's own past would explain them all.
_LEAST_ERRORS = 0.5
_SAMPLES_EXAMINED, _LAGS_EXAMINED = 1 << 15, 1024
# In standard deviations. Linear systems rarely pass this, and repeating waveforms reach hundreds.
_DEPENDENCE = 5

Run = tuple[int, int]  # its first cell, and the one after its last


class Pooled(NamedTuple):
    """Groups of cells, seen through the one model that fits them all."""

    moments: Array  # of 1, the whitened past and the whitened errors, for each group
    channels: int
    samples: int  # in each group

    def error_traces(self) -> Array:
        """(groups, traces): the errors' sizes, and how they follow the past and each other."""
        channels = self.channels
        covariances = self.moments[:, -channels:, -channels:]
        variances = np.maximum(np.diagonal(covariances, axis1=1, axis2=2), RIDGE)
        deviations = np.sqrt(variances)[:, :, None]
        pulls = self.moments[:, -channels:, 1:-channels] / deviations
        traces = [np.log(variances), _main_directions(pulls.reshape(len(pulls), -1))]
        if channels > 1:
            correlations = covariances / deviations / deviations.swapaxes(1, 2)
            traces.append(_main_directions(correlations[:, *np.triu_indices(channels, 1)]))
            traces.append(np.log(variances).mean(axis=1, keepdims=True))
        return np.hstack(traces)

    def best_split(self) -> tuple[float, int]:
        """The strength and the group of the best cut, by Chow's test of two models against one.

        It sees smaller changes than the traces do, but holds only for independent errors.
        """
        from scipy.special import chdtri

        groups, regressors = len(self.moments), self.moments.shape[1] - self.channels
        # A short side's estimates are biased, and the more so the more channels it has.
        fewest = _SIDE_SAMPLES_PER_REGRESSOR * regressors * np.sqrt(self.channels)
        margin = max(MARGIN, int(np.ceil(fewest / self.samples)))
        if 2 * margin > groups:
            return 0, groups // 2
        sums = np.concatenate([np.zeros_like(self.moments[:1]), self.moments]).cumsum(axis=0)
        sums *= self.samples
        before = sums[margin:-margin]
        gains = self._explained(before) + self._explained(sums[-1] - before)
        row, degrees = margin + int(gains.argmax()), self.channels * (regressors - 1)

        # If the model does not suit, cuts within the two sides gain more than chance as well.
        edges = np.interp(np.linspace(0, 2, 2 * _SIDE_PARTS + 1), [0, 1, 2], [0, row, groups])
        further = self._explained(np.diff(sums[edges.astype(int)], axis=0)).sum() - gains.max()
        expected = 2 * (_SIDE_PARTS - 1) * degrees
        gain = gains.max() / max(1, (further - np.sqrt(2 * expected)) / expected)
        return np.sqrt(max(0, gain - degrees) / (chdtri(degrees, _SPLIT_CHANCE) - degrees)), row

    def _explained(self, sums: Array) -> Array:
        """How much of the errors each part's own past explains, as a chi-squared statistic."""
        channels = self.channels
        past = sums[:, :-channels, :-channels] + _PRIOR * np.eye(sums.shape[1] - channels)
        cross = sums[:, :-channels, -channels:]
        explained = (cross * np.linalg.solve(past, cross)).sum(axis=1)
        explained -= cross[:, 0] ** 2 / past[:, :1, 0]  # each part may have its own offset
        energies = np.diagonal(sums, axis1=1, axis2=2)[:, -channels:]
        energies = np.maximum(energies, _LEAST_ERRORS * sums[:, :1, 0])
        return (explained / energies).sum(axis=1) * sums[:, 0, 0]


def _main_directions(pulls: Array) -> Array:
    """The leading principal components of the groups' pulls on some parameters."""
    pulls = pulls - pulls.mean(axis=0)
    sizes = np.linalg.norm(pulls, axis=1, keepdims=True) + RIDGE
    pulls *= np.minimum(1, _STRONGEST_PULL * np.median(sizes) / sizes)
    if pulls.shape[1] > len(pulls):
        return np.linalg.eigh(pulls @ pulls.T)[1][:, -_DIRECTIONS:]
    return pulls @ np.linalg.eigh(pulls.T @ pulls)[1][:, -_DIRECTIONS:]


def surprise(errors: Array) -> Array:
    """Minus the log-likelihood of each row of errors of unit size, but for a constant."""
    return np.log1p(errors**2 / _TAIL_DEGREES).sum(axis=1) * (_TAIL_DEGREES + 1) / 2


class Predictor:
    """The moments of a record's cells, from which any run of cells gets its autoregression."""

    def __init__(self, values: Array, cell: int) -> None:
        self._values = leading_components(values, _CHANNELS)
        self.cell, self.channels = cell, self._values.shape[1]
        self.lags = autoregression.most_lags(len(values), self.channels)
        self.first_cell = -(-self.lags // cell)  # whose samples all have a past
        self._moments = autoregression.cell_moments(self._values, cell, self.lags)

    def pooled(self, first: int, stop: int, group: int) -> Pooled:
        """These cells, taken `group` at a time."""
        moments = block_means(self._moments[first:stop], group)
        samples = (stop - first) * self.cell
        rows = autoregression.whitening(moments.mean(axis=0), self.channels, samples)
        return Pooled(rows @ moments @ rows.T, self.channels, group * self.cell)

    def log_ratios(self, before: Run, after: Run, judged: Run) -> Array:
        """How much likelier each `judged` sample is by the model of `before` than of `after`."""
        start, stop = judged[0] * self.cell, judged[1] * self.cell
        samples = range(max(start, self.lags), max(stop, self.lags))
        ratios = np.zeros(stop - start)
        for sign, run in (1, before), (-1, after):
            errors, gain = self._errors(*run, samples)
            ratios[samples.start - start :] += sign * (gain - surprise(errors))
        return ratios

    def has_independent_errors(self) -> bool:
        """As those of a linear system are. Otherwise the size of one tells that of another."""
        samples = range(self.lags, min(len(self._values), _SAMPLES_EXAMINED))
        errors = self._errors(0, -(-samples.stop // self.cell), samples)[0]
        sizes = np.sqrt(np.abs(errors)).sum(axis=1)  # the root tames heavy tails
        sizes -= sizes.mean()
        lags = np.arange(1, min(len(sizes) // 4, _LAGS_EXAMINED))
        padded = 1 << (len(sizes) + len(lags)).bit_length()
        products = np.fft.irfft(np.abs(np.fft.rfft(sizes, padded)) ** 2)
        squares = (products[lags] / products[0]) ** 2 * len(sizes) ** 2 / (len(sizes) - lags)
        # Ljung and Box's statistic up to each lag. The first few are skewed, and count for less.
        return bool((np.cumsum(squares - 1) / np.sqrt(2 * (lags + 4))).max() < _DEPENDENCE)

    def _errors(self, first: int, stop: int, samples: range) -> tuple[Array, float]:
        """Whitened, by the model of these cells, and the logarithm of the whitening's gain."""
        channels, values = self.channels, self._values
        sums = self._moments[first:stop].sum(axis=0) * self.cell
        count = max(round(sums[0, 0]), SAMPLES_PER_REGRESSOR)
        to_errors = autoregression.whitening(sums / count, channels, count)[-channels:]
        present = to_errors[:, -channels:]
        past = to_errors[:, 1:-channels].reshape(channels, self.lags, channels).swapaxes(0, 1)
        errors = to_errors[:, 0] + np.dot(values[samples.start : samples.stop], present.T)
        for lag, weights in enumerate(past, start=1):
            if weights.any():
                errors += np.dot(values[samples.start - lag : samples.stop - lag], weights.T)
        return errors, np.log(np.diag(present)).sum()
