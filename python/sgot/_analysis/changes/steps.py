"""A test for one step in short sequences whose noise may be correlated."""

import numpy as np

from sgot._support.aliases import Array

# A change leaves at least this many rows on each side.
MARGIN = 4
# A test fires when chance would give as much this rarely at any one place. A record takes some
# hundred tests, each at dozens of places, and a few stationary records in a hundred then fail one.
_CHANCE = 1e-5
# This many values at either extreme are pulled in to the next, so that they make no step alone.
_OUTLIERS = 2
# A correlation r about a fitted mean is too low by (1 + 3 r) / n, and about a step by more.
_CORRELATION_BIAS = 2.5
_MOST_CORRELATION = 0.999
_LEAST_ENERGY = 1e-100


def clearest_step(traces: Array) -> tuple[float, int]:
    """The strength and the row of the clearest step in any column."""
    strengths, rows = steps_of(traces)
    return strengths.max(), int(rows[strengths.argmax()])


def steps_of(traces: Array, *, may_drift: bool = False) -> tuple[Array, Array]:
    """For each column, the strength of its clearest step, and the row at which that begins.

    A strength of 1 is the t-statistic that `_CHANCE` asks for. With `may_drift`, the step must
    stand out from a line.
    """
    from scipy.special import stdtrit

    rows, columns = traces.shape
    ordered = np.sort(traces, axis=0)
    traces = np.clip(traces, ordered[_OUTLIERS], ordered[-1 - _OUTLIERS])
    places = np.arange(MARGIN, rows - MARGIN + 1)
    steps = (np.arange(rows)[:, None] >= places).astype(float)
    traces, steps = _about_background(traces, may_drift), _about_background(steps, may_drift)
    steps /= np.linalg.norm(steps, axis=0)
    heights = steps.T @ traces
    best = np.abs(heights).argmax(axis=0)
    height = heights[best, np.arange(columns)]

    residuals = traces - steps[:, best] * height
    energy = (residuals**2).sum(axis=0) + _LEAST_ENERGY
    correlation = (residuals[1:] * residuals[:-1]).sum(axis=0) / energy
    correlation += (_CORRELATION_BIAS + may_drift) * (1 + 3 * correlation) / rows
    correlation = correlation.clip(0, _MOST_CORRELATION)
    degrees = rows - 2 - may_drift
    sizes = np.abs(height) / np.sqrt(energy / degrees * (1 + correlation) / (1 - correlation))
    return sizes / -stdtrit(degrees, _CHANCE / columns), places[best]


def _about_background(values: Array, may_drift: bool) -> Array:
    values = values - values.mean(axis=0)
    if may_drift:
        line = np.linspace(-1, 1, len(values))
        values -= np.outer(line, line @ values / (line @ line))
    return values
