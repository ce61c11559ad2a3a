"""Evidence from single channels: a step in the level or the size of any one of them."""

import numpy as np

from sgot._analysis.changes.prediction import Run, surprise
from sgot._analysis.changes.record import block_means
from sgot._analysis.changes.steps import clearest_step, steps_of
from sgot._support.aliases import Array

# A level that wanders, as in a random walk, passes for a step more often than the test allows for.
_LEVEL_HANDICAP = 1.35
# A step in level must also stand out from a steady drift, with this strength.
_BEYOND_DRIFT = 0.85
# A channel helps to place a change if it differs at least this share as much as any other.
_TELLING_SHARE = 0.25


class Channels:
    """The mean, the spread and the roughness of each channel in each cell."""

    def __init__(self, values: Array, cell: int) -> None:
        self._values, self._cell, self.count = values, cell, values.shape[1]
        self._levels = block_means(values, cell)
        spreads = np.abs(values - np.repeat(self._levels, cell, axis=0))
        steps = np.abs(np.diff(values, axis=0, prepend=values[1:2]))
        self._sizes = np.hstack([block_means(spreads, cell), block_means(steps, cell)])

    def step_in_level(self, first: int, stop: int, group: int) -> tuple[float, int]:
        """Its strength and its group, among these cells taken `group` at a time."""
        levels = block_means(self._levels[first:stop], group)
        strengths, rows = steps_of(levels)
        beyond_drift = steps_of(levels, may_drift=True)[0]
        strengths = np.minimum(strengths / _LEVEL_HANDICAP, beyond_drift / _BEYOND_DRIFT)
        return strengths.max(), int(rows[strengths.argmax()])

    def step_in_size(self, first: int, stop: int, group: int) -> tuple[float, int]:
        """For records with more channels than an autoregression can take."""
        return clearest_step(np.log(block_means(self._sizes[first:stop], group)))

    def log_ratios(self, before: Run, after: Run, judged: Run) -> Array:
        """How much likelier each `judged` sample is by the levels and sizes `before` a cut."""
        sides = [self._values[self._cell * run[0] : self._cell * run[1]] for run in (before, after)]
        means = np.array([np.median(side, axis=0) for side in sides])
        sizes = np.array(
            [np.abs(side - mean).mean(axis=0) for side, mean in zip(sides, means, strict=True)]
        )
        shifts = (means[0] - means[1]) ** 2 / (2 * sizes.prod(axis=0))
        differences = np.log1p(shifts) + np.log(sizes[0] / sizes[1]) ** 2
        telling = differences >= _TELLING_SHARE * differences.max()
        values = self._values[self._cell * judged[0] : self._cell * judged[1], telling]
        costs = [
            surprise((values - mean) / size) + np.log(size).sum()
            for mean, size in zip(means[:, telling], sizes[:, telling], strict=True)
        ]
        # A sample that mostly repeats the one before says little that is new.
        steps = [np.abs(np.diff(side[:, telling], axis=0)).mean(axis=0) for side in sides]
        novelty = min(1, np.mean(steps / sizes[:, telling]) ** 2 / 2)
        return novelty * (costs[1] - costs[0])
