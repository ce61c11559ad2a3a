"""Missing samples, for the steps that cannot work around a NaN."""

import numpy as np

from sgot._support.aliases import Array

# Interpolation follows a signal across this many missing samples. Further on it invents one.
LONGEST_HOLE = 2


def runs(mask: Array) -> Array:
    """The (start, stop) of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def interpolate(times: Array, values: Array, wanted: Array, degree: int = 3) -> Array:
    """Each channel at the `wanted` times, from the samples that it has. It is level past them."""
    from scipy.interpolate import make_interp_spline

    result = np.full((len(wanted), values.shape[1]), np.nan, np.result_type(values, float))
    for channel, column in enumerate(values.T):
        known = np.isfinite(column)
        if count := int(known.sum()):
            at = times[known]
            spline = make_interp_spline(at, column[known], degree if count > degree else 0)
            result[:, channel] = spline(wanted.clip(at[0], at[-1]))
    return result


def filled(trial: Array) -> Array:
    """A copy with every NaN interpolated, in the channels that have any samples."""
    missing = np.isnan(trial)
    rows, result = np.flatnonzero(missing.any(axis=1)), trial.copy()
    guesses = interpolate(np.arange(len(trial)), trial, rows)
    result[rows] = np.where(missing[rows], guesses, trial[rows])
    return result
