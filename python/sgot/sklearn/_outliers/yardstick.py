"""How far the features of a series are from those of its nearest healthy ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sgot._support.aliases import Array
from sgot.sklearn._outliers.measures import RESOLUTION, Measured

# The variance of a feature is drawn to that of its fellows, as if by this many more series.
_PRIOR_SERIES = 3
# A feature that varies this many times less among peers than overall follows an operating point.
_REGIME_CONTRAST = 3
# Such features count for more in each round of the search for peers.
_PEER_ROUNDS = 3
# In healthy spreads. It keeps the logarithm finite where all series have the same value.
_LEAST_GAP = 0.05
# A feature from fewer samples than this, where health had more, is not judged.
_FEWEST_SAMPLES = 16
# From fewer samples than health had, a feature strays further: its variance grows as 1 over their
# number, and its squared bias as 1 over the square. Its weight falls with a power between the two.
_SHORTAGE_POWER = 1.5


class Comparison(NamedTuple):
    """Of series with their nearest healthy ones. A series that cannot be judged has NaN."""

    log_distances: Array
    deviations: Array  # (series, features) from those neighbours, in healthy spreads
    values: Array
    usual: Array  # at the neighbours' operating point


def count_neighbours(count: int, independent: float) -> int:
    """The root of the number of independent series, counted in overlapping ones."""
    return min(count, int(np.ceil(count / np.sqrt(independent))))


def find_peers(features: list[Measured], count: int, independent: float) -> Array:
    """(series, series): each row averages the others that are most like that series overall."""
    moments = [_moments(measured)[2:] for measured in features]
    wanted = max(1, min(count_neighbours(count, independent), count - 1))
    peers = np.full((count, count), 1 / count)
    for _ in range(_PEER_ROUNDS):
        gaps = np.diag(np.full(count, np.inf))
        for centred, overall in moments:
            variances = _within_regimes(centred, overall, peers) + RESOLUTION**2
            points = centred / np.sqrt(variances * len(variances))
            gaps += (points**2).sum(axis=1) - 2 * points @ points.T
        peers = _averaging(gaps, wanted)
    return peers


def _within_regimes(centred: Array, variances: Array, peers: Array) -> Array:
    """The gaps between operating points would hide a fault at any one of them."""
    among_peers = np.mean((centred - peers @ centred) ** 2, axis=0)
    return np.minimum(variances, _REGIME_CONTRAST * among_peers)


def _moments(measured: Measured) -> tuple[Array, Array, Array, Array]:
    """Which values are known, their means, the values about those or 0, and their variances."""
    is_known = ~np.isnan(measured.values) & (measured.counts > 0)
    known = np.maximum(is_known.sum(axis=0), 1)
    centre = np.where(is_known, measured.values, 0).sum(axis=0) / known
    centred = np.where(is_known, measured.values - centre, 0)
    return is_known, centre, centred, (centred**2).sum(axis=0) / known


def _averaging(gaps: Array, count: int) -> Array:
    """Weights for the mean over each row's `count` smallest gaps."""
    weights = np.zeros_like(gaps)
    nearest = np.argpartition(gaps, count - 1, axis=1)[:, :count]
    np.put_along_axis(weights, nearest, 1 / count, axis=1)
    return weights


@dataclass(frozen=True)
class Yardstick:
    """The healthy values of some features."""

    centre: Array
    spread: Array
    least_gaps: Array  # standardised, like the next
    references: Array
    typical: Array  # for each reference, the mean of its peers
    usual_counts: Array
    neighbours: int

    @classmethod
    def of(
        cls, healthy: Measured, peers: Array, independent: float, floor: float, *, alike: bool
    ) -> "Yardstick":
        """No spread is below `floor`. `alike` says that the features have similar spreads."""
        is_known, centre, centred, variances = _moments(healthy)
        variances = _within_regimes(centred, variances, peers)
        if alike:
            prior = _PRIOR_SERIES * np.median(variances)
            variances = (independent * variances + prior) / (independent + _PRIOR_SERIES)
        spread = np.maximum(np.sqrt(variances), floor)
        counts = np.where(is_known.sum(axis=0) > 1, np.median(healthy.counts, axis=0), 0)
        least_gaps = np.maximum(floor / spread, _LEAST_GAP)
        neighbours = count_neighbours(len(centred), independent)
        references = centred / spread
        return cls(centre, spread, least_gaps, references, peers @ references, counts, neighbours)

    def weighted(self, weights: Array) -> "Yardstick":
        references, typical = self.references * weights, self.typical * weights
        return replace(self, spread=self.spread / weights, references=references, typical=typical)

    def compare(self, measured: Measured, noise: Array | float = 0.0) -> Comparison:
        """`noise` is the variance that each value is known to have on top of the healthy one."""
        is_enough = measured.counts >= np.clip(self.usual_counts / 2, 1, _FEWEST_SAMPLES)
        is_known = ~np.isnan(measured.values) & is_enough & (self.usual_counts > 0)
        shares = np.minimum(measured.counts / np.maximum(self.usual_counts, 1), 1)
        weights = is_known * shares.clip(0) ** _SHORTAGE_POWER / (1 + noise / self.spread**2)
        points = np.where(is_known, (measured.values - self.centre) / self.spread, 0)
        squares = self.references**2
        gaps = weights @ squares.T - 2 * (weights * points) @ self.references.T
        averaging = _averaging(gaps, self.neighbours)
        usual = averaging @ self.references
        deviations = np.sqrt(weights) * (points - usual)
        scatter = (averaging @ squares - usual**2).clip(0)
        mean_squares = deviations**2 + weights * scatter + is_known * self.least_gaps**2
        # Fourth powers let a fault in one channel of many stand out.
        known = is_known.sum(axis=1)
        powers = (mean_squares**2).sum(axis=1) / np.where(known > 0, known, np.nan)
        # The neighbours lean towards the series, and would make its change look smaller.
        usual = self.centre + averaging @ self.typical * self.spread
        return Comparison(np.log(powers) / 4, deviations, measured.values, usual)
