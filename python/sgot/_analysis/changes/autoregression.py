"""Autoregressions from moments: the mean products of 1, a sample's past, and the sample itself."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sgot._support.aliases import Array

# Longer memories show at the coarser time scales.
_MOST_LAGS, _MOST_REGRESSORS = 24, 48
SAMPLES_PER_REGRESSOR = 12
# Just enough to factor the moments of channels that repeat each other.
RIDGE = 1e-11
_VALUES_AT_ONCE = 1 << 18


def most_lags(samples: int, channels: int) -> int:
    regressors = min(_MOST_REGRESSORS, samples // SAMPLES_PER_REGRESSOR)
    return max(1, min(_MOST_LAGS, regressors // channels))


def cell_moments(values: Array, cell: int, lags: int) -> Array:
    """(cells, size, size), with the past from newest to oldest. The first `lags` samples add 0."""
    channels, cells = values.shape[1], len(values) // cell
    size = 1 + (lags + 1) * channels
    padded = np.concatenate([np.zeros(lags * channels), values[: cells * cell].ravel()])
    rows = sliding_window_view(padded, size - 1)[::channels].reshape(cells, cell, size - 1)
    moments = np.zeros((cells, size, size))
    step = max(1, _VALUES_AT_ONCE // (cells * size))
    for begin in range(0, cell, step):
        own = rows[:, begin : begin + step]
        part = np.concatenate([np.ones((*own.shape[:2], 1)), own], axis=2)
        samples = cell * np.arange(cells)[:, None] + begin + np.arange(own.shape[1])
        part[samples < lags] = 0
        moments += part.swapaxes(1, 2) @ part
    newest_first = np.arange(1, size).reshape(lags + 1, channels)[np.r_[lags - 1 : -1 : -1, lags]]
    order = np.r_[0, newest_first.ravel()]
    return moments[:, order][:, :, order] / cell


def whitening(moments: Array, channels: int, samples: int) -> Array:
    """Rows that give 1, a white past, and white errors, at the order by Hannan and Quinn's rule."""
    lags = min(most_lags(samples, channels), (len(moments) - 1) // channels - 1)

    def used(order: int) -> Array:
        places = np.arange(1 + (order + 1) * channels)
        places[-channels:] += len(moments) - len(places)
        return places

    def factor(order: int) -> Array:
        places = used(order)
        part = moments[places[:, None], places]
        part.flat[:: len(part) + 1] += RIDGE * (1 + part.diagonal())
        return np.linalg.cholesky(part)

    # What each lag explains of the present is a block of the factor's last rows.
    blocks = factor(lags)[-channels:, 1:].reshape(channels, lags + 1, channels).swapaxes(0, 1)
    unexplained = np.cumsum((blocks @ blocks.swapaxes(1, 2))[::-1], axis=0)[::-1]
    penalties = 2 * np.log(np.log(samples)) * channels**2 * np.arange(lags + 1)
    order = int(np.argmin(samples * np.linalg.slogdet(unexplained)[1] + penalties))
    # Opposite dynamics can cancel in a model of both, so there are always two regressors.
    order = min(lags, max(order, 2 if channels == 1 else 1))
    inverse = np.linalg.inv(factor(order))
    rows = np.zeros((len(inverse), len(moments)))
    rows[:, used(order)] = inverse
    return rows
