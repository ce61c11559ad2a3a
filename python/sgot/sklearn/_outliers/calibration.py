"""From symptoms to one score, and the score that healthy series pass at a given rate."""

from dataclasses import dataclass

import numpy as np

from sgot._support.aliases import Array
from sgot.sklearn._outliers.measures import Gauge, Measured, Measures
from sgot.sklearn._outliers.modes import Modes
from sgot.sklearn._outliers.overlap import Timeline
from sgot.sklearn._outliers.symptoms import SYMPTOMS, Baseline, stack

_FOLDS = 25
# The spread of a log distance is drawn to this usual one, as if by this many more series.
_PRIOR_SPREAD, _PRIOR_SERIES = 0.3, 2
# A tail is fitted to this share of the scores: the highest.
_TAIL = 0.5
# Windows that overlap reach extremes as often as this many times more separate ones would.
_EXTREMES_PER_LENGTH = 3


def baseline_of(
    chosen: Array, gauge: Gauge, measures: Measures, modes: Modes, timeline: Timeline
) -> Baseline:
    independent = min(timeline.take(chosen).independent_count(), chosen.sum())
    own = Modes(*(part.take(chosen) for part in modes))
    return Baseline(gauge, measures.take(chosen), own, independent)


def held_out_distances(
    references: Array, gauge: Gauge, measures: Measures, modes: Modes, timeline: Timeline
) -> Array:
    """(series, SYMPTOMS): each judged as a new one would be, by references that it is no part of.

    The series are in the timeline's order. One that overlaps every reference has only NaN.
    """
    count = len(references)
    result = np.full((count, len(SYMPTOMS)), np.nan)
    for fold in np.array_split(np.arange(count), min(count, _FOLDS)):
        others = references & timeline.apart_from(fold)
        if others.sum() > 1:
            distances, counts = modes.distances.take(fold)
            to_others = Measured(distances[:, others[references]], counts)
            own = Modes(to_others, modes.followed.take(fold))
            baseline = baseline_of(others, gauge, measures, modes, timeline)
            result[fold] = stack(baseline.compare(measures.take(fold), own), len(fold))
    return result


@dataclass(frozen=True)
class Scale:
    """Puts the symptoms on one footing: 0 is usual in health, and 1 a usual step above that."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, held_out: Array, independent: float) -> "Scale":
        centre, spread = np.full((2, held_out.shape[1]), np.nan)
        for symptom, column in enumerate(held_out.T):
            if len(known := column[~np.isnan(column)]):
                centre[symptom] = np.median(known)
                # Only the upper side raises alarms, and the lower may have quite another shape.
                excess = known[known >= centre[symptom]] - centre[symptom]
                total = independent * np.mean(excess**2) + _PRIOR_SERIES * _PRIOR_SPREAD**2
                spread[symptom] = np.sqrt(total / (independent + _PRIOR_SERIES))
        return cls(centre, spread)

    def evidence(self, log_distances: Array) -> Array:
        """A symptom that could not be judged counts as usual."""
        evidence = (log_distances - self.centre) / self.spread
        return np.where(np.isnan(self.centre), -np.inf, np.nan_to_num(evidence))


def combine(evidence: Array) -> Array:
    """A soft maximum over the last axis, so that several weak symptoms add up."""
    return np.logaddexp.reduce(evidence, axis=-1)


def held_out_scores(held_out: Array, timeline: Timeline) -> Array:
    """Each on a scale that it has no part in, which an unusual series would stretch."""
    scores = []
    for fold in np.array_split(np.arange(len(held_out)), min(len(held_out), _FOLDS)):
        others = timeline.apart_from(fold)
        if not np.isnan(held_out[fold]).all() and not np.isnan(held_out[others]).all():
            scale = Scale.of(held_out[others], timeline.take(others).independent_count())
            scores.append(combine(scale.evidence(held_out[fold])))
    if not scores:
        raise ValueError("X has too few known values to learn what is healthy")
    return np.concatenate(scores)


def threshold(scores: Array, independent: float, rate: float) -> float:
    """The score that a new healthy series passes with the chance `rate`.

    A new score is as likely to fall in any of the n + 1 gaps between n independent ones. Past the
    highest there is no such rule, and the tail is taken to be exponential.
    """
    independent = min(len(scores), _EXTREMES_PER_LENGTH * independent)
    ordered, least_rate = np.sort(scores), 1 / (independent + 1)
    if rate >= least_rate:
        rank = (1 - rate) / (1 - least_rate) * len(ordered)
        return float(np.interp(rank, np.arange(1, len(ordered) + 1), ordered))
    start = np.quantile(ordered, 1 - _TAIL)
    mean_excess = np.mean(ordered[ordered >= start] - start)
    return float(ordered[-1] + mean_excess * np.log(least_rate / rate))
