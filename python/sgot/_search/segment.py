"""One graph over a collection, for queries from outside it."""

import math

import numpy as np

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._search.approximate import DEGREE, FEWEST_MEMBERS, improving_lists
from sgot._search.exact import Neighbors, search_exactly
from sgot._search.walks import WALK_COST, Sample, Walks, complete, graph_of
from sgot._spectrum.spectra import Spectra
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.progress import Progress

# The k for which an index is tuned and its recall is measured.
TUNED_K = 10
# A walk starts at the nearest few of some landmarks, whose number follows the root of the size.
_LANDMARKS_PER_ROOT, _STARTS = 3, 8
# Where this share of the members must be landmarks, a graph saves little.
_MOST_LANDMARKS = 0.2
# An index is tuned on its own members, and other queries lie further from their neighbours.
_SPARE_PLACES = 24
# Most members find themselves by a narrow walk, and only the rest take a wide one.
_PROBING_BEAMS = 8, 64
# A wide walk measures about this many distances for each place in its beam.
_DISTANCES_PER_PLACE = 4


class Segment:
    """Spectra with their graph. A beam of 0 means that they are searched exactly, without one."""

    def __init__(
        self, spectra: Spectra, neighbours: Array, landmarks: Array, beam: int, recall: float
    ) -> None:
        self.spectra, self.neighbours, self.beam, self.recall = spectra, neighbours, beam, recall
        self._set_landmarks(landmarks)
        self._graph = graph_of(neighbours) if len(landmarks) else None

    @classmethod
    def without_graph(cls, spectra: Spectra) -> "Segment":
        return cls(spectra, np.empty((0, DEGREE), np.int32), np.empty(0, int), 0, 1.0)

    @classmethod
    def stored(
        cls, spectra: Spectra, neighbours: Array, landmarks: Array, beam: object, recall: object
    ) -> "Segment":
        """From the contents of a file, which are checked."""
        if beam == 0:
            return cls.without_graph(spectra)
        if neighbours.ndim != 2 or len(neighbours) != len(spectra):
            raise ValueError("its graph does not fit its spectra")
        if landmarks.size < _STARTS or not 0 <= landmarks.min() <= landmarks.max() < len(spectra):
            raise ValueError("its landmarks do not fit its spectra")
        checked = checks.count("beam", beam), checks.fraction("recall", recall)
        return cls(spectra, neighbours, landmarks.ravel(), *checked)

    @classmethod
    def build(
        cls,
        job: Comparison,
        k: int,
        threads: int | None,
        progress: bool | None,
        random: np.random.Generator,
    ) -> "Segment":
        """Over `job.columns`, with the beam that a sample of `job.x` needs for k neighbours."""
        spectra, size = job.columns, len(job.columns)
        if size < FEWEST_MEMBERS:
            return cls.without_graph(spectra)
        landmarks = np.sort(random.choice(size, _LANDMARKS_PER_ROOT * math.isqrt(size), False))
        sample = Sample(job, k, threads, random)
        queries = job._replace(x=job.x._bare(sample.queries))
        selves = sample.queries if job.y is None else None
        within = job._replace(x=spectra, y=None)
        for lists in improving_lists(within, threads, progress, random):
            segment = cls(spectra, lists.neighbours.astype(np.int32), landmarks, 0, 1.0)
            segment._mark_unreached(within, threads, random)
            if len(segment.landmarks) > _MOST_LANDMARKS * size:
                break
            trial = segment._walks(queries, threads)._replace(selves=selves)
            # Each draw of groups makes all later queries quicker, but less so than the one before.
            beam = sample.choose_beam(trial, min(lists.spent / 2, size / WALK_COST))
            if beam is not None:
                segment.beam = beam if selves is None else beam + _SPARE_PLACES
                segment.recall = sample.recall(trial, segment.beam)
                return segment
        return cls.without_graph(spectra)

    def _mark_unreached(
        self, job: Comparison, threads: int | None, random: np.random.Generator
    ) -> None:
        """Makes landmarks of members that do not find themselves.

        A tight cluster links only to itself, so no walk enters it unless it has a landmark. The
        members tried are those that come before their nearest few in a random order, of which
        every cluster has one.
        """
        order = random.permutation(len(self.spectra))
        for nearest_few in DEGREE, DEGREE // 4:
            firsts = order[self.neighbours[:, :nearest_few]].min(axis=1)
            tried = np.flatnonzero(order <= firsts)
            for beam in _PROBING_BEAMS:
                walks = self._walks(job._replace(x=self.spectra._bare(tried)), threads)
                (distances, _), _ = walks.run(1, beam, threads)
                tried = tried[distances[:, 0] > 0]
            self._set_landmarks(np.union1d(self.landmarks, tried))

    def _set_landmarks(self, landmarks: Array) -> None:
        self.landmarks, self._landmark_spectra = landmarks, self.spectra._bare(landmarks)

    def _walks(self, job: Comparison, threads: int | None) -> Walks:
        to_landmarks = job._replace(y=self._landmark_spectra)
        starts = to_landmarks.run(core.nearest, threads, None, _STARTS, core.Search.rough)[1]
        return Walks(job._replace(y=self.spectra), self._graph, self.landmarks[starts], None)

    def search(
        self, job: Comparison, k: int, beam: int, threads: int | None, progress: bool | None
    ) -> Neighbors:
        """For the queries `job.x`."""
        job = job._replace(y=self.spectra)
        if self.beam == 0 or WALK_COST * _DISTANCES_PER_PLACE * beam > len(self.spectra):
            return search_exactly(job, k, threads, progress)
        with Progress(progress, len(job.x), "queries") as bar:
            found, _ = self._walks(job, threads).run(k, beam, threads, bar)
        return complete(job, Neighbors(*found, self.recall), threads)
