"""One stretch of a record, cut into cells, with all the evidence about any run of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sgot._analysis.changes.channels import Channels
from sgot._analysis.changes.frequencies import frequency_distances, frequency_traces
from sgot._analysis.changes.neighbours import Neighbours
from sgot._analysis.changes.prediction import Predictor, Run
from sgot._analysis.changes.record import block_means, standardised
from sgot._analysis.changes.steps import MARGIN, clearest_step
from sgot._support.aliases import Array

# The cost of a survey grows with the square of its cells, so a longer stretch has larger ones.
_MOST_CELLS, _SMALLEST_CELL = 192, 6
# A change is sought among at least this many cells, or windows.
_FEWEST_CELLS = 16
SHORTEST_STRETCH = _FEWEST_CELLS * _SMALLEST_CELL
# Slow dynamics are sought again in the means of blocks, which grow by the first factor as long as
# a cell holds the second number of them.
_COARSENING, _BLOCKS_IN_A_CELL = 4, 3
# Steps are sought in at most this many groups of cells, since longer ones are more independent.
_MOST_GROUPS = 64
# Frequencies are fitted to windows of these many cells, if that makes enough samples.
_WINDOW_CELLS, _SHORTEST_WINDOW = (3, 8), 48
# A short run is one of many that could have been tried. Its squared strength must be greater by
# this share for each factor of e by which it is shorter than the record.
_PRICE_OF_TRIES = 0.3
# Neighbours place a change to within the first number of cells, and other tests the second.
_NARROW_DOUBT, _WIDE_DOUBT = 1, 32
# The second round learns its models from sides that the first has set right.
_LOCATING_ROUNDS = 2
# The time scales see the same samples, so their evidence is divided by this.
_OVERCOUNTING = 2


class Cut(NamedTuple):
    """A possible change."""

    strength: float  # its evidence, as a multiple of what a change needs
    cell: int  # the first one after it
    doubt: int = _WIDE_DOUBT  # it may lie this many cells to either side
    by_channels: bool = False  # whether single channels showed it, by their level or size


class _Scale:
    """The evidence in the means of each `block` samples."""

    def __init__(self, values: Array, cell: int, block: int, threads: int) -> None:
        random = np.random.default_rng(block)
        values, cell = standardised(block_means(values, block), random), cell // block
        self.block = block
        self.predictor = Predictor(values, cell)
        # A linear system's modes swell and fade by chance, which neighbours would take for
        # changes. They are not needed there either, since the autoregression says everything.
        self.neighbours = None
        if not self.predictor.has_independent_errors():
            self.neighbours = Neighbours(values, cell, random, threads)

    def cuts(self, first: int, stop: int) -> Iterator[Cut]:
        """The best among these cells by each kind of evidence."""
        predictor, neighbours = self.predictor, self.neighbours
        if neighbours is not None:
            strength, row = neighbours.best_split(first, stop)
            yield Cut(strength, first + row, _NARROW_DOUBT)
        first = max(first, predictor.first_cell)
        if stop - first < 3 * MARGIN:
            return
        group = _group_size(first, stop)
        pooled = predictor.pooled(first, stop, group)
        strength, row = clearest_step(pooled.error_traces())
        yield Cut(strength, first + group * row)
        if neighbours is None:
            strength, row = pooled.best_split()
            yield Cut(strength, first + group * row)

    def log_ratios(self, before: Run, after: Run, judged: Run) -> Array:
        """Those of the predictor, shared out among the samples of each block."""
        return np.repeat(self.predictor.log_ratios(before, after, judged) / self.block, self.block)


class Survey:
    """Of `values`, which are part of a record of `whole` samples."""

    def __init__(self, values: Array, whole: int, threads: int) -> None:
        cell = max(_SMALLEST_CELL, -(-len(values) // _MOST_CELLS))
        blocks = [1]
        while cell >= _BLOCKS_IN_A_CELL * _COARSENING * blocks[-1]:
            blocks.append(_COARSENING * blocks[-1])
        self.cell = cell - cell % blocks[-1]
        self.cells = len(values) // self.cell
        self._whole = whole
        values = values[: self.cells * self.cell]
        self._scales = [_Scale(values, self.cell, block, threads) for block in blocks]
        values = standardised(values, np.random.default_rng(0))
        self._channels = Channels(values, self.cell)
        self._frequencies = {
            size: frequency_distances(values, size * self.cell, threads)
            for size in _WINDOW_CELLS
            if self.cells // size >= _FEWEST_CELLS and size * self.cell >= _SHORTEST_WINDOW
        }

    def best_cut(self, first: int, stop: int) -> Cut:
        """The likeliest change among these cells."""
        if stop - first < _FEWEST_CELLS:
            return Cut(-np.inf, (first + stop) // 2)
        cuts = [*self._by_channels(first, stop), *self._by_frequencies(first, stop)]
        for scale in self._scales:
            cuts += scale.cuts(first, stop)
        cut = max(cuts)
        tries = self._whole / ((stop - first) * self.cell)
        return cut._replace(strength=cut.strength / np.sqrt(1 + _PRICE_OF_TRIES * np.log(tries)))

    def _by_channels(self, first: int, stop: int) -> Iterator[Cut]:
        group = _group_size(first, stop)
        strength, row = self._channels.step_in_level(first, stop, group)
        yield Cut(strength, first + group * row, by_channels=True)
        if self._scales[0].predictor.channels < self._channels.count:
            strength, row = self._channels.step_in_size(first, stop, group)
            yield Cut(strength, first + group * row, by_channels=True)

    def _by_frequencies(self, first: int, stop: int) -> Iterator[Cut]:
        for size, distances in self._frequencies.items():
            begin, end = -(-first // size), stop // size
            if end - begin >= _FEWEST_CELLS:
                strength, row = clearest_step(frequency_traces(distances[begin:end, begin:end]))
                yield Cut(strength, size * (begin + row))

    def locate(self, first: int, cut: Cut, stop: int) -> int:
        """The sample at which the models of the cells before give way to those of the rest."""
        # Each side keeps at least half of its cells, to learn its models from.
        low = max(cut.cell - cut.doubt, (first + cut.cell) // 2)
        high = min(cut.cell + cut.doubt, (cut.cell + stop + 1) // 2)
        cell = cut.cell
        for _ in range(_LOCATING_ROUNDS):
            before, after = (first, max(cell - 1, low)), (min(cell + 1, high), stop)
            judged = low, high
            ratios = np.sum([scale.log_ratios(before, after, judged) for scale in self._scales], 0)
            if cut.by_channels:
                ratios += self._channels.log_ratios(before, after, judged)
            fits = np.concatenate([[0], np.cumsum(ratios)])
            # The median of the likelihood errs less than its peak.
            mass = np.cumsum(np.exp((fits - fits.max()) / _OVERCOUNTING))
            sample = low * self.cell + int(np.searchsorted(mass, mass[-1] / 2))
            cell = round(sample / self.cell)
        return sample


def _group_size(first: int, stop: int) -> int:
    return -(-(stop - first) // _MOST_GROUPS)
