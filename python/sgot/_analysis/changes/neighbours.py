"""Evidence from neighbours: across a change, few windows find their nearest on the other side."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sgot._analysis.changes.record import leading_components
from sgot._distance.batches import pairwise
from sgot._estimation.fitting import fit_many
from sgot._spectrum.features import GaussianFeatures, fix_features
from sgot._support.aliases import Array

# The settings here were chosen on the even-numbered series of the TSSB benchmark.
_CHANNELS = 4
# A fitted window covers this many cells, within these numbers of samples.
_WINDOW_CELLS, _SHORTEST_WINDOW, _LONGEST_WINDOW = 3, 48, 192
_STATE_SIZE, _FEATURES, _RANK, _RIDGE = 12, 32, 4, 0.1
_SNIPPET_LENGTHS = (8, 16, 32)
# Each cell asks for the neighbours of this many snippets, and offers at most this many.
_SNIPPETS_ASKED, _SNIPPETS_OFFERED = 6, 48
# Of the links to the nearest cell, and to the second nearest.
_LINK_WEIGHTS = 1.0, 0.7
# Cells within this share of a run are alike through the system's memory, so they are not linked.
_NEARBY_SHARE = 0.07
# A change leaves this many cells on each side, and shows in this many standard deviations.
_MARGIN, _SEPARATION_NEEDED = 5, 5.0
# Passages of a chaotic system that match go on matching for a while, so blocks must be long.
_MOST_BLOCKS = 24
_CENTRING_ROUNDS = 3
_FAINTEST = 1e-30


class _View(NamedTuple):
    """One way to tell how far the items of each cell are from each cell."""

    distances: Array  # (cells, items, cells)
    reach: int  # cells up to this far apart share samples

    def links(self, first: int, stop: int) -> Array:
        """The graph of nearest neighbours among these cells, less what chance would give."""
        cells = np.arange(stop - first)
        is_apart = abs(cells[:, None] - cells) > max(self.reach, int(_NEARBY_SHARE * len(cells)))
        distances = np.where(is_apart[:, None], self.distances[first:stop, :, first:stop], np.inf)
        graph = np.zeros(is_apart.shape)
        for weight in _LINK_WEIGHTS:
            nearest = distances.argmin(axis=2)
            np.add.at(graph, (cells[:, None], nearest), weight)
            np.put_along_axis(distances, nearest[:, :, None], np.inf, axis=2)
        return _centred(graph + graph.T, is_apart)


class Neighbours:
    """What is near to each cell, by the dynamics of its window and by its waveform."""

    def __init__(self, values: Array, cell: int, random: np.random.Generator, threads: int) -> None:
        values = leading_components(values, _CHANNELS).astype(np.float32)
        self._views = [_waveform_view(values, cell, size, random) for size in _SNIPPET_LENGTHS]
        self._reach = self._views[-1].reach
        self._views.append(_dynamics_view(values, cell, random, threads))

    def best_split(self, first: int, stop: int) -> tuple[float, int]:
        """The strength of the cut that fewest links cross, and its place among these cells."""
        graph = np.sum([view.links(first, stop) for view in self._views], axis=0)
        cells = stop - first
        places = np.arange(_MARGIN, cells - _MARGIN + 1)
        # Every row sums to zero, so the links before a cut tell those after it too.
        within = 2 * np.cumsum(np.tril(graph).sum(axis=1))[places - 1]
        excess = within * cells / (places * (cells - places))
        # Cells that share samples have like links, so the variance comes from sums over blocks.
        edges = np.arange(0, cells, max(self._reach, cells // _MOST_BLOCKS))
        sums = np.add.reduceat(np.add.reduceat(graph, edges, axis=0), edges, axis=1)
        energy = max((sums**2).sum(), (graph**2).sum(), _FAINTEST)
        deviation = np.sqrt(2 * energy) / cells
        return excess.max() / deviation / _SEPARATION_NEEDED, int(places[excess.argmax()])


def _centred(graph: Array, is_allowed: Array) -> Array:
    """With rows and columns that sum to zero over the allowed pairs, and a norm of 1."""
    allowed = is_allowed.astype(float)
    partners = np.maximum(allowed.sum(axis=1), 1)
    sums, shares = (graph * allowed).sum(axis=1), np.zeros(len(graph))
    for _ in range(_CENTRING_ROUNDS):
        means = (sums - partners * shares - allowed @ shares) / partners
        shares += means - means.mean() / 2
    graph = (graph - shares[:, None] - shares) * allowed
    return graph / (np.linalg.norm(graph) or 1)


def _windows(values: Array, centres: Array, length: int) -> Array:
    """(..., channels, length), without their level and size, which have tests of their own."""
    starts = np.clip(centres - length // 2, 0, len(values) - length)
    windows = sliding_window_view(values, length, axis=0)[starts]
    windows -= windows.mean(axis=-1, keepdims=True)
    windows /= np.sqrt((windows**2).mean(axis=(-1, -2), keepdims=True) + _FAINTEST)
    return windows


def _scattered(count: int, cells: int, cell: int, random: np.random.Generator) -> Array:
    """(count, cells) samples spread over each cell. Even spacing would beat with a period."""
    shares = (np.arange(count)[:, None] + random.random((count, cells))) / count
    return cell * np.arange(cells) + (cell * shares).astype(int)


def _dynamics_view(values: Array, cell: int, random: np.random.Generator, threads: int) -> _View:
    """The distances between the operators that are fitted to a window around each cell."""
    length = int(np.clip(_WINDOW_CELLS * cell, _SHORTEST_WINDOW, _LONGEST_WINDOW))
    cells, channels = len(values) // cell, values.shape[1]
    windows = _windows(values, _scattered(1, cells, cell, random)[0], length)
    states = sliding_window_view(windows.swapaxes(1, 2), _STATE_SIZE // channels, axis=1)
    states = states.reshape(cells * states.shape[1], -1)
    # Lifting all windows in one step takes a fraction of the time that `features=` would.
    features = fix_features(GaussianFeatures(_FEATURES), states[::_STATE_SIZE])(states)
    # On windows this short the default method finds few modes, and tells less apart.
    spectra = fit_many(
        features.reshape(cells, -1, _FEATURES),
        time_axis=-2,
        method="dmd",
        window=1,
        rank=_RANK,
        ridge=_RIDGE,
        threads=threads,
        progress=False,
    )
    return _View(pairwise(spectra, threads=threads, progress=False)[:, None], -(-length // cell))


def _waveform_view(values: Array, cell: int, length: int, random: np.random.Generator) -> _View:
    """How badly some snippets of each cell correlate with their best match in every other."""
    cells = len(values) // cell

    def snippets(count: int) -> Array:
        chosen = _windows(values, _scattered(count, cells, cell, random), length)
        return chosen.reshape(count, cells, -1)

    asked = snippets(_SNIPPETS_ASKED).swapaxes(0, 1).reshape(cells * _SNIPPETS_ASKED, -1)
    best = np.full((len(asked), cells), -np.inf, np.float32)
    for offered in snippets(min(cell, _SNIPPETS_OFFERED)):
        np.maximum(best, asked @ offered.T, out=best)
    return _View(-best.reshape(cells, _SNIPPETS_ASKED, cells), -(-length // cell))
