"""One graph over a collection, for queries from outside it."""

import math

import numpy as np

from sgot._distance.batches import Comparison
from sgot._native.core import core
from sgot._search.approximate import DEGREE, FEWEST_MEMBERS, improving_lists
from sgot._search.exact import Neighbors, search_exactly
from sgot._search.groups import take
from sgot._search.walks import WALK_COST, Sample, Walks, complete, graph_of
from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot._support.progress import Progress

# The k for which an index is tuned and its recall is measured.
TUNED_K = 10
# A walk starts at the nearest few of some landmarks, whose number follows the root of the size.
_LANDMARKS_PER_ROOT, _STARTS = 3, 8
# A wide walk measures about this many distances for each place in its beam.
_DISTANCES_PER_PLACE = 4


class Segment:
    """Spectra with their graph. A beam of 0 means that they are searched exactly, without one."""

    def __init__(
        self, spectra: Spectra, neighbours: Array, landmarks: Array, beam: int, recall: float
    ) -> None:
        self.spectra, self.neighbours, self.landmarks = spectra, neighbours, landmarks
        self.beam, self.recall = beam, recall
        self._landmark_spectra = take(spectra, landmarks)
        self._graph = graph_of(neighbours) if len(landmarks) else None

    @classmethod
    def without_graph(cls, spectra: Spectra) -> "Segment":
        return cls(spectra, np.empty((0, DEGREE), np.int32), np.empty(0, int), 0, 1.0)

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
        queries = job._replace(x=take(job.x, sample.queries))
        selves = sample.queries if job.y is None else None
        for lists in improving_lists(job._replace(x=spectra, y=None), threads, progress, random):
            segment = cls(spectra, lists.neighbours.astype(np.int32), landmarks, 0, 1.0)
            trial = segment._walks(queries, threads)._replace(selves=selves)
            # Each draw of groups makes all later queries quicker, but less so than the one before.
            beam = sample.choose_beam(trial, min(lists.spent / 2, size / WALK_COST))
            if beam is not None:
                segment.beam, segment.recall = beam, sample.recall(trial, beam)
                return segment
        return cls.without_graph(spectra)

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
